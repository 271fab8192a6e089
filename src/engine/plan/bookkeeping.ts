import { parsePath } from '../../core/paths.js';
import { listSome } from '../../core/text.js';
import { secretPathsOf } from '../../diff/build-changes.js';
import type { Changes } from '../../diff/change-set.js';
import { managedPaths } from '../../diff/managed-paths.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { storeTask } from '../../inventory/stored-tasks.js';
import { identityOf } from '../../model/identity.js';
import { mayWrite } from '../../model/task-options.js';
import { exists, type Observation } from '../observe/observation.js';
import type { ObjectRecord } from '../ownership/object-record.js';
import type { Run } from '../run/run.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { Decision } from './planned-task.js';

const sortedSet = <T>(items: readonly T[]): T[] => [...new Set(items)].sort();

const pathsOf = ({ schema, expected, node }: Observation): string[] =>
  managedPaths(schema.table, expected, node.options.ignore);

/** What the inventory should say about an observed object. */
export function recordOf(
  { connections, inventory }: Pick<Run, 'connections' | 'inventory'>,
  observation: Observation,
): ObjectRecord {
  const { key, node, schema, instance, expected, actual } = observation;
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
    dependsOn: sortedSet(node.dependencies.flatMap((other) => inventory.slotOf(other.key) ?? [])),
    owned: observation.owned,
    protect: observation.isProtected || undefined,
    paths: sortedSet(pathsOf(observation)),
    secrets: sortedSet([...secretPathsOf(expected), ...observation.wasSecret]),
  };
  return { contents, targets };
}

/** Whether the declaration itself, not just this run, says that someone else manages the object. */
export const isHandedOver = ({ node }: SelectedTask): boolean =>
  node.options.lifecycle === 'ExistsAndValidates' ||
  node.options.lifecycle === 'ExistsAndWarnIfChanges';

/** Notices for what an apply would change in the inventory alone. */
export function bookkeepingNotices({ observation, changes }: Decision): string[] {
  const { entry, owned, key, node, lifecycle } = observation;
  if (!exists(observation) || node.options.absent) return [];
  if (!mayWrite(lifecycle)) {
    return entry?.owned && isHandedOver(observation)
      ? ['Its lifecycle now only reads, so this stack gives up owning it.']
      : [];
  }
  const notices: string[] = [];
  if (owned === 'adopted' && !entry?.owned)
    notices.push('Adopted: from now on this stack may prune or replace it.');
  if (!entry) return notices;
  if (entry.task !== key) notices.push(`Takes over the object of ${entry.task}.`);
  if (entry.protect && !observation.isProtected) notices.push('No longer protected.');
  const paths = unmanagedPaths(entry, pathsOf(observation), changes);
  if (paths.length > 0)
    notices.push(`No longer managed, and left as it is: ${listSome(paths, 10)}.`);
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
