import { combine, messageOf, TrueupError } from '../core/errors.js';
import { addTo } from '../core/objects.js';
import { isLookupOnly, labelOf, siteOfTask } from '../model/declare.js';
import { IMPLY_OPTIONS } from '../model/scheduling.js';
import { checkLookups } from '../model/scopes/lookups.js';
import { PLACE } from '../model/scopes/place.js';
import { keyFor, type Declaration, type Stack } from '../model/stack.js';
import { listOf, type AppliedOptions } from '../model/task-options.js';
import { classOf, declaredTypeName, schemaOf } from '../model/task-type.js';
import { isTask, type Task, type TaskLookup } from '../model/task.js';
import { connect, type Edges } from './connect.js';
import { visitField } from './edges.js';
import { addGates, separateGates } from './gates.js';
import { strayGenerated } from './generated-places.js';
import { withImpliedOptions } from './implied-options.js';
import { nodeFor, NONE, subscribe, type Graph, type Node } from './node.js';
import { faultyOtherOutputs } from './other-stacks.js';
import { addPreferences, gatherPreferences, type Preferences } from './preferred-edges.js';
import { membersOf, NOT_IN_STACK_HINT, ScopeWaits } from './scope-waits.js';
import { strayOutputs } from './stray-outputs.js';
import { untangle } from './untangle.js';
import { linkConnection } from './waiting-connections.js';

export { visitField } from './edges.js';
export type { Graph, Node } from './node.js';

/** Finds every dependency, and reports every task that has a faulty one. */
export function buildGraph(stack: Stack): Graph {
  const nodes = stack.declarations.map(nodeFor);
  const byKey = new Map<string, Node>();
  for (const node of nodes) byKey.set(node.key, node);
  const nodeOf = (task: object): Node | undefined => byKey.get(stack.keyOf(task as Task) ?? '');

  const byConnection = new Map<string | undefined, Node[]>();
  for (const node of nodes) addTo(byConnection, node.connection, node);
  const connections = stack.waitingConnections.map((one) =>
    linkConnection({ nodes, nodeOf }, one, byConnection.get(one.name) ?? NONE),
  );
  const graph = { nodes, byKey, connections, nodeOf, root: stack[PLACE] };
  const lookups = new Map<string | undefined, TaskLookup>();
  const edges = new Map<Node, Edges>();
  const preferences: Preferences = { ofTriggers: [], others: [] };
  const waits = new ScopeWaits(graph);
  const errors: TrueupError[] = [];
  for (const node of nodes) {
    let lookup = lookups.get(node.connection);
    if (!lookup) {
      lookup = lookupIn(graph, node.connection, byConnection.get(node.connection) ?? NONE);
      lookups.set(node.connection, lookup);
    }
    try {
      if (node.sources.length > 1) checkLookups(node, (task) => stack.keyOf(task));
      if (graph.root.children.size > 0) nameMergedTasks(graph, node);
      waits.add(node);
      implyOptions(graph, node, lookup);
      link(graph, node, lookup, edges);
      gatherPreferences(graph, node, lookup, preferences);
    } catch (cause) {
      const { code, detail, hint } =
        cause instanceof TrueupError ? cause : new TrueupError('TASK_FAILED', messageOf(cause));
      errors.push(
        new TrueupError(code, detail, { task: node.key, site: siteOfTask(node.task), hint, cause }),
      );
    }
  }
  errors.push(...strayOutputs(stack), ...faultyOtherOutputs(stack));
  errors.push(...strayGenerated(stack, nodes));
  if (errors.length > 0) throw combine(errors);
  const { gatings } = waits;
  const wanted = (): Preferences['others'] => [...preferences.ofTriggers, ...preferences.others];
  const gates =
    gatings.length > 0 ? addGates(untangle(graph, gatings, edges, wanted()), edges) : [];
  connect(gates.length > 0 ? { ...graph, nodes: [...nodes, ...gates] } : graph, edges);
  addPreferences(preferences);
  if (gates.length > 0) separateGates(nodes);
  return graph;
}

/** Hooks compare tasks by identity, so an option has to name a merged task as the graph holds it. */
function nameMergedTasks(graph: Graph, node: Node): void {
  for (const option of ['after', 'refreshOn'] as const) {
    const given = node.options[option];
    if (given === undefined) continue;
    const tasks = new Set(listOf(given).map((task) => graph.nodeOf(task)?.task ?? task));
    node.options = { ...node.options, [option]: [...tasks] };
  }
}

