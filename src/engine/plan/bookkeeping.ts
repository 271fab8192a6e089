import { parsePath } from '../../core/paths.js';
import { listSome } from '../../core/text.js';
import { secretPathsOf } from '../../diff/build-changes.js';
import type { Changes } from '../../diff/change-set.js';
import { managedPaths } from '../../diff/managed-paths.js';
import { formerKey, type Node } from '../../graph/graph.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { objectKeyOf, storeTask } from '../../inventory/stored-tasks.js';
import { identityOf } from '../../model/identity.js';
import { describeInstallation } from '../../model/ownership.js';
import { isLookup } from '../../model/declare.js';
import { mayWrite } from '../../model/task-options.js';
import { isTask } from '../../model/task.js';
import { isKnown } from '../../values/scan.js';
import {
  exists,
  isExcused,
  type AnyObservation,
  type Observation,
} from '../observe/observation.js';
import { hasRunAndGone, receiptOf } from '../observe/one-off.js';
import type { ObjectRecord } from '../ownership/object-record.js';
import type { Run } from '../run/run.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { OwnershipChange } from '../types.js';
import type { Decision } from './planned-task.js';
import { declaredReferences, foundReferences, undeclaredContainers } from './references.js';

const sortedSet = <T>(items: readonly T[]): T[] => [...new Set(items)].sort();

const keysOf = (nodes: readonly Node[]): string[] | undefined =>
  nodes.length > 0 ? sortedSet(nodes.map(({ key }) => key)) : undefined;

const pathsOf = ({ schema, expected, node }: Observation): string[] =>
  managedPaths(schema.table, expected, node.options.ignore);

/** The secrets that the object holds although no declaration has them, such as a key that it made. */
const secretOutputsOf = ({ schema, actual }: Observation): string[] =>
  schema.assigned.flatMap(({ name, secret }) => (secret && actual?.values[name] ? name : []));

/** What the inventory should say about an observed object. */
export function recordOf(
  run: Pick<Run, 'connections' | 'inventory' | 'graph'>,
  observation: Observation,
): ObjectRecord {
  const { connections } = run;
  const { key, node, schema, instance, expected, actual, owned } = observation;
  const targets = observation.connections.flatMap((connection) => {
    const name = connections.keyOf(connection);
    const target = connections.isVerified(connection) && connections.targetOf(name);
    return target ? [[name, target] as const] : [];
  });
  const contents = {
    task: key,
    ...storeTask(instance, actual?.values),
    canonical: schema.identity.length > 0 ? identityOf(instance) : undefined,
    address: observation.address,
    connection: node.connection,
    uses: targets.map(([name]) => name),
    ...dependenciesOf(run, observation),
    owned: hasRunAndGone(observation) || isExcused(observation) ? undefined : owned,
    marked: (owned && observation.marker.isProof) || undefined,
    released: observation.forgotten ? ('forgotten' as const) : undefined,
    protect: observation.isProtected || undefined,
    paths: sortedSet(pathsOf(observation)),
    secrets: sortedSet([
      ...secretPathsOf(expected),
      ...secretOutputsOf(observation),
      ...observation.wasSecret,
    ]),
    receipt: receiptOf(observation),
  };
  if (!node.implied?.passive || observation.forgotten) return { contents, targets };
  // Its object comes and goes under new IDs. Without one, an entry owns only what has the marker.
  return { contents: { ...contents, id: undefined, owned: 'created', marked: undefined }, targets };
}

/** What the task depends on, and what it once did if its object still refers to that. */
function dependenciesOf(
  { inventory, graph }: Pick<Run, 'inventory' | 'graph'>,
  { key, node, schema, actual, expected }: Observation,
): Pick<
  InventoryEntry,
  'dependsOn' | 'within' | 'refersTo' | 'liesIn' | 'follows' | 'gates' | 'holdsUp'
> {
  const slotsOf = (nodes: readonly Node[]): number[] =>
    nodes.flatMap((other) => inventory.slotOf(other.key) ?? []);
  const declared = declaredReferences(graph, node);
  const { dependencies, preferred } = node;
  // The object of a lookup was there before the tasks that it is merely read after.
  const isOnlyRead = isLookup(node.task);
  const needed = isOnlyRead ? declared.map((one) => one.node) : dependencies;
  const dependsOn = new Set(slotsOf(needed.filter((one) => !preferred?.has(one))));
  const within = slotsOf(declared.flatMap((one) => (one.fixed ? one.node : [])));
  const refersTo = slotsOf(declared.flatMap((one) => (one.fixed ? [] : one.node)));
  const liesIn = declared.flatMap(({ field, fixed }) => {
    const container = expected.values[field];
    return fixed && isTask(container) && isKnown(container) ? objectKeyOf(container) : [];
  });
  if (actual) liesIn.push(...undeclaredContainers(schema.table, expected.values, actual.values));
  const former = inventory.entryOf(key)?.dependsOn?.filter((slot) => !dependsOn.has(slot)) ?? [];
  const found =
    actual && former.length > 0 ? foundReferences(schema.table, actual.values, declared) : [];
  for (const entry of former.flatMap((slot) => inventory.get(slot) ?? [])) {
    const id = String(entry.id ?? entry.canonical?.join('/') ?? entry.name);
    for (const { fixed } of found.filter((one) => one.id === id)) {
      dependsOn.add(entry.slot);
      (fixed ? within : refersTo).push(entry.slot);
    }
  }
  return {
    dependsOn: sortedSet([...dependsOn]),
    within: sortedSet(within),
    refersTo: sortedSet(refersTo),
    liesIn,
    gates: isOnlyRead ? undefined : keysOf(node.gates),
    holdsUp: keysOf(node.holdsUp),
    follows: preferred && sortedSet(slotsOf([...preferred])),
  };
}

