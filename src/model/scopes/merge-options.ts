import { milliseconds } from '../../core/duration.js';
import { listOf, type AppliedOptions } from '../task-options.js';
import { Conflict } from './merge-values.js';

/** The options that have no safe side, each as the value that all must share. Undefined agrees with any. */
const SHARED = {
  absent: ({ absent }) => absent ?? false,
  lifecycle: ({ lifecycle }) => lifecycle ?? 'Sync',
  replace: ({ replace }) => replace,
  renamedFrom: ({ renamedFrom }) => renamedFrom,
} satisfies Record<string, (options: AppliedOptions) => unknown>;

/** The options that must agree, from several declarations. Throws a `Conflict` if they do not. */
export function sharedOptions(sides: readonly AppliedOptions[]): AppliedOptions {
  const shared: Record<string, unknown> = {};
  for (const [name, valueOf] of Object.entries(SHARED)) {
    const values = new Set<unknown>(sides.map((side) => valueOf(side)));
    values.delete(undefined);
    if (values.size > 1) {
      const lookup =
        name === 'lifecycle' ? ' In a scope that only reads it, use scope.lookup().' : '';
      throw new Conflict(`the option ${name}`, `Give both the same ${name}.${lookup}`);
    }
    [shared[name]] = values;
  }
  return shared;
}

/** Any one declaration can protect the object, and it takes all of them to consent to its deletion. */
export function mergeOptions(sides: readonly AppliedOptions[]): AppliedOptions {
  const { absent, lifecycle, replace, renamedFrom } = sharedOptions(sides);
  const all = <T>(
    pick: (side: AppliedOptions) => T | readonly T[] | undefined,
  ): T[] | undefined => {
    const items = new Set(sides.flatMap((side) => listOf(pick(side))));
    return items.size > 0 ? [...items] : undefined;
  };
  const isLifted = sides.every(({ protect }) => protect === false);
  const options = {
    connection: sides[0]?.connection,
    absent: absent || undefined,
    lifecycle: lifecycle === 'Sync' ? undefined : lifecycle,
    renamedFrom,
    protect: sides.some(({ protect }) => protect) || (isLifted ? false : undefined),
    adopt: sides.every(({ adopt }) => adopt) || undefined,
    replace: sides.every((side) => side.replace) ? replace : undefined,
    timeout: all(({ timeout }) => timeout)?.sort(
      (a, b) => milliseconds(b, 'timeout') - milliseconds(a, 'timeout'),
    )[0],
    after: all(({ after }) => after),
    refreshOn: all(({ refreshOn }) => refreshOn),
    ignore: all(({ ignore }) => ignore)?.sort(),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
