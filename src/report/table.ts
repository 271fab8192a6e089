import { stripVTControlCharacters } from 'node:util';

/** A cell longer than this does not widen its column. */
const MAX_WIDTH = 60;

/** Rows as lines with their columns aligned. Cells may be coloured. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const lengthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    row.map(lengthOf).forEach((length, column) => {
      if (length <= MAX_WIDTH) widths[column] = Math.max(widths[column] ?? 0, length);
    });
  }
  const pad = (cell: string, column: number): string =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - lengthOf(cell)));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