/** Whether the declaration itself, not just this run, says that someone else manages the object. */
export const isHandedOver = ({ node }: SelectedTask): boolean =>
  node.options.lifecycle === 'ExistsAndValidates' ||
  node.options.lifecycle === 'ExistsAndWarnIfChanges';

/** How applying the task changes what the stack may delete. */
export function ownershipChangesOf(observation: AnyObservation): OwnershipChange[] {
  const { key: task, node, lifecycle, entry, adopts, marker, isProtected } = observation;
  if (!exists(observation) || node.options.absent) return [];
  const changes: OwnershipChange[] = [];
  if (adopts) changes.push({ task, kind: 'adopt', ...(marker.other && { from: marker.other }) });
  const handsOver = !mayWrite(lifecycle) && isHandedOver(observation);
  if ((handsOver || node.implied?.shared) && entry?.owned) changes.push({ task, kind: 'release' });
  if (entry?.protect && !isProtected && (mayWrite(lifecycle) || handsOver))
    changes.push({ task, kind: 'unprotect' });
  if (node.options.protect && entry && !entry.protect) changes.push({ task, kind: 'protect' });
  return changes;
}

function describeOwnershipChange({ kind, from }: OwnershipChange): string {
  if (kind === 'protect') return 'Protected from now on, also once it is no longer declared.';
  if (kind === 'unprotect') return 'No longer protected.';
  if (kind === 'release') return 'It is now only read or shared, so this stack gives up owning it.';
  const whose = from ? ` from ${describeInstallation(from)}` : '';
  return `Adopted${whose}: from now on this stack may prune or replace it.`;
}

/** Notices about who owns the object, and what an apply would change in the inventory alone. */
export function bookkeepingNotices(
  { matcher }: Pick<Run, 'matcher'>,
  { observation, changes, action }: Decision,
): string[] {
  const { entry, key, node, lifecycle, marker, adopts, supersedes } = observation;
  if (observation.wait && node.options.absent && entry)
    return [
      `Not read yet: ${observation.wait.reason}. If it exists, it takes another plan to delete it.`,
    ];
  if (observation.wait && !mayWrite(lifecycle) && !node.options.absent)
    return [
      `Not read yet: ${observation.wait.reason}. The apply fails if it does not exist by then.`,
    ];
  const former = action === 'create' && !entry ? formerKey(node) : undefined;
  if (former !== undefined && matcher.byKey(observation).length === 0)
    return [`renamedFrom names ${former}, of which nothing is recorded, so this one is created.`];
  if (!exists(observation) || node.options.absent) return [];
  const notices = ownershipChangesOf(observation).map(describeOwnershipChange);
  if (!mayWrite(lifecycle)) return notices;
  if (marker.other && !adopts) {
    notices.push(
      `It belongs to ${describeInstallation(marker.other)}, so this stack never deletes it. To take it over, add { adopt: true }, or for manifests --adopt.`,
    );
  }
  if (supersedes !== undefined) notices.push('Goes back to the object that was being replaced.');
  if (!entry) return notices;
  if (entry.task !== key && !entry.released)
    notices.push(`Takes over the object of ${entry.task}.`);
  const paths = unmanagedPaths(entry, pathsOf(observation), changes);
  // A change to one field may make the system drop another that no longer fits.
  const lead = `No longer managed, and left as it is${action ? ' if it fits this change' : ''}`;
  if (paths.length > 0) notices.push(`${lead}: ${listSome(paths, 10)}.`);
  return notices;
}

/** The outermost paths that the stack set earlier, and now neither sets nor removes. */
function unmanagedPaths(
  { paths: before = [] }: InventoryEntry,
  now: readonly string[],
  changes: Changes | undefined,
): string[] {
  if (before.every((path, index) => path === now[index])) return [];
  const current = new Set(now);
  const gone = before.filter((path) => !current.has(path));
  if (gone.length === 0) return gone;
  const canonical = (path: string): string => JSON.stringify(parsePath(path));
  const withAncestors = (path: string): string[] =>
    parsePath(path).map((_, depth, keys) => JSON.stringify(keys.slice(0, depth + 1)));
  const shown = new Set(changes?.fields.map(({ path }) => canonical(path)));
  // `checkChanges` may remove a path by removing each of its parts.
  const emptied = new Set(changes?.removed.flatMap(withAncestors));
  return gone.filter((path) => {
    if (emptied.has(canonical(path)) || withAncestors(path).some((one) => shown.has(one)))
      return false;
    shown.add(canonical(path));
    return true;
  });
}
