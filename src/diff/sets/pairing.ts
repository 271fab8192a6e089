import { TrueupError } from '../../core/errors.js';
import type { ContainerType, KeyedType, ListType, MapType } from '../../core/field-types.js';
import { getKey, isNil } from '../../core/objects.js';
import { ANY } from '../../core/paths.js';
import { itemKey, partsOf, type Part } from '../../values/containers.js';
import { maximumMatching } from './matching.js';
import type { DiffNode } from '../diff-node.js';
import type { ChangeKind } from '../../model/changes.js';
import { candidatesFor } from './set-index.js';

/** A part of a container on both sides, or on one. */
export interface Pair {
  readonly node: DiffNode;
  /** The declared part, else the found one. */
  readonly part: Part;
  /** Why a part that was found but not declared has to go. Undefined if it may stay. */
  readonly unwanted?: ChangeKind | undefined;
  /** Left out of the comparison by the `ignore` of a `t.map`. */
  readonly ignored?: boolean;
}

/**
 * Pairs the parts of two containers, both of which fit `type`. Undefined if an item's key
 * is not known yet. `same` decides which members of a set may be paired.
 */
export function pairUp(
  type: ContainerType,
  node: DiffNode,
  actual: object | undefined,
  expected: object,
  same: (node: DiffNode) => boolean,
): Pair[] | undefined {
  const declared = partsOf(type, expected);
  if (type.kind === 'object') {
    return declared.map((part) => ({
      part,
      node: node.child(type, part.key, part.field, actual && getKey(actual, part.key), part.value),
    }));
  }
  const found = actual ? partsOf(type, actual) : [];
  if (type.kind === 'set') return pairMembers(type, node, found, declared, same);
  if (type.kind !== 'keyed') return pairByKey(type, node, found, declared);
  const [foundItems, declaredItems] = [
    withKeys(type, node, found, 'found'),
    withKeys(type, node, declared, 'declared'),
  ];
  return foundItems && declaredItems && pairByKey(type, node, foundItems, declaredItems);
}

function withKeys(
  type: KeyedType,
  node: DiffNode,
  items: Part[],
  side: string,
): Part[] | undefined {
  const keyed = new Map<string, Part>();
  for (const item of items) {
    const key = itemKey(type, item.value);
    if (key === undefined) return undefined;
    if (keyed.has(key)) {
      const where = node.secretRoot ? node.secretRoot.path : node.path;
      const which = `the same ${type.key.join(' and ')}${node.secretRoot ? '' : `, ${key}`}`;
      throw new TrueupError('INVALID_VALUE', `Two ${side} items of ${where} have ${which}.`, {
        hint: 'The key of a t.keyed list must tell its items apart. Use more fields for it, or t.set.',
      });
    }
    keyed.set(key, { ...item, key });
  }
  return [...keyed.values()];
}

function pairByKey(
  type: ListType | KeyedType | MapType,
  node: DiffNode,
  found: readonly Part[],
  declared: readonly Part[],
): Pair[] {
  const merge = 'merge' in type && type.merge;
  const pair = (part: Part, actual: unknown, expected: unknown, extra: boolean): Pair => {
    const child = node.child(type, part.key, type.of, actual, expected);
    if (type.kind === 'map' && type.ignores(part.key)) return { part, node: child, ignored: true };
    if (!extra || child.keepsActual || (isNil(actual) && type.kind !== 'list'))
      return { part, node: child };
    if (!merge) return { part, node: child, unwanted: 'undeclared' };
    const managed = child.managed?.marked === true && !(type.kind === 'map' && type.open);
    return { part, node: child, unwanted: managed ? 'released' : undefined };
  };
  // A merged container keeps the order that it was found in; any other takes the declared one.
  const [first, second] = merge ? [found, declared] : [declared, found];
  const others = new Map(second.map((part) => [part.key, part]));
  const pairs = first.map((part) => {
    const other = others.get(part.key);
    others.delete(part.key);
    return merge
      ? pair(part, part.value, other?.value, !other)
      : pair(part, other?.value, part.value, false);
  });
  for (const part of others.values()) {
    pairs.push(
      merge ? pair(part, undefined, part.value, false) : pair(part, part.value, undefined, true),
    );
  }
  return pairs;
}

function pairMembers(
  type: ListType,
  node: DiffNode,
  found: readonly Part[],
  declared: readonly Part[],
  same: (node: DiffNode) => boolean,
): Pair[] {
  const at = (actual: unknown, expected: unknown): DiffNode =>
    node.child(type, ANY, type.of, actual, expected);
  if (found.length === 0)
    return declared.map((part) => ({ part, node: at(undefined, part.value) }));
  const candidates = candidatesFor(
    found.map((part) => part.value),
    declared.map((part) => at(part.value, part.value)),
  );
  const matches = maximumMatching(candidates, found.length, (left, right) =>
    same(at(found[right]!.value, declared[left]!.value)),
  );
  const taken = new Set(matches);
  const pairs: Pair[] = declared.map((part, i) => ({
    part,
    node: at(found[matches[i]!]?.value, part.value),
  }));
  found.forEach((part, i) => {
    if (taken.has(i)) return;
    const extra = at(part.value, undefined);
    pairs.push({ part, node: extra, unwanted: extra.keepsActual ? undefined : 'oldMember' });
  });
  return pairs;
}
