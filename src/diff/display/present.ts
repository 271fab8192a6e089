import { kindOf } from '../../core/brands.js';
import { ABSENT, MASKED, UNKNOWN } from '../../core/markers.js';
import { isNil, isObject } from '../../core/objects.js';
import { ANY } from '../../core/paths.js';
import type { FieldChange } from '../../model/changes.js';
import { assemble, fits, isContainer, itemKey, partsOf } from '../../values/containers.js';
import { declaresSecret } from '../../values/masking.js';
import { holds } from '../../values/scan.js';
import { isContent } from '../../values/resource.js';
import { concrete, isReference } from '../../values/untyped.js';
import { REASONS, withKind } from '../reasons.js';
import type { Difference } from '../compare.js';
import type { DiffNode } from '../diff-node.js';

const isSecretContent = (value: unknown): boolean =>
  holds(value, (found) => isContent(found) && found.secret);

/** One side's value at a place, fit to be shown: secrets masked, and references as IDs. */
export function present(place: DiffNode, value: unknown): unknown {
  const kind = kindOf(value);
  if (isNil(value) || kind === 'absent' || kind === 'unknown') return value;
  if (place.masked || place.sealed || (isContent(value) && value.secret)) return MASKED;
  if (isReference(value)) return value.compareWithId() ?? UNKNOWN;
  const type = concrete(place.field.type, value);
  if (!isContainer(type) || !fits(type, value)) {
    // It cannot be taken apart, so there is no telling where in it a secret lies.
    if (place.secret || declaresSecret(place.field)) return MASKED;
    return type.kind === 'scalar' && type.showCanonical ? canonicalOr(type, value) : value;
  }
  const parts = partsOf(type, value).map((part) => {
    const key =
      type.kind === 'set' ? ANY : type.kind === 'keyed' ? itemKey(type, part.value) : part.key;
    const child = place.child(type, key ?? part.key, part.field, part.value, part.value);
    return {
      ...part,
      value: key === undefined && place.secret ? MASKED : present(child, part.value),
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

/** A difference as the outside sees it. One inside a sealed secret is that of the whole secret. */
export function toFieldChange({ node: at, kind, removal }: Difference): FieldChange {
  const place = at.sealed ?? at;
  const { path, actual } = place;
  const expected = removal && place === at ? ABSENT : place.expected;
  const pending = isContent(expected) && !expected.measure();
  const masked = isObject(expected) && !isNil(actual) && isSecretContent(expected);
  const mirrored = isContent(actual) && actual.secret && isContent(expected);
  const change = {
    path,
    actual: masked ? MASKED : present(place, actual),
    expected: pending ? UNKNOWN : mirrored ? MASKED : present(place, expected),
    reason: kind === 'writeOnly' ? `sent because ${at.field.writeOnly} changes` : REASONS[kind],
  };
  return withKind(change, kind);
}
