// `Task` and `Connection`, which packs extend, and the interfaces that their hooks take. They share
// a file because their types form a circle: Task → Context → Connection → Feed → Followed → Task.
import { INSPECT, KIND } from '../core/brands.js';
import type { Duration } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { hide } from '../core/objects.js';
import { PathTree } from '../core/paths.js';
import { captureTrace } from '../core/site.js';
import { maskedFields } from '../values/masking.js';
import { isOwnOutput } from '../values/output.js';
import { CLEAN_UP } from './connections/clean-up.js';
import { declareTask, labelOf, resolvedOf } from './declare.js';
import { idOf } from './identity.js';
import {
  CHECK_PLAN,
  DESCRIBE_DELETION,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  IS_SAME_OBJECT,
  READ_MARKER,
  WRITE_MARKER,
  type Blocker,
  type Holding,
  type Installation,
} from './ownership.js';
import type { PropsArgument } from './props.js';
import {
  DESCRIBE_ONE_OFF,
  FIND_TRIGGERS,
  IMPLY_OPTIONS,
  MAY_CREATE,
  PREFER_AFTER,
  PRUNE_EARLY,
  type ImpliedOptions,
  type OneOff,
} from './scheduling.js';
import {
  RECOGNIZE_TARGET,
  type ObjectOnTarget,
  type TargetRecognizer,
} from './connections/recognition.js';
import { classOf, schemaOf } from './task-type.js';

/**
 * One thing that should exist. Hooks run on a copy in which outputs and references are resolved.
 * All but `apply`, `delete`, `onRefresh` and `WRITE_MARKER` only read.
 */
export abstract class Task {
  /**
   * True where the task's name is unique within its identity fields, as a name is in a namespace.
   * The name is then part of the identity, and a replacement cannot be created first.
   */
  declare static readonly uniqueName?: boolean;

  /**
   * For a type with `uniqueName` that reads the object's place from the task's name: the form of such
   * a name, as in `namespace/name`. `DUPLICATE_TASK` offers it as the cure.
   */
  declare static readonly qualifiedName?: string;

  /**
   * Whether writing such an object may change others, as installing a package does. If true, a plan
   * lists the tasks that come after it as follow-ups. If false, a change to them in mid-run is taken
   * for somebody else's.
   */
  declare static readonly sideEffects?: boolean;

  /** Whether the type only looks something up. A lifecycle that writes counts as `ExistsAndValidates`. */
  declare static readonly lookupOnly?: boolean;

  /**
   * True where what `find` says depends on the objects of the tasks before it, as a command's check
   * does. A plan then lists it as a follow-up of any of them that is written.
   */
  declare static readonly readsDependencies?: boolean;

  /** The fields that a plan shows with a refresh, since they say what `onRefresh` does. */
  declare static readonly shownOnRefresh?: readonly string[];

  /** The `once` fields that `onRefresh` returns anew. The tasks that take them are written again. */
  declare static readonly renewedOnRefresh?: readonly string[];

  declare readonly name: string;

  /** Declares a task. A prop that is undefined keeps its default; null makes it don't care. */
  static of<T extends Task>(
    this: new () => T,
    name: string,
    ...rest: NoInfer<PropsArgument<T>>
  ): T {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- only marks a stack frame
    return declareTask(this, name, rest[0] ?? {}, captureTrace(Task.of));
  }

  get [KIND](): 'task' {
    return 'task';
  }

  /**
   * Reads the object: undefined if it does not exist, or an array of all that match. If the `id`
   * field is set, it looks for that object. A failed read must throw.
   */
  abstract find(ctx: Context): Promise<object | undefined>;

  /** Creates the object if `changes.actual` is undefined, else updates it. May return its ID and outputs. */
  abstract apply(ctx: Context, changes: object): Promise<object | void>;

  /** Deletes the object. Once a task is no longer declared, only its identity and ID are set. */
  delete?(ctx: Context, actual: object): Promise<void>;

  /** Runs after every diff, empty or not. It may throw, or edit the change set. */
  checkChanges?(ctx: Context, changes: object): Promise<void>;

  /**
   * Throws `DELETE_REFUSED` if deleting would also remove things that the stack does not own.
   * `doomed` holds the addresses (see `locate`) of all that this run means to delete.
   */
  checkDelete?(ctx: Context, actual: object, doomed: ReadonlySet<string>): Promise<void>;

  /**
   * Dependencies that no field shows. It runs on the declared task, whose fields may be outputs.
   * One that contradicts the declared order (references, outputs, `after`, `refreshOn`) is dropped.
   */
  findDependencies?(stack: TaskLookup): Iterable<Task | undefined>;

