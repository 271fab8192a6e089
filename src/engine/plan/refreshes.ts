import { formerKey } from '../../graph/graph.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import type { SelectedTask } from '../run/selected-task.js';

/** The tasks whose change this one has yet to be refreshed for, under its key or a former one. */
export function pendingRefreshes(inventory: InventoryView, { key, node }: SelectedTask): string[] {
  if (!node.task.onRefresh || !inventory.hasPendingRefreshes) return [];
  const keys = [key, inventory.entryOf(key)?.task, formerKey(node)];
  const triggers = keys.flatMap((one) =>
    one === undefined ? [] : inventory.pendingRefreshes(one),
  );
  return [...new Set(triggers)].sort();
}
