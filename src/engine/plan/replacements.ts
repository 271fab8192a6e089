import { addTo } from '../../core/objects.js';
import { reachable } from '../../graph/cycles.js';
import { visitField, type Graph, type Node } from '../../graph/graph.js';
import type { Blocker } from '../../model/ownership.js';
import { classOf } from '../../model/task-type.js';
import type { Changes } from '../../diff/change-set.js';
import { exists, type AnyObservation } from '../observe/observation.js';
import { keysOfBlocker, keysOfObject, mayBe, namesOf } from './guards/blockers.js';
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

/** What blocks the old objects that are deleted first, as far as those have been planned. */
export class BlockedReplacements {
  readonly #byKey = new Map<string, [Blocker, Node][]>();

  constructor(private readonly planned: ReadonlyMap<Node, PlannedTask>) {}

  add(node: Node, blockers: readonly Blocker[]): void {
    for (const blocker of blockers)
      for (const key of keysOfBlocker(blocker, node.connection))
        addTo(this.#byKey, key, [blocker, node]);
  }

  /**
   * The replacements that this object blocks and also depends on. It cannot be updated before they
   * are done, so it has to go with them. That takes its own consent.
   */
  takingAlong(observation: AnyObservation): Node[] {
    const { node } = observation;
    if (this.#byKey.size === 0 || node.options.replace !== 'deleteFirst') return [];
    if (!exists(observation) || !node.task.delete) return [];
    const names = namesOf(observation);
    const blocked = keysOfObject(names)
      .flatMap((key) => this.#byKey.get(key) ?? [])
      .flatMap(([blocker, other]) => (mayBe(blocker, names.id) ? other : []));
    if (blocked.length === 0) return [];
    const before = reachable([node], ({ dependencies }) =>
      dependencies.filter((other) => this.planned.has(other)),
    );
    return [...new Set(blocked)].filter((other) => other !== node && before.has(other));
  }
}

/** For each task that deletes its old object first, the replacements that it takes along. */
export function dependantsOf(tasks: readonly PlannedTask[]): Map<Node, Replacement[]> {
  const dependants = new Map<Node, Replacement[]>();
  for (const task of tasks)
    if (task.action === 'replace') for (const node of task.lostWith) addTo(dependants, node, task);
  return dependants;
}
