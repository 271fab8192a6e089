import { lazyPackage } from '../../core/lazy.js';
import { plural, printable, shorten } from '../../core/text.js';
import type { Paint } from '../style.js';

const jsdiff = lazyPackage<typeof import('diff')>('diff');

export const MAX_DIFF_LINES = 40;
const MAX_WIDTH = 200;

/** Diffing takes time quadratic in the number of edits, so beyond this many they are not listed. */
const MAX_EDITS = 1000;

const COLORS = { '+': 'green', '-': 'red', '@': 'cyan', '\\': 'dim' } as const;

const countLines = (text: string): string =>
  plural(text.split('\n').length - (text.endsWith('\n') ? 1 : 0), 'line');

function allOf(sign: string, text: string): string[] {
  const lines = text.split('\n').map((line) => sign + line);
  return text.endsWith('\n') ? lines.slice(0, -1) : [...lines, '\\ No newline at end of file'];
}

function unified(before: string, after: string, full: boolean): string[] {
  // The end of the last line is worth a remark only if it changes.
  const end = before.endsWith('\n') || after.endsWith('\n') || !before || !after ? '' : '\n';
  const patch = jsdiff().structuredPatch('', '', before + end, after + end, '', '', {
    context: 3,
    maxEditLength: MAX_EDITS,
  });
  if (!patch && full) return [...allOf('-', before), ...allOf('+', after)];
  if (!patch)
    return (
      lostLines(before, after) ?? [
        `\\ ${countLines(before)} → ${countLines(after)}, too different to list`,
      ]
    );
  const range = (start: number, count: number): string =>
    `${count === 0 ? start - 1 : start},${count}`;
  return patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
}

/** For texts too different to diff: the lines that go, if there are few enough to list. */
function lostLines(before: string, after: string): string[] | undefined {
  const [old, fresh] = [new Set(before.split('\n')), new Set(after.split('\n'))];
  const lost = [...old].filter((line) => !fresh.has(line));
  if (lost.length >= MAX_DIFF_LINES) return undefined;
  return [
    `\\ ${countLines(before)} → ${countLines(after)}, too different to list in order`,
    ...lost.map((line) => `-${line}`),
    ...[...fresh].filter((line) => !old.has(line)).map((line) => `+${line}`),
  ];
}

/** What a line sets, as `port` in `port = 80`. */
const subjectOf = (line: string): string => /^.\s*[^\s=:]*/.exec(line)![0].slice(1);

/**
 * The positions of the lines to show of a long diff. First come removed lines and those that take
 * their place, then other new lines, and context last.
 */
function mostTelling(lines: readonly string[]): Set<number> {
  const removed = new Map<string, number>();
  for (const line of lines)
    if (line[0] === '-') removed.set(subjectOf(line), (removed.get(subjectOf(line)) ?? 0) + 1);
  let [header, owed] = [0, 0];
  const ranks = lines.map(() => 3);
  lines.forEach((line, index) => {
    if (line[0] === '-') [ranks[index], ranks[header], owed] = [0, 0, owed + 1];
    else if (line[0] === '+') {
      const left = removed.get(subjectOf(line)) ?? 0;
      if (left > 0) removed.set(subjectOf(line), left - 1);
      ranks[index] = left > 0 ? 0 : owed > 0 ? 1 : 2;
      owed = Math.max(0, owed - 1);
    } else if (line[0] === '\\') ranks[index] = 2;
    else owed = 0;
    if (line[0] === '@') [header, ranks[index]] = [index, 2];
  });
  const order = lines.map((_, index) => index).sort((a, b) => ranks[a]! - ranks[b]!);
  return new Set(order.slice(0, MAX_DIFF_LINES));
}

/**
 * A unified diff, safe for a terminal, and capped unless it is `full`. A side that is undefined does
 * not exist.
 */
export function textDiff(
  before: string | undefined,
  after: string | undefined,
  paint: Paint,
  full = false,
): string[] {
  const lines =
    before === undefined
      ? allOf('+', after ?? '')
      : after === undefined
        ? allOf('-', before)
        : unified(before, after, full);
  const kept = full || lines.length <= MAX_DIFF_LINES ? undefined : mostTelling(lines);
  const shown: string[] = [];
  let hidden = 0;
  const endGap = (): void => {
    if (hidden > 0) shown.push(paint('dim', `… ${plural(hidden, 'more line')}`));
    hidden = 0;
  };
  lines.forEach((line, index) => {
    if (kept && !kept.has(index)) return void hidden++;
    endGap();
    const text = shorten(printable(line, '\t'), full ? Infinity : MAX_WIDTH);
    const color = COLORS[line[0] as keyof typeof COLORS] as (typeof COLORS)['+'] | undefined;
    shown.push(color ? paint(color, text) : text);
  });
  endGap();
  return shown;
}
