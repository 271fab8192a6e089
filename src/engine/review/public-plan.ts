import { KIND, kindOf } from '../../core/brands.js';
import { hide } from '../../core/objects.js';
import { withKind } from '../../diff/reasons.js';
import type { Stack } from '../../model/stack.js';
import type { RunOptions, PlanOptions } from '../options.js';
import type { PinnedContent, Run } from '../run/run.js';
import type { Plan, PlanJson, PlannedChange, StepJson } from '../types.js';
import { bindingsOf } from './bindings.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { undeclaredIn } from '../plan/orphans/orphan.js';
import { FORMAT, type Digests, type SavedPlan } from './saved-plan.js';
import { takenOutputs, toSaved, type TakenOutput } from './taken-outputs.js';
import { withSite } from '../plan/steps.js';

/** What a `Plan` carries out of sight, so that it can be applied. */
export interface PlanOrigin {
  readonly stack: Stack;
  readonly planOptions: PlanOptions;
  /** The options that the plan was made with. They are the defaults for applying it. */
  readonly options: RunOptions;
  readonly pinned: PinnedContent;
  readonly digests: () => Digests;
  /** The outputs of other stacks that it was made with. */
  readonly taken: readonly TakenOutput[];
  /** The names of the policies that applying it takes. */
  readonly pendingPolicies?: readonly string[] | undefined;
  /** What it was loaded from, if it was. It is saved again as that, with all its members. */
  readonly saved?: SavedPlan;
}

const ORIGIN = Symbol.for('trueup.origin');

export const isPlan = (value: unknown): value is Plan => kindOf(value) === 'plan';
export const originOf = (plan: Plan): PlanOrigin =>
  (plan as unknown as { [ORIGIN]: PlanOrigin })[ORIGIN];

type Contents = Omit<Plan, typeof KIND | 'stack' | 'hasChanges' | 'toJSON' | 'serialize'>;

/** The plan as callers get it. Its digests are taken on first use, so it refers to all that was read. */
export function publicPlan(run: Run, plan: ExecutionPlan): Plan {
  const { steps, summary, followUps, ownership, orphans, tasks, outputs = {} } = plan;
  const { stack, planOptions, pinned, reporter, connections } = run;
  const { logger, concurrency, maxDeletes, wait, timeout, lockTimeout, policies } = run.options;
  const options = { logger, concurrency, maxDeletes, wait, timeout, lockTimeout, policies };
  const [{ notices }, { targets }, undeclared] = [reporter, connections, undeclaredIn(orphans)];
  let digests: Digests | undefined;
  return makePlan(
    { summary, steps, followUps, ownership, undeclared, notices, targets, outputs },
    {
      stack,
      planOptions,
      pinned,
      options,
      taken: takenOutputs(run),
      pendingPolicies: plan.pendingPolicies,
      digests: () => (digests ??= bindingsOf(run, tasks)),
    },
  );
}

/** The same plan with its digests taken, so that keeping it does not keep all that was read. */
export function detachPlan(plan: Plan): Plan {
  const origin = originOf(plan);
  return makePlan(plan, { ...origin, digests: constant(origin.digests()) });
}

export function restorePlan(stack: Stack, saved: SavedPlan): Plan {
  const { summary, followUps = [], ownership = [], undeclared = [], notices = [] } = saved;
  const { targets, scope, declared, outputs = {} } = saved;
  const tasks = new Map(stack.declarations.map(({ key, task }) => [key, task]));
  const steps = saved.steps.map((step) =>
    withSite(mapChanges(step, hideForReports), tasks.get(step.task)),
  );
  const { prune, destroy, target, exclude, lifecycles, acceptTarget } = scope;
  const origin = {
    stack,
    planOptions: { prune, destroy, target, scope: scope.scope, exclude, lifecycles, acceptTarget },
    saved,
    pendingPolicies: saved.pendingPolicies,
    options: {},
    pinned: new WeakMap(),
    digests: constant(declared),
    taken: saved.takenOutputs ?? [],
  };
  return makePlan(
    { summary, steps, followUps, ownership, undeclared, notices, targets, outputs },
    origin,
  );
}

function makePlan(
  { summary, steps, followUps, ownership, undeclared, notices, targets, outputs }: Contents,
  origin: PlanOrigin,
): Plan {
  const stack = origin.stack.name;
  const toJSON = (): PlanJson => ({
    format: 1,
    stack,
    summary,
    steps: steps.map((step) => ({ ...step })),
    ...(followUps.length > 0 && { followUps }),
    ...(ownership.length > 0 && { ownership }),
    ...(undeclared.length > 0 && { undeclared }),
    ...(notices.length > 0 && { notices }),
    ...(Object.keys(outputs).length > 0 && { outputs }),
  });
  const saved = (): SavedPlan =>
    origin.saved ?? {
      ...toJSON(),
      format: FORMAT,
      steps: steps.map((step) => mapChanges(step, showForReports)),
      scope: origin.planOptions,
      targets,
      declared: origin.digests(),
      ...(origin.taken.length > 0 && { takenOutputs: origin.taken.map(toSaved) }),
      pendingPolicies: origin.pendingPolicies,
    };
  const hasChanges = steps.length + ownership.length > 0;
  const plan = {
    stack,
    hasChanges,
    summary,
    steps,
    followUps,
    ownership,
    undeclared,
    notices,
    targets,
    outputs,
  };
  hide(plan, KIND, 'plan');
  hide(plan, ORIGIN, origin);
  hide(plan, 'toJSON', toJSON);
  hide(plan, 'serialize', () => `${JSON.stringify(saved(), undefined, 2)}\n`);
  return plan as Plan;
}

const mapChanges = (step: StepJson, map: (change: PlannedChange) => PlannedChange): StepJson => ({
  ...step,
  changes: step.changes.map(map),
});

/** A saved plan keeps each `kind` and `shownAs`, so that it prints the same once it is loaded. */
function showForReports(change: PlannedChange): PlannedChange {
  return { ...change, kind: change.kind, shownAs: change.shownAs };
}

function hideForReports({ kind, shownAs, ...change }: PlannedChange): PlannedChange {
  if (shownAs) hide(change, 'shownAs', shownAs);
  return withKind(change, kind);
}

/** A closure that is made here holds on to nothing but `value`. */
const constant =
  <T>(value: T): (() => T) =>
  () =>
    value;
