import { invalid } from '../system/errors.js';

/** The fields of a `Line` that say which lines of a file are meant, and where they belong. */
export interface LineSpec {
  readonly name: string;
  readonly path: string;
  readonly line?: string | undefined;
  readonly match?: string | undefined;
  readonly block?: string | undefined;
  readonly section?: string | undefined;
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

export const isBlock = ({ line, match }: LineSpec): boolean =>
  line === undefined && match === undefined;

export const linesOf = (text: string): string[] =>
  text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);

/** The declared line, or the lines between the markers. Empty while those are unknown. */
export const textOf = ({ line, block }: Pick<LineSpec, 'line' | 'block'>): string[] =>
  typeof line === 'string' ? [line] : typeof block === 'string' ? linesOf(block) : [];

export function patternOf(spec: LineSpec, field: 'match' | 'before' | 'after'): RegExp {
  try {
    return new RegExp(spec[field] ?? '');
  } catch (error) {
    throw invalid(`${field} is not valid: ${(error as Error).message}.`);
  }
}
