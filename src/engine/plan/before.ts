// What a task's plan takes from the tasks before it, where many of those are behind a gate.
import { byText } from '../../core/objects.js';
import { perGate } from '../../graph/gates.js';
import type { Node } from '../../graph/graph.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { PlannedTask } from './planned-task.js';

type Planned = ReadonlyMap<Node, PlannedTask>;

/** As many as a follow-up names. */
const EACH = 10;

/** All that planning asks about an earlier task. */
const QUESTIONS: readonly ((task: PlannedTask) => unknown)[] = [
  ({ action }) => action,
  ({ action }) => action === 'replace',
  ({ action, observation: { node, occupied } }) =>
    action && (occupied ?? (classOf(node.task) as typeof Task).sideEffects),
  ({ provisional }) => provisional,
  ({ outputsPending }) => outputsPending,
  ({ mayHaveSideEffects }) => mayHaveSideEffects,
  ({ follows }) => follows.length > 0,
];

const samplers = new WeakMap<Planned, (node: Node) => readonly Node[][]>();

/**
 * A task's dependencies, and of those behind its gates a few for each thing that is true of any.
 * All of them must have been planned.
 */
export function sampleBefore(node: Node, planned: Planned): readonly Node[] {
  if (node.gates.length === 0) return node.dependencies;
  let sample = samplers.get(planned);
  if (!sample) {
    sample = perGate((members) => {
      const tasks = members
        .toSorted((a, b) => byText(a.key, b.key))
        .flatMap((one) => planned.get(one) ?? []);
      const found = QUESTIONS.flatMap((asks) => tasks.filter(asks).slice(0, EACH));
      return [...new Set(found.map(({ observation }) => observation.node))];
    });
    samplers.set(planned, sample);
  }
  return [...node.dependencies, ...sample(node).flat()];
}

/** Whether a task of a scope that this one comes after may yet create its object. */
export const scopeMayCreate = (node: Node, planned: Planned): boolean =>
  node.scoped.length > 0 &&
  sampleBefore(node, planned).some(
    (other) =>
      planned.get(other)?.mayHaveSideEffects &&
      node.scoped.some(({ by, members }) => by !== 'refreshOn' && members.has(other)),
  );
