import { combine, messageOf, TrueupError, type ErrorCode } from '../core/errors.js';
import { addTo, getKey, isObject } from '../core/objects.js';
import { labelOf, siteOfTask } from '../model/declare.js';
import { FIND_TRIGGERS, IMPLY_OPTIONS, PREFER_AFTER } from '../model/scheduling.js';
import { keyFor, type Declaration, type Stack } from '../model/stack.js';
import { listOf, type TaskOptions } from '../model/task-options.js';
import { classOf, declaredTypeName, schemaOf } from '../model/task-type.js';
import type { Task, TaskLookup } from '../model/task.js';
import { isOwnOutput } from '../values/output.js';
import { visitTasks } from '../values/scan.js';
import { findCycle } from './cycles.js';
import { withImpliedOptions } from './implied-options.js';
import { acyclicPreferences, type Preference } from './preferences.js';
import { strayOutputs } from './stray-outputs.js';

/** A task with its edges. */
export interface Node extends Declaration {
  /** With those that its fields imply. */
  options: TaskOptions;
  /** What its fields imply beyond options: it is passive, or not even an ended one-off is replaced. */
  implied: { readonly passive: boolean; readonly neverReplaced: boolean } | undefined;
  /** What has to be read before this task is. */
  dependencies: readonly Node[];
  /**
   * What has to be applied before this task is. It is `dependencies`, except that between two
   * absent tasks the edge is reversed: an object is deleted before the one that it refers to.
   */
  prerequisites: readonly Node[];
  /** Those of `prerequisites` that it only prefers to come after, and does not need. */
  preferred: ReadonlySet<Node> | undefined;
  /** The tasks that have work to do after a change to this one, as by `refreshOn`. */
  subscribers: readonly Node[];
  /** What its `FIND_TRIGGERS` returned. */
  triggers: { readonly runs: 'before' | 'after'; readonly nodes: ReadonlySet<Node> } | undefined;
}

export interface Graph {
  /** In the order declared. */
  readonly nodes: readonly Node[];
  readonly byKey: ReadonlyMap<string, Node>;
  nodeOf(task: object): Node | undefined;
}

const NONE: readonly Node[] = [];

function errorAt(node: Declaration, code: ErrorCode, detail: string, hint?: string): TrueupError {
  return new TrueupError(code, detail, { task: node.key, site: siteOfTask(node.task), hint });
}

/** Finds every dependency, and reports every task that has a faulty one. */
export function buildGraph(stack: Stack): Graph {
  const nodes = stack.declarations.map(({ key, type, task, options, connection }): Node => ({
    key,
    type,
    task,
    options,
    connection,
    dependencies: NONE,
    prerequisites: NONE,
    preferred: undefined,
    subscribers: NONE,
    triggers: undefined,
    implied: undefined,
  }));
  const byKey = new Map<string, Node>();
  for (const node of nodes) byKey.set(node.key, node);
  const nodeOf = (task: object): Node | undefined => byKey.get(stack.keyOf(task as Task) ?? '');
  const graph = { nodes, byKey, nodeOf };

  const byConnection = new Map<string | undefined, Node[]>();
  for (const node of nodes) addTo(byConnection, node.connection, node);
  const lookups = new Map<string | undefined, TaskLookup>();
  const reversed: [Node, Node][] = [];
  const preferences: Preferences = { ofTriggers: [], others: [] };
  const errors: TrueupError[] = [];
  for (const node of nodes) {
    let lookup = lookups.get(node.connection);
    if (!lookup) {
      lookup = lookupIn(graph, node.connection, byConnection.get(node.connection) ?? NONE);
      lookups.set(node.connection, lookup);
    }
    try {
      implyOptions(node, lookup);
      link(graph, node, lookup, reversed);
      gatherPreferences(graph, node, lookup, preferences);
    } catch (cause) {
      const { code, detail, hint } =
        cause instanceof TrueupError ? cause : new TrueupError('TASK_FAILED', messageOf(cause));
      errors.push(
        new TrueupError(code, detail, { task: node.key, site: siteOfTask(node.task), hint, cause }),
      );
    }
  }
  errors.push(...strayOutputs(stack));
  if (errors.length > 0) throw combine(errors);
  for (const [node, first] of reversed) node.prerequisites = [...node.prerequisites, first];

  refuseCycle(nodes, (node) => node.dependencies);
  if (reversed.length > 0) refuseCycle(nodes, (node) => node.prerequisites);
  addPreferences([...preferences.ofTriggers, ...preferences.others]);
  return graph;
}