  /**
   * As `findDependencies`, but only for order. An edge that would close a cycle is dropped, and the
   * other task is not needed: it is neither selected nor kept along with this one.
   */
  [PREFER_AFTER]?(stack: TaskLookup): Iterable<Task | undefined>;

  /**
   * For a type with `sideEffects`, after `checkChanges`: whether the planned update may make the object
   * of an absent task. If not, the plan lists no deletion of that as a follow-up.
   */
  [MAY_CREATE]?(other: Task, address: string): boolean;

  /**
   * For an object whose deletion may need any other. A prune or a destroy deletes it, and what has
   * to go before it, first. If one of those fails, the rest stay.
   */
  [PRUNE_EARLY]?(actual: object): boolean;

  /**
   * Tasks that this one comes before or after, where their dependencies allow it. If one of them is
   * written, this one's hooks see `ctx.triggered`, and `checkChanges` can add the work to do.
   * Work that is still owed to a task which is no longer among them counts too, if that is of `Class`.
   */
  [FIND_TRIGGERS]?(stack: TaskLookup): {
    runs: 'before' | 'after';
    tasks: Iterable<Task>;
    Class?: abstract new () => Task;
  };

  /** Options that follow from its fields. It runs on the declared task. */
  [IMPLY_OPTIONS]?(
    stack: TaskLookup,
    given: {
      readonly adopt?: boolean;
      readonly ignore?: readonly string[];
      readonly refreshOn?: Task | readonly Task[];
    },
  ): ImpliedOptions | undefined;

  /**
   * For work that is done once for each declaration. Once it is done, a missing object is not created
   * again. Once it has ended, it is replaced without the `replace` option.
   */
  [DESCRIBE_ONE_OFF]?(actual: object | undefined): OneOff | undefined;

  /** True once dependants may start; else false, or the reason to go on waiting. */
  isReady?(ctx: Context, actual: object): Promise<boolean | string>;

  /** For types that mark their objects at creation: whether this one has this stack's marker. */
  isMarked?(ctx: Context, actual: object): boolean;

  /** The installation that the object's marker names, whichever that is. */
  [READ_MARKER]?(ctx: Context, actual: object): Installation | undefined;

  /** On adoption: makes the object's marker name `ctx.installation`, and changes nothing else. */
  [WRITE_MARKER]?(ctx: Context, actual: object): Promise<void>;

  /** The objects that have to be deleted, or stop using this one, before it can be deleted. */
  [FIND_BLOCKERS]?(ctx: Context, actual: object): Promise<Iterable<Blocker>>;

  /**
   * After `find` and `checkDelete`: what goes with the object, as a name and a description each. A plan
   * shows and binds it.
   */
  [DESCRIBE_DELETION]?(): Iterable<readonly [name: string, description: string]>;

  /**
   * The scarce things that an object with these values holds. It is asked about found data, and
   * about `changes.merged` for what an object will hold once it is written.
   */
  [FIND_HOLDINGS]?(ctx: Context, values: object): Promise<Iterable<Holding>>;

  /**
   * For an object that is to be written: runs once every task is planned, so that one query can
   * check them all. It may throw. `doomed` holds the addresses of what is deleted before the prune.
   */
  [CHECK_PLAN]?(ctx: Context, doomed: ReadonlySet<string>): Promise<void>;

  /**
   * An address for the object that is the same under every name, type and connection that can
   * reach it. Needed only if several can reach one object. `ADDRESS#part` is a part of `ADDRESS`.
   */
  locate?(ctx: Context): Promise<string>;

  /**
   * For a type with `locate`, where several addresses can lead to one object. `former` is this task
   * as it was recorded, under another address. If true, its ownership and protection carry over.
   */
  [IS_SAME_OBJECT]?(ctx: Context, former: Task): Promise<boolean>;

  /** The addresses of other objects that this task's object needs. A prune keeps them. */
  findNeeds?(ctx: Context): Promise<Iterable<string>>;

  /**
   * Called once when tasks in `refreshOn` have changed, unless this one was just created. It returns
   * the fields in `renewedOnRefresh`, if there are any.
   */
  onRefresh?(ctx: Context): Promise<object | void>;

  /** The ID that references to this task compare by: its `id` field, else its identity. */
  compareWithId(): unknown {
    return idOf(this);
  }

