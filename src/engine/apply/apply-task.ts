import { mayWrite } from '../../model/task-options.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';
import { diff } from '../observe/diff.js';
import { markerOn } from '../observe/marker.js';
import { isSkipped, type Observation } from '../observe/observation.js';
import { afterDenial, tolerateDenial } from '../observe/observed.js';
import { isHandedOver, ownershipChangesOf, recordOf } from '../plan/bookkeeping.js';
import type { Decision } from '../plan/planned-task.js';
import { sideEffectsOf } from '../plan/follow-ups.js';
import { isTriggered } from '../plan/refreshes.js';
import { adopt, needsMarking } from './adopt.js';
import { deleteObject } from './delete.js';
import type { ApplyRun, Execution } from './execution.js';
import { announceValues, recordTaken } from './once.js';
import { passPolicies } from './pass-policies.js';
import { clearRefreshes, refresh, requestRefreshes } from './refresh.js';
import { deleteOldObject, retireOldObject } from './replace.js';
import { isOutdated, replan } from './replan.js';
import { awaitReady, verify } from './verify.js';
import { readReturned, write } from './write.js';
import { announceRevision, recordUnsent } from './write-only.js';
import type { WritingContext } from './writing-context.js';

/** Makes one planned task true. All its prerequisites have been applied or deferred. */
export async function applyTask(
  run: ApplyRun,
  execution: Execution,
  ctx: WritingContext,
): Promise<void> {
  const started = performance.now();
  const task = execution.node.key;
  if (execution.deferred) return void (execution.status = 'applied');
  ctx.triggered = isTriggered(
    run.inventory,
    execution.observation,
    (node) => run.executions.get(node)?.planned,
  );
  try {
    for (let outdated = isOutdated(execution); ; outdated = true) {
      let decision = outdated ? await replan(run, execution, ctx) : execution.planned;
      if (!execution.isResolved() || isSkipped(execution.observation)) break;
      if (run.judge) await passPolicies(run, execution, decision, ctx);
      if (!execution.ownership?.length)
        execution.ownership = ownershipChangesOf(execution.observation);
      if (needsMarking(decision)) {
        decision = await adopt(run, execution, ctx);
        if (run.judge) await passPolicies(run, execution, decision, ctx);
      }
      if (!decision.action || !decision.step) {
        const takesOver = isTakingOver(run, execution);
        if (!takesOver) recordUnchanged(run, execution.observation);
        const isReady = !mustBeReady(run, execution) || (await awaitReady(run, execution, ctx));
        if (takesOver && isReady) recordUnchanged(run, execution.observation);
        break;
      }
      if (!execution.startedStep)
        run.reporter.emit({ type: 'start', task, action: decision.action });
      // What is left of a replacement whose successor has turned up by itself is still that step.
      execution.startedStep = execution.oldObjectDeleted ? execution.plannedStep : decision.step;
      if (!(await perform(run, execution, decision, ctx))) continue;
      execution.performedStep = execution.startedStep;
      break;
    }
    if (execution.written) noteWritten(run, execution);
  } catch (error) {
    // A replacement that stops halfway may have deleted the old object, so a denial fails it.
    if (execution.action === 'replace' || !tolerateDenial(execution.observation, ctx, error))
      throw error;
    if (execution.written === 'yes') noteWritten(run, execution);
    execution.action = execution.changes = undefined;
    execution.observation = afterDenial(run, execution.observation, ctx);
  }
  execution.status = 'applied';
  const step = execution.performedStep;
  run.reporter.emit(
    step
      ? { type: 'done', task, step, ms: performance.now() - started }
      : { type: 'checked', task },
  );
}

function noteWritten({ shared }: ApplyRun, execution: Execution): void {
  execution.performedStep ??= execution.startedStep ?? execution.plannedStep;
  execution.writtenAt = shared.now();
  execution.mayHaveSideEffects ||= sideEffectsOf(execution.node.task) !== false;
}

/** A run that does not wait still asks once, if an old object is to go once this one is ready. */
function mustBeReady(
  { readiness, hasPredecessor }: ApplyRun,
  { observation }: Execution<Observation>,
): boolean {
  const { instance, node, key } = observation;
  if (node.options.absent || node.implied?.passive || !instance.isReady) return false;
  return readiness !== 'ignore' || node.isAwaited || hasPredecessor.has(key);
}

/** Settling such a task makes its predecessor due to be deleted, so it has to be ready first. */
const isTakingOver = ({ inventory }: ApplyRun, { node }: Execution): boolean =>
  inventory.entryOf(node.key)?.replaces !== undefined;

