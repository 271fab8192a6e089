// Puts the gates of scopes into the graph.
import { listOf } from '../model/task-options.js';
import type { Edges } from './connect.js';
import { NONE, subscribe, type Node } from './node.js';
import { isGate, type Gating } from './scope-waits.js';

/** With at most this many tasks on one side, edges from task to task cost no more than a few gates. */
const FEW = 8;

/** Adds each wait to `edges`, by way of its gate or straight to the tasks. Returns the gates in use. */
export function addGates(gatings: readonly Gating[], edges: Map<Node, Edges>): Node[] {
  const gates = new Set<Node>();
  const ordered = new Map<Node, Node[]>();
  for (const { gate, on, members, waits } of gatings) {
    const [name, set] = ['path' in on ? gate.key : undefined, new Set(members)];
    const isSmall = Math.min(members.length, waits.length) <= FEW;
    const seen = new Set<Node>();
    for (const { node, by } of waits) {
      if (by === 'refreshOn') refreshOn(node, members);
      else if (name === undefined) addToOption(node, 'after', members);
      if (by !== 'refreshOn' && seen.has(node)) continue;
      seen.add(node);
      if (node.scoped.length === 0) node.scoped = [];
      (node.scoped as Node['scoped'][number][]).push({ name, by, members: set });
      if (!ordered.has(node)) ordered.set(node, [...(edges.get(node)?.ordered ?? NONE)]);
      const isDirect = isSmall || by === 'refreshOn';
      for (const first of isDirect ? members : [gate]) ordered.get(node)!.push(first);
      if (!isDirect) gates.add(gate);
    }
    if (!gates.has(gate)) continue;
    ordered.set(gate, [...members]);
    for (const member of members) member.holdsUp = [...member.holdsUp, gate];
  }
  for (const [node, firsts] of ordered)
    edges.set(node, { referred: NONE, implicit: NONE, ...edges.get(node), ordered: firsts });
  return [...gates];
}

function refreshOn(node: Node, triggers: readonly Node[]): void {
  for (const trigger of addToOption(node, 'refreshOn', triggers)) subscribe(node, trigger);
}

/** Returns those that it did not name yet. */
function addToOption(node: Node, option: 'after' | 'refreshOn', others: readonly Node[]): Node[] {
  const named = new Set(listOf(node.options[option]));
  const added = others.filter(({ task }) => !named.has(task));
  node.options = { ...node.options, [option]: [...named, ...added.map(({ task }) => task)] };
  return added;
}

/** Once the graph is connected: leaves only tasks in `dependencies` and `prerequisites`. */
export function separateGates(nodes: readonly Node[]): void {
  for (const node of nodes) {
    if (!node.dependencies.some(isGate)) continue;
    node.gates = node.dependencies.filter(isGate);
    node.dependencies = node.dependencies.filter((one) => !isGate(one));
    node.prerequisites = node.prerequisites.filter((one) => !isGate(one));
  }
}

/** `compute`, called at most once for each gate, on the tasks behind it. */
export function perGate<T>(compute: (members: readonly Node[]) => T): (node: Node) => readonly T[] {
  const known = new Map<Node, T>();
  return ({ gates }) =>
    gates.map((gate) => {
      if (!known.has(gate)) known.set(gate, compute(gate.dependencies));
      return known.get(gate)!;
    });
}
