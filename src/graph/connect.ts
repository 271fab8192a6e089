// Turns what each task waits for into edges without a cycle. What is declared wins over implicit order.
import { addTo, byText } from '../core/objects.js';
import { classOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { cycleError } from './cycle-error.js';
import { findCycle, reachable } from './cycles.js';
import { NONE, type Graph, type Node } from './node.js';
import { acyclicPreferences, type Preference } from './preferences.js';

/** What one task waits for, by where that comes from. */
export interface Edges {
  /** From references and outputs. */
  readonly referred: readonly Node[];
  /** From `findDependencies`. */
  readonly implicit: readonly Node[];
  /** From `after` and `refreshOn`, those of its scopes included. */
  readonly ordered: readonly Node[];
}

/** The order of reading, and that of writing. They differ only between absent tasks. */
const ORDERS = ['dependencies', 'prerequisites'] as const;
type Order = (typeof ORDERS)[number];

/** An implicit edge, as it runs in one order. `owner` is the task that asked to wait for `other`. */
interface Implicit {
  readonly owner: Node;
  readonly other: Node;
  readonly edge: Preference<Node>;
}

/** Sets `dependencies`, `prerequisites` and `overruled`. Throws if a cycle is left. */
export function connect(graph: Graph, edges: ReadonlyMap<Node, Edges>): void {
  const hasReversed = setEdges(graph, edges);
  for (const order of hasReversed ? ORDERS : ORDERS.slice(0, 1)) {
    if (!findCycle(graph.nodes, (node) => node[order])) continue;
    for (const { owner, other } of contradicted(graph, edges, order)) {
      owner.overruled = [...owner.overruled, other];
      other.overruledBy = [...other.overruledBy, owner];
    }
    setEdges(graph, edges);
  }
}

const keptOf = ({ overruled }: Node, { implicit }: Edges): readonly Node[] =>
  overruled.length === 0 ? implicit : implicit.filter((other) => !overruled.includes(other));

/** An absent task is deleted before an absent one that it needs. Returns whether there is such a pair. */
function setEdges({ nodes }: Graph, edges: ReadonlyMap<Node, Edges>): boolean {
  for (const node of nodes) node.dependencies = node.prerequisites = NONE;
  const reversed = new Map<Node, Node[]>();
  for (const [node, own] of edges) {
    const needed = [...own.referred, ...keptOf(node, own)];
    node.dependencies = node.prerequisites = [...new Set([...needed, ...own.ordered])];
    if (!node.options.absent) continue;
    const absent = new Set(needed.filter(({ options }) => options.absent));
    node.prerequisites = node.dependencies.filter((other) => !absent.has(other));
    for (const other of absent) addTo(reversed, other, node);
  }
  for (const [node, firsts] of reversed) node.prerequisites = [...node.prerequisites, ...firsts];
  return reversed.size > 0;
}

/** The implicit edges that have to go. Throws if declared edges alone form a cycle, or implicit ones. */
function contradicted(graph: Graph, edges: ReadonlyMap<Node, Edges>, order: Order): Implicit[] {
  const refuseCycle = (edgesOf: (node: Node) => readonly Node[]): void => {
    const cycle = findCycle(graph.nodes, edgesOf);
    if (cycle) throw cycleError(graph, cycle);
  };
  const implicit = implicitEdges(edges, order);
  const implicitOf = index(implicit);
  const declared = new Map(
    graph.nodes.map((node) => {
      const others = new Set(implicitOf(node));
      return [node, node[order].filter((other) => !others.has(other))];
    }),
  );
  const declaredOf = (node: Node): readonly Node[] => declared.get(node) ?? NONE;
  refuseCycle(declaredOf);

  const wanted = implicit.map(({ edge }) => edge);
  const kept = new Set(acyclicPreferences(wanted, declaredOf));
  const opposes = ([later, first]: Preference<Node>): boolean =>
    reachable([first], declaredOf).has(later);
  // Where types contradict each other, and nothing declared decides between them, any order is a guess.
  refuseCycle(index(implicit.filter(({ edge }) => kept.has(edge) || !opposes(edge))));
  return implicit.filter(({ edge }) => !kept.has(edge));
}

/**
 * The edges that only `findDependencies` gives, with the likeliest true needs first. An edge is less
 * likely to be one if it leads to a task that may make anything, or is one of many.
 */
function implicitEdges(edges: ReadonlyMap<Node, Edges>, order: Order): Implicit[] {
  const all = [...edges].flatMap(([owner, own]) => {
    const declared = new Set([...own.referred, ...own.ordered]);
    return [...new Set(keptOf(owner, own))].flatMap((other): Implicit[] => {
      if (declared.has(other)) return [];
      const isReversed = order === 'prerequisites' && other.options.absent;
      return [{ owner, other, edge: isReversed ? [other, owner] : [owner, other] }];
    });
  });
  const isVague = ({ other }: Implicit): number =>
    Number((classOf(other.task) as typeof Task).sideEffects === true);
  const count = ({ owner }: Implicit): number => edges.get(owner)?.implicit.length ?? 0;
  return all.sort(
    (a, b) =>
      isVague(a) - isVague(b) ||
      count(a) - count(b) ||
      byText(a.owner.key, b.owner.key) ||
      byText(a.other.key, b.other.key),
  );
}

function index(implicit: readonly Implicit[]): (node: Node) => readonly Node[] {
  const byLater = new Map<Node, Node[]>();
  for (const { edge } of implicit) addTo(byLater, ...edge);
  return (node) => byLater.get(node) ?? NONE;
}
