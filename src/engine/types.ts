import type { KIND } from '../core/brands.js';
import type { TrueupError } from '../core/errors.js';
import type { LogLevel } from '../core/logger.js';
import type { Site } from '../core/site.js';
import type { Plain } from '../diff/display/plain.js';
import type { ChangeKind } from '../model/changes.js';
import type { Installation } from '../model/ownership.js';
import type { Found } from '../model/props.js';
import type { Task } from '../model/task.js';

/** What a step does to its object. */
export type Action = 'create' | 'update' | 'replace' | 'delete' | 'refresh';

/** How many tasks have each action, and how many have none. */
export type Summary = Readonly<Record<Action | 'unchanged', number>>;

/** A changed leaf as JSON data, with secrets masked. docs/plans.md lists the special values. */
export interface PlannedChange {
  readonly path: string;
  readonly actual: Plain;
  readonly expected: Plain;
  /** For people. Its wording may change, so code should go by the members below. */
  readonly reason: string;
  /** Missing where `checkChanges` gave the reason. It is not enumerable. */
  readonly kind?: ChangeKind;
  /** Who set the actual value, where the task type can tell. */
  readonly setBy?: readonly string[];
  /** The object cannot take this change, so it is replaced. */
  readonly forcesReplacement?: true;
  /**
   * @internal What reports show in its place, where list items go by name: any number of changes,
   * or none if it only follows from an item's shift. It is not enumerable.
   */
  readonly shownAs?: readonly PlannedChange[];
}

/** A step as it stands in a plan's JSON. */
export interface StepJson {
  /** The task's key. */
  readonly task: string;
  readonly action: Action;
  readonly changes: readonly PlannedChange[];
  /** The paths of the scopes that declare the task. Missing if it is in none, or no longer declared. */
  readonly scopes?: readonly string[];
  /** For people: why an object is deleted, or in which order it is replaced. */
  readonly reason?: string;
  /** The order of a replacement. */
  readonly order?: 'createFirst' | 'deleteFirst';
  /** The tasks whose change refreshes this one. */
  readonly refreshedBy?: readonly string[];
  /** For a deletion or a replacement: the object's identity fields by path, if it has any. */
  readonly identity?: Readonly<Record<string, Plain>>;
  /** Its connection has yet to be made. If the object turns out to exist, it is updated. */
  readonly unread?: true;
  /** For a replacement, or an `unread` object: the tasks whose old objects take this one along. */
  readonly lostWith?: readonly string[];
  /** For an object that is no longer declared: the tasks that cannot be applied until it is gone. */
  readonly before?: readonly string[];
  /** For a refresh: the fields that say what it does. */
  readonly settings?: Readonly<Record<string, Plain>>;
}

/** A change to what the stack may delete. Later releases may add kinds. */
export interface OwnershipChange {
  readonly task: string;
  /** The stack takes the object as its own, records or lifts its protection, or gives up owning it. */
  readonly kind: 'adopt' | 'protect' | 'unprotect' | 'release';
  /** For an adoption: the installation that the object's marker names. */
  readonly from?: Installation;
}

/** A task that may need more than its step shows, once other tasks have been written. */
export interface FollowUp {
  readonly task: string;
  /** The most that may follow: it is made as declared or, if it is declared absent, deleted. */
  readonly action: 'update' | 'delete';
  /** The tasks whose writing may call for that. */
  readonly after: readonly string[];
  /** For a deletion, as in a step. */
  readonly identity?: Readonly<Record<string, Plain>>;
}

/** What will be done to one object. */
export interface Step extends StepJson {
  /** Where the task is declared, if it still is. */
  readonly site: Site | undefined;
}

/** A warning or a remark that is not a change. */
export interface Notice {
  readonly task?: string;
  readonly message: string;
}

/** An object in the inventory that no task declares, and that this run does not delete. */
export interface Undeclared {
  readonly task: string;
  readonly reason: string;
}

/** A plan as JSON data. Later releases may add members without raising `format`. */
export interface PlanJson {
  readonly format: 1;
  readonly stack: string;
  readonly summary: Summary;
  readonly steps: readonly StepJson[];
  readonly followUps?: readonly FollowUp[];
  readonly ownership?: readonly OwnershipChange[];
  readonly undeclared?: readonly Undeclared[];
  readonly notices?: readonly Notice[];
  readonly outputs?: Readonly<Record<string, Plain>>;
}

