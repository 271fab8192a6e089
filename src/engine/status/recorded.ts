// The status of objects that only the inventory knows.
import { codeOf } from '../../core/errors.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { reviveTask } from '../../inventory/stored-tasks.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { markerOn } from '../observe/marker.js';
import { needsMarker } from '../ownership/entry-matcher.js';
import { findRecorded, idsIn, type RecordedIds } from '../plan/orphans/find-recorded.js';
import { subjectOfOrphan, type Candidate } from '../plan/orphans/orphan.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';
import { askReadiness, faultOf } from './probe.js';
import { GONE, HAS_RUN, type ObjectStatus } from './types.js';

/**
 * Reads the object of each candidate. If the stack has tasks, all are `undeclared`. If it has none,
 * the inventory is all that is asked about, and each gets the state that it is found in.
 */
export async function readRecorded(
  run: Run,
  candidates: readonly Candidate[],
): Promise<ObjectStatus[]> {
  const ids = idsIn(run.inventory.entries);
  const hasTasks = run.graph.nodes.length > 0;
  const found = new Map<Candidate, ObjectStatus | undefined>();
  await run.runner.read({
    items: candidates,
    subjectOf: subjectOfOrphan,
    work: async (candidate, ctx) => {
      const isUndeclared = hasTasks || candidate.replaced;
      found.set(candidate, await readOne(run, candidate, ids, ctx, !isUndeclared));
    },
  });
  return candidates.flatMap((candidate) => {
    const object = found.get(candidate);
    if (!object || !(hasTasks || candidate.replaced)) return object ?? [];
    // Its task has a row of its own, and there is no second object to tell of.
    if (object.state === 'missing' && run.graph.byKey.has(object.task)) return [];
    const { error, ...rest } = object;
    const unread = error && `it cannot be read: ${error.detail}`;
    const reason = unread ?? object.reason ?? whyUndeclared(run, candidate);
    return { ...rest, state: 'undeclared', ...(reason && { reason }) };
  });
}

function whyUndeclared({ graph }: Run, { entry, replaced }: Candidate): string | undefined {
  if (replaced) return 'it was replaced, and has yet to be deleted';
  return graph.byKey.has(entry.task) ? 'its task now names another object' : undefined;
}

const asRecorded = (entry: InventoryEntry): ObjectStatus => ({
  task: entry.task,
  state: 'ok',
  owned: entry.owned !== undefined,
  protected: entry.protect === true,
});

async function readOne(
  run: Run,
  candidate: Candidate,
  ids: RecordedIds,
  ctx: TaskContext,
  asksReadiness: boolean,
): Promise<ObjectStatus | undefined> {
  const { entry } = candidate;
  const recorded = asRecorded(entry);
  const missing = (reason: string): ObjectStatus => ({ ...recorded, state: 'missing', reason });
  try {
    const target = await findRecorded(run, candidate, ids, ctx);
    if (target === 'missing') return await statusIfGone(run, entry);
    if (target === 'moved') return missing('its name now leads to another place');
    const { isOwn, other } = markerOn(target.instance, target.actual, ctx);
    const isDisowned = other !== undefined || (isOwn === false && needsMarker(entry));
    const { notReady, unreachable } = asksReadiness ? await askReadiness(run, ctx, target) : {};
    return {
      ...recorded,
      ...(isDisowned && { owned: false }),
      ...(other && { owner: other }),
      ...(notReady !== undefined && { state: 'notReady', notReady }),
      ...(unreachable && { state: 'unknown', error: unreachable }),
    };
  } catch (thrown) {
    if (codeOf(thrown) === 'OCCUPIED') return missing('something else is in its place');
    return { ...recorded, state: 'unknown', error: faultOf(run, ctx, thrown).error };
  }
}

/** Undefined for an object that is not expected to exist. */
async function statusIfGone(
  { types }: Run,
  entry: InventoryEntry,
): Promise<ObjectStatus | undefined> {
  const recorded = asRecorded(entry);
  if (entry.receipt !== undefined) return { ...recorded, reason: HAS_RUN };
  if (entry.creating !== undefined)
    return { ...recorded, state: 'missing', reason: 'it has not been created' };
  // Only a passive task's entry is settled without the ID that its type has.
  const isPassive = entry.id === undefined && schemaOf(classOf(await reviveTask(entry, types))).id;
  return isPassive ? undefined : { ...recorded, state: 'missing', reason: GONE };
}
