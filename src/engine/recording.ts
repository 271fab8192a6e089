import { parsePath } from '../core/paths.js';
import { listSome } from '../core/text.js';
import { secretPathsOf } from '../diff/build-changes.js';
import { managedPaths } from '../diff/managed-paths.js';
import { formerKey } from '../graph/graph.js';
import { projectOf } from '../inventory/project.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { identityOf } from '../model/identity.js';
import { mayWrite } from '../model/task-options.js';
import { isProtected } from './decide.js';
import type { Run } from './run.js';
import { moduleOf, storeTask } from '../inventory/stored-tasks.js';
import type { TaskState } from './task-state.js';

const union = <T>(a: readonly T[] = [], b: readonly T[] = []): T[] =>
  [...new Set([...a, ...b])].sort();

function pathsOf({ schema, expected, node }: TaskState): string[] {
  return managedPaths(schema.table, expected!, node.options.ignore);
}

/**
 * Puts a task's object in the inventory. While a write is `underWay` the object may be in its old
 * state or its new one, so the entry covers both.
 */
export function record(
  run: Run,
  state: TaskState,
  stage: 'underWay' | 'settled',
  extra?: Partial<InventoryEntry>,
): InventoryEntry {
  const { inventory, ledger, connections } = run;
  const { node, schema, working, actual } = state;
  const before = ledger.entryOf(state);
  const kept = stage === 'underWay' ? before : undefined;
  const uses = state.used
    .filter((one) => connections.isVerified(one))
    .map((one) => connections.keyOf(one));
  for (const key of uses) inventory.targets.set(key, connections.targetOf(key));
  if (!inventory.modules.get(node.type)) noteModule(run, node.type);

  const entry: InventoryEntry = {
    slot: before?.slot ?? inventory.newSlot(),
    task: state.key,
    ...storeTask(working!, actual?.values),
    canonical: schema.identity.length > 0 ? identityOf(working!) : undefined,
    address: state.address,
    connection: node.connection,
    uses: union(uses, before?.connection === node.connection ? before?.uses : []),
    dependsOn: union(
      run.statesOf(node.dependencies).flatMap(({ slot }) => slot ?? []),
      kept?.dependsOn,
    ),
    owned: state.owned,
    protect: isProtected(run, state) || undefined,
    paths: union(pathsOf(state), kept?.paths),
    secrets: union(secretPathsOf(state.expected!), state.wasSecret),
    unsettled: stage === 'underWay' || undefined,
    replaces: kept?.replaces,
    ...extra,
  };
  inventory.put(entry);
  ledger.hold(state, entry.slot);
  if (before && before.task !== state.key) moveOwed(run, before.task, state.key);
  if (stage === 'settled' && before?.replaces !== undefined) {
    inventory.amend(before.replaces, { replaced: true, protect: undefined });
  }
  return entry;
}

const noted = new WeakMap<Run, Set<string>>();

function noteModule(run: Run, type: string): void {
  const types = noted.get(run) ?? new Set();
  if (types.has(type)) return;
  noted.set(run, types.add(type));
  run.inventory.modules.set(type, moduleOf(type, projectOf(run.stack)));
}

/** The refreshes that a task is owed, under its key and under any that it had before. */
export function owedTo(run: Run, state: TaskState): string[] {
  const { owed } = run.inventory;
  if (owed.size === 0) return [];
  const keys = [state.key, run.ledger.entryOf(state)?.task, formerKey(state.node)];
  return union(keys.flatMap((key) => (key === undefined ? [] : (owed.get(key) ?? []))));
}

function moveOwed({ inventory: { owed }, graph }: Run, from: string, to: string): void {
  const triggers = owed.get(from);
  if (!triggers) return;
  owed.set(to, union(owed.get(to), triggers));
  if (!graph.byKey.has(from)) owed.set(from, undefined);
}

export function clearOwed({ inventory: { owed } }: Run, state: TaskState): void {
  for (const key of [state.key, formerKey(state.node)])
    if (key !== undefined) owed.set(key, undefined);
}

/** Before a write: whatever happens next, the tasks that refresh on this one are owed it. */
export function oweRefreshes({ inventory: { owed } }: Run, state: TaskState): void {
  for (const { key, options } of state.node.subscribers) {
    if (options.absent || !mayWrite(options.lifecycle ?? 'Sync')) continue;
    owed.set(key, union(owed.get(key), [state.key]));
  }
}

/** Tells what an apply would change in the inventory alone. */
export function noticeBookkeeping(run: Run, state: TaskState): void {
  const entry = run.ledger.entryOf(state);
  const say = (message: string): void => run.reporter.notice(message, state.key);
  if (!state.actual || state.node.options.absent || run.scope.destroy) return;
  if (!mayWrite(state.lifecycle)) {
    if (entry?.owned && isHandedOver(state))
      say('Its lifecycle now only reads, so this stack gives up owning it.');
    return;
  }
  if (state.owned === 'adopted' && !entry?.owned)
    say('Adopted: from now on this stack may prune or replace it.');
  if (!entry) return;
  if (entry.task !== state.key) say(`Takes over the object of ${entry.task}.`);
  if (entry.protect && !isProtected(run, state)) say('No longer protected.');
  const dropped = unmanagedPaths(state, entry);
  if (dropped.length > 0) say(`No longer managed, and left as it is: ${listSome(dropped, 10)}.`);
}

/** Whether the declaration itself, not just this run, says that someone else manages the object. */
export const isHandedOver = ({ node }: TaskState): boolean =>
  node.options.lifecycle === 'ExistsAndValidates' ||
  node.options.lifecycle === 'ExistsAndWarnIfChanges';

/** The outermost paths that the stack set earlier, and now neither sets nor removes. */
function unmanagedPaths(state: TaskState, entry: InventoryEntry): string[] {
  const [before = [], now] = [entry.paths, pathsOf(state)];
  if (before.every((path, index) => path === now[index])) return [];
  const current = new Set(now);
  const gone = before.filter((path) => !current.has(path));
  if (gone.length === 0) return gone;
  const lineage = (path: string): string[] =>
    parsePath(path).map((_, depth, keys) => JSON.stringify(keys.slice(0, depth + 1)));
  const told = new Set(state.changes?.fields.map(({ path }) => lineage(path).at(-1)));
  // `checkChanges` may be removing one part by part.
  const emptied = new Set(state.changes?.removed.flatMap(lineage));
  return gone.filter((path) => {
    const line = lineage(path);
    if (emptied.has(line.at(-1)!) || line.some((one) => told.has(one))) return false;
    told.add(line.at(-1));
    return true;
  });
}
