import { addTo } from '../../core/objects.js';
import { visitField, type Graph, type Node } from '../../graph/graph.js';
import { classOf } from '../../model/task-type.js';
import type { Changes } from '../../diff/change-set.js';
import { exists, type AnyObservation } from '../observe/observation.js';
import { replacesInPlace, type PlannedTask, type Replacement } from './planned-task.js';
import { declaredReferences, foundReferences, mayPointAt, referenceIdOf } from './references.js';

/**
 * The tasks whose old objects are deleted first and take this task's object along, because its
 * identity or an immutable field points at them.
 */
export function findContainersLost(
  graph: Graph,
  planned: ReadonlyMap<Node, PlannedTask>,
  observation: AnyObservation,
  changes: Changes | undefined,
): Node[] {
  const { node, schema } = observation;
  const isLost = (other: Node): boolean => replacesInPlace(planned.get(other));
  if (!exists(observation) || !node.dependencies.some(isLost)) return [];
  const { values } = observation.actual;
  const declared = declaredReferences(graph, node);
  const found = foundReferences(schema.table, values, declared);
  const containers = new Set<Node>();
  for (const { node: other, field, fixed } of declared) {
    const container = planned.get(other);
    if (!fixed || !replacesInPlace(container)) continue;
    const { instance, actual } = container.observation;
    const id = referenceIdOf(instance, actual.values);
    const here = found.filter((one) => one.field === field && mayPointAt(one, classOf(instance)));
    if (here.length === 0 || here.some((one) => one.id === id)) containers.add(other);
  }
  // A field that is worked out from the new object, in whatever way, ties it to the old one too.
  for (const { immutable, segments } of changes?.records ?? []) {
    if (!immutable) continue;
    visitField(node.task, String(segments[0]), (task) => {
      const other = graph.nodeOf(task);
      if (other && isLost(other)) containers.add(other);
    });
  }
  return [...containers];
}

/** For each task that deletes its old object first, the replacements that it takes along. */
export function dependantsOf(tasks: readonly PlannedTask[]): Map<Node, Replacement[]> {
  const dependants = new Map<Node, Replacement[]>();
  for (const task of tasks)
    if (task.action === 'replace') for (const node of task.lostWith) addTo(dependants, node, task);
  return dependants;
}
