import { kindOf } from '../core/brands.js';
import type { ContainerType } from '../core/field-types.js';
import { UNKNOWN } from '../core/markers.js';
import { isNil, isObject, isPlainObject } from '../core/objects.js';
import { assemble, fits, isContainer, partsOf, type Part } from '../values/containers.js';
import { concrete, isReference } from '../values/untyped.js';
import { isSame, isSent } from './compare.js';
import { overlayJson } from './json-diff.js';
import { pairUp, type Pair } from './sets/pairing.js';
import type { DiffNode } from './diff-node.js';

/**
 * - `declared`: the expected value as a hook sees it. ABSENT and nil entries are left out, and
 *   what must not be reset has its actual value.
 * - `merged`: that, laid over the actual value, with references as IDs.
 */
export type Overlay = 'declared' | 'merged';

export function overlay(place: DiffNode, mode: Overlay): unknown {
  const { field, actual, expected } = place;
  if (place.held) return actual;
  if (isNil(expected)) return mode === 'merged' ? actual : undefined;
  const kind = kindOf(expected);
  if (kind === 'absent') return undefined;
  if (kind === 'unknown') return expected;
  const type = concrete(field.type, expected);
  if (type.kind === 'json') return overlayJson(place);
  if (mode === 'merged' && isReference(expected)) {
    return expected.compareWithId() ?? (kind === 'task' && !isObject(actual) ? UNKNOWN : expected);
  }
  if (!isContainer(type) || !fits(type, expected)) return expected;
  const instance = !isPlainObject(expected) && !(Symbol.iterator in expected);
  if (instance && mode === 'declared' && !place.ignore && !place.dropped) return expected;
  return overlayParts(type, place, expected, mode);
}

function overlayParts(
  type: ContainerType,
  place: DiffNode,
  expected: object,
  mode: Overlay,
): object {
  const actual = fits(type, place.actual) ? place.actual : undefined;
  const pairs: Pair[] =
    pairUp(type, place, actual, expected, isSame) ??
    partsOf(type, expected).map((part) => ({
      part,
      place: place.child(type, part.key, part.field, undefined, part.value),
    }));
  const parts: Part[] = [];
  for (const pair of pairs) {
    if (pair.unwanted !== undefined) continue;
    const value = overlayPair(pair, pairs, mode);
    if (value !== undefined || type.kind === 'list') parts.push({ ...pair.part, value });
  }
  // Trailing positions that are don't care and do not exist need not come to exist.
  while (mode === 'merged' && parts.length > 0 && parts.at(-1)?.value === undefined) parts.pop();
  const result = assemble(type, expected, parts);
  if (mode !== 'merged' || type.kind !== 'object' || !isPlainObject(actual)) return result;
  const undeclared = Object.entries(actual).filter(([key]) => !type.table().byName.has(key));
  return { ...Object.fromEntries(undeclared), ...result };
}

function overlayPair(pair: Pair, pairs: readonly Pair[], mode: Overlay): unknown {
  const { place } = pair;
  const { field } = place;
  const staysAsFound =
    mode === 'merged' &&
    ((pair.ignored && !place.parent?.fresh) ||
      field.setting ||
      field.output ||
      (field.writeOnly !== undefined && !isSent(pair, pairs)));
  return staysAsFound ? place.actual : overlay(place, mode);
}