  /** The name and fields, with secrets masked. */
  toJSON(): object {
    const { table, assigned } = schemaOf(classOf(this));
    const fields = maskedFields(table, this, PathTree.of(resolvedOf(this)?.secretPaths));
    for (const { name } of assigned) if (isOwnOutput(fields[name], this, name)) delete fields[name];
    return { name: this.name, ...fields };
  }

  [INSPECT](
    depth: number,
    options: object,
    show: (value: object, options: object) => string,
  ): string {
    if (depth < 0) return `[${labelOf(this)}]`;
    return `${this.constructor.name} ${show(this.toJSON(), { ...options, depth })}`;
  }
}

/** The tasks of a stack, as `findDependencies` sees them. */
export interface TaskLookup {
  /** The task of this class and name on the asking task's connection. */
  get<T extends Task>(Class: abstract new () => T, name: string): T | undefined;
  /** Every task of this class on the asking task's connection. Every caller gets the same array. */
  all<T extends Task>(Class: abstract new () => T): readonly T[];
  /** Whether a task is declared absent. Only another absent task may depend on it. */
  isAbsent(task: Task): boolean;
}

/** What a run gives to a task's hooks. */
export interface Context {
  /** The stack's name. With `task`, it makes the marker for an object that has no unique name. */
  readonly stack: string;
  /** What a marker has to name, so that two installations of one stack can be told apart. */
  readonly installation: Installation;
  /** The task's key. */
  readonly task: string;
  /** While planning: true if the task's lifecycle only reads, so a missing object is not created. */
  readonly readOnly?: boolean;
  /** While planning: true if a task in `after` has yet to be written, and so may create the object. */
  readonly mayAppear?: boolean;
  /** `verify` is the reading that follows a write. */
  readonly phase: 'plan' | 'apply' | 'verify';
  /** True while planning a task whose dependencies have yet to be written. */
  readonly provisional: boolean;
  /** For a type with `FIND_TRIGGERS`: whether one of those tasks is, or has been, written. */
  readonly triggered?: boolean;
  /** In `checkChanges`: whether the stack owns the object, or adopts it in this run. */
  readonly owned?: boolean;
  /**
   * In a prune or a destroy, for an object that the stack created: the field paths that the stack has
   * set, and still managed when it last applied the task. Undefined for one that is adopted or absent.
   */
  readonly managedPaths?: readonly string[] | undefined;
  /** In `checkChanges`: the task's `replace` option. */
  readonly replace?: 'createFirst' | 'deleteFirst' | undefined;
  /**
   * True if the run covers only a few of the stack's tasks, so single reads cost less than a
   * listing.
   */
  readonly narrow: boolean;
  /** Known secrets are masked in all that is logged here. */
  readonly log: Logger;
  /** Aborts at the task's deadline, and when the run is cancelled or loses its lock. */
  readonly signal: AbortSignal;
  /** The same for every try at one creation, also after a crash, and new for the next one. */
  readonly idempotencyToken: string;

  /** This task's connection of that class. */
  use<C extends Connection>(Class: ConnectionClass<C>): C;

  /**
   * The ID of the system that this connection reaches, for use in an address. For a system that is
   * recognized (see `RECOGNIZE_TARGET`), it is the ID under which the stack first recorded it.
   */
  targetId(Class: ConnectionClass): Promise<string>;

  /**
   * Runs `work` while no other task on this connection, or on another that reaches the same system,
   * holds `key`.
   */
  exclusive<T>(key: string, work: () => Promise<T>): Promise<T>;

  /**
   * Makes one read serve all the tasks on this connection that ask for `key`. A result is never
   * older than this task's last write or retry, or than the last write of a dependency.
   */
  share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T>;

  /**
   * For a hook that writes: gathers the items of all the tasks on this connection that ask for
   * `key` at about the same time, and does `work` once for them all. They succeed or fail together.
   */
  batch<T>(key: string, item: T, work: (items: readonly T[]) => Promise<void>): Promise<void>;

  /**
   * For `checkDelete` and hooks that write: the key of a declared task that has this address (see
   * `Task.locate`), or that needs it (see `Task.findNeeds`).
   */
  neededBy(address: string): string | undefined;

  /**
   * Before deleting what has no task of its own: those of these addresses that `neededBy` cannot
   * speak for, each with a clause such as `it belongs to the stack db`. They are what another stack of
   * the store owns or protects, and what this stack keeps although no task of the run names it. A
   * function is called only if there is any such object.
   */
  keptByOthers(
    addresses: Iterable<string> | (() => Promise<Iterable<string>>),
  ): Promise<ReadonlyMap<string, string>>;

