import type { Scope } from '../../src/index.js';
import { Named } from '../support/cloud.js';

/** Declares an object of the cloud whose label is its name. */
export const put = (scope: Scope, label: string, props = {}, options = {}) =>
  scope.add(Named, label, { label, ...props }, options);

/** `a0`, `a1`, and so on. */
export const many = (scope: Scope, prefix: string, count: number, props = {}) =>
  Array.from({ length: count }, (_, index) => put(scope, prefix + index, props));

/** The same numbers from 0 up to a limit, for one seed. */
export function seeded(seed: number) {
  let state = seed * 2654435761 + 1;
  return (limit: number) => ((state = (state % 2147483647) * 48271) % 2147483647) % limit;
}
