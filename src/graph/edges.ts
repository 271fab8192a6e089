import { addTo, getKey, isObject } from '../core/objects.js';
import { listOf } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { isOwnOutput } from '../values/output.js';
import { visitTasks } from '../values/scan.js';
import type { Graph, Node } from './node.js';

/** Calls `visit` with each task that one field of a declared task refers to or reads from. */
export function visitField(task: Task, name: string, visit: (other: object) => void): void {
  const value = getKey(task, name);
  if (isObject(value) && !isOwnOutput(value, task, name)) visitTasks(value, name, visit);
}

/** Why one task waits for another. */
export type Link =
  /** This field refers to it, or takes an output from it. */
  | { readonly by: 'field'; readonly field: string }
  /**
   * `type`: its `findDependencies` returned the other. `absent`: both are absent, and the other
   * refers to it.
   */
  | { readonly by: 'after' | 'refreshOn' | 'connection' | 'type' | 'absent' };

/**
 * What a task waits for, each with its reasons. Only `explain` and errors need those, so the graph
 * omits them.
 */
export function linksOf(
  graph: Graph,
  node: Node,
  others = [...node.prerequisites, ...node.gates.flatMap((gate) => gate.prerequisites)],
): [Node, Link[]][] {
  const declared = new Map<Node | undefined, Link[]>();
  for (const { name } of schemaOf(classOf(node.task)).table.fields) {
    const named = new Set<Node | undefined>();
    visitField(node.task, name, (task) => named.add(graph.nodeOf(task)));
    for (const other of named) addTo(declared, other, { by: 'field', field: name });
  }
  for (const by of ['after', 'refreshOn'] as const) {
    const named = new Set(listOf(node.options[by]).map((task) => graph.nodeOf(task)));
    for (const other of named) addTo(declared, other, { by });
  }
  for (const other of node.via?.needs ?? []) addTo(declared, other, { by: 'connection' });
  const dependencies = new Set(node.dependencies);
  const reasonFor = (other: Node): Link => {
    const scoped = node.scoped.find(({ members }) => members.has(other));
    if (scoped) return { by: scoped.by === 'scope' ? 'after' : scoped.by };
    return { by: dependencies.has(other) ? 'type' : 'absent' };
  };
  return [...new Set(others)].map((other) => [other, declared.get(other) ?? [reasonFor(other)]]);
}
