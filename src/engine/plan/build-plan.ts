import type { Run } from '../run/run.js';
import { subjectOf } from '../run/task-context.js';
import { checkDelete } from './delete-target.js';
import type { Planning } from './execution-plan.js';
import { findBlockingOrphans } from './orphans/blocking.js';
import { keepWhatIsNeeded } from './orphans/keep.js';
import { addressesToDelete } from './orphans/orphan.js';
import { planPrune } from './orphans/plan-prune.js';
import { PlanBuilder } from './plan-builder.js';
import { planTask } from './plan-task.js';
import { destroys } from './planned-task.js';
import { linkReplacements } from './replacements.js';
import { summarize } from './steps.js';

/** Plans to make the stack true. It reads everything, and reports every error that can be known. */
export function buildPlan(run: Run): Promise<Planning> {
  return PlanBuilder.build(run, async (builder) => {
    await builder.planEach((task, ctx) => planTask(run, builder, task, ctx));
    const dependants = linkReplacements(run.graph, builder);
    run.failures.throwIfAny();

    const decided = builder.planned;
    const { orphans: judged, needs } = await planPrune(run, decided);
    const orphans = await keepWhatIsNeeded(run, decided, judged, needs);
    const blockingOrphans = findBlockingOrphans(run.inventory, decided, orphans);

    // The other orphans are deleted last, so they are still there when a declared task's object is.
    const addresses = addressesToDelete(decided, blockingOrphans);
    await run.runner.read({
      items: decided.filter(destroys),
      subjectOf: ({ observation }) => subjectOf(observation.node, [...observation.connections]),
      needs,
      work: ({ observation }, ctx) => checkDelete(observation, ctx, addresses),
      onFailure: ({ observation }, failure) => builder.addFailure(observation.node, failure),
    });
    run.failures.throwIfAny();

    const steps = builder.finishSteps(orphans);
    const tasks = builder.planned;
    const summary = summarize(steps, tasks.filter(({ step }) => !step).length);
    const deletions = { addresses, dependants };
    return { tasks, steps, summary, orphans, blockingOrphans, deletions, needs, recovered: [] };
  });
}
