import { messageOf } from '../core/errors.js';
import { hide, isObject } from '../core/objects.js';

const REFUSAL = Symbol.for('trueup.refusal');

/**
 * The error with which a built-in type refuses a value. `requirement` follows the field's path, as
 * in `mode must be a file mode`. It is shown for secrets too, so it must not quote the value.
 */
export function refusal(requirement: string): Error {
  const error = new Error(requirement);
  hide(error, REFUSAL, true);
  return error;
}

export const isRefusal = (error: unknown): error is Error => isObject(error) && REFUSAL in error;

/**
 * Whether what a `t.custom` threw is worded as a requirement. Its author can throw only a plain
 * error, so the first word is the contract: see "Custom types" in docs/equality.md.
 */
export const isCustomRequirement = (error: unknown): boolean =>
  /^(must|cannot) /.test(messageOf(error));