/** The options with the tasks of each scope in `refreshOn`. */
function optionsForHook(graph: Graph, { options, sources, task }: Node): AppliedOptions {
  if (sources.every(({ waits }) => waits.length === 0)) return options;
  const triggers = sources
    .flatMap(({ waits }) => waits)
    .flatMap(({ on, by }) => (by === 'refreshOn' && !isTask(on) ? membersOf(graph, on) : []))
    .flatMap((other) => (other.task === task ? [] : other.task));
  return triggers.length > 0
    ? { ...options, refreshOn: [...listOf(options.refreshOn), ...triggers] }
    : options;
}

function implyOptions(graph: Graph, node: Node, lookup: TaskLookup): void {
  const implied =
    node.task[IMPLY_OPTIONS]?.(lookup, optionsForHook(graph, node)) ??
    (isLookupOnly(node.task) ? {} : undefined);
  if (!implied) return;
  const lookupOnly = isLookupOnly(node.task) || implied.lookupOnly;
  node.options = withImpliedOptions(node.task, node.options, { ...implied, lookupOnly });
  const { passive, optional, shared, timeout, replace } = implied;
  node.implied = {
    passive,
    optional,
    shared,
    timeout,
    lookupOnly,
    neverReplaced: replace === false,
  };
}

/** Adds the task's edges to `edges`, and subscribes it to its triggers. */
function link(graph: Graph, node: Node, lookup: TaskLookup, edges: Map<Node, Edges>): void {
  const { task, options } = node;
  const find = (other: object, how: string): Node => {
    const found = graph.nodeOf(other);
    if (found) return found;
    throw new TrueupError(
      'NOT_IN_STACK',
      `${how} ${labelOf(other as Task)}, which is not in the stack.`,
      {
        hint: NOT_IN_STACK_HINT,
      },
    );
  };
  const [referred, implicit]: [Node[], Node[]] = [[], []];
  for (const { name } of schemaOf(classOf(task)).table.fields) {
    visitField(task, name, (other) => referred.push(find(other, `${name} refers to`)));
  }
  referred.push(...(node.via?.needs ?? NONE));
  for (const other of task.findDependencies?.(lookup) ?? []) {
    if (other && other !== task) implicit.push(find(other, 'findDependencies returned'));
  }
  const ordered = listOf(options.after).map((other) => find(other, 'after names'));
  for (const other of listOf(options.refreshOn)) {
    const trigger = find(other, 'refreshOn names');
    subscribe(node, trigger);
    ordered.push(trigger);
  }
  const former = formerKey(node);
  if (former !== undefined && former !== node.key && graph.byKey.has(former)) {
    throw new TrueupError(
      'INVALID_OPTION',
      `renamedFrom names ${former}, which is still declared.`,
      {
        hint: 'Remove the old declaration, or renamedFrom.',
      },
    );
  }
  if (referred.length + implicit.length + ordered.length === 0) return;
  const absent = options.absent ? undefined : (referred.find(isAbsent) ?? implicit.find(isAbsent));
  if (absent) {
    throw new TrueupError('INVALID_OPTION', `It needs ${absent.key}, which is declared absent.`, {
      hint: 'Declare both absent, or neither.',
    });
  }
  node.takesOnce = referred.some((other) => schemaOf(classOf(other.task)).once.length > 0);
  edges.set(node, { referred, implicit, ordered });
}

const isAbsent = ({ options }: Node): boolean => options.absent === true;

/** The key that `renamedFrom` stands for. */
export function formerKey({ type, connection, options }: Declaration): string | undefined {
  const former = options.renamedFrom;
  return former === undefined || former.startsWith(`${type}/`)
    ? former
    : keyFor(type, former, connection);
}

/** What `findDependencies` sees. `nodes` are those on the connection. */
function lookupIn(
  graph: Graph,
  connection: string | undefined,
  nodes: readonly Node[],
): TaskLookup {
  const { byKey } = graph;
  const lists = new Map<object, readonly Task[]>();
  const subclassed = new Map<object, Map<string, Task>>();
  const all = <T extends Task>(Class: abstract new () => T): readonly T[] => {
    let list = lists.get(Class);
    if (!list) {
      const type = declaredTypeName(Class);
      const matches = (node: Node): boolean => node.type === type || node.task instanceof Class;
      list = nodes.filter(matches).map((node) => node.task);
      lists.set(Class, list);
    }
    return list as readonly T[];
  };
  const get = <T extends Task>(Class: abstract new () => T, name: string): T | undefined => {
    const exact = byKey.get(keyFor(declaredTypeName(Class) ?? '', name, connection));
    if (exact) return exact.task as T;
    let byName = subclassed.get(Class);
    if (!byName)
      subclassed.set(Class, (byName = new Map(all(Class).map((task) => [task.name, task]))));
    return byName.get(name) as T | undefined;
  };
  const hasAbsent = graph.nodes.some(isAbsent);
  return { get, all, isAbsent: (task) => hasAbsent && graph.nodeOf(task)?.options.absent === true };
}
