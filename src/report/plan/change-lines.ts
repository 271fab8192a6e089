import { isObject } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { plural, printable, shorten } from '../../core/text.js';
import { describeValue } from '../../diff/display/describe.js';
import { specialOf, type Plain } from '../../diff/display/plain.js';
import type { Action, PlannedChange, Step } from '../../engine/types.js';
import type { ChangeKind } from '../../model/changes.js';
import { splitKey, widest } from './step-names.js';
import type { Paint } from '../style.js';
import { textDiff } from './text-diff.js';

const MAX_WIDTH = 200;
/** A list of settings that is longer than this on one line gets a line for each item. */
const MAX_INLINE = 80;
const MAX_ITEMS = 60;

/** The kinds of change whose reason is printed, since the two values do not make it obvious. */
const NEEDS_REASON = new Set<ChangeKind | undefined>([
  undefined,
  'released',
  'shape',
  'noIds',
  'writeOnly',
]);

/** A path, and the lines of its value. */
export type Row = readonly [path: string, lines: readonly string[]];

/** A step's changes as people read them, with list items by name. */
export const shownChanges = ({ changes }: Step): PlannedChange[] =>
  changes.flatMap((change) => change.shownAs ?? change);

/** Whether a change overwrites or removes nothing. */
export const isAddition = ({ actual, expected, forcesReplacement }: PlannedChange): boolean =>
  actual === null && specialOf(expected) !== 'absent' && !forcesReplacement;

/** Rows as indented lines, with their values in one column. */
export function alignRows(rows: readonly Row[]): string[] {
  const paths = rows.map(([path]) => printable(path));
  const width = Math.max(8, widest(paths, 48));
  return rows.flatMap(([, [first = '', ...rest]], index) => [
    `      ${paths[index]!.padEnd(width)}  ${first}`,
    ...rest.map((line) => ' '.repeat(width + 8) + line),
  ]);
}

/** The identity fields that say which object a step is of, unless its name does. */
export function identityOf({ identity = {}, task }: Step): Readonly<Record<string, Plain>> {
  const values = Object.values(identity);
  return values.length === 1 && values[0] === splitKey(task)[1] ? {} : identity;
}

/** Which object a step is of, and what its refresh does. */
export function factRows(step: Step, full: boolean): Row[] {
  const limit = full ? Infinity : MAX_WIDTH;
  return Object.entries({ ...identityOf(step), ...step.settings }).map(([path, value]) => {
    if (!Array.isArray(value) || describeValue(value).length <= MAX_INLINE)
      return [path, [describeValue(value, limit)]];
    const lines = value.map((item) =>
      typeof item === 'string' && /^\S(.*\S)?$/.test(item)
        ? shorten(printable(item), limit)
        : describeValue(item, limit),
    );
    return [path, full ? lines : capped(lines)];
  });
}

const capped = (lines: string[]): string[] =>
  lines.length > MAX_ITEMS
    ? [...lines.slice(0, MAX_ITEMS), `… ${plural(lines.length - MAX_ITEMS, 'more item')}`]
    : lines;

export function changeRow(change: PlannedChange, action: Action, paint: Paint, full = false): Row {
  const [first = '', ...rest] = valueLines(change, action, paint, full);
  const forces = change.forcesReplacement ? 'needs replacement' : '';
  const why = NEEDS_REASON.has(change.kind) ? change.reason : forces;
  return [change.path, [first + (why && paint('dim', `  (${printable(why)})`)), ...rest]];
}

export function valueLines(
  { actual, expected, kind }: PlannedChange,
  action: Action,
  paint: Paint,
  full = false,
): string[] {
  const describe = (value: Plain): string => describeValue(value, full ? Infinity : MAX_WIDTH);
  const removal = specialOf(expected) === 'absent';
  const [before, after] = [actual, expected].map((side) =>
    typeof side === 'string' ? side : undefined,
  );
  const allText = (before !== undefined || actual === null) && (after !== undefined || removal);
  if (allText && [before, after].some((text) => text?.includes('\n')))
    return textDiff(before, after, paint, full);
  if (action === 'delete') return [describe(actual)];
  if (action === 'create') return [describe(expected)];
  const [sign, color, member] =
    kind === 'newMember' ? (['+', 'green', expected] as const) : (['-', 'red', actual] as const);
  const isMember = kind === 'newMember' || kind === 'oldMember';
  if ((isMember || removal) && !full && isLong(member))
    return capped(partsOf(member, '').map((part) => paint(color, `${sign} ${part}`)));
  if (isMember) return [paint(color, `${sign} ${describe(member)}`)];
  const [from, to] =
    before !== undefined && after !== undefined && !full
      ? fromFirstDifference(before, after)
      : [actual, expected];
  return [`${describe(from)} → ${describe(to)}`];
}

/** Whether this is a list or map that would be cut short on one line. */
const isLong = (value: Plain): value is Plain[] | Record<string, Plain> =>
  isObject(value) && !specialOf(value) && describeValue(value, Infinity).length > MAX_WIDTH;

/** A value in parts that each fit a line, with their paths. */
function partsOf(value: Plain, path: string): string[] {
  if (!isLong(value)) return [`${printable(path)}: ${describeValue(value)}`];
  return Object.entries(value).flatMap(([key, part]) =>
    partsOf(part, joinPath(path, key, Array.isArray(value))),
  );
}

/** Long values are cut short, so their common start is skipped to keep the difference in sight. */
function fromFirstDifference(before: string, after: string): [string, string] {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return same < 120
    ? [before, after]
    : [`…${before.slice(same - 20)}`, `…${after.slice(same - 20)}`];
}
