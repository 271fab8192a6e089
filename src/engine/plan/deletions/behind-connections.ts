// What a plan says, and refuses, about the objects behind a connection that waits on tasks. The
// engine cannot see which task is the server, so any that the connection depends on may be.
import { TrueupError } from '../../../core/errors.js';
import { siteOf } from '../../../core/site.js';
import { listSome } from '../../../core/text.js';
import type { ConnectionNode, Node } from '../../../graph/node.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import type { AnyObservation } from '../../observe/observation.js';
import { entriesOn, replacedUpstream, upstreamOf } from '../../observe/connections/upstream.js';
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
    if (replaced.length > 0 || expectsNewServer(run, builder, connection))
      connections.push(declared.key);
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

/** The tasks that may be the server. Beside `after`, the options most likely take only credentials. */
const serversOf = ({ after, needs }: ConnectionNode): readonly Node[] =>
  after.length > 0 ? after : needs;

/** Whether the server is gone, or goes. One that is created beside the recorded one is refused. */
function expectsNewServer(run: Run, builder: PlanBuilder, connection: ConnectionNode): boolean {
  const { key } = connection.declared;
  const servers = serversOf(connection).flatMap((node) => builder.tasks.get(node) ?? []);
  const created = servers.filter(({ action }) => action === 'create');
  const entries = created.length > 0 ? entriesOn(run, connection) : [];
  const again = entries.length > 0 ? created.filter((task) => losesObject(run, task)) : [];
  for (const { observation } of created.filter((task) => !again.includes(task))) {
    const former = formerServer(run, observation, entries);
    if (!former || run.planOptions.acceptTarget.includes(key)) continue;
    const detail = `The connection ${key} would wait for the new ${observation.key} in place of the object of ${former.task}, and so may reach another system than ${run.inventory.targetOf(key)?.label}.`;
    const hint = `Point it back. If that is meant, pass --accept-target ${key} (acceptTarget): if it does move, the objects on the old target are forgotten, not deleted.`;
    throw new TrueupError('WRONG_TARGET', detail, {
      hint,
      site: siteOf(connection.declared.trace),
    });
  }
  if (again.length > 0)
    run.reporter.notice(
      `The connection ${key} may reach a new system, since ${listSome(again.map(({ observation }) => observation.key))} is created again. If it does, what was recorded on the old one is forgotten.`,
    );
  return servers.some((task) => losesObject(run, task));
}

/** An object of the task's type that the connection's objects came after, and that no task has now. */
function formerServer(
  { inventory, graph }: Run,
  { node, unread }: AnyObservation,
  entries: readonly InventoryEntry[],
): InventoryEntry | undefined {
  const slots = new Set(unread ? [] : entries.flatMap(({ dependsOn }) => dependsOn ?? []));
  return [...slots]
    .flatMap((slot) => inventory.get(slot) ?? [])
    .find(
      ({ slot, type, task, replaced }) =>
        type === node.type &&
        !replaced &&
        inventory.claimantOf(slot) === undefined &&
        (task === node.key || !graph.byKey.has(task)),
    );
}

/** Whether the object that the task had is deleted, or is gone and made again. */
function losesObject({ matcher }: Run, { action, observation }: PlannedTask): boolean {
  const { entry, unread, schema } = observation;
  if (action !== 'create' || unread) return action === 'delete';
  // After a rename, only an object with identity fields may still exist under its old name.
  return (
    !!entry ||
    (schema.identity.length === 0 &&
      schema.id !== undefined &&
      matcher.byKey(observation).length > 0)
  );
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

/**
 * For a destroy: the connections that lose their server, and so may reach a new system next. It fails
 * each protected task behind them, which may have no entry to keep its server by.
 */
export function planMovesOfDestroy(
  run: Run,
  builder: PlanBuilder,
  orphans: readonly Orphan[],
): string[] {
  const deleted = new Set(orphans.filter(isDeleted).map(({ declaredAs }) => declaredAs?.key));
  return run.graph.connections.flatMap((connection) => {
    const { key } = connection.declared;
    const upstream = upstreamOf(connection, builder.resolver).map((one) => one.observation.key);
    const going = listSome(upstream.filter((one) => deleted.has(one)).sort());
    if (going === '') return [];
    const behind = builder.planned
      .map(({ observation }) => observation)
      .filter(({ node, actual, wait }) => node.via === connection && (actual ?? wait));
    for (const { node } of behind.filter(({ isProtected }) => isProtected)) {
      const detail = `It is protected, and may be lost with ${going}, which its connection depends on.`;
      const hint = 'If that is meant, declare it with { protect: false }.';
      builder.fail(node, new TrueupError('PROTECTED', detail, { hint }));
    }
    const unread = behind.flatMap((one) => (one.wait && !one.node.options.absent ? one.key : []));
    if (unread.length > 0)
      run.reporter.notice(
        `The connection ${key} cannot be made, and nothing is recorded there. If they exist, these may be lost with ${going}: ${unread.sort().join(', ')}.`,
      );
    return serversOf(connection).some((node) => deleted.has(node.key)) ? key : [];
  });
}
