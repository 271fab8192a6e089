import { kindOf } from '../../core/brands.js';
import { ABSENT, MASKED, UNKNOWN } from '../../core/markers.js';
import { isNil, isObject } from '../../core/objects.js';
import { ANY } from '../../core/paths.js';
import type { FieldChange } from '../../model/changes.js';
import { assemble, fits, isContainer, itemKey, partsOf } from '../../values/containers.js';
import { declaresSecret } from '../../values/masking.js';
import { contains } from '../../values/scan.js';
import { isContent } from '../../values/resource.js';
import { concrete, isReference } from '../../values/untyped.js';
import { REASONS, withKind } from '../reasons.js';
import type { Difference } from '../compare.js';
import type { DiffNode } from '../diff-node.js';

const isSecretContent = (value: unknown): boolean =>
  contains(value, (found) => isContent(found) && found.secret);

/** One side's value at a node, fit to be shown: secrets masked, and references as IDs. */
export function present(node: DiffNode, value: unknown): unknown {
  const kind = kindOf(value);
  if (isNil(value) || kind === 'absent' || kind === 'unknown') return value;
  if (node.masked || node.secretRoot || (isContent(value) && value.secret)) return MASKED;
  if (isReference(value)) return value.compareWithId() ?? UNKNOWN;
  const type = concrete(node.field.type, value);
  if (!isContainer(type) || !fits(type, value)) {
    // The value cannot be split into parts, so a secret anywhere in it masks all of it.
    if (node.secret || declaresSecret(node.field)) return MASKED;
    return type.kind === 'scalar' && type.showCanonical ? canonicalOr(type, value) : value;
  }
  const parts = partsOf(type, value).map((part) => {
    const key =
      type.kind === 'set' ? ANY : type.kind === 'keyed' ? itemKey(type, part.value) : part.key;
    const child = node.child(type, key ?? part.key, part.field, part.value, part.value);
    return {
      ...part,
      value: key === undefined && node.secret ? MASKED : present(child, part.value),
    };
  });
  return assemble(type, value, parts);
}

function canonicalOr(type: { canonical(value: unknown): unknown }, value: unknown): unknown {
  try {
    return type.canonical(value);
  } catch {
    return value;
  }
}

/** A difference, masked for display. One below a `secretRoot` is shown as a change of that root. */
export function toFieldChange({ node: leaf, kind, removal }: Difference): FieldChange {
  const node = leaf.secretRoot ?? leaf;
  const { path, actual } = node;
  const expected = removal && node === leaf ? ABSENT : node.expected;
  const pending = isContent(expected) && !expected.measure();
  const masked = isObject(expected) && !isNil(actual) && isSecretContent(expected);
  const facesSecret = isContent(actual) && actual.secret && isContent(expected);
  const change = {
    path,
    actual: masked ? MASKED : present(node, actual),
    expected: pending ? UNKNOWN : facesSecret ? MASKED : present(node, expected),
    reason:
      kind === 'writeOnly'
        ? `sent because ${leaf.resent?.marked ? 'its value' : leaf.field.writeOnly} changes`
        : REASONS[kind],
  };
  return withKind(change, kind);
}
