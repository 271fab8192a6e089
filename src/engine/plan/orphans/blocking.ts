import { reachable } from '../../../graph/cycles.js';
import type { InventoryView } from '../../ownership/inventory-view.js';
import { dependantsBySlot, isDeleted, type DeclaredTask, type Orphan } from './orphan.js';

/**
 * The orphans to delete that depend on an object which a declared task deletes. They cannot wait
 * for the prune at the end: that deletion would fail, and nothing is pruned after a failure.
 */
export function findBlockingOrphans(
  inventory: InventoryView,
  tasks: readonly DeclaredTask[],
  orphans: readonly Orphan[],
): Orphan[] {
  const dependants = dependantsBySlot(orphans.filter(isDeleted));
  if (dependants.size === 0) return [];
  const direct = tasks.flatMap(({ action, observation: { node, key } }) => {
    const deletesEarly =
      action === 'delete' || (action === 'replace' && node.options.replace === 'deleteFirst');
    const slot = inventory.slotOf(key);
    return (deletesEarly && slot !== undefined && dependants.get(slot)) || [];
  });
  const blocking = [...reachable(direct, ({ entry }) => dependants.get(entry.slot) ?? [])];
  // A task whose identity is not known yet may turn out to name one of them, so none goes early.
  const typesWithUnknownNames = new Set(
    tasks.flatMap(({ observation: { unread, node } }) =>
      unread === 'unknown' && !node.options.absent ? node.type : [],
    ),
  );
  return blocking.some(({ entry }) => typesWithUnknownNames.has(entry.type)) ? [] : blocking;
}
