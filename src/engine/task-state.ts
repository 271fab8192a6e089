import type { Duration } from '../core/duration.js';
import type { TrueupError } from '../core/errors.js';
import { secretPathsOf } from '../diff/build-changes.js';
import type { Changes } from '../diff/change-set.js';
import type { Node } from '../graph/graph.js';
import type { InventoryEntry } from '../inventory/entry.js';
import type { Connection } from '../model/connection.js';
import { assignedId } from '../model/identity.js';
import type { Lifecycle } from '../model/task-options.js';
import { classOf, schemaOf, type Schema } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import type { Resolved } from '../values/resolve.js';
import type { Subject } from './task-context.js';
import type { Action, Step } from './types.js';

/** How a visit to a task, or to an object that is no longer declared, has gone. */
export interface Progress extends Subject {
  /** The declared task, if there is one. */
  readonly declared: Task | undefined;
  status: 'pending' | 'done' | 'failed' | 'cancelled';
  error: TrueupError | undefined;
}

/** All that one run knows about one declared task. */
export class TaskState implements Progress {
  readonly key: string;
  readonly schema: Schema;
  readonly used: Connection[] = [];
  status: Progress['status'] = 'pending';
  error: TrueupError | undefined;

  /** The declared values with outputs resolved, and the copy of the task that hooks run on. */
  expected: Resolved | undefined;
  working: Task | undefined;
  /** What stands for this task in the fields of others. Made when first needed. */
  view: Task | undefined;

  /** Why the object was not looked for, if it was not. */
  unread: 'ignored' | 'denied' | 'unknown' | undefined;
  actual: Resolved | undefined;
  address: string | undefined;
  changes: Changes | undefined;

  /** The inventory's entry for the object, and whether the stack may delete it. */
  slot: number | undefined;
  owned: InventoryEntry['owned'];
  /** The paths at which an earlier run left a secret. */
  wasSecret: readonly string[] = [];
  /** The fields that may show a secret which another task left. */
  maybeSecret: readonly string[] = [];

  action: Action | undefined;
  refreshedBy: readonly string[] = [];
  planned: Step | undefined;
  /** What was really done, once it is. */
  performed: Step | undefined;
  /** In a pass of a watch: why it is not ready. What depends on it is then left for a later pass. */
  unready: string | undefined;
  /** Whether it was left for that reason. */
  held = false;
  /** It was written, and the run did not wait for that to take effect. */
  unverified = false;
  /** Its outputs are not final until it has been applied. */
  outputsPending = false;
  /** It was planned on values that were not final, so it has to be read again before it is applied. */
  provisional = false;
  /** When it, or something that it depends on, was last written. 0 if nothing was. */
  writtenAt = 0;
  /** The deletion of its old object, if a dependency's replacement had to start with that. */
  clearing: Promise<void> | undefined;
  /** Whether its old object has been deleted, to be replaced. */
  cleared = false;
  /** The ID of the object that this run is replacing. */
  outgoingId: string | undefined;

  constructor(
    readonly node: Node,
    public lifecycle: Lifecycle,
  ) {
    this.key = node.key;
    this.schema = schemaOf(classOf(node.task));
  }

  get declared(): Task {
    return this.node.task;
  }

  get connection(): string | undefined {
    return this.node.connection;
  }

  get timeout(): Duration | undefined {
    return this.node.options.timeout;
  }

  /** The ID that the declaration points at. */
  get givenId(): string | undefined {
    return assignedId(classOf(this.declared), this.expected?.values);
  }

  /** The ID of the object that was found. */
  get foundId(): string | undefined {
    return this.actual && (this.idOf(this.actual.values) ?? this.givenId);
  }

  get secretPaths(): string[] {
    const sides = [this.expected, this.actual].flatMap((side) => (side ? secretPathsOf(side) : []));
    return [...sides, ...this.wasSecret];
  }

  idOf(found: object): string | undefined {
    return assignedId(classOf(this.declared), found);
  }
}

/** For a visit to a task that must not count as its turn. */
export function standInFor(state: TaskState): Progress & { readonly state: TaskState } {
  const { key, connection, timeout, used, declared } = state;
  return { key, connection, timeout, used, declared, state, status: 'pending', error: undefined };
}
