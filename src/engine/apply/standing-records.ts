// What a run records about objects whatever becomes of their tasks, before it writes anything.
import type { Node } from '../../graph/graph.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { objectKeyOf, storeTask } from '../../inventory/stored-tasks.js';
import { resolveUnread } from '../observe/resolve-task.js';
import { identityOfEntry, identityOfTask } from '../ownership/entry-matcher.js';
import type { ObjectRecord } from '../ownership/object-record.js';
import { recordOf } from '../plan/bookkeeping.js';
import type { ExecutionPlan, Planning } from '../plan/execution-plan.js';
import type { WritingRun } from './writing-context.js';

/**
 * Protection counts from when it is declared, also for a task that is ignored, left out, or never
 * reached. Returns whether that changed the inventory.
 */
export function recordProtection(run: WritingRun, { tasks }: Planning): boolean {
  const { graph, inventory, recorder } = run;
  let changed = false;
  for (const node of graph.nodes) {
    if (!node.options.protect) continue;
    const observation = tasks.get(node)?.observation;
    const wasRead = observation !== undefined && !observation.unread;
    const own = wasRead ? [inventory.entryOf(node.key) ?? []].flat() : entriesThatMayBe(run, node);
    // Until a successor has taken over, the object before it is the task's too.
    for (const entry of own.flatMap((one) => [one, inventory.get(one.replaces)])) {
      if (!entry || entry.protect || entry.replaced) continue;
      recorder.protect(entry.slot);
      changed = true;
    }
    if (own.length > 0 || (wasRead && !observation.actual)) continue;
    // Without an entry, neither a later run nor another stack would know.
    const record =
      wasRead && observation.instance ? recordOf(run, observation) : recordOfUnread(run, node);
    if (!record) continue;
    const owned = observation?.adopts ? undefined : record.contents.owned;
    // A task that was not read may have claimed the entry of an object that it no longer names.
    const claimed = inventory.slotOf(node.key);
    inventory.claim(node.key, undefined);
    recorder.settle({
      ...record,
      contents: {
        ...record.contents,
        owned,
        paths: undefined,
        secrets: undefined,
        receipt: undefined,
      },
    });
    if (claimed !== undefined) inventory.claim(node.key, claimed);
    changed = true;
  }
  return changed;
}

function recordOfUnread(run: WritingRun, node: Node): ObjectRecord | undefined {
  const instance = resolveUnread(run, node);
  if (!instance) return undefined;
  const { key: task, connection } = node;
  const { canonical } = objectKeyOf(instance);
  return {
    contents: { task, ...storeTask(instance), canonical, connection, protect: true },
    targets: [],
  };
}

function entriesThatMayBe({ matcher }: WritingRun, node: Node): InventoryEntry[] {
  const name = {
    node,
    instance: node.task,
    address: undefined,
    connections: [],
    unread: 'ignored',
  };
  const identity = identityOfTask(node.task);
  const mayBeSame = (entry: InventoryEntry): boolean =>
    identity === undefined || entry.task !== node.key || identityOfEntry(entry) === identity;
  const named = matcher.byName(name).filter(({ connection }) => connection === node.connection);
  return [...matcher.byKey(name).filter(mayBeSame), ...named];
}

/** Records what the plan has found out about which object is whose. */
export function recordFindings(
  { recorder, inventory }: WritingRun,
  { tasks, orphans, moves }: ExecutionPlan,
): void {
  for (const connection of moves) recorder.expectMove(connection);
  for (const { observation } of tasks) {
    const { key, node, actual, unread, owned, supersedes } = observation;
    const entry = inventory.entryOf(key);
    if (!entry || unread || node.implied?.passive) continue;
    if (supersedes !== undefined) recorder.reinstate(entry.slot, supersedes);
    // Whatever turns up in place of a missing object is not the one that the stack owned.
    const isLost = actual ? !owned : entry.creating === undefined;
    if (entry.owned && isLost) recorder.disown(entry.slot);
  }
  for (const { entry, fate } of orphans)
    if (fate === 'gone' && entry.owned && entry.creating === undefined) recorder.disown(entry.slot);
  // An old object that another task has taken for its own no longer has a successor.
  for (const { slot, task, replaces } of inventory.entries) {
    const claimant = replaces === undefined ? undefined : inventory.claimantOf(replaces);
    if (claimant !== undefined && claimant !== task) recorder.detach(slot);
  }
}
