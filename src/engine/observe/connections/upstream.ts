// What lies before and behind a connection that waits on tasks.
import { reachable } from '../../../graph/cycles.js';
import type { ConnectionNode, Node } from '../../../graph/node.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import type { Run } from '../../run/run.js';
import { hasEnded } from '../one-off.js';
import type { OutputResolver, OutputSource } from '../task-resolver.js';

/** The objects that the stack manages through the connection. An entry of a lookup is no such thing. */
export const entriesOn = (
  { inventory }: Pick<Run, 'inventory'>,
  { declared }: ConnectionNode,
): InventoryEntry[] =>
  inventory.entries.filter(
    ({ uses, released, owned, protect, paths }) =>
      !released && (owned ?? protect ?? paths?.length) && uses?.includes(declared.key),
  );

/** What the connection needs, and what that needs in turn, as far as the run has got. */
export function upstreamOf(
  { needs }: ConnectionNode,
  { sourceOf }: OutputResolver,
): OutputSource[] {
  const edgesOf = ({ dependencies, gates, preferred }: Node): Node[] =>
    [...dependencies, ...gates].filter((one) => !preferred?.has(one));
  return [...reachable(needs, edgesOf)].flatMap((node) => sourceOf(node) ?? []);
}

/**
 * The replaced tasks whose old objects may be, or hold, the system that the connection reaches. One
 * that an earlier run began to replace counts until the connection has moved, and after that if it
 * goes back to its old object.
 */
export function replacedUpstream(
  { inventory }: Pick<Run, 'inventory'>,
  connection: ConnectionNode,
  resolver: OutputResolver,
): Node[] {
  const mayMove = inventory.targetOf(connection.declared.key)?.mayMove;
  const outgoing = new Set(
    (mayMove ? inventory.entries : []).flatMap(({ slot, task, replaced, replaces }) => {
      const old = replaced ? slot : inventory.get(replaces)?.slot;
      return old !== undefined && inventory.claimantOf(old) === undefined ? task : [];
    }),
  );
  return upstreamOf(connection, resolver).flatMap(({ action, observation }) => {
    const { node, key, supersedes } = observation;
    const isReplaced = action === 'replace' && node.task.delete && !hasEnded(observation);
    return isReplaced || outgoing.has(key) || (supersedes && !mayMove) ? node : [];
  });
}
