import { TrueupError, type ErrorDetails } from './errors.js';
import { isNil, isObject } from './objects.js';
import { suggest } from './text.js';

/** Refuses a misspelt option, which would otherwise be ignored in silence. */
export function checkOptionNames(
  owner: string,
  options: unknown,
  known: readonly string[],
  details: ErrorDetails = {},
): void {
  if (!isObject(options) || Array.isArray(options)) {
    throw new TrueupError('INVALID_OPTION', `The options of ${owner} must be an object.`, details);
  }
  for (const name of Object.keys(options)) {
    if (known.includes(name)) continue;
    throw new TrueupError('INVALID_OPTION', `${owner} has no option ${name}.`, {
      ...details,
      hint: suggest(name, known),
    });
  }
}

/**
 * Checks the options of a connection or an inventory store, and refuses any that neither list
 * names. `choosing` lists those that select the system. If present, they must be text that is not
 * empty, so that an unset environment variable cannot select the default system.
 */
export function checkOptions(
  owner: string,
  options: object,
  choosing: readonly string[],
  others: readonly string[] = [],
): void {
  checkOptionNames(owner, options, [...choosing, ...others]);
  for (const [name, value] of Object.entries(options) as [string, unknown][]) {
    if (!choosing.includes(name) || (typeof value === 'string' && value !== '')) continue;
    const given = value === '' ? 'empty' : isNil(value) ? String(value) : `of type ${typeof value}`;
    throw new TrueupError(
      'INVALID_OPTION',
      `The ${name} of ${owner} must be text, but is ${given}.`,
      {
        hint: `Give it a value, or leave ${name} out for its default.`,
      },
    );
  }
}
