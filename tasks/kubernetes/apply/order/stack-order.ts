import { AfterIndex } from './after.js';
import { Ordering, type DeclaredObject } from './ordering.js';
import { PreferredOrder } from './preferred-order.js';

interface StackOrder<T> {
  readonly required: Ordering<T>;
  readonly after: AfterIndex<T>;
  readonly preferred: PreferredOrder<T>;
}

const orders = new WeakMap<object, StackOrder<unknown>>();

/** The order of one connection's tasks. It is worked out once for each list. */
export function orderOf<T extends { toDeclaredObjects(): DeclaredObject<T>[] }>(
  tasks: readonly T[],
): StackOrder<T> {
  if (!orders.has(tasks)) {
    const required = new Ordering(tasks.flatMap((one) => one.toDeclaredObjects()));
    const [after, preferred] = [new AfterIndex(required.objects), new PreferredOrder(required)];
    orders.set(tasks, { required, after, preferred });
  }
  return orders.get(tasks) as StackOrder<T>;
}
