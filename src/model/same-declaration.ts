import { kindOf } from '../core/brands.js';
import { getKey, isObject, isPlainObject } from '../core/objects.js';
import { isOutput, RECIPE } from '../values/output.js';
import { classOf, schemaOf } from './task-type.js';
import type { Task } from './task.js';

/** Whether two tasks are declared alike, as when a helper that declares one is called twice. */
export function sameDeclaration(a: Task, b: Task): boolean {
  if (a === b) return true;
  if (!sameKey(a, b)) return false;
  const { fields } = schemaOf(classOf(a)).table;
  return fields.every(({ name }) => sameAsWritten(getKey(a, name), getKey(b, name)));
}

const sameKey = (a: object, b: object): boolean =>
  a.constructor === b.constructor && (a as Task).name === (b as Task).name;

/** Deep equality of declared values. Functions and class instances must be the very same object. */
export function sameAsWritten(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!isObject(a) || !isObject(b)) return false;
  if (kindOf(a) === 'task') return sameKey(a, b);
  if (isOutput(a) && isOutput(b)) {
    const [one, other] = [a[RECIPE](), b[RECIPE]()];
    return sameAsWritten(one, other);
  }
  const comparable = Array.isArray(a) ? Array.isArray(b) : isPlainObject(a) && isPlainObject(b);
  const keys = new Set([...Object.keys(a), ...Object.keys(b)]);
  return comparable && [...keys].every((key) => sameAsWritten(getKey(a, key), getKey(b, key)));
}
