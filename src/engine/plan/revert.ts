import type { Changes } from '../../diff/change-set.js';
import { storeTask } from '../../inventory/stored-tasks.js';
import { diff } from '../observe/diff.js';
import { rawIdIn, type Existing, type Observation } from '../observe/observation.js';
import { observeRecorded } from '../observe/observed.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';

/**
 * For a task whose object would need replacement: an earlier object of that task which is still
 * there and can be made as declared. That is so when a `createFirst` change is reverted.
 */
export async function findPredecessor(
  run: Run,
  current: Existing,
  ctx: TaskContext,
): Promise<{ observation: Observation; changes: Changes } | undefined> {
  const { entry, key, givenId, schema, owned, isProtected } = current;
  // Going back deletes the current object, so it takes all that replacing it would.
  if (!entry || !owned || isProtected || !schema.id || givenId !== undefined) return undefined;
  const earlier = run.matcher
    .byName(current)
    .filter((one) => one.slot === entry.replaces || (one.replaced && current.node.options.replace))
    .filter((one) => one.slot !== entry.slot && one.owned && one.id !== undefined && !one.deleting);
  if (earlier.length === 0) return undefined;
  const supersedes = {
    slot: entry.slot,
    id: storeTask(current.instance, current.actual.values).id,
  };
  for (const predecessor of earlier.reverse()) {
    const observed = await observeRecorded(run, current, predecessor.id, ctx);
    if (!observed?.owned) continue;
    const observation = { ...observed, supersedes };
    const changes = await diff(run.redactor, observation, ctx);
    if (changes.immutable.length === 0) return { observation, changes };
  }
  // The hooks may keep what they last read, so that has to be the current object again.
  await observeRecorded(run, current, rawIdIn(current, current.actual), ctx);
  run.inventory.claim(key, entry.slot);
  return undefined;
}
