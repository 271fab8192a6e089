import type { InventoryEntry } from '../../inventory/entry.js';
import { reviveTask } from '../../inventory/stored-tasks.js';
import { IS_SAME_OBJECT } from '../../model/ownership.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';
import type { Lookup } from './observation.js';

/** The task's entry from before its address changed, if its type says that the object is the same. */
export async function findFormerEntry(
  { matcher, types }: Pick<Run, 'matcher' | 'types'>,
  lookup: Lookup,
  ctx: TaskContext,
): Promise<InventoryEntry | undefined> {
  const { instance, node, address } = lookup;
  const entries = matcher.byKey(lookup).filter((one) => one.type === node.type && !one.replaced);
  if (entries.some((entry) => entry.address === address)) return undefined;
  for (const entry of entries) {
    const former = await reviveTask(entry, types);
    // Its identity may lead to another place by now, as through a link that has moved.
    if ((await ctx.read(() => former.locate?.(ctx))) !== entry.address) continue;
    if (await ctx.read(() => instance[IS_SAME_OBJECT]?.(ctx, former))) return entry;
  }
  return undefined;
}
