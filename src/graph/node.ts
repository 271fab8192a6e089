import type { Declaration } from '../model/stack.js';
import type { ImpliedOptions } from '../model/scheduling.js';
import type { AppliedOptions } from '../model/task-options.js';
import type { WaitingConnection } from '../model/waiting-connection.js';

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
  nodeOf(task: object): Node | undefined;
}

export const NONE: readonly Node[] = [];

/** Has `node` do its work after each change to `trigger`. */
export function subscribe(node: Node, trigger: Node): void {
  if (trigger.subscribers === NONE) trigger.subscribers = [];
  if (trigger.subscribers.at(-1) !== node) (trigger.subscribers as Node[]).push(node);
}
