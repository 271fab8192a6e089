import { TrueupError } from '../../core/errors.js';
import { formatSite } from '../../core/site.js';
import { formerKey, type Node } from '../../graph/graph.js';
import { siteOfTask } from '../../model/declare.js';
import { mayWrite } from '../../model/task-options.js';
import { objectIdOf, type AnyObservation, type Existing } from '../observe/observation.js';
import { resolveUnread } from '../observe/resolve-task.js';
import { identityOfTask, type Targets } from '../ownership/entry-matcher.js';
import type { Run } from '../run/run.js';

/** An error for each task that would write the same object as an earlier one, or needs one that is absent. */
export function findDuplicateObjects(
  targets: Targets,
  observations: readonly AnyObservation[],
): [Node, TrueupError][] {
  const seen = new Map<string, Node>();
  const duplicates: [Node, TrueupError][] = [];
  for (const observation of observations) {
    const { node, unread, lifecycle, entry } = observation;
    if (unread || !mayWrite(lifecycle)) continue;
    const id = objectIdOf(observation);
    const keys = [objectKey(targets, observation, id)];
    // After a rename, an object that is found by its ID may be about to get the declared name.
    if (id !== undefined && entry && entry.task === formerKey(node))
      keys.push(objectKey(targets, observation, undefined));
    const first = keys.map((key) => seen.get(key)).find(Boolean);
    if (first) duplicates.push([node, duplicateOf(first)]);
    else for (const key of keys) seen.set(key, node);
  }
  for (const observation of observations) {
    const { node, actual, lifecycle } = observation;
    if (!actual || mayWrite(lifecycle) || node.options.absent) continue;
    const writer = seen.get(objectKey(targets, observation, objectIdOf(observation)));
    if (writer?.options.absent) duplicates.push([node, duplicateOf(writer)]);
  }
  return duplicates;
}

/** For a task that deletes or replaces an object which is recorded for one that the run leaves out. */
export function refuseIfLeftOutTaskNames(run: Run, { entry, node, instance }: Existing): void {
  const other = entry && run.graph.byKey.get(entry.task);
  if (!other || other === node || other.options.absent || other.connection !== node.connection)
    return;
  if (!mayWrite(other.options.lifecycle ?? 'Sync') || run.tasks.some((one) => one.node === other))
    return;
  if (identityOfTask(resolveUnread(run, other)) === identityOfTask(instance))
    throw duplicateOf(other);
}

function objectKey(targets: Targets, observation: AnyObservation, id: string | undefined): string {
  const { address, node, connections, instance } = observation;
  if (address !== undefined) return id ? `${address}\0${id}` : address;
  const systems = connections.map((one) => targets.targetOf(targets.keyOf(one))?.id);
  const system = systems.length > 0 ? systems.join() : node.connection;
  return `${node.type}\0${system}\0${id ?? identityOfTask(instance)}`;
}

function duplicateOf({ key, task }: Node): TrueupError {
  const site = siteOfTask(task);
  return new TrueupError(
    'DUPLICATE_OBJECT',
    `It names the same object as ${key}${site ? ` (${formatSite(site)})` : ''}.`,
    {
      hint: 'Merge the two tasks, or they would undo each other on every run.',
    },
  );
}
