import { TrueupError } from '../core/errors.js';
import { addTo } from '../core/objects.js';
import { suggest } from '../core/text.js';
import type { Place } from '../model/scopes/place.js';
import { reachable } from './cycles.js';
import type { Graph, Node } from './graph.js';
import { membersOf } from './scope-waits.js';

interface Named {
  readonly key: string;
  readonly type: string;
  readonly name: string;
}

/**
 * The items whose key is `pattern`, or failing that, those whose key, type or name it matches, with
 * `*` for any text. Throws if there are none. `option` names the pattern's source in that error.
 */
export function matchPattern<T>(
  items: readonly T[],
  namesOf: (item: T) => Named,
  pattern: string,
  option: string,
): T[] {
  const exact = items.filter((item) => namesOf(item).key === pattern);
  if (exact.length > 0) return exact;
  const pieces = pattern.split('*');
  const found = items.filter((item) => {
    const { key, type, name } = namesOf(item);
    return [key, type, name].some((text) => matchesGlob(pieces, text));
  });
  if (found.length > 0) return found;
  throw new TrueupError('INVALID_OPTION', `${option} ${pattern} matches no task.`, {
    hint: suggest(
      pattern,
      items.slice(0, 10_000).map((item) => namesOf(item).key),
    ),
  });
}

function matchesGlob([first = '', ...rest]: readonly string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}

export const matchNodes = (graph: Graph, pattern: string, option: string): Node[] =>
  matchPattern(
    graph.nodes,
    ({ key, type, task }) => ({ key, type, name: task.name }),
    pattern,
    option,
  );

/** Stands for the stack itself, whose path is empty, among the scopes of a run. */
export const WHOLE_STACK = '/';

/** The tasks of the scope whose path is `pattern`, or failing that, of those whose path or name it matches. */
function matchScope(graph: Graph, pattern: string): readonly Node[] {
  if (pattern === WHOLE_STACK) return graph.nodes;
  const [, ...places] = reachable<Place>([graph.root], ({ children }) => children.values());
  const pieces = pattern.split('*');
  const exact = places.find(({ path }) => path === pattern);
  const matches = ({ path }: Place): boolean =>
    matchesGlob(pieces, path) || matchesGlob(pieces, path.slice(path.lastIndexOf('/') + 1));
  const found = exact ? [exact] : places.filter(matches);
  if (found.length > 0) return found.flatMap((place) => membersOf(graph, place));
  const paths = places.slice(0, 10_000).map(({ path }) => path);
  throw new TrueupError('INVALID_OPTION', `scope ${pattern} matches no scope.`, {
    hint:
      paths.length > 0 ? suggest(pattern, paths) : 'The stack has none. Select tasks with target.',
  });
}

/** The targets and the tasks of `scope`, with all that they need, less what is excluded and all that needs it. */
export function selectNodes(
  graph: Graph,
  target: readonly string[],
  exclude: readonly string[],
  scope: readonly string[] = [],
): readonly Node[] {
  const isLimited = target.length + scope.length > 0;
  if (!isLimited && exclude.length === 0) return graph.nodes;
  const needs = (node: Node): Node[] =>
    [...node.dependencies, ...node.prerequisites, ...node.gates].filter(
      (one) => !node.preferred?.has(one),
    );
  // What has work to do before a target changes comes along, but may be excluded by itself.
  const runBefore = (node: Node): Node[] =>
    [...(node.preferred ?? [])].filter(
      ({ triggers }) => triggers?.runs === 'before' && triggers.nodes.has(node),
    );
  const neededBy = new Map<Node, Node[]>();
  for (const node of reachable(graph.nodes, ({ gates }) => gates))
    for (const other of needs(node)) addTo(neededBy, other, node);
  const wanted = reachable(
    [
      ...target.flatMap((pattern) => matchNodes(graph, pattern, 'target')),
      ...scope.flatMap((pattern) => matchScope(graph, pattern)),
    ],
    (node) => [...needs(node), ...runBefore(node)],
  );
  const unwanted = reachable(
    exclude.flatMap((pattern) => matchNodes(graph, pattern, 'exclude')),
    (node) => neededBy.get(node) ?? [],
  );
  return graph.nodes.filter((node) => (!isLimited || wanted.has(node)) && !unwanted.has(node));
}
