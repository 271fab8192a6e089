// A task that is in two scopes, or waits for its own, can stand on both sides of a gate. The order
// of the scopes then gives way, for just the tasks that could not keep it.
import { addTo, byText } from '../core/objects.js';
import type { Edges } from './connect.js';
import { cycleError } from './cycle-error.js';
import { findCycle, reachable } from './cycles.js';
import { NONE, type Graph, type Node } from './node.js';
import { components, type Preference } from './preferences.js';
import { gateNamed, type Gating, type Wait } from './scope-waits.js';

const isShared = ({ sources }: Node): boolean => sources.length > 1;

/** Where two waits cannot both hold, the one of the lower rank does. */
const rankOf = ({ node, by, isInside }: Wait): number =>
  by === 'refreshOn' ? 0 : isInside ? 1 : isShared(node) ? 3 : 2;
const LAST_RANK = 3;

/** The same gates, less the edges that would close a false cycle. Throws if a true one passes a gate. */
export function untangle(
  graph: Graph,
  gatings: readonly Gating[],
  edges: ReadonlyMap<Node, Edges>,
  preferences: readonly Preference<Node>[],
): readonly Gating[] {
  refuseTrueCycle(graph, gatings, edges);
  const firm = firmEdges(edges, preferences);
  const all = withGates(firm, gatings);
  const component = components(
    gatings.map(({ gate }) => gate),
    (node) => all.get(node) ?? NONE,
  );
  const whole: Gating[] = [];
  const contested: (Gating & { rank: number; members: Node[]; candidates: Node[] })[] = [];
  for (const gating of gatings) {
    const isInCycle = (node: Node): boolean => component.get(node) === component.get(gating.gate);
    const byRank = new Map<number | undefined, Wait[]>();
    for (const wait of gating.waits)
      addTo(byRank, isInCycle(wait.node) ? rankOf(wait) : undefined, wait);
    for (const [rank, waits] of byRank) {
      if (rank === undefined) {
        whole.push({ ...gating, waits });
        continue;
      }
      const gate = gateNamed(`${gating.gate.key} (part ${rank + 1})`);
      component.set(gate, component.get(gating.gate)!);
      const members = gating.members.filter((one) => !isInCycle(one));
      const candidates = gating.members.filter(isInCycle);
      contested.push({ gate, on: gating.on, waits, members, rank, candidates });
    }
  }
  if (contested.length === 0) return whole;

  // From here on, only the edges that may be part of a cycle matter.
  const waiters = new Map<Node, Node[]>();
  for (const [node, firsts] of withGates(firm, contested)) {
    const own = component.get(node);
    for (const first of firsts)
      if (own && component.get(first) === own) addTo(waiters, first, node);
  }
  const after = (roots: Node[]): Set<Node> => reachable(roots, (one) => waiters.get(one) ?? NONE);
  // A shared task that has to come late is the first to be let off, with what comes after it.
  const yielding = new Set(contested.flatMap(({ gate, rank }) => (rank === LAST_RANK ? gate : [])));
  const late = after(
    [...waiters].flatMap(([first, nodes]) => (yielding.has(first) ? [] : nodes.filter(isShared))),
  );
  contested.sort((a, b) => a.rank - b.rank || byText(a.gate.key, b.gate.key));
  const admit = (some: typeof contested, isTurn: (node: Node) => boolean): void => {
    for (const { gate, members, candidates } of some) {
      const asking = candidates.filter(isTurn);
      const behind = after(asking.length > 0 ? [gate] : []);
      for (const node of asking.filter((one) => !behind.has(one))) {
        members.push(node);
        addTo(waiters, node, gate);
      }
    }
  };
  const ranked = (least: number, most: number): typeof contested =>
    contested.filter(({ rank }) => rank >= least && rank <= most);
  admit(ranked(0, 1), () => true);
  admit(ranked(2, 2), (node) => !late.has(node));
  admit(ranked(2, 2), (node) => late.has(node));
  admit(ranked(LAST_RANK, LAST_RANK), () => true);
  return [...whole, ...contested];
}

function withGates(
  edges: ReadonlyMap<Node, readonly Node[]>,
  gatings: readonly Gating[],
): Map<Node, Node[]> {
  const all = new Map(Array.from(edges, ([node, firsts]) => [node, [...firsts]]));
  for (const { gate, members, waits } of gatings) {
    all.set(gate, [...members]);
    for (const { node } of waits) addTo(all, node, gate);
  }
  return all;
}

/** A cycle is true if no shared task is in it, and none that waits for its own scope. */
function refuseTrueCycle(
  graph: Graph,
  gatings: readonly Gating[],
  edges: ReadonlyMap<Node, Edges>,
): void {
  const declared = new Map<Node, Node[]>();
  for (const [node, { referred, ordered }] of edges) declared.set(node, [...referred, ...ordered]);
  const outside = gatings.map((one) => ({ ...one, waits: one.waits.filter((w) => !w.isInside) }));
  const all = withGates(declared, outside);
  const cycle = findCycle(graph.nodes, (node) => (isShared(node) ? NONE : (all.get(node) ?? NONE)));
  if (!cycle) return;
  for (const { gate, on, members, waits } of outside) {
    const name = 'path' in on ? gate.key : undefined;
    const set = new Set(members);
    for (const { node, by } of waits) node.scoped = [...node.scoped, { name, by, members: set }];
  }
  throw cycleError(graph, cycle);
}

/**
 * The edges that the order of scopes has to leave alone. Besides the declared ones, those are what
 * types ask for within one scope, and for a shared task, which serves the later scope too.
 */
function firmEdges(
  edges: ReadonlyMap<Node, Edges>,
  preferences: readonly Preference<Node>[],
): Map<Node, Node[]> {
  const firm = new Map<Node, Node[]>();
  const holds = (node: Node, first: Node): boolean =>
    isShared(node) || first.sources.some(({ place }) => place === node.sources[0]?.place);
  for (const [node, { referred, implicit, ordered }] of edges) {
    const needed = [...referred, ...implicit.filter((first) => holds(node, first))];
    for (const first of [...needed, ...ordered]) addTo(firm, node, first);
    // An absent task is deleted before an absent one that it needs.
    for (const first of node.options.absent ? [...referred, ...implicit] : NONE)
      if (first.options.absent) addTo(firm, first, node);
  }
  for (const [node, first] of preferences) if (holds(node, first)) addTo(firm, node, first);
  return firm;
}