  /** Adds a notice to the plan and the log. It does not count as a change. */
  notice(message: string): void;

  /** For a secret that no field holds: masks it in this run's errors, notices and log from now on. */
  mask(value: string | Uint8Array): void;

  /** Whether a stack of the store has recorded a secret in the object at this address, or in a part of it. */
  holdsSecret(address: string): Promise<boolean>;

  /**
   * Throws unless this is a hook that may write and the run may still do so. A connection calls
   * it before each mutating call. `action` completes "tried to …".
   */
  assertWritable(action: string): void;
}

/** How tasks reach one system. A task gets its connection from `ctx.use(Class)`. */
export abstract class Connection {
  /** Names the kind of system in plans and inventories. The default is the class name. */
  declare static readonly kind?: string;

  readonly name: string | undefined;

  /** How long reads may lag behind a write. Until then, a difference is no failure. */
  readonly consistencyWindow: Duration = 0;

  constructor(options: ConnectionOptions = {}) {
    const { name } = options;
    if (name !== undefined) checkConnectionName(name);
    this.name = name;
    // In a closure, since the options of a subclass may hold credentials.
    const given = { ...options };
    hide(this, CONNECTION_OPTIONS, () => given);
  }

  get [KIND](): 'connection' {
    return 'connection';
  }

  /** Identifies the system that this connection reaches. Called once a run, before any write. */
  abstract target(signal: AbortSignal): Promise<Target>;

  /**
   * For a system whose ID depends on who asks: called after `target`, with the objects that the
   * inventory has for this connection. Without it, only an equal ID means the same system.
   */
  [RECOGNIZE_TARGET]?(
    objects: readonly ObjectOnTarget[],
    signal: AbortSignal,
  ): Promise<TargetRecognizer>;

  /**
   * Before the writes of a run, for each task whose last write did not finish: removes the scraps of
   * that, such as a temporary file, and never an object. `addresses` are the task's own and those
   * that it needs (see `Task.locate`). A failure is only logged.
   */
  [CLEAN_UP]?(ctx: Context, addresses: readonly string[]): Promise<void>;

  /** Says what an error from a task that uses this connection means. */
  classify?(error: unknown): ErrorClass | undefined;

  /**
   * For `watch`, where the system has events. Called before the first read. `notice` tells the user
   * of trouble with the events; periodic passes continue regardless.
   */
  watch?(notice: (message: string) => void): Feed;

  /** Called at the end of each run that used it, and given five seconds. A later run may use it again. */
  close?(): Promise<void>;
}

export function checkConnectionName(name: string): void {
  if (/^\w[\w.-]*$/.test(name)) return;
  throw new TrueupError('INVALID_OPTION', `${JSON.stringify(name)} cannot name a connection.`, {
    hint: 'Use letters, digits, dots, dashes and underscores.',
  });
}

/** The key of a function that returns the options that a connection was made with. */
export const CONNECTION_OPTIONS = Symbol.for('trueup.connectionOptions');

/** The real system behind a connection. */
export interface Target {
  /** The same for as long as it is the same system. It is stored, so it must hold no secret. */
  readonly id: string;
  /** For people, as in `build-7 (/)`. */
  readonly label: string;
}

/** The options that every connection takes. */
export interface ConnectionOptions {
  /** Tasks choose a named connection with the `connection` option. */
  readonly name?: string;
}

/** `retry`: back off and try again. `denied`: access was refused. Other errors are permanent. */
export type ErrorClass = 'retry' | 'denied';

/** A class that extends `Connection`. */
export type ConnectionClass<C extends Connection = Connection> = (new (...args: never[]) => C) & {
  readonly kind?: string;
};

/** A task whose changes a feed should report. A watch passes the same `Followed` in every pass. */
export interface Followed {
  readonly key: string;
  /** The copy that the hooks last ran on. */
  readonly task: Task;
  /** What its `locate` hook returned. */
  readonly address: string | undefined;
  /** Its `ignore` option. */
  readonly ignore: readonly string[];
  /**
   * Queues the task for reconciling. `matters` is called once no pass is running, so it can compare
   * with the last read, and return false for an event that the watch's own write caused. If
   * `changed` is called several times, only the latest `matters` is used.
   */
  changed(matters?: () => boolean): void;
}

/** The events of one system. A lost event only delays the repair until the next periodic pass. */
export interface Feed {
  /**
   * Called after each pass, for each task that it read through this connection. A change between
   * that read and the start of listening has to be reported too.
   */
  follow(followed: Followed): void;
  close(): void;
}
