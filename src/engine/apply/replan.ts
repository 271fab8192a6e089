import { TrueupError } from '../../core/errors.js';
import { isKnown } from '../../values/scan.js';
import { diff, isCompared } from '../observe/diff.js';
import { observe } from '../observe/observe.js';
import { loadDeclared, resolveTask } from '../observe/resolve-task.js';
import { decide } from '../plan/decide.js';
import type { Decision } from '../plan/planned-task.js';
import { pendingRefreshes } from '../plan/refreshes.js';
import { differencesFromReviewed } from '../plan/stale.js';
import { stepOf } from '../plan/steps.js';
import { pick } from '../run/selected-task.js';
import type { TaskContext } from '../run/task-context.js';
import type { Step } from '../types.js';
import type { ApplyRun, Execution } from './execution.js';

/** Whether writes since the plan may have changed the task's values, or its object. */
export const isOutdated = ({ planned, writtenAt, oldObjectDeleted }: Execution): boolean =>
  planned.provisional || writtenAt > 0 || oldObjectDeleted;

/**
 * Decides again, now that the values that the task was planned on are final. It throws `PLAN_STALE`
 * for a step that goes beyond a reviewed plan, and for a replacement that goes beyond any plan.
 */
export async function replan(
  run: ApplyRun,
  execution: Execution,
  ctx: TaskContext,
): Promise<Decision & { readonly step: Step | undefined }> {
  const { redactor, resolver } = run;
  const previous = execution.observation;
  if (execution.oldObjectDeleted) {
    // There is nothing left to read, and the replacement has to be finished.
    const values = resolveTask(redactor, resolver, previous);
    execution.update(values);
    await loadDeclared(redactor, values.expected, ctx);
    return execution.planned;
  }
  const requireAccess = execution.action === 'replace';
  const observation = await observe(run, previous, ctx, { resolver, previous, requireAccess });
  execution.observation = observation;
  const changes = isCompared(observation) ? await diff(redactor, observation, ctx) : undefined;
  execution.changes = changes;
  const unknown = changes?.fields.find(({ expected }) => !isKnown(expected));
  if (unknown) {
    throw new TrueupError(
      'RESOURCE_UNREADABLE',
      `${unknown.path} is still not ready, although all that the task depends on is done.`,
      {
        hint: 'Name the task that it waits for in the after option.',
      },
    );
  }
  const refreshedBy = pendingRefreshes(run.inventory, observation);
  const decision = decide(redactor, { observation, changes, refreshedBy }, ctx);
  execution.action = decision.action;
  const step = stepOf(redactor, decision);
  if (step && (run.reviewed || step.action === 'replace')) refuseIfBeyondPlan(run, execution, step);
  return { step, ...decision };
}

function refuseIfBeyondPlan({ executions }: ApplyRun, execution: Execution, step: Step): void {
  const { plannedStep, node } = execution;
  // A dependency has created it, as a package does its files. The plan showed every value.
  if (plannedStep?.action === 'create' && step.action === 'update') return;
  // It disappeared with a dependency that was made anew, and creating it again overwrites nothing.
  const dependencyIsNew = pick(executions, node.dependencies).some(({ performedStep }) =>
    ['replace', 'create'].includes(performedStep?.action ?? ''),
  );
  if (dependencyIsNew && step.action === 'create') return;
  const differences = differencesFromReviewed(step, plannedStep, true);
  if (differences.length === 0) return;
  throw new TrueupError(
    'PLAN_STALE',
    `Applying its dependencies moved it beyond the plan: ${differences.join('; ')}.`,
    {
      hint: 'It was not written. Plan and apply again.',
    },
  );
}
