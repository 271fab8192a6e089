import { addTo } from '../core/objects.js';
import { reachable } from './cycles.js';

/** That `later` should wait for `first`. */
export type Preference<N> = readonly [later: N, first: N];

/**
 * The preferences that can be added to these edges without closing a cycle. Of two that contradict
 * each other, the earlier in the list wins.
 */
export function acyclicPreferences<N>(
  preferences: readonly Preference<N>[],
  edgesOf: (node: N) => readonly N[],
): Preference<N>[] {
  const wanted = new Map<N, N[]>();
  for (const [later, first] of preferences) addTo(wanted, later, first);
  const component = components([...wanted.keys()], (node) => [
    ...edgesOf(node),
    ...(wanted.get(node) ?? []),
  ]);
  const accepted = new Map<N, N[]>();
  // Only an edge within a strongly connected component can be part of a cycle.
  return preferences.filter(([later, first]) => {
    const own = component.get(later);
    if (component.get(first) !== own) return true;
    const within = (node: N): N[] =>
      [...edgesOf(node), ...(accepted.get(node) ?? [])].filter((one) => component.get(one) === own);
    if (reachable([first], within).has(later)) return false;
    addTo(accepted, later, first);
    return true;
  });
}

/** For each node that the roots reach, one member of its strongly connected component. */
export function components<N>(roots: readonly N[], edgesOf: (node: N) => readonly N[]): Map<N, N> {
  const [finished, seen, reversed] = [[] as N[], new Set<N>(), new Map<N, N[]>()];
  const path: [node: N, rest: N[]][] = [];
  const enter = (node: N): void => {
    if (!seen.has(node)) path.push([node, [...edgesOf(node)]]);
    seen.add(node);
  };
  for (const root of roots) {
    enter(root);
    for (let top; (top = path.at(-1));) {
      const next = top[1].pop();
      if (next === undefined) finished.push(path.pop()![0]);
      else {
        addTo(reversed, next, top[0]);
        enter(next);
      }
    }
  }
  const leaders = new Map<N, N>();
  const unassigned = (node: N): N[] =>
    (reversed.get(node) ?? []).filter((one) => !leaders.has(one));
  for (const node of finished.reverse())
    if (!leaders.has(node)) for (const one of reachable([node], unassigned)) leaders.set(one, node);
  return leaders;
}
