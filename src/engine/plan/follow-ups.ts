import { reachable } from '../../graph/cycles.js';
import type { Node } from '../../graph/graph.js';
import { mayWrite } from '../../model/task-options.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { isSkipped } from '../observe/observation.js';
import type { Redactor } from '../run/redactor.js';
import type { FollowUp } from '../types.js';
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

/** The nearest tasks before this one whose writing may change its object, or show which it is. */
export function causesOf(
  { observation: { node, unread } }: Decision,
  planned: ReadonlyMap<Node, PlannedTask>,
): readonly string[] {
  const { readsDependencies } = classOf(node.task) as typeof Task;
  let causes = readsDependencies ? writtenBefore(node, planned) : NONE;
  for (const other of node.dependencies) {
    const task = planned.get(other);
    if (!task) continue;
    const namesIt = unread === 'unknown' && node.options.absent && task.outputsPending;
    const own = altersOthers(task) || namesIt ? [other.key] : task.follows;
    if (causes.length === 0) causes = own;
    else if (own.length > 0 && own !== causes && causes.length < MAX_CAUSES)
      causes = [...new Set([...causes, ...own])].sort().slice(0, MAX_CAUSES);
  }
  return causes;
}

/** The nearest tasks before this one that are written. */
function writtenBefore(node: Node, planned: ReadonlyMap<Node, PlannedTask>): string[] {
  const isWritten = (one: Node): boolean => planned.get(one)?.action !== undefined;
  const beyond = (one: Node): readonly Node[] =>
    !isWritten(one) && planned.get(one)?.provisional ? one.dependencies : [];
  const keys = [...reachable(node.dependencies, beyond)].filter(isWritten).map(({ key }) => key);
  return keys.sort().slice(0, MAX_CAUSES);
}

export const isFollowUp = ({ follows, action, observation }: PlannedTask): boolean =>
  follows.length > 0 &&
  action !== 'delete' &&
  mayWrite(observation.lifecycle) &&
  !isSkipped(observation);

export function followUpOf(redactor: Redactor, { observation, follows }: PlannedTask): FollowUp {
  const { key: task, node, instance } = observation;
  if (!node.options.absent || !instance) return { task, action: 'update', after: follows };
  return { task, action: 'delete', after: follows, ...identityShown(redactor, instance) };
}
