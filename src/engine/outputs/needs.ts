import { addTo } from '../../core/objects.js';
import { reachable } from '../../graph/cycles.js';
import { visitField, type Graph, type Node } from '../../graph/graph.js';
import { valuesOf } from '../../graph/other-stacks.js';
import { recipesIn } from '../../model/output-of.js';
import type { NamedOutput } from '../../model/stack-output.js';
import { listOf } from '../../model/task-options.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { visitTasks } from '../../values/scan.js';

/** What has to be read for some named outputs. */
export interface OutputNeeds {
  /** In the order declared. */
  readonly nodes: readonly Node[];
  /** For each of them, those that it takes values from. */
  readonly sources: ReadonlyMap<Node, readonly Node[]>;
  /** The fields whose values are taken. */
  readonly fields: ReadonlyMap<Node, readonly string[]>;
  /** The tasks of whose declaration something is worked out, such as a fingerprint. */
  readonly derived: ReadonlySet<Node>;
}

export function needsOf(graph: Graph, outputs: readonly NamedOutput[]): OutputNeeds {
  const values = outputs.map(({ value }) => value);
  const roots: Node[] = [];
  visitTasks(values, 'outputs', (task) => roots.push(graph.nodeOf(task)!));
  const sources = new Map<Node, readonly Node[]>();
  const needed = reachable(roots, (node) => sources.set(node, sourcesOf(graph, node)).get(node)!);
  const nodes = graph.nodes.filter((node) => needed.has(node));
  const [fields, derived] = [new Map<Node, string[]>(), new Set<Node>()];
  for (const recipe of recipesIn([values, nodes.map(valuesOf)])) {
    const node = 'task' in recipe && graph.nodeOf(recipe.task);
    if (!node) continue;
    if ('field' in recipe) addTo(fields, node, recipe.field);
    else derived.add(node);
  }
  return { nodes, sources, fields, derived };
}

/** A read needs values and no order, so a task that is only waited for is left out. */
function sourcesOf(graph: Graph, node: Node): Node[] {
  const tasks: object[] = [];
  for (const { name } of schemaOf(classOf(node.task)).table.fields)
    visitField(node.task, name, (task) => tasks.push(task));
  // A task that only a `.map()` function mentions is declared in `after`.
  const hasFunction = recipesIn(valuesOf(node)).some(
    (recipe) => 'inputs' in recipe && !recipe.form && !recipe.secret,
  );
  if (hasFunction) tasks.push(...listOf(node.options.after));
  const named = new Set(tasks.map((task) => graph.nodeOf(task)));
  for (const other of node.via?.needs ?? []) named.add(other);
  return node.dependencies.filter((other) => named.has(other));
}
