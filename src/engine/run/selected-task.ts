import type { Graph, Node } from '../../graph/graph.js';
import { matchNodes } from '../../graph/select.js';
import { mayWrite, type Lifecycle } from '../../model/task-options.js';
import { classOf, schemaOf, type Schema } from '../../model/task-type.js';

/** A declared task that takes part in a run. */
export interface SelectedTask {
  readonly node: Node;
  readonly key: string;
  readonly schema: Schema;
  /** The declared lifecycle, unless the run overrides it. */
  readonly lifecycle: Lifecycle;
}

/** `lifecycles` has overrides by pattern. The last match counts. */
export function selectTasks(
  graph: Graph,
  nodes: readonly Node[],
  lifecycles: Readonly<Record<string, Lifecycle>>,
): SelectedTask[] {
  const overrides = new Map<Node, Lifecycle>();
  for (const [pattern, lifecycle] of Object.entries(lifecycles)) {
    for (const node of matchNodes(graph, pattern, 'lifecycles'))
      if (!node.implied?.lookupOnly || !mayWrite(lifecycle)) overrides.set(node, lifecycle);
  }
  return nodes.map((node) => ({
    node,
    key: node.key,
    schema: schemaOf(classOf(node.task)),
    lifecycle: overrides.get(node) ?? node.options.lifecycle ?? 'Sync',
  }));
}

/** What `byNode` has for these nodes. It has nothing for one that the run leaves out. */
export const pick = <T>(byNode: ReadonlyMap<Node, T>, nodes: readonly Node[]): T[] =>
  nodes.map((node) => byNode.get(node)).filter((one) => one !== undefined);
