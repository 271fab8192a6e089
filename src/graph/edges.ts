import { addTo } from '../core/objects.js';
import { listOf } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import { visitField, type Graph, type Node } from './graph.js';

/** Why one task waits for another. */
export type Link =
  /** This field refers to it, or takes an output from it. */
  | { readonly by: 'field'; readonly field: string }
  /**
   * `type`: its `findDependencies` returned the other. `absent`: both are absent, and the other
   * refers to it.
   */
  | { readonly by: 'after' | 'refreshOn' | 'type' | 'absent' };

/**
 * A task's prerequisites, each with its reasons. Only `explain` needs those, so the graph omits
 * them.
 */
export function linksOf(graph: Graph, node: Node): [Node, Link[]][] {
  const declared = new Map<Node | undefined, Link[]>();
  for (const { name } of schemaOf(classOf(node.task)).table.fields) {
    const others = new Set<Node | undefined>();
    visitField(node.task, name, (task) => others.add(graph.nodeOf(task)));
    for (const other of others) addTo(declared, other, { by: 'field', field: name });
  }
  for (const by of ['after', 'refreshOn'] as const) {
    const others = new Set(listOf(node.options[by]).map((task) => graph.nodeOf(task)));
    for (const other of others) addTo(declared, other, { by });
  }
  const dependencies = new Set(node.dependencies);
  return [...new Set(node.prerequisites)].map((other) => [
    other,
    declared.get(other) ?? [{ by: dependencies.has(other) ? 'type' : 'absent' }],
  ]);
}
