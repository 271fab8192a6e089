import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { isUnknown } from '../core/markers.js';
import { isObject } from '../core/objects.js';
import { isOutput, RECIPE } from './output.js';
import { isAtom, isReference } from './untyped.js';

const MAX_DEPTH = 200;

/** Throws if `value` is one of its own `ancestors`, or lies too deep. */
export function checkDepth(ancestors: readonly object[], value: object, path: string): void {
  const cyclic = ancestors.includes(value);
  if (!cyclic && ancestors.length < MAX_DEPTH) return;
  const fault = cyclic ? 'contains itself' : `is nested more than ${MAX_DEPTH} levels deep`;
  throw new TrueupError('INVALID_VALUE', `${path} ${fault}.`, {
    hint: 'Give plain data, with other tasks as references.',
  });
}

/**
 * Whether `test` holds for any library object or reference in `value`, at any depth. It does not
 * look inside those.
 */
export function contains(
  value: unknown,
  test: (found: object) => boolean,
  path = 'A value',
  ancestors: object[] = [],
): boolean {
  if (!isObject(value)) return false;
  if (kindOf(value) || isReference(value)) return test(value);
  if (isAtom(value)) return false;
  checkDepth(ancestors, value, path);
  ancestors.push(value);
  const parts: Iterable<unknown> =
    value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
  for (const part of parts) if (contains(part, test, path, ancestors)) return true;
  ancestors.pop();
  return false;
}

/**
 * False if `value` is, or holds, something that is known only after apply. That happens only
 * while planning, in `find` and `checkChanges`.
 */
export function isKnown(value: unknown): boolean {
  return !contains(
    value,
    (found) =>
      isUnknown(found) ||
      isOutput(found) ||
      (isReference(found) && isUnknown(found.compareWithId())),
  );
}

/** Calls `visit` with each task that `value` refers to or takes an output from. */
export function visitTasks(value: unknown, path: string, visit: (task: object) => void): void {
  const look = (found: object): boolean => {
    if (kindOf(found) === 'task') visit(found);
    else if (isOutput(found)) {
      const recipe = found[RECIPE]();
      if ('task' in recipe) visit(recipe.task);
      else visitTasks(recipe.inputs, path, visit);
    }
    return false;
  };
  contains(value, look, path);
}
