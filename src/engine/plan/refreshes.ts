import { listSome } from '../../core/text.js';
import { formerKey, type Node } from '../../graph/graph.js';
import { findType } from '../../model/task-type.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import type { Run } from '../run/run.js';
import type { SelectedTask } from '../run/selected-task.js';
import { isDeleted, type Orphan } from './orphans/orphan.js';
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
  { key, node }: SelectedTask,
  plannedAs: (node: Node) => Pick<Decision, 'action'> | undefined,
): boolean {
  const { triggers } = node;
  if (!triggers) return false;
  const pending = inventory.pendingRefreshes(key);
  if (pending.some((cause) => mayBeTrigger(node, cause))) return true;
  return [...triggers.nodes].some((one) => plannedAs(one)?.action !== undefined);
}

/** Whether the task with the key `cause` is, or may have been, one of the node's triggers. */
function mayBeTrigger(node: Node, cause: string): boolean {
  const declared = node.dependencies.find(({ key }) => key === cause);
  if (declared && node.triggers?.nodes.has(declared)) return true;
  if (declared && isInRefreshOn(node, declared)) return false;
  const Class = node.triggers?.Class;
  const Former = findType(cause.slice(0, cause.indexOf('/')))?.Class;
  return !Class || Former === Class || Former?.prototype instanceof Class;
}

const isInRefreshOn = (node: Node, one: Node): boolean =>
  one.subscribers.includes(node) && !node.triggers?.nodes.has(one);

/**
 * Says where a task may go on using what is pruned, as a server does a renamed site. The inventory
 * does not record what was in `refreshOn`, so a former dependency counts if its type is there now.
 */
export function noteUnrefreshed(
  { tasks, inventory, reporter }: Run,
  orphans: readonly Orphan[],
): void {
  const pruned = new Map(
    orphans.flatMap((one) =>
      isDeleted(one) && !one.replaced ? [[one.entry.slot, one.entry]] : [],
    ),
  );
  if (pruned.size === 0) return;
  for (const { key, node } of tasks) {
    const gone = inventory.entryOf(key)?.dependsOn?.flatMap((slot) => pruned.get(slot) ?? []) ?? [];
    if (gone.length === 0 || !node.task.onRefresh) continue;
    const sources = node.dependencies.filter((one) => isInRefreshOn(node, one));
    const types = new Set(sources.map(({ type }) => type));
    const keys = gone.filter(({ type }) => types.has(type)).map(({ task }) => task);
    if (keys.length === 0) continue;
    reporter.notice(
      `It is not refreshed after the prune of ${listSome(keys)}. To have that, declare what goes as absent, and keep it in refreshOn.`,
      key,
    );
  }
}
