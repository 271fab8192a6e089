import { listSome } from '../../core/text.js';
import { readOtherStacks } from '../outputs/other-stacks.js';
import { plannedOutputs } from '../outputs/planned-outputs.js';
import { noteUnseenValues } from '../observe/write-only/unseen.js';
import type { Run } from '../run/run.js';
import { ownershipChangesOf } from './bookkeeping.js';
import { planMoves } from './deletions/behind-connections.js';
import { planDeletions } from './deletions/plan-deletions.js';
import type { Planning } from './execution-plan.js';
import { isFollowUp } from './follow-ups.js';
import { noteLeftOutTakers } from './gone-values.js';
import { keepWhatIsNeeded } from './orphans/keep.js';
import { keepForOldObjects } from './orphans/old-objects.js';
import { planPrune } from './orphans/plan-prune.js';
import { PlanBuilder } from './plan-builder.js';
import { planTask } from './plan-task.js';
import { isTriggered, noteUnrefreshed } from './refreshes.js';
import { byTask, summarize } from './steps.js';

/** Plans to make the stack true. It reads everything, and reports every error that can be known. */
export function buildPlan(run: Run): Promise<Planning> {
  return PlanBuilder.build(run, async (builder) => {
    const named = run.skipOutputs ? [] : run.stack.outputs;
    await readOtherStacks(run, named);
    await builder.planEach((task, ctx) => planTask(run, builder, task, ctx));
    run.failures.throwIfAny();
    // Only now is it known whether a task that runs before its triggers has work to do.
    const triggered = run.tasks.filter(
      (task) =>
        task.node.triggers?.runs === 'before' &&
        isTriggered(run.inventory, task, (node) => builder.tasks.get(node)),
    );
    await builder.planAgain(triggered, (task, ctx) => planTask(run, builder, task, ctx));
    run.failures.throwIfAny();

    const moves = planMoves(run, builder);
    run.failures.throwIfAny();

    const decided = builder.planned;
    noteOverruled(run, builder);
    noteLeftOutTakers(run, builder.resolver);
    noteUnseenValues(run, decided);
    const { orphans: judged, needs } = await planPrune(run, decided);
    const needed = await keepWhatIsNeeded(run, decided, judged, needs);
    const guarded = await keepForOldObjects(run, decided, needed, needs);
    const { deletions, orphans } = await planDeletions(run, builder, guarded, needs);
    noteUnrefreshed(run, orphans);

    // Before the steps, which have to mask a secret that only an output marks.
    const { resolver } = builder;
    const outputs = await plannedOutputs(
      run,
      { tasks: builder.tasks, resolver, isFollowUp },
      named,
    );
    const { steps, followUps } = builder.finishSteps(orphans, moves.lost);
    const tasks = builder.planned;
    const ownership = tasks
      .flatMap(({ observation }) => ownershipChangesOf(observation))
      .sort(byTask);
    const unchanged = tasks.filter(
      ({ step, observation }) => !step && !observation.node.implied?.passive,
    );
    const summary = summarize(steps, unchanged.length);
    return {
      tasks,
      steps,
      followUps,
      ownership,
      summary,
      outputs,
      orphans,
      deletions,
      needs,
      recovered: [],
      moves: moves.connections,
    };
  });
}

/** The engine cannot tell a usual order from a true need, so it says where one is not kept. */
function noteOverruled({ tasks, reporter }: Run, builder: PlanBuilder): void {
  for (const { node } of tasks) {
    if (node.overruled.length === 0) continue;
    const written = node.overruled.filter((other) => builder.tasks.get(other)?.action);
    if (written.length === 0) continue;
    const keys = listSome(written.map(({ key }) => key));
    reporter.notice(
      `Does not wait for ${keys}, as its type would, since the declared order forbids that.`,
      node.key,
    );
  }
}
