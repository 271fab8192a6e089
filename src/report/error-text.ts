import { locationOf, toTrueupError } from '../core/errors.js';
import { plural, printable } from '../core/text.js';
import { painter, type FormatOptions } from './style.js';

const MAX_ERRORS = 25;

/** An error as text for people: its code and location, the cause and the cure. No stack trace. */
export function formatError(error: unknown, options: FormatOptions = {}): string {
  const paint = painter(options);
  const known = toTrueupError(error);
  const all = known.errors.length > 0 ? known.errors : [known];
  const blocks = all.slice(0, MAX_ERRORS).map((one) => {
    const body = `${one.detail}\n${one.hint ?? ''}`.trim().split(/\r?\n/);
    const title = `${paint('red', one.code)}  ${printable(locationOf(one))}`.trim();
    return [title, ...body.map((line) => `  ${printable(line, '\t')}`)].join('\n');
  });
  if (all.length > MAX_ERRORS) blocks.push(`… ${plural(all.length - MAX_ERRORS, 'more error')}`);
  return blocks.join('\n\n');
}
