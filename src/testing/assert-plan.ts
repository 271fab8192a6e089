import { TrueupError } from '../core/errors.js';
import type { Action, Plan } from '../engine/types.js';
import { formatPlan } from '../report/plan/plan-text.js';

/** By task key: the action, or the action with exactly the paths that change. */
export type ExpectedSteps = Readonly<
  Record<string, Action | readonly [Action, ...paths: string[]]>
>;

/** Throws, with the plan as text, unless it has exactly these steps. `{}` asserts an empty plan. */
export function assertPlan(plan: Plan, expected: ExpectedSteps): void {
  const describe = (action: string, paths: readonly string[]): string =>
    [action, [...new Set(paths)].sort().join(', ')].join(' ').trim();
  const failures: string[] = [];
  const unmet = new Map(Object.entries(expected));
  for (const { task, action, changes } of plan.steps) {
    const wanted = unmet.get(task);
    unmet.delete(task);
    const want = typeof wanted === 'object' ? describe(wanted[0], wanted.slice(1)) : wanted;
    const got = describe(action, typeof wanted === 'string' ? [] : changes.map(({ path }) => path));
    if (got !== want)
      failures.push(`${task}: expected ${want ?? 'no step'}, but the plan has ${got}.`);
  }
  for (const [task, wanted] of unmet) {
    failures.push(`${task}: expected ${[wanted].flat()[0]}, but the plan has no step.`);
  }
  if (failures.length > 0)
    throw new TrueupError('CHECK_FAILED', `${failures.join('\n')}\n\n${formatPlan(plan)}`);
}
