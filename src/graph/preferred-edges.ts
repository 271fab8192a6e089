// The edges that `PREFER_AFTER` and `FIND_TRIGGERS` ask for.
import { addTo } from '../core/objects.js';
import { FIND_TRIGGERS, PREFER_AFTER } from '../model/scheduling.js';
import { classOf } from '../model/task-type.js';
import type { Task, TaskLookup } from '../model/task.js';
import { subscribe, type Graph, type Node } from './node.js';
import { acyclicPreferences, type Preference } from './preferences.js';

export interface Preferences {
  readonly ofTriggers: Preference<Node>[];
  readonly others: Preference<Node>[];
}

function nodesOf(graph: Graph, besides: Task, tasks: Iterable<Task | undefined>): Node[] {
  const nodes: Node[] = [];
  for (const task of tasks) {
    const node = task && task !== besides && graph.nodeOf(task);
    if (node) nodes.push(node);
  }
  return nodes;
}

export function gatherPreferences(
  graph: Graph,
  node: Node,
  lookup: TaskLookup,
  into: Preferences,
): void {
  const { task } = node;
  if (!task[PREFER_AFTER] && !task[FIND_TRIGGERS]) return;
  for (const other of nodesOf(graph, task, task[PREFER_AFTER]?.(lookup) ?? []))
    into.others.push([node, other]);
  const triggers = task[FIND_TRIGGERS]?.(lookup);
  if (!triggers) return;
  const { runs, Class } = triggers;
  node.triggers = { runs, Class, nodes: new Set(nodesOf(graph, task, triggers.tasks)) };
  for (const other of node.triggers.nodes) {
    into.ofTriggers.push(runs === 'after' ? [node, other] : [other, node]);
    if (runs === 'after') subscribe(node, other);
  }
}

/** Between two absent tasks a preference is reversed, as any edge is. With only one, it is dropped. */
export function addPreferences({ ofTriggers, others }: Preferences): void {
  // Of two that contradict each other, one that leads to a task that may make anything gives way.
  const isVague = ([, first]: Preference<Node>): boolean =>
    (classOf(first.task) as typeof Task).sideEffects === true;
  const all = [...ofTriggers, ...others.filter((one) => !isVague(one)), ...others.filter(isVague)];
  if (all.length === 0) return;
  const wanted = all.flatMap(([later, first]): Preference<Node>[] => {
    if (!later.options.absent !== !first.options.absent) return [];
    return [later.options.absent ? [first, later] : [later, first]];
  });
  const byLater = new Map<Node, Node[]>();
  const edgesOf = (node: Node): Node[] => [...node.dependencies, ...node.prerequisites];
  for (const [later, first] of acyclicPreferences(wanted, edgesOf)) addTo(byLater, later, first);
  for (const [node, firsts] of byLater) {
    const needed = new Set(node.prerequisites);
    node.preferred = new Set(firsts.filter((one) => !needed.has(one)));
    node.prerequisites = [...needed, ...node.preferred];
    node.dependencies = [...new Set([...node.dependencies, ...node.preferred])];
  }
}
