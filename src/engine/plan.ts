import { KIND, kindOf } from '../core/brands.js';
import { hide } from '../core/objects.js';
import type { Stack } from '../model/stack.js';
import type { Leftover } from './leftovers.js';
import type { RunOptions, Scope } from './options.js';
import type { Blueprint } from './planner.js';
import type { Pins, Run } from './run.js';
import { digestsOf } from './digests.js';
import type { Digests, SavedPlan } from './plan/saved-plan.js';
import { byTask, summarize, withSite } from './steps.js';
import type { Plan, PlanJson, Undeclared } from './types.js';

/** What applying a plan takes besides its steps. */
export interface Origin {
  readonly stack: Stack;
  readonly scope: Scope;
  /** How the plan was run. An apply starts from these. */
  readonly options: RunOptions;
  readonly pins: Pins;
  readonly digests: () => Digests;
}

const ORIGIN = Symbol.for('trueup.origin');

export const isPlan = (value: unknown): value is Plan => kindOf(value) === 'plan';
export const originOf = (plan: Plan): Origin => (plan as unknown as { [ORIGIN]: Origin })[ORIGIN];

type Contents = Omit<Plan, typeof KIND | 'stack' | 'hasChanges' | 'toJSON' | 'serialize'>;

function makePlan(contents: Contents, origin: Origin): Plan {
  const { summary, steps, undeclared, notices, targets } = contents;
  const stack = origin.stack.name;
  const toJSON = (): PlanJson => ({
    format: 1,
    stack,
    summary,
    steps: steps.map((step) => ({ ...step })),
    ...(undeclared.length > 0 && { undeclared }),
    ...(notices.length > 0 && { notices }),
  });
  const saved = (): SavedPlan => ({
    ...toJSON(),
    scope: origin.scope,
    targets,
    declared: origin.digests(),
  });
  const plan = { stack, hasChanges: steps.length > 0, ...contents };
  hide(plan, KIND, 'plan');
  hide(plan, ORIGIN, origin);
  hide(plan, 'toJSON', toJSON);
  hide(plan, 'serialize', () => `${JSON.stringify(saved(), undefined, 2)}\n`);
  return plan as Plan;
}

export const undeclaredIn = (leftovers: readonly Leftover[]): Undeclared[] =>
  leftovers
    .filter(({ fate }) => fate === 'keep')
    .map(({ key, reason }) => ({ task: key, reason }))
    .sort(byTask);

export function planOf(run: Run, { steps, leftovers }: Blueprint): Plan {
  const { stack, scope, pins, states, reporter, connections } = run;
  const { logger, concurrency, maxDeletes, wait, lockTimeout } = run.options;
  const unchanged = scope.destroy ? 0 : states.filter(({ planned }) => !planned).length;
  // An apply goes on to change the states that these are taken from.
  let digests = run.locked ? undefined : digestsOf(run);
  return makePlan(
    {
      summary: summarize(steps, unchanged),
      steps,
      undeclared: undeclaredIn(leftovers),
      notices: reporter.notices,
      targets: connections.targets,
    },
    {
      stack,
      scope,
      pins,
      options: { logger, concurrency, maxDeletes, wait, lockTimeout },
      digests: digests ? constant(digests) : () => (digests ??= digestsOf(run)),
    },
  );
}

/** Made apart from the run, so that holding on to a plan does not hold on to all that was read. */
const constant =
  <T>(value: T): (() => T) =>
  () =>
    value;

export function restorePlan(stack: Stack, saved: SavedPlan): Plan {
  const { summary, undeclared = [], notices = [], targets, scope, declared } = saved;
  const tasks = new Map(stack.declarations.map(({ key, task }) => [key, task]));
  const steps = saved.steps.map((step) => withSite({ ...step }, tasks.get(step.task)));
  const origin = { stack, scope, options: {}, pins: new WeakMap(), digests: constant(declared) };
  return makePlan({ summary, steps, undeclared, notices, targets }, origin);
}