/** Brings the inventory up to date for a task that needs no write. */
function recordUnchanged(run: ApplyRun, observation: Observation): void {
  const { recorder, inventory } = run;
  const { key, node, lifecycle, actual } = observation;
  if (node.options.absent) {
    const slot = inventory.slotOf(key);
    if (slot !== undefined && !actual) recorder.release(slot);
  } else if (mayWrite(lifecycle)) {
    recorder.settle(recordOf(run, observation));
    if (observation.taken || !node.takesOnce) recordTaken(recorder, observation);
    recordUnsent(run, observation);
  } else if (isHandedOver(observation)) recorder.handOver(recordOf(run, observation));
  if (mayWrite(lifecycle) || isHandedOver(observation)) clearRefreshes(recorder, node);
}

type Acting = Exclude<Decision, { action: undefined }>;

/** Resolves to false, with nothing created, if the object has turned up meanwhile. */
async function perform(
  run: ApplyRun,
  execution: Execution<Observation>,
  decision: Acting,
  ctx: WritingContext,
): Promise<boolean> {
  if (decision.action === 'delete') return remove(run, execution, decision, ctx).then(() => true);
  const { recorder } = run;
  const { node } = execution;
  let { changes } = decision;
  let replaces: number | undefined;
  if (decision.action === 'replace') {
    if (decision.order === 'createFirst') replaces = retireOldObject(run, execution);
    else if (!execution.oldObjectDeleted)
      await deleteOldObject(run, execution, decision.observation, ctx);
    changes = execution.changes = await diff(run.redactor, execution.observation, ctx);
  }

  if (decision.action === 'refresh') {
    recorder.announce(recordOf(run, execution.observation));
    announceRevision(run, execution.observation);
  }
  const outcome =
    decision.action === 'refresh' ? {} : await write(run, execution, changes, ctx, replaces);
  if (outcome === 'overtaken') return false;
  const returned = outcome.returned ? [outcome.returned] : [];
  // A value that is gone cannot be compared, so this must outlast a crash or a failure to get ready.
  recordTaken(recorder, execution.observation);
  if (execution.observation.taken) await recorder.commit();
  // A new object starts from the current state of its triggers, so it needs no refresh.
  if (changes.actual && decision.refreshedBy.length > 0)
    returned.unshift(...(await refreshAndRenew(run, execution, ctx)));
  else clearRefreshes(recorder, node);

  execution.unverified = !(await verify(run, execution, changes, ctx, returned));
  const { instance, actual } = execution.observation;
  if (actual) execution.update({ marker: markerOn(instance, actual, ctx) });
  if (execution.unverified || (execution.lastNotReady && isTakingOver(run, execution))) {
    recorder.announce(recordOf(run, execution.observation));
    return true;
  }
  // An earlier secret is gone from a new object, and from each path that was just overwritten.
  const written = new Set(changes.fields.map(({ path }) => path));
  const { wasSecret } = execution.observation;
  execution.update({
    wasSecret: changes.actual ? wasSecret.filter((one) => !written.has(one)) : [],
  });
  recorder.settle(recordOf(run, execution.observation));
  return true;
}

/** Resolves to the outputs that the refresh has made anew, if it makes any. */
async function refreshAndRenew(
  run: ApplyRun,
  execution: Execution<Observation>,
  ctx: WritingContext,
): Promise<Resolved[]> {
  const { renewedOnRefresh = [] } = classOf(execution.node.task) as typeof Task;
  announceValues(run.recorder, execution.observation, renewedOnRefresh);
  const answer = await refresh(run.recorder, execution, ctx);
  if (renewedOnRefresh.length === 0) return [];
  const returned = readReturned(run, execution.observation, answer, renewedOnRefresh);
  return returned ? [returned] : [];
}

/** Deletes the object of a task that is declared absent. */
async function remove(
  run: ApplyRun,
  execution: Execution,
  { observation }: Acting & { action: 'delete' },
  ctx: WritingContext,
): Promise<void> {
  const { recorder, inventory, plan } = run;
  const slot = inventory.slotOf(observation.key);
  requestRefreshes(recorder, observation.node);
  ctx.requireFreshReads(Math.max(execution.writtenAt, run.startedAt));
  await deleteObject(run, observation, slot, ctx, plan.deletions.addresses, execution);
  if (slot !== undefined) recorder.removed(slot);
  clearRefreshes(recorder, observation.node);
  execution.update({ actual: undefined });
}
