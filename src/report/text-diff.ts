import { lazyPackage } from '../core/lazy.js';
import { plural, printable, shorten } from '../core/text.js';
import type { Paint } from './style.js';

const jsdiff = lazyPackage<typeof import('diff')>('diff');

const MAX_LINES = 40;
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

function unified(before: string, after: string): string[] {
  const patch = jsdiff().structuredPatch('', '', before, after, '', '', {
    context: 3,
    maxEditLength: MAX_EDITS,
  });
  if (!patch) return [`\\ ${countLines(before)} → ${countLines(after)}, too different to list`];
  const range = (start: number, count: number): string =>
    `${count === 0 ? start - 1 : start},${count}`;
  return patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
}

/** A capped unified diff, safe for a terminal. A side that is undefined does not exist. */
export function textDiff(
  before: string | undefined,
  after: string | undefined,
  paint: Paint,
): string[] {
  const lines =
    before === undefined
      ? allOf('+', after ?? '')
      : after === undefined
        ? allOf('-', before)
        : unified(before, after);
  const shown = lines.slice(0, MAX_LINES).map((line) => {
    const text = shorten(printable(line, '\t'), MAX_WIDTH);
    const color = COLORS[line[0] as keyof typeof COLORS] as (typeof COLORS)['+'] | undefined;
    return color ? paint(color, text) : text;
  });
  const hidden = lines.length - shown.length;
  return hidden > 0 ? [...shown, paint('dim', `… ${plural(hidden, 'more line')}`)] : shown;
}