function implyOptions(node: Node, lookup: TaskLookup): void {
  const implied = node.task[IMPLY_OPTIONS]?.(lookup);
  if (!implied) return;
  node.options = withImpliedOptions(node.task, node.options, implied);
  node.implied = { passive: implied.passive === true, neverReplaced: implied.replace === false };
}

interface Preferences {
  readonly ofTriggers: Preference<Node>[];
  readonly others: Preference<Node>[];
}

function gatherPreferences(graph: Graph, node: Node, lookup: TaskLookup, into: Preferences): void {
  const { task } = node;
  if (!task[PREFER_AFTER] && !task[FIND_TRIGGERS]) return;
  const nodesOf = (tasks: Iterable<Task | undefined>): Node[] =>
    [...tasks].flatMap((other) => (other && other !== task && graph.nodeOf(other)) || []);
  for (const other of nodesOf(task[PREFER_AFTER]?.(lookup) ?? [])) into.others.push([node, other]);
  const triggers = task[FIND_TRIGGERS]?.(lookup);
  if (!triggers) return;
  const { runs } = triggers;
  node.triggers = { runs, nodes: new Set(nodesOf(triggers.tasks)) };
  for (const other of node.triggers.nodes) {
    into.ofTriggers.push(runs === 'after' ? [node, other] : [other, node]);
    if (runs === 'after') subscribe(node, other);
  }
}

/** Between two absent tasks a preference is reversed, as any edge is. With only one, it is dropped. */
function addPreferences(all: readonly Preference<Node>[]): void {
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

function subscribe(node: Node, trigger: Node): void {
  if (trigger.subscribers === NONE) trigger.subscribers = [];
  if (trigger.subscribers.at(-1) !== node) (trigger.subscribers as Node[]).push(node);
}

/** Calls `visit` with each task that one field of a declared task refers to or reads from. */
export function visitField(task: Task, name: string, visit: (other: object) => void): void {
  const value = getKey(task, name);
  if (isObject(value) && !isOwnOutput(value, task, name)) visitTasks(value, name, visit);
}

function link(graph: Graph, node: Node, lookup: TaskLookup, reversed: [Node, Node][]): void {
  const { task, options } = node;
  const find = (other: object, how: string): Node => {
    const found = graph.nodeOf(other);
    if (found) return found;
    throw new TrueupError(
      'NOT_IN_STACK',
      `${how} ${labelOf(other as Task)}, which is not in the stack.`,
      {
        hint: "Add it with stack.add(). For an object managed elsewhere, give it { lifecycle: 'ExistsAndValidates' }.",
      },
    );
  };
  const needed: Node[] = [];
  for (const { name } of schemaOf(classOf(task)).table.fields) {
    visitField(task, name, (other) => needed.push(find(other, `${name} refers to`)));
  }
  for (const other of task.findDependencies?.(lookup) ?? []) {
    if (other && other !== task) needed.push(find(other, 'findDependencies returned'));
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
  if (needed.length + ordered.length === 0) return;
  node.dependencies = node.prerequisites = [...new Set([...needed, ...ordered])];

  for (const other of needed) {
    if (!other.options.absent) continue;
    if (!options.absent) {
      throw new TrueupError('INVALID_OPTION', `It needs ${other.key}, which is declared absent.`, {
        hint: 'Declare both absent, or neither.',
      });
    }
    if (!node.prerequisites.includes(other)) continue;
    node.prerequisites = node.prerequisites.filter((one) => one !== other);
    reversed.push([other, node]);
  }
}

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
  return { get, all, isAbsent: (task) => graph.nodeOf(task)?.options.absent === true };
}

function refuseCycle(nodes: readonly Node[], edgesOf: (node: Node) => readonly Node[]): void {
  const cycle = findCycle(nodes, edgesOf);
  if (!cycle) return;
  const keys = [...cycle, cycle[0]!].map((node) => node.key);
  const shown =
    keys.length > 24
      ? [...keys.slice(0, 20), `(${keys.length - 22} more)`, ...keys.slice(-2)]
      : keys;
  throw errorAt(
    cycle[0]!,
    'CYCLE',
    `Each of these waits for the next: ${shown.join(' → ')}.`,
    'Remove one of the references, outputs or after options that join them.',
  );
}
