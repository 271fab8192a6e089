import type { Orphan } from '../orphans/orphan.js';
import type { PlannedTask } from '../planned-task.js';

/**
 * By slot, the old objects whose successor has not taken over, each with its task. They must not go
 * early. After several successors that failed, it is an earlier one that still works, so all count.
 */
export function findInService(
  tasks: readonly PlannedTask[],
  orphans: readonly Orphan[],
): Map<number, PlannedTask> {
  const inService = new Map<number, PlannedTask>();
  const byRecordedKey = new Map<string, PlannedTask>();
  for (const task of tasks) {
    const { entry, supersedes } = task.observation;
    if (entry?.replaces === undefined || supersedes || task.action === 'delete') continue;
    inService.set(entry.replaces, task);
    byRecordedKey.set(entry.task, task);
  }
  for (const { entry } of orphans) {
    const task = entry.replaced && byRecordedKey.get(entry.task);
    if (task) inService.set(entry.slot, task);
  }
  return inService;
}
