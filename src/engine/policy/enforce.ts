import { combine, toTrueupError, TrueupError } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import { listSome } from '../../core/text.js';
import type { Policy } from '../../model/policy.js';
import type { Stack } from '../../model/stack.js';
import type { RunOptions } from '../options.js';
import type { Planning } from '../plan/execution-plan.js';
import type { Run } from '../run/run.js';
import type { Judge } from './judge.js';

/** A stack that an earlier release has made has no `policies`. */
export const policiesOf = (stack: Partial<Stack>, { policies = [] }: RunOptions): Policy[] => [
  ...new Set([...(stack.policies ?? []), ...policies]),
];

/** A planning that policies have judged. Whoever gets a `judge` has to close it. */
export type Judged = Planning & { readonly judge?: Judge };

/** Has the run's policies judge a plan. If any denies, the planning has an error and no plan. */
export async function enforcePolicies(run: Run, planning: Planning): Promise<Judged> {
  const policies = policiesOf(run.stack, run.options);
  if (!planning.plan || policies.length === 0) return planning;
  const { Judge } = await import('./judge.js');
  const { tasks, plan } = planning;
  const judge = new Judge(run, policies, tasks, plan);
  const failures = new Map(planning.failures);
  try {
    const denials = await judge.judge();
    const errors = denials.map(({ node, error: unmasked }) => {
      const error = run.redactor.error(unmasked);
      if (node && !failures.has(node)) failures.set(node, { status: 'failed', error });
      return error;
    });
    if (errors.length > 0) throw combine(errors.sort((a, b) => byText(a.task ?? '', b.task ?? '')));
    run.failures.throwIfAny(false);
    const names = judge.isPending ? [...new Set(policies.map(({ name }) => name))] : undefined;
    return { ...planning, plan: { ...plan, pendingPolicies: names?.sort() }, judge };
  } catch (error) {
    return { tasks, failures, error: toTrueupError(error) };
  }
}

/** Refuses to apply a plan without a policy that has yet to finish judging it. */
export function checkPendingPolicies(
  pending: readonly string[] | undefined,
  policies: readonly Policy[],
): void {
  const missing = pending?.filter((name) => !policies.some((one) => one.name === name)) ?? [];
  if (missing.length === 0) return;
  throw new TrueupError(
    'POLICY_DENIED',
    `Some of the plan is known only at apply, and this run lacks a policy that has yet to judge that: ${listSome(missing)}.`,
    { hint: 'Give the same --policy (policies) as for the plan, or plan again.' },
  );
}
