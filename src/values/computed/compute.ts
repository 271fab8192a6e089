// Calls the user's function of an output, and refuses what it cannot have meant.
import { messageOf, TrueupError } from '../../core/errors.js';
import { isObject, isPlainObject } from '../../core/objects.js';
import { isContent } from '../resource.js';

export function compute(
  transform: (inputs: readonly unknown[]) => unknown,
  inputs: readonly unknown[],
  path: string,
  secret: boolean,
): unknown {
  try {
    const value = transform(inputs);
    if (value instanceof Promise) throw new Error('.map() takes a synchronous function');
    if (holdsObjectAsText(value) && !inputs.some(hadObjectAsText) && inputs.some(isObject))
      throw objectAsText(path);
    return value;
  } catch (cause) {
    if (cause instanceof TrueupError) throw cause;
    // Parsers quote pieces of their input, and a piece of a secret cannot be recognised later.
    const reason = secret
      ? 'the message is withheld, because it was given a secret'
      : messageOf(cause);
    const detail = `The function that computes ${path} failed: ${reason}.`;
    throw new TrueupError('INVALID_VALUE', detail, secret ? {} : { cause });
  }
}

/** Whether there is text in `value` such as a template makes of a task, a map or a promise. */
function holdsObjectAsText(value: unknown, depth = 8): boolean {
  if (typeof value === 'string') return /\[object (?:Object|Promise|Map|Set)\]/.test(value);
  if (depth === 0 || !(Array.isArray(value) || isPlainObject(value))) return false;
  return Object.values(value).some((part) => holdsObjectAsText(part, depth - 1));
}

/** Such text may as well be data, as in a script that the function only passes on. */
const hadObjectAsText = (input: unknown): boolean =>
  holdsObjectAsText(isContent(input) ? input.bytesNow()?.toString() : input);

const objectAsText = (path: string): TrueupError =>
  new TrueupError('OUTPUT_COERCED', `The function that computes ${path} put an object into text.`, {
    hint: "Take one of its members, or use JSON.stringify. For a task's field, use output(task, 'field').",
  });
