import { FIND_BLOCKERS } from '../../model/ownership.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';
import type { TaskContext } from '../run/task-context.js';

/** An object that is to be deleted, and the task whose hooks can do that. */
export interface DeleteTarget {
  readonly instance: Task;
  readonly actual: Resolved;
}

/**
 * Asks the task whether deleting its object would take other objects along. `addresses` are those
 * that the run deletes anyway.
 */
export async function checkDelete(
  { instance, actual }: DeleteTarget,
  ctx: TaskContext,
  addresses: ReadonlySet<string>,
): Promise<void> {
  if (instance.checkDelete)
    await ctx.read(() => instance.checkDelete?.(ctx, actual.values, addresses));
}

/** Whether the type knows best which foreign objects its deletion may harm. */
export const guardsItself = (task: Task): boolean =>
  task.checkDelete !== undefined || task[FIND_BLOCKERS] !== undefined;
