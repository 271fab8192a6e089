import { plural } from '../../core/text.js';
import type { PlannedChange } from '../../engine/types.js';
import { isCreation, type Group } from './grouping.js';
import { isNeverTelling, rankValues, type FoldedLine, type Ranking } from './telling.js';
import { MAX_DIFF_LINES } from './text-diff.js';

/** A step with more new values than this is folded, however small the plan. */
const MAX_NEW_VALUES = 40;
/** The most lines that new values are folded to. */
const MAX_FOLDED = 20;
/** The lines that creations get together: so many for each, and at least enough for 50 objects in 200 lines. */
const [LINES_PER_CREATION, LEAST_ROOM] = [3.3, 180];

/** The most lines for an object in which nothing is known to be telling. */
const MAX_OTHERS = 8;

/** What is left of a step's new values, and the words that say so. */
export interface Fold {
  readonly lines: readonly FoldedLine[];
  readonly note: string;
}

/** A plan is large if its updates and replacements have more changes than this. */
const MANY_CHANGES = 100;

const isLarge = (groups: readonly Group[]): boolean =>
  groups.reduce((sum, group) => sum + (isCreation(group) ? 0 : group.changes.length), 0) >
  MANY_CHANGES;

/** How many values an update or a replacement may add before they are folded. */
export const newValueLimit = (groups: readonly Group[]): number =>
  isLarge(groups) ? MAX_OTHERS : MAX_NEW_VALUES;

/** In a large plan, moves the updates that change little that is telling, such as a schema's, to the end. */
export function tellingFirst(groups: readonly Group[]): readonly Group[] {
  if (!isLarge(groups)) return groups;
  const isNoise = ({ subjects, changes }: Group): boolean => {
    const { action, task } = subjects[0]!.steps[0]!;
    const dull = changes.filter(({ path }) => action === 'update' && isNeverTelling(task, path));
    return dull.length > 2 && dull.length > changes.length / 2;
  };
  return [...groups.filter((group) => !isNoise(group)), ...groups.filter(isNoise)];
}

/** Folds the values that an update or a replacement adds. */
export function foldAdditions(task: string, added: readonly PlannedChange[]): Fold {
  const { always, telling, others } = rankValues(task, added);
  const lines = inOrder([...always, ...telling, ...others], Math.max(MAX_FOLDED, always.length));
  const left = lines.reduce((count, { changes }) => count - changes.length, added.length);
  return {
    lines,
    note: left > 0 ? `${plural(left, 'more new value')}, folded` : 'new values are folded',
  };
}

const inOrder = (lines: readonly FoldedLine[], count: number): FoldedLine[] =>
  lines.slice(0, count).sort((a, b) => a.position - b.position);

/** About how many lines a creation takes unfolded. */
const sizeOf = ({ changes }: Group): number =>
  changes.reduce(
    (sum, { expected }) =>
      sum + (typeof expected === 'string' ? expected.split('\n', MAX_DIFF_LINES + 1).length : 1),
    0,
  );

/** The most lines that one creation gets, if it has telling ones and if it has none. */
interface Limits {
  telling: number;
  others: number;
}

/** Where a pack knows what is telling in an object, other values would only bury that. */
function countLines({ always, telling, others }: Ranking, limits: Limits): number {
  const known = always.length + telling.length;
  if (known === 0) return Math.min(others.length, limits.others);
  return Math.max(always.length, Math.min(known, limits.telling));
}

/**
 * The creations that are folded. If they do not fit their room together, all have the same limits:
 * the largest with which they do.
 */
export function foldCreations(groups: readonly Group[]): Map<Group, Fold> {
  const headingLines = groups.reduce(
    (sum, { subjects }) => sum + 1 + Math.min(20, Math.floor(subjects.length / 2)),
    0,
  );
  const room = Math.max(LEAST_ROOM, groups.length * LINES_PER_CREATION) - headingLines;
  const sized = groups.map((group) => ({ group, size: sizeOf(group) }));
  const fits = sized.reduce((sum, { size }) => sum + size, 0) <= room;
  const foldable = sized
    .filter(({ group }) => !fits || group.changes.length > MAX_NEW_VALUES)
    .map((one) => ({ ...one, ranking: rankValues(one.group.subjects[0]!.key, one.group.changes) }));
  const limits: Limits = { telling: MAX_FOLDED, others: 2 };
  const staysWhole = (size: number): boolean => size <= Math.min(limits.others, limits.telling);
  const isOver = (): boolean =>
    foldable.reduce(
      (sum, { size, ranking }) => sum + (staysWhole(size) ? size : countLines(ranking, limits)),
      0,
    ) > room;
  while (limits.telling > 1 && isOver()) limits.telling--;
  limits.others = MAX_OTHERS;
  while (limits.others > 2 && isOver()) limits.others--;
  const folds = new Map<Group, Fold>();
  for (const { group, size, ranking } of foldable) {
    if (staysWhole(size) || ranking.always.length === group.changes.length) continue;
    const known = [...ranking.always, ...ranking.telling];
    const lines = inOrder([...known, ...ranking.others], countLines(ranking, limits));
    const left = known.length - lines.length;
    const cut = left > 0 ? `, with ${plural(left, 'more line')} like these` : '';
    folds.set(group, { lines, note: `folded from ${plural(group.changes.length, 'value')}${cut}` });
  }
  return folds;
}
