import { TrueupError } from '../../core/errors.js';
import { setInstanceId } from '../observe/find.js';
import { objectIdOf, rawIdIn, type Existing, type Observation } from '../observe/observation.js';
import { recordOf } from '../plan/bookkeeping.js';
import type { Replacement } from '../plan/planned-task.js';
import { subjectOf } from '../run/task-context.js';
import { deleteObject } from './delete.js';
import type { ApplyRun, Execution } from './execution.js';
import { requestRefreshes } from './refresh.js';
import { visitToWrite, type WritingContext } from './writing-context.js';

/** For `deleteFirst`: deletes a task's old object, after those of the replacements that it forces. */
export async function deleteOldObject(
  run: ApplyRun,
  execution: Execution,
  old: Existing,
  ctx: WritingContext,
): Promise<void> {
  const { deletions } = run.plan;
  const dependants = deletions.dependants.get(old.node) ?? [];
  if (dependants.length > 0) await ctx.idle(deleteDependants(run, dependants));
  // One that has had its turn and was not replaced after all may be in the way still.
  const remaining = dependants.find(
    ({ observation }) => !run.executions.get(observation.node)?.oldObjectDeleted,
  );
  if (remaining) {
    run.reporter.draining.throwIfAborted();
    throw new TrueupError(
      'DELETE_REFUSED',
      `It was not replaced, because ${remaining.observation.key} could not be deleted first.`,
    );
  }
  requestRefreshes(run.recorder, old.node);
  setInstanceId(old, rawIdIn(old, old.actual));
  const slot = run.inventory.slotOf(old.key);
  // A type that cannot delete only configures a part of its container, and goes with that.
  if (old.instance.delete) {
    ctx.requireFreshReads(
      dependants.length > 0 ? undefined : Math.max(execution.writtenAt, run.startedAt),
    );
    await deleteObject(run, old, slot, ctx, deletions.addresses, execution);
    if (slot !== undefined) run.recorder.disown(slot);
  }
  // The successor gets this slot, so one that a killed run announced must not take over from that.
  for (const entry of [...run.matcher.byKey(old), ...run.matcher.byName(old)])
    if (slot !== undefined && entry.replaces === slot) run.recorder.detach(entry.slot);
  execution.oldObjectDeleted = true;
  passOverOldObject(execution, old);
}

/**
 * Deletes the old objects of tasks whose turn has not come, and waits for those whose turn has.
 * Each deletion is a promise of its own, since several dependencies may wait for the same one.
 */
function deleteDependants(run: ApplyRun, dependants: readonly Replacement[]): Promise<unknown> {
  const deleteOne = async ({ observation }: Replacement): Promise<void> => {
    const execution = run.executions.get(observation.node);
    if (!execution) return;
    await (execution.oldObjectTurn ??= visitToWrite(run, {
      items: [execution],
      subjectOf: ({ node, connections }) => subjectOf(node, connections),
      needs: run.needs,
      work: (_, ctx) => deleteOldObject(run, execution, observation, ctx),
      onFailure: (_, { status, error }) => Object.assign(execution, { status, error }),
    }));
  };
  const queues: Promise<void>[] = [];
  dependants.forEach((dependant, index) => {
    const queue = index % run.runner.concurrency;
    queues[queue] = (queues[queue] ?? Promise.resolve()).then(() => deleteOne(dependant));
  });
  return Promise.all(queues);
}

/** For `createFirst`: sets a task's old object aside until the prune, and returns its slot. */
export function retireOldObject(run: ApplyRun, execution: Execution<Observation>): number {
  const old = execution.observation;
  const slot = run.recorder.retire(recordOf(run, old));
  // A killed run may already have announced the successor.
  const entry = run.matcher
    .byName(old)
    .find(({ replaces, id }) => replaces === slot && id === undefined);
  run.inventory.claim(old.key, entry?.slot);
  execution.update({ entry });
  passOverOldObject(execution, old);
  return slot;
}

/** From here on the task has no object, although `find` may still report the old one. */
function passOverOldObject(execution: Execution, old: Observation): void {
  execution.update({ actual: undefined, outgoingId: objectIdOf(old) });
  setInstanceId(old, undefined);
}
