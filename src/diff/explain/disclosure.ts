import type { Field, FieldType } from '../../core/field-types.js';
import { kindOf } from '../../core/brands.js';
import { isNil, isObject } from '../../core/objects.js';
import { fits, isContainer, partsOf } from '../../values/containers.js';
import { isContent } from '../../values/resource.js';
import { concrete, isReference } from '../../values/untyped.js';

/** The built-in types whose values cannot be free text. */
const CONSTRAINED = new Set(['enum', 'fileMode', 'duration', 'quantity', 'cidr', 'dnsName']);

const isNeverSecret = (type: FieldType): boolean =>
  type.kind === 'scalar' && (type.custom ? type.neverSecret === true : CONSTRAINED.has(type.name));

const CREDENTIAL =
  /pass(w|phrase|code|\b)|secret|token|credential|(api|access|private).?key|\bpin\b/i;

/** An ARN, a URL or a state, but no URL with a user or a query. */
const IDENTIFIER = /^[\w.:/*-]{0,200}$/;

/**
 * Whether `explain` may show a value that no plan shows. Such a value may be a secret that nobody
 * marked, so it is shown only if its type cannot hold one. `reveal` also allows one line of text.
 */
export function isHarmless(field: Field, path: string, value: unknown, reveal: boolean): boolean {
  if (isNil(value) || typeof value === 'boolean' || isReference(value)) return true;
  if (isContent(value)) return false;
  if (kindOf(value)) return true;
  if (CREDENTIAL.test(path)) return false;
  const type = concrete(field.type, value);
  if (isContainer(type)) {
    if (!fits(type, value)) return false;
    // The items of an output list count as outputs. The values in a map or object could be
    // anything.
    const output = field.output && type.kind !== 'map' && type.kind !== 'object';
    return partsOf(type, value).every((part) =>
      isHarmless(output ? { ...part.field, output } : part.field, part.key, part.value, reveal),
    );
  }
  if (type.kind === 'resource' || type.kind === 'json') return false;
  if (typeof value !== 'string') return !isObject(value) || value instanceof Date;
  if (type.kind === 'ref' || field.id || field.identity || isNeverSecret(type)) return true;
  if (field.output && IDENTIFIER.test(value)) return true;
  return reveal && value.length <= 200 && !value.includes('\n');
}
