import { kindOf } from '../../core/brands.js';
import type { Field } from '../../core/field-types.js';
import { isAbsent } from '../../core/markers.js';
import { isNil, isPlainObject, setKey, type Data } from '../../core/objects.js';
import { assemble, fits, isContainer, partsOf } from '../../values/containers.js';
import { declaresSecret } from '../../values/masking.js';
import { secret } from '../../values/output.js';
import { concrete } from '../../values/untyped.js';
import { UNTYPED } from './fields.js';

// What a task author's `@Transform` is given. A field marked `secret` masks only what stays in it,
// and a transform can move a value elsewhere. So such values are handed over as `secret()`s.

/** False for null, and for what only a directive can stand for: a task, output, secret or resource. */
export const isTransformable = (value: unknown): boolean => !isNil(value) && !kindOf(value);

/** A copy of `value` in which every part that is marked `secret` is a `secret()`. */
export function wrapSecrets(field: Field, value: unknown, inSecret = false): unknown {
  if (isNil(value) || isAbsent(value)) return value;
  const isSecret = inSecret || field.secret === true;
  const declared = concrete(field.type, undefined);
  const typed = !kindOf(value) && isContainer(declared) && fits(declared, value);
  if (!typed && isSecret) return secret(value);
  if (!typed && !Array.isArray(value) && !isPlainObject(value)) return value;
  const type = typed ? declared : concrete(UNTYPED.type, value);
  if (!isContainer(type)) return value;
  const parts = partsOf(type, value).map((part) => ({
    ...part,
    value: wrapSecrets(part.field, part.value, isSecret),
  }));
  const copy = assemble(type, value, parts);
  // Before its transform, an object may have keys that are not among its fields.
  return type.kind === 'object' && isPlainObject(value) ? { ...value, ...copy } : copy;
}

/** The `obj` of a transform. A member with a secret field anywhere inside is one `secret()`. */
export function siblingValues(members: readonly (readonly [string, Field, unknown])[]): Data {
  const obj = {};
  for (const [name, field, value] of members) {
    if (value === undefined) continue;
    const hide = value !== null && declaresSecret(field);
    setKey(obj, name, hide ? secret(value) : wrapSecrets(field, value));
  }
  return obj;
}
