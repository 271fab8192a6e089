import { TrueupError } from '../../core/errors.js';
import { isKnown } from '../../values/scan.js';
import { diff, isCompared } from '../observe/diff.js';
import { renewGenerated } from '../observe/generated.js';
import { exists } from '../observe/observation.js';
import { observe } from '../observe/observe.js';
import { takenBy } from '../observe/once/taken.js';
import { loadDeclared, resolveWithTexts } from '../observe/resolve-task.js';
import { decide } from '../plan/decide.js';
import { maskOthersSecrets, refuseIfAnotherOwns } from '../plan/guards/other-owners.js';
import { checkDeleteLimit } from '../plan/plan-builder.js';
import { destroys, type Decision } from '../plan/planned-task.js';
import { refuseIfAnotherProtects } from '../plan/guards/protectors.js';
import { pendingRefreshes } from '../plan/refreshes.js';
import { allows, differencesFromReviewed } from '../review/stale.js';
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
 * for a step that goes beyond a reviewed plan, and for a deletion that goes beyond any plan.
 */
export async function replan(
  run: ApplyRun,
  execution: Execution,
  ctx: TaskContext,
): Promise<Decision & { readonly step: Step | undefined }> {
  const { redactor, resolver } = run;
  const previous = execution.observation;
  if (execution.oldObjectDeleted && !execution.overtaken) {
    // There is nothing left to read, and the replacement has to be finished.
    const values = await resolveWithTexts(redactor, { resolver }, previous, ctx);
    execution.update(values);
    if (previous.instance && previous.taken)
      execution.update({ taken: takenBy(run, resolver, previous) });
    await loadDeclared(redactor, values.expected, ctx);
    if (execution.isResolved())
      execution.update(await renewGenerated(redactor, resolver, execution.observation, ctx));
    return execution.planned;
  }
  const requireAccess = execution.action === 'replace';
  let observation = await observe(run, previous, ctx, { resolver, previous, requireAccess });
  execution.observation = observation;
  let changes = isCompared(observation) ? await diff(redactor, observation, ctx) : undefined;
  if (exists(observation) && changes?.changed)
    [observation, changes] = await maskOthersSecrets(run, observation, changes, ctx);
  execution.observation = observation;
  execution.changes = changes;
  const refreshedBy = pendingRefreshes(run.inventory, observation);
  // A value that is gone is unknown too, and `decide` says more about that.
  const lacksValue = observation.taken?.some(({ gone }) => gone.length > 0);
  if (lacksValue) decide(redactor, { observation, changes, refreshedBy }, ctx);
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
  const decision = decide(redactor, { observation, changes, refreshedBy }, ctx);
  execution.action = decision.action;
  const step = stepOf(redactor, decision);
  if (step && (run.reviewed || destroys(step))) refuseIfBeyondPlan(run, execution, step);
  if (run.reviewed && observation.adopts && !execution.planned.observation.adopts)
    refuseUnshownAdoption(run, execution);
  if (destroys(decision)) {
    refuseIfAnotherProtects(run, decision.observation);
    await refuseIfAnotherOwns(run, decision.observation);
  }
  return { step, ...decision };
}

function refuseIfBeyondPlan(run: ApplyRun, execution: Execution, step: Step): void {
  const { plannedStep, planned, overtaken } = execution;
  const differences = differencesFromReviewed(step, plannedStep, true);
  if (differences.length === 0 && !overtaken) return;
  if (mayFollow(run, execution, step)) return;
  if (planned.observation.wait) {
    throw new TrueupError(
      'PLAN_STALE',
      `It has to be ${step.action}d, which the plan could not show, since it was not read yet.`,
      { hint: 'It was not written. Plan and apply again, now that its connection can be made.' },
    );
  }
  const detail =
    overtaken || (plannedStep?.action === 'create' && step.action !== 'create')
      ? 'Something else has created it since the plan was made.'
      : `Applying its dependencies moved it beyond the plan: ${differences.join('; ')}.`;
  throw new TrueupError('PLAN_STALE', detail, {
    hint: 'It was not written. Plan and apply again. If another task changes it, name that one in after, and give its type sideEffects = true.',
  });
}

function refuseUnshownAdoption({ followUps }: ApplyRun, execution: Execution): void {
  const { node, planned, mayHaveSideEffects, observation } = execution;
  const mayBeFromDependency =
    mayHaveSideEffects && !planned.observation.actual && !observation.marker.other;
  // Taking an object from another stack has to be seen first.
  if (planned.observation.wait && !observation.marker.other) return;
  if (followUps.has(node.key) || planned.observation.unread === 'unknown' || mayBeFromDependency)
    return;
  throw new TrueupError('PLAN_STALE', 'It would now adopt an object that the plan did not see.', {
    hint: 'It was not written. Plan and apply again.',
  });
}

/** Whether the step is one that the tasks before it were known to be able to call for. */
function mayFollow(run: ApplyRun, execution: Execution, step: Step): boolean {
  const { plannedStep, planned, node, mayHaveSideEffects, observation } = execution;
  const followUp = run.followUps.get(node.key);
  if (followUp && allows(followUp, step)) return true;
  if (planned.observation.wait) return !destroys(step);
  if (step.action === 'replace') return false;
  if (step.action === 'delete') {
    if (run.reviewed || !mayHaveSideEffects) return false;
    run.unplanned.push(step);
    const { steps, followUps } = run.plan;
    checkDeleteLimit([...steps, ...followUps, ...run.unplanned], run.options.maxDeletes);
    return true;
  }
  // The plan showed every value, and could not know whether there would be an object.
  if (plannedStep?.action === 'create' || execution.oldObjectDeleted)
    return (
      mayHaveSideEffects ||
      planned.observation.unread === 'unknown' ||
      observation.marker.isOwn === true
    );
  // It disappeared with a dependency that was made anew, and creating it again overwrites nothing.
  const before = [node, ...node.gates].flatMap(({ dependencies }) => dependencies);
  const dependencyIsNew = pick(run.executions, before).some(({ performedStep }) =>
    ['replace', 'create'].includes(performedStep?.action ?? ''),
  );
  return mayHaveSideEffects && dependencyIsNew && step.action === 'create';
}