/** The system that a connection reaches. */
export interface PlanTarget {
  /** `host`, or `host@backup` for a named connection. */
  readonly connection: string;
  readonly id: string;
  readonly label: string;
  /** What tells the system from others, for a user who sees another ID. */
  readonly traits?: Readonly<Record<string, string>> | undefined;
}

/** What an apply would do. */
export interface Plan {
  readonly [KIND]: 'plan';
  /** The stack's name. */
  readonly stack: string;
  /** Whether it has steps, or changes of ownership. */
  readonly hasChanges: boolean;
  readonly summary: Summary;
  /** Sorted by key. Unchanged tasks are left out. */
  readonly steps: readonly Step[];
  readonly followUps: readonly FollowUp[];
  readonly ownership: readonly OwnershipChange[];
  readonly undeclared: readonly Undeclared[];
  readonly notices: readonly Notice[];
  readonly targets: readonly PlanTarget[];
  /**
   * The stack's named outputs as they will be, as JSON data with secrets masked. They are not changes.
   * Empty for a destroy.
   */
  readonly outputs: Readonly<Record<string, Plain>>;
  /** The same bytes for the same world. */
  toJSON(): PlanJson;
  /** The text of a saved plan, for `loadPlan`. It holds no secret. */
  serialize(): string;
}

/** What became of a step. `skipped` means that it never started. */
export interface StepResult extends Omit<Step, 'action'> {
  /** `none` for a task that failed before, or without, having anything to do. */
  readonly action: Action | 'none';
  readonly status: 'done' | 'failed' | 'skipped' | 'cancelled';
  readonly error?: TrueupError;
  /**
   * For a step that is not done: `yes` if it changed its object all the same, and `maybe` if a write
   * began and its outcome is not known.
   */
  readonly written?: 'yes' | 'maybe';
  /** Why the object was not ready when it was last asked. */
  readonly notReady?: string;
}

/** What an apply did. */
export interface Result {
  readonly stack: string;
  /** Counts only what was done. */
  readonly summary: Summary;
  /** Sorted by key. Unchanged tasks are left out. */
  readonly steps: readonly StepResult[];
  /** Those that were made. */
  readonly ownership: readonly OwnershipChange[];
  readonly undeclared: readonly Undeclared[];
  readonly notices: readonly Notice[];
  /** The stack's named outputs as JSON data, with secrets masked. Empty after `destroy`. */
  readonly outputs: Readonly<Record<string, Plain>>;
  /** The real value of a named output, secret or not. Throws if the run could not resolve it. */
  output(name: string): unknown;
  /** The object as it was last read, with the real values of secrets. Printing it masks them. */
  get<T extends Task>(task: T): Found<T> | undefined;
}

/** A stack's named outputs as the world has them. */
export interface LiveOutputs {
  readonly stack: string;
  /** As JSON data, with secrets masked. */
  readonly outputs: Readonly<Record<string, Plain>>;
  /** The real value of one, secret or not. Throws `OUTPUT_MISSING` if it has none. */
  output(name: string): unknown;
}

/** What `apply` and `destroy` reject with, once they have begun to read. */
export type RunError = TrueupError & { readonly result: Result };

/** What a run reports as it goes. No event holds a secret, and later releases may add types. */
export type RunEvent =
  /** `total` tasks are about to be visited. */
  | { readonly type: 'phase'; readonly phase: 'plan' | 'apply' | 'prune'; readonly total: number }
  /** A task was visited, and needs no other event: it is planned, or it had nothing to apply. */
  | { readonly type: 'checked'; readonly task: string }
  /** The plan is complete. In an apply, nothing has been written yet. */
  | { readonly type: 'plan'; readonly plan: Plan }
  | { readonly type: 'start'; readonly task: string; readonly action: Action }
  | { readonly type: 'done'; readonly task: string; readonly step: Step; readonly ms: number }
  | { readonly type: 'failed'; readonly task: string; readonly error: TrueupError }
  | { readonly type: 'retry'; readonly task: string; readonly reason: string; readonly ms: number }
  /** For a task to be ready or, with no task, for the lock. */
  | { readonly type: 'waiting'; readonly task?: string; readonly reason: string }
  | ({ readonly type: 'notice' } & Notice)
  | {
      readonly type: 'log';
      readonly task: string;
      readonly level: LogLevel;
      readonly message: string;
      readonly meta?: object;
    };
