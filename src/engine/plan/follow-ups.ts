import { reachable } from '../../graph/cycles.js';
import type { Node } from '../../graph/graph.js';
import { mayWrite } from '../../model/task-options.js';
import { MAY_CREATE } from '../../model/scheduling.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { isSkipped, type AnyObservation } from '../observe/observation.js';
import type { Redactor } from '../run/redactor.js';
import type { FollowUp } from '../types.js';
import { sampleBefore } from './before.js';
import type { Decision, PlannedTask } from './planned-task.js';
import { identityShown } from './steps.js';

const NONE: readonly string[] = [];

/** A follow-up names at most this many causes, so that a plan's size stays linear. */
const MAX_CAUSES = 10;

export const sideEffectsOf = (task: Task): boolean | undefined =>
  (classOf(task) as typeof Task).sideEffects;

/** What is read below a thing that gives way to another kind of thing says little of what will be. */
const altersOthers = ({ action, observation }: Decision): boolean =>
  action !== undefined &&
  (sideEffectsOf(observation.node.task) === true || observation.occupied !== undefined);

const merge = (a: readonly string[], b: readonly string[]): string[] =>
  [...new Set([...a, ...b])].sort().slice(0, MAX_CAUSES);

/** Absent tasks that nothing before them can make. They keep their causes, to pass those on. */
const stayMissing = new WeakSet<AnyObservation>();

/** Whether the object of an absent task may be there once the tasks before it are written. */
function mayBeCreated(
  { node, address, unread }: AnyObservation,
  planned: ReadonlyMap<Node, PlannedTask>,
): boolean {
  const hasOtherCauses = ({ task, overruledBy, gates }: Node): boolean =>
    overruledBy.length + gates.length > 0 ||
    (classOf(task) as typeof Task).readsDependencies === true;
  if (address === undefined || unread || hasOtherCauses(node)) return true;
  const mayCreate = (task: PlannedTask): boolean => {
    const { action, refreshedBy, observation } = task;
    // Such a task, like a command, may be written although the plan has no step for it.
    if (hasOtherCauses(observation.node)) return true;
    if (!altersOthers(task)) return false;
    if (action !== 'update' || refreshedBy.length > 0) return true;
    return observation.instance?.[MAY_CREATE]?.(node.task, address) ?? true;
  };
  const before = new Set(node.dependencies);
  for (const other of before) {
    const task = planned.get(other);
    if (!task || (!task.action && task.follows.length === 0)) continue;
    if (mayCreate(task)) return true;
    if (task.follows.length > 0) for (const next of other.dependencies) before.add(next);
  }
  return false;
}

/** The nearest tasks before this one whose writing may change its object, or show which it is. */
export function causesOf(
  { observation }: Decision,
  planned: ReadonlyMap<Node, PlannedTask>,
): readonly string[] {
  const { node, unread } = observation;
  const { readsDependencies } = classOf(node.task) as typeof Task;
  let causes = readsDependencies ? writtenBefore(node, planned) : NONE;
  // A task that goes before what it needs may make that on the way, as a file makes its directory.
  if (node.overruledBy.length > 0) {
    const written = node.overruledBy.filter((other) => planned.get(other)?.action);
    causes = merge(
      causes,
      written.map(({ key }) => key),
    );
  }
  for (const other of sampleBefore(node, planned)) {
    const task = planned.get(other);
    if (!task) continue;
    const namesIt = unread === 'unknown' && node.options.absent && task.outputsPending;
    const own = altersOthers(task) || namesIt ? [other.key] : task.follows;
    if (causes.length === 0) causes = own;
    else if (own.length > 0 && own !== causes && causes.length < MAX_CAUSES)
      causes = merge(causes, own);
  }
  if (node.options.absent && causes.length > 0 && !mayBeCreated(observation, planned))
    stayMissing.add(observation);
  return causes;
}

/** The nearest tasks before this one that are written. */
function writtenBefore(node: Node, planned: ReadonlyMap<Node, PlannedTask>): string[] {
  const isWritten = (one: Node): boolean => planned.get(one)?.action !== undefined;
  const beyond = (one: Node): readonly Node[] =>
    !isWritten(one) && planned.get(one)?.provisional ? sampleBefore(one, planned) : [];
  const keys = [...reachable(sampleBefore(node, planned), beyond)]
    .filter(isWritten)
    .map(({ key }) => key);
  return keys.sort().slice(0, MAX_CAUSES);
}

export const isFollowUp = ({ follows, action, observation }: PlannedTask): boolean =>
  follows.length > 0 &&
  action !== 'delete' &&
  !stayMissing.has(observation) &&
  !observation.wait &&
  mayWrite(observation.lifecycle) &&
  !isSkipped(observation);

export function followUpOf(redactor: Redactor, { observation, follows }: PlannedTask): FollowUp {
  const { key: task, node, instance } = observation;
  if (!node.options.absent || !instance) return { task, action: 'update', after: follows };
  return { task, action: 'delete', after: follows, ...identityShown(redactor, instance) };
}
