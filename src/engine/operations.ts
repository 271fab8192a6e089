import type { NamedOutput } from '../model/stack-output.js';
import type { Stack } from '../model/stack.js';
import { applyTasks } from './apply/apply-tasks.js';
import { cleanUp } from './apply/clean-up.js';
import { Execution, type ApplyOptions } from './apply/execution.js';
import { outcomesOfPlanning, type TaskOutcome } from './apply/outcome.js';
import { recordFindings } from './apply/standing-records.js';
import type { WritingRun } from './apply/writing-context.js';
import type { PlanOptions } from './options.js';
import { buildDestroyPlan } from './plan/build-destroy-plan.js';
import { buildPlan } from './plan/build-plan.js';
import type { ExecutionPlan, Planning } from './plan/execution-plan.js';
import { enforcePolicies, type Judged } from './policy/enforce.js';
import { Pruner, type OrphanOutcome } from './prune/pruner.js';
import type { Run } from './run/run.js';

/** How far the writing phases got, and what stopped them if something did. */
export interface Outcomes {
  readonly tasks: readonly TaskOutcome[];
  readonly orphans: readonly OrphanOutcome[];
  readonly error?: unknown;
}

/** What a run is for, as the phases that it takes. */
export interface Operation {
  /** Plans, and has the policies judge that. */
  plan(run: Run): Promise<Judged>;
  /** Whether declared protection is recorded although planning fails. */
  readonly protectsIfRefused: boolean;
  /** It never throws. */
  carryOut(
    run: WritingRun,
    planning: Planning & { readonly plan: ExecutionPlan },
    options: ApplyOptions,
  ): Promise<Outcomes>;
  /** The outputs that its result has. */
  outputsOf(stack: Stack): readonly NamedOutput[];
}

/** Resolves to what `work` threw, if anything. */
const errorOf = (work: () => Promise<void>): Promise<unknown> =>
  work().catch((error: unknown) => error);

/** Makes the stack true. */
export const RECONCILE: Operation = {
  plan: async (run) => enforcePolicies(run, await buildPlan(run)),
  protectsIfRefused: true,
  outputsOf: (stack) => stack.outputs,

  async carryOut(run, { plan }, options) {
    const pruner = new Pruner(run, plan);
    const tasks = plan.tasks.map((task) => new Execution(task));
    const error = await errorOf(async () => {
      await cleanUp(run, plan);
      recordFindings(run, plan);
      await applyTasks(run, plan, tasks, pruner.earlyDeletions(), options);
      run.failures.throwIfAny(tasks.some(({ status }) => status !== 'applied'));
      // A successor has to be ready before the object that it takes over from is deleted.
      if (tasks.some(({ notReady }) => notReady !== undefined)) return;
      const hasWritten = tasks.some(({ writtenAt, plannedStep }) => writtenAt > 0 || plannedStep);
      if (hasWritten || plan.moves.length > 0) await pruner.replan(tasks);
      pruner.keepPredecessorsOf(tasks.filter(({ lastNotReady }) => lastNotReady !== undefined));
      await pruner.prune(tasks);
    });
    return { tasks, orphans: pruner.outcomes, error };
  },
};

/** Deletes all that the stack owns, and releases the rest. */
export const DESTROY: Operation = {
  plan: async (run) => enforcePolicies(run, await buildDestroyPlan(run)),
  protectsIfRefused: false,
  outputsOf: () => [],

  async carryOut(run, planning) {
    const { recorder, inventory } = run;
    const { plan } = planning;
    const pruner = new Pruner(run, plan);
    const error = await errorOf(async () => {
      await cleanUp(run, plan);
      for (const record of plan.recovered) recorder.recover(record);
      recorder.clearAllRefreshes();
      for (const connection of plan.moves) recorder.expectMove(connection);
      await pruner.prune(plan.tasks);
    });
    const isReleased = ({ node: { key } }: TaskOutcome): boolean =>
      inventory.slotOf(key) !== undefined &&
      (inventory.entryOf(key)?.released ?? !inventory.entryOf(key)) !== false;
    const tasks = outcomesOfPlanning(run.tasks, planning).map((task) =>
      isReleased(task) ? { ...task, observation: undefined } : task,
    );
    return { tasks, orphans: pruner.outcomes, error };
  },
};

export const operationFor = ({ destroy }: PlanOptions): Operation =>
  destroy ? DESTROY : RECONCILE;

/** Plans for a run that goes no further. */
export async function planOnly(run: Run): Promise<Planning> {
  const { judge, ...planning } = await operationFor(run.planOptions).plan(run);
  judge?.close();
  return planning;
}
