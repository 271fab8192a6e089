// What a run records about objects whatever becomes of their tasks, before it writes anything.
import type { Node } from '../../graph/graph.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { identityOfEntry, identityOfTask } from '../ownership/entry-matcher.js';
import type { ExecutionPlan, Planning } from '../plan/execution-plan.js';
import type { WritingRun } from './writing-context.js';

/**
 * Protection counts from when it is declared, also for a task that is ignored, left out, or never
 * reached. Returns whether that changed the inventory.
 */
export function recordProtection(run: WritingRun, { tasks }: Planning): boolean {
  const { graph, inventory, recorder } = run;
  const entries = graph.nodes.flatMap((node) => {
    if (!node.options.protect) return [];
    const observation = tasks.get(node)?.observation;
    const claimed = inventory.entryOf(node.key);
    const own =
      observation && !observation.unread ? [claimed ?? []].flat() : entriesThatMayBe(run, node);
    // Until a successor has taken over, the object before it is the task's too.
    return own.flatMap((entry) => [entry, ...[inventory.get(entry.replaces) ?? []].flat()]);
  });
  const unprotected = entries.filter(({ protect, replaced }) => !protect && !replaced);
  for (const { slot } of unprotected) recorder.protect(slot);
  return unprotected.length > 0;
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
  { tasks }: ExecutionPlan,
): void {
  for (const { observation } of tasks) {
    const { key, actual, unread, owned, supersedes } = observation;
    const entry = inventory.entryOf(key);
    if (!entry || unread) continue;
    if (supersedes !== undefined) recorder.reinstate(entry.slot, supersedes);
    // Whatever turns up in place of a missing object is not the one that the stack owned.
    const isLost = actual ? !owned : entry.creating === undefined;
    if (entry.owned && isLost) recorder.disown(entry.slot);
  }
}
