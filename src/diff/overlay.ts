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
 * - `declared`: the expected value as a hook sees it. ABSENT and nil parts are left out, and
 *   parts that are ignored, dropped or `createOnly` have their actual value.
 * - `merged`: that, laid over the actual value, with references as IDs.
 */
export type Overlay = 'declared' | 'merged';

export function overlay(node: DiffNode, mode: Overlay): unknown {
  const { field, actual, expected } = node;
  if (node.keepsActual) return actual;
  if (isNil(expected)) return mode === 'merged' ? actual : undefined;
  const kind = kindOf(expected);
  if (kind === 'absent') return undefined;
  if (kind === 'unknown') return expected;
  const type = concrete(field.type, expected);
  if (type.kind === 'json') return overlayJson(node);
  if (mode === 'merged' && isReference(expected)) {
    return expected.compareWithId() ?? (kind === 'task' && !isObject(actual) ? UNKNOWN : expected);
  }
  if (!isContainer(type) || !fits(type, expected)) return expected;
  const instance = !isPlainObject(expected) && !(Symbol.iterator in expected);
  if (instance && mode === 'declared' && !node.ignore && !node.dropped) return expected;
  return overlayParts(type, node, expected, mode);
}

function overlayParts(
  type: ContainerType,
  node: DiffNode,
  expected: object,
  mode: Overlay,
): object {
  const actual = fits(type, node.actual) ? node.actual : undefined;
  const pairs: Pair[] =
    pairUp(type, node, actual, expected, isSame) ??
    partsOf(type, expected).map((part) => ({
      part,
      node: node.child(type, part.key, part.field, undefined, part.value),
    }));
  const parts: Part[] = [];
  for (const pair of pairs) {
    if (pair.unwanted !== undefined) continue;
    const value = overlayPair(pair, pairs, mode);
    if (value !== undefined || type.kind === 'list') parts.push({ ...pair.part, value });
  }
  // Do not pad a list with trailing items that are neither declared nor found.
  while (mode === 'merged' && parts.length > 0 && parts.at(-1)?.value === undefined) parts.pop();
  const result = assemble(type, expected, parts);
  if (mode !== 'merged' || type.kind !== 'object' || !isPlainObject(actual)) return result;
  const undeclared = Object.entries(actual).filter(([key]) => !type.table().byName.has(key));
  return { ...Object.fromEntries(undeclared), ...result };
}

function overlayPair(pair: Pair, pairs: readonly Pair[], mode: Overlay): unknown {
  const { node } = pair;
  const { field } = node;
  const staysAsFound =
    mode === 'merged' &&
    ((pair.ignored && !node.parent?.isNew) ||
      field.setting ||
      field.output ||
      (field.writeOnly !== undefined && !isSent(pair, pairs)));
  return staysAsFound ? node.actual : overlay(node, mode);
}
