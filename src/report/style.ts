import { styleText } from 'node:util';
import { TrueupError } from '../core/errors.js';

/** The options of the functions that format for a terminal. */
export interface FormatOptions {
  /** Use ANSI colours. The default is none. */
  readonly color?: boolean;
  /**
   * How much of a plan to show: a line a task, or everything but secrets. By default, identical
   * changes are grouped and large creations are folded.
   */
  readonly detail?: 'summary' | 'full';
}

/** The option `detail`, checked. */
export function detailOf({ detail }: Pick<FormatOptions, 'detail'>): FormatOptions['detail'] {
  if (detail === undefined || detail === 'summary' || detail === 'full') return detail;
  throw new TrueupError('INVALID_OPTION', "detail must be 'summary' or 'full', or be left out.");
}

export type Paint = (
  style: 'green' | 'yellow' | 'red' | 'magenta' | 'cyan' | 'dim' | 'bold',
  text: string,
) => string;

export const painter = ({ color = false }: FormatOptions): Paint =>
  color ? (style, text) => styleText(style, text, { validateStream: false }) : (_, text) => text;

/** Whether to use colour, by the conventions of no-color.org and force-color.org. */
export function wantsColor(stream: { readonly isTTY?: boolean }, env = process.env): boolean {
  if (env.NO_COLOR) return false;
  if (env.FORCE_COLOR) return env.FORCE_COLOR !== '0' && env.FORCE_COLOR !== 'false';
  return stream.isTTY === true && env.TERM !== 'dumb';
}
