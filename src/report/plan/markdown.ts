import { printable } from '../../core/text.js';

/**
 * Text as inline code. All users' text goes through this, so that GitHub reads no markup or mention
 * in it.
 */
export function codeSpan(given: string): string {
  const text = printable(given);
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const [ticks, space] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return ticks + space + text + space + ticks;
}

/** A table of plain titles over cells of code, aligned as Prettier would leave it. */
export function codeTable(
  titles: readonly string[],
  rows: readonly (readonly string[])[],
): string[] {
  const body = rows.map((row) => row.map((cell) => cell && codeSpan(cell).replaceAll('|', '\\|')));
  const widths = titles.map((title, column) =>
    Math.max(title.length, ...body.map((row) => row[column]!.length)),
  );
  return [titles, widths.map((width) => '-'.repeat(width)), ...body].map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`,
  );
}
