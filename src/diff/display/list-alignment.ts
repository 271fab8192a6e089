import { lazyPackage } from '../../core/lazy.js';

const jsdiff = lazyPackage<typeof import('diff')>('diff');

/** Diffing takes time quadratic in the number of edits, so beyond this many it gives up. */
const MAX_EDITS = 100;

/** An item's position in its list, and its name if it has one that no other item has. */
export interface ListItem {
  readonly index: number;
  readonly name: string | undefined;
}

/** An item before and after a change. One that is added or removed has only one side. */
export interface ItemPair {
  readonly from?: ListItem | undefined;
  readonly to?: ListItem | undefined;
  /** Whether it changes its place among the items that stay. */
  readonly moved?: boolean;
}

/** How two items without a name compare. */
export interface Judge {
  isSame(from: ListItem, to: ListItem): boolean;
  /** The higher the more they have in common, and 0 for nothing. */
  likeness(from: ListItem, to: ListItem): number;
}

/**
 * Says which item becomes which: by name, or else by their values. Undefined if the lists
 * differ too much to tell.
 */
export function alignItems(
  before: readonly ListItem[],
  after: readonly ListItem[],
  judge: Judge,
): ItemPair[] | undefined {
  const isNamed = ({ name }: ListItem): boolean => name !== undefined;
  const unnamed = (items: readonly ListItem[]): ListItem[] => items.filter((one) => !isNamed(one));
  const rest = bySequence(unnamed(before), unnamed(after), judge);
  return rest && [...byName(before.filter(isNamed), after.filter(isNamed)), ...rest];
}

function byName(before: readonly ListItem[], after: readonly ListItem[]): ItemPair[] {
  const left = new Map(before.map((item) => [item.name, item]));
  const pairs = after.map((to) => {
    const from = left.get(to.name);
    left.delete(to.name);
    return { from, to };
  });
  const steady = longestRise(pairs.flatMap(({ from }) => from?.index ?? []));
  return [
    ...pairs.map((pair) => ({ ...pair, moved: pair.from && !steady.has(pair.from.index) })),
    ...Array.from(left.values(), (from) => ({ from })),
  ];
}

/** The longest increasing subsequence of distinct numbers. */
function longestRise(numbers: readonly number[]): Set<number> {
  const ends: number[] = [];
  const previous = new Map<number, number | undefined>();
  for (const number of numbers) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle]! < number) low = middle + 1;
      else high = middle;
    }
    ends[low] = number;
    previous.set(number, ends[low - 1]);
  }
  const rise = new Set<number>();
  for (let at = ends.at(-1); at !== undefined; at = previous.get(at)) rise.add(at);
  return rise;
}

function bySequence(before: ListItem[], after: ListItem[], judge: Judge): ItemPair[] | undefined {
  if (before.length === 0 || after.length === 0) return byLikeness(before, after, judge);
  const runs = jsdiff().diffArrays(before, after, {
    comparator: (from, to) => judge.isSame(from, to),
    maxEditLength: MAX_EDITS,
  });
  if (!runs) return undefined;
  const pairs: ItemPair[] = [];
  let [i, j, oldStart, newStart] = [0, 0, 0, 0];
  const endEdit = (): unknown =>
    pairs.push(...byLikeness(before.slice(oldStart, i), after.slice(newStart, j), judge));
  for (const { count, added, removed } of runs) {
    if (removed) i += count;
    else if (added) j += count;
    else {
      endEdit();
      for (let n = 0; n < count; n++) pairs.push({ from: before[i++], to: after[j++] });
      [oldStart, newStart] = [i, j];
    }
  }
  endEdit();
  return pairs;
}

/** Pairs the items that go with those that take their place, in order. */
function byLikeness(
  old: readonly ListItem[],
  fresh: readonly ListItem[],
  judge: Judge,
): ItemPair[] {
  const pairs: ItemPair[] = [];
  let next = 0;
  for (const from of old) {
    const scores = fresh.slice(next).map((to) => judge.likeness(from, to));
    const best = Math.max(0, ...scores);
    if (best === 0) {
      pairs.push({ from });
      continue;
    }
    for (let skipped = scores.indexOf(best); skipped > 0; skipped--)
      pairs.push({ to: fresh[next++] });
    pairs.push({ from, to: fresh[next++] });
  }
  // As many new items in the place of old ones are those items, changed.
  if (old.length === fresh.length && pairs.every(({ from, to }) => !from || !to))
    return old.map((from, index) => ({ from, to: fresh[index] }));
  return [...pairs, ...fresh.slice(next).map((to) => ({ to }))];
}
