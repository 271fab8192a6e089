import { TrueupError } from '../../core/errors.js';
import { getKey, isNil } from '../../core/objects.js';
import { Output } from '../output.js';

/** One entry of a map that a run works out. A key that it lacks is an error, never don't care. */
export function entryOutput(map: Output<unknown>, label: string, key: string): Output<unknown> {
  const compute = ([entries]: readonly unknown[]): unknown => {
    const value: unknown =
      entries instanceof Map ? entries.get(key) : getKey(entries as object, key);
    if (!isNil(value)) return value;
    throw new TrueupError('OUTPUT_MISSING', `The ${label} has no entry ${key}.`);
  };
  const recipe = { inputs: [map], compute, secret: false, form: { entry: key } };
  return new Output(`entry ${key} of the ${label}`, recipe);
}
