// What a plan says, and refuses, about the objects behind a connection that waits on tasks. The
// engine cannot see which task is the server, so any that the connection depends on may be.
import { TrueupError } from '../../../core/errors.js';
import { siteOf } from '../../../core/site.js';
import { listSome } from '../../../core/text.js';
import type { ConnectionNode, Node } from '../../../graph/node.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import { entriesOn, replacedUpstream } from '../../observe/open-connection.js';
import type { Run } from '../../run/run.js';
import { isDeleted, type Orphan } from '../orphans/orphan.js';
import type { PlanBuilder } from '../plan-builder.js';
import type { PlannedTask } from '../planned-task.js';

/** What a plan does to the systems behind its waiting connections. */
export interface ConnectionMoves {
  /** The keys of the connections that may reach another system afterwards. */
  readonly connections: readonly string[];
  /** The keys of the tasks whose objects may be lost with the old system. */
  readonly lost: readonly string[];
}

const keysOf = (entries: readonly InventoryEntry[]): string[] =>
  [...new Set(entries.map(({ task }) => task))].sort();

/** Fails each task whose deletion or replacement could take along an object that has to stay. */
export function planMoves(run: Run, builder: PlanBuilder): ConnectionMoves {
  const [connections, lost]: [string[], string[]] = [[], []];
  for (const connection of run.graph.connections) {
    const { declared, needs } = connection;
    noteUnread(run, builder, connection);
    const replaced = replacedUpstream(run, connection, builder.resolver);
    const planned = needs.flatMap((node) => builder.tasks.get(node) ?? []);
    for (const { action, observation } of planned)
      if (action === 'delete') refuseIfObjectsStay(run, builder, connection, observation.node);
    const isMadeAgain = planned.some(
      ({ action, observation: { entry, unread } }) =>
        action === 'delete' || (action === 'create' && entry && !unread),
    );
    if (replaced.length > 0 || isMadeAgain) connections.push(declared.key);
    if (replaced.length === 0) continue;
    refuseIfProtected(run, builder, connection, replaced);
    const keys = keysOf(entriesOn(run, connection));
    if (keys.length === 0) continue;
    lost.push(...keys);
    const causes = listSome(replaced.map(({ key }) => key).sort());
    run.reporter.notice(
      `The connection ${declared.key} depends on ${causes}, which is replaced. All that it reaches may be lost, and of this stack that is ${keys.join(', ')}.`,
    );
  }
  return { connections, lost };
}

function noteUnread(run: Run, { planned }: PlanBuilder, connection: ConnectionNode): void {
  const wait = run.connections.waiting.waitOf(connection.declared.name);
  const isShown = ({ action, observation }: PlannedTask): boolean =>
    action !== undefined && observation.node.via === connection;
  if (!wait || !planned.some(isShown)) return;
  run.reporter.notice(
    `Not read yet: ${wait.reason}. Its tasks are shown as creations, and one whose object exists is only updated.`,
  );
}

function refuseIfProtected(
  run: Run,
  builder: PlanBuilder,
  connection: ConnectionNode,
  replaced: readonly Node[],
): void {
  const { graph, inventory, planOptions } = run;
  const { key, name } = connection.declared;
  const isProtected = ({ slot, task, protect }: InventoryEntry): boolean =>
    graph.byKey.get(inventory.claimantOf(slot) ?? task)?.options.protect ?? protect ?? false;
  const keys = new Set([
    ...keysOf(entriesOn(run, connection).filter(isProtected)),
    ...graph.nodes.flatMap((one) =>
      one.connection === name && one.options.protect ? one.key : [],
    ),
  ]);
  if (keys.size === 0) return;
  for (const node of replaced) {
    const isDirect = connection.needs.includes(node);
    if (!isDirect && planOptions.acceptTarget.includes(key)) continue;
    const orAccept = ` If the replacement leaves that system as it is, pass --accept-target ${key} (acceptTarget).`;
    const detail = `It cannot be replaced: the connection ${key} depends on it, and reaches ${listSome([...keys])}, which is protected.`;
    const hint = `If that may be lost, declare it with { protect: false }.${isDirect ? '' : orAccept}`;
    builder.fail(node, new TrueupError('PROTECTED', detail, { hint }));
  }
}

/** For an absent task that the connection needs. Afterwards, nothing behind it can be reached. */
function refuseIfObjectsStay(
  run: Run,
  builder: PlanBuilder,
  connection: ConnectionNode,
  node: Node,
): void {
  const stays = ({ slot, owned, protect }: InventoryEntry): boolean => {
    const claimant = run.graph.byKey.get(run.inventory.claimantOf(slot) ?? '');
    const observation = claimant && builder.tasks.get(claimant)?.observation;
    const isGoing = claimant?.options.absent && observation && !observation.unread;
    return (owned ?? protect) !== undefined && !isGoing;
  };
  const keys = keysOf(entriesOn(run, connection).filter(stays));
  if (keys.length === 0) return;
  const detail = `The connection ${connection.declared.key} needs it, and this run does not delete ${listSome(keys)} there first.`;
  const hint = 'Prune those before this task is declared absent, or run trueup forget on them.';
  builder.fail(node, new TrueupError('DELETE_REFUSED', detail, { hint }));
}

/** For a destroy. Going on would delete the server with objects in it that were never looked at. */
export function refuseUnreachable(run: Run): void {
  for (const connection of run.graph.connections) {
    const { name, key, trace } = connection.declared;
    const wait = run.connections.waiting.waitOf(name);
    const keys = wait ? keysOf(entriesOn(run, connection)) : [];
    if (!wait || keys.length === 0) continue;
    const error = new TrueupError(
      'CONNECTION_FAILED',
      `${listSome(keys)} cannot be read, since ${wait.reason}.`,
      {
        site: siteOf(trace),
        hint: 'Apply the stack first. If those objects are gone, or may go with their server, run trueup forget on them.',
      },
    );
    run.failures.add({ key, declared: undefined }, error);
  }
}

/** For a destroy: the connections that lose a task which they wait for, and so may reach a new system next. */
export function movesOfDestroy({ graph }: Run, orphans: readonly Orphan[]): string[] {
  const deleted = new Set(orphans.filter(isDeleted).map(({ declaredAs }) => declaredAs?.node));
  return graph.connections.flatMap(({ declared, needs }) =>
    needs.some((node) => deleted.has(node)) ? declared.key : [],
  );
}
