import { isDeepStrictEqual } from 'node:util';
import { KIND } from '../../core/brands.js';
import { tableOf } from '../../core/field-table.js';
import type { Constructor } from '../../core/field-types.js';
import { isPlainObject } from '../../core/objects.js';
import { labelOf } from '../../model/declare.js';
import { declaredTypeName } from '../../model/task-type.js';
import { isTask } from '../../model/task.js';
import { isContent } from '../../values/resource.js';

/** What two copies of one class share. An abstract class has no type name, so it goes by its fields. */
function signatureOf(Class: Constructor): string {
  if (Object.hasOwn(Class.prototype as object, KIND)) return 'Task';
  const fields = tableOf(Class).fields.map(({ name }) => name);
  return declaredTypeName(Class) ?? `${Class.name}(${fields.join()})`;
}

/** Whether `Class` is or extends `Base`, or a copy of it that another copy of a module has made. */
export function extendsClass(Class: Constructor, Base: Constructor): boolean {
  const wanted = signatureOf(Base);
  for (let one = Class; isTask(one.prototype); one = Object.getPrototypeOf(one) as Constructor)
    if (signatureOf(one) === wanted) return true;
  return false;
}

/** Whether two resolutions of one value are surely alike. */
export function isAlike(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (isTask(a) && isTask(b))
    return labelOf(a) === labelOf(b) && isDeepStrictEqual(a.compareWithId(), b.compareWithId());
  if (isContent(a) && isContent(b)) {
    const [first, second] = [a.measure(), b.measure()];
    return first !== undefined && second !== undefined && first.equals(second);
  }
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isAlike(item, b[index]));
  if (isPlainObject(a) && isPlainObject(b)) return isAlike(Object.entries(a), Object.entries(b));
  if (a instanceof Map && b instanceof Map) return isAlike([...a], [...b]);
  if (a instanceof Set && b instanceof Set) return isAlike([...a], [...b]);
  return isDeepStrictEqual(a, b);
}
