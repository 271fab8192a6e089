import type { Declaration } from '../model/stack.js';
import type { ImpliedOptions } from '../model/scheduling.js';
import type { ScopedWait } from '../model/scopes/declaration.js';
import type { Place } from '../model/scopes/place.js';
import type { AppliedOptions } from '../model/task-options.js';
import type { WaitingConnection } from '../model/connections/waiting-connection.js';

/** A task with its edges. */
export interface Node extends Declaration {
  /** With those that its fields imply. */
  options: AppliedOptions;
  /** What its fields imply beyond options. `neverReplaced` holds even for an ended one-off. */
  implied:
    | (Pick<ImpliedOptions, 'passive' | 'optional' | 'shared' | 'timeout' | 'lookupOnly'> & {
        readonly neverReplaced: boolean;
      })
    | undefined;
  /** Whether it uses a task that has `once` fields. */
  takesOnce: boolean;
  /** Its connection, if that waits on tasks. */
  via: ConnectionNode | undefined;
  /** Whether a connection waits until it is ready. */
  isAwaited: boolean;
  /** What has to be read before this task is. */
  dependencies: readonly Node[];
  /**
   * What has to be applied before this task is. It is `dependencies`, except that between two
   * absent tasks the edge is reversed: an object is deleted before the one that it refers to.
   */
  prerequisites: readonly Node[];
  /**
   * It waits for these too, in both orders. A gate is a node without a task and outside
   * `Graph.nodes`, whose `dependencies` are a scope's tasks. It saves an edge for each pair of tasks.
   */
  gates: readonly Node[];
  /** The gates that wait for this task. */
  holdsUp: readonly Node[];
  /** Which of the tasks before it are there by way of a scope, with or without a gate. */
  scoped: readonly ScopedEdges[];
  /** Those of `prerequisites` that it only prefers to come after, and does not need. */
  preferred: ReadonlySet<Node> | undefined;
  /** What its `findDependencies` returned, and it does not wait for, since a declared order forbids it. */
  overruled: readonly Node[];
  /** The tasks that have this one in `overruled`. */
  overruledBy: readonly Node[];
  /** The tasks that have work to do after a change to this one, as by `refreshOn`. */
  subscribers: readonly Node[];
  /** What its `FIND_TRIGGERS` returned. */
  triggers: Triggers | undefined;
}

/** A connection that waits, with its edges. Each of its tasks depends on all of `needs`. */
export interface ConnectionNode {
  readonly declared: WaitingConnection;
  readonly after: readonly Node[];
  /** `after`, and the tasks that its options take from. */
  readonly needs: readonly Node[];
}

interface ScopedEdges {
  /** Such as `the scope blog`. Undefined for a task in the `after` of a scope. */
  readonly name: string | undefined;
  readonly by: ScopedWait['by'];
  readonly members: ReadonlySet<Node>;
}

interface Triggers {
  readonly runs: 'before' | 'after';
  readonly nodes: ReadonlySet<Node>;
  readonly Class: (abstract new () => object) | undefined;
}

export interface Graph {
  /** In the order declared. */
  readonly nodes: readonly Node[];
  readonly byKey: ReadonlyMap<string, Node>;
  readonly connections: readonly ConnectionNode[];
  /** The outermost scope, which is the stack. */
  readonly root: Place;
  nodeOf(task: object): Node | undefined;
}

export const NONE: readonly never[] = [];

/** A node with no edges yet. */
export const nodeFor = ({ key, type, task, options, connection, sources }: Declaration): Node => ({
  key,
  type,
  task,
  options,
  connection,
  sources,
  dependencies: NONE,
  prerequisites: NONE,
  gates: NONE,
  holdsUp: NONE,
  scoped: NONE,
  preferred: undefined,
  overruled: NONE,
  overruledBy: NONE,
  subscribers: NONE,
  triggers: undefined,
  implied: undefined,
  takesOnce: false,
  via: undefined,
  isAwaited: false,
});

/** Has `node` do its work after each change to `trigger`. */
export function subscribe(node: Node, trigger: Node): void {
  if (trigger.subscribers === NONE) trigger.subscribers = [];
  if (trigger.subscribers.at(-1) !== node) (trigger.subscribers as Node[]).push(node);
}
