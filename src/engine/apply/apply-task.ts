import { mayWrite } from '../../model/task-options.js';
import { diff } from '../observe/diff.js';
import { isSkipped, type Observation } from '../observe/observation.js';
import { afterDenial, tolerateDenial } from '../observe/observe.js';
import { isHandedOver, recordOf } from '../plan/bookkeeping.js';
import type { Decision } from '../plan/planned-task.js';
import { pick } from '../run/selected-task.js';
import { deleteObject } from './delete.js';
import type { ApplyRun, Execution } from './execution.js';
import { clearRefreshes, refresh, requestRefreshes } from './refresh.js';
import { deleteOldObject, retireOldObject } from './replace.js';
import { isOutdated, replan } from './replan.js';
import { awaitReady, verify } from './verify.js';
import { write } from './write.js';
import type { WritingContext } from './writing-context.js';

/** Makes one planned task true. All its prerequisites have been applied or deferred. */
export async function applyTask(
  run: ApplyRun,
  execution: Execution,
  ctx: WritingContext,
): Promise<void> {
  const started = performance.now();
  const { key: task, prerequisites } = execution.node;
  for (const { writtenAt, notReady, deferred } of pick(run.executions, prerequisites)) {
    execution.writtenAt = Math.max(execution.writtenAt, writtenAt);
    execution.deferred ||= deferred || notReady !== undefined;
  }
  if (execution.deferred) return void (execution.status = 'applied');
  ctx.requireFreshReads(execution.writtenAt);
  try {
    const decision = isOutdated(execution) ? await replan(run, execution, ctx) : execution.planned;
    const { step } = decision;
    if (execution.isResolved() && !isSkipped(execution.observation)) {
      if (decision.action && step) {
        run.reporter.emit({ type: 'start', task, action: step.action });
        await perform(run, execution, decision, ctx);
        execution.performedStep = step;
        execution.writtenAt = run.shared.now();
      } else {
        recordUnchanged(run, execution.observation);
        if (mustBeReady(run, execution.observation)) await awaitReady(run, execution, ctx);
      }
    }
  } catch (error) {
    // A replacement that stops halfway may have deleted the old object, so a denial fails it.
    if (execution.action === 'replace' || !tolerateDenial(execution.observation, ctx, error))
      throw error;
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

const mustBeReady = ({ readiness }: ApplyRun, { instance, node }: Observation): boolean =>
  readiness !== 'ignore' && !node.options.absent && instance.isReady !== undefined;

/** Brings the inventory up to date for a task that needs no write. */
function recordUnchanged(run: ApplyRun, observation: Observation): void {
  const { recorder, inventory } = run;
  const { key, node, lifecycle, actual } = observation;
  if (node.options.absent) {
    const slot = inventory.slotOf(key);
    if (slot !== undefined && !actual) recorder.release(slot);
  } else if (mayWrite(lifecycle)) recorder.settle(recordOf(run, observation));
  else if (isHandedOver(observation)) recorder.handOver(recordOf(run, observation));
  if (mayWrite(lifecycle) || isHandedOver(observation)) clearRefreshes(recorder, node);
}

type Acting = Exclude<Decision, { action: undefined }>;

async function perform(
  run: ApplyRun,
  execution: Execution<Observation>,
  decision: Acting,
  ctx: WritingContext,
): Promise<void> {
  if (decision.action === 'delete') return remove(run, execution, decision, ctx);
  const { recorder } = run;
  const { node } = execution;
  let { changes } = decision;
  let replaces: number | undefined;
  if (decision.action === 'replace') {
    if (node.options.replace === 'createFirst') replaces = retireOldObject(run, execution);
    else if (!execution.oldObjectDeleted)
      await deleteOldObject(run, execution, decision.observation, ctx);
    changes = execution.changes = await diff(run.redactor, execution.observation, ctx);
  }

  if (decision.action === 'refresh') recorder.announce(recordOf(run, execution.observation));
  const returned =
    decision.action === 'refresh' ? undefined : await write(run, execution, changes, ctx, replaces);
  // A new object starts from the current state of its triggers, so it needs no refresh.
  if (changes.actual && decision.refreshedBy.length > 0)
    await refresh(recorder, execution.observation, ctx);
  else clearRefreshes(recorder, node);

  execution.unverified = !(await verify(run, execution, changes, ctx, returned));
  if (execution.unverified) return void recorder.announce(recordOf(run, execution.observation));
  // An earlier secret is gone from a new object, and from each path that was just overwritten.
  const written = new Set(changes.fields.map(({ path }) => path));
  const { wasSecret } = execution.observation;
  execution.update({
    wasSecret: changes.actual ? wasSecret.filter((one) => !written.has(one)) : [],
  });
  recorder.settle(recordOf(run, execution.observation));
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
  await deleteObject(run, observation, slot, ctx, plan.deletions.addresses);
  if (slot !== undefined) recorder.release(slot);
  clearRefreshes(recorder, observation.node);
  execution.update({ actual: undefined });
}
