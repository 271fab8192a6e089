import { formerKey, type Node } from '../../graph/graph.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { Decision } from './planned-task.js';

/** The tasks whose change this one has yet to be refreshed for, under its key or a former one. */
export function pendingRefreshes(inventory: InventoryView, { key, node }: SelectedTask): string[] {
  if (!node.task.onRefresh || !inventory.hasPendingRefreshes) return [];
  const keys = [key, inventory.entryOf(key)?.task, formerKey(node)];
  const triggers = keys.flatMap((one) =>
    one === undefined ? [] : inventory.pendingRefreshes(one),
  );
  return [...new Set(triggers)].sort();
}

/**
 * Whether a task with `FIND_TRIGGERS` has work to do: one of those is planned to be written or, for
 * one that runs after them, was written by a run that did not get to this task.
 */
export function isTriggered(
  inventory: InventoryView,
  { key, node: { triggers } }: SelectedTask,
  plannedAs: (node: Node) => Pick<Decision, 'action'> | undefined,
): boolean {
  if (!triggers) return false;
  if (inventory.pendingRefreshes(key).length > 0) return true;
  return [...triggers.nodes].some((node) => plannedAs(node)?.action !== undefined);
}
