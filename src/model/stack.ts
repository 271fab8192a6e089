import { KIND, kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { captureTrace, formatSite, sitesOf, type Site, type Trace } from '../core/site.js';
import type { InventoryStore } from '../core/store.js';
import { suggest } from '../core/text.js';
import { connectionKey, type Connection } from './connection.js';
import { declareTask, labelOf, siteOfTask } from './declare.js';
import { checkPolicies, type Policy } from './policy.js';
import type { Props, PropsArgument } from './props.js';
import { sameAsWritten, sameDeclaration } from './same-declaration.js';
import { declareOutput, type NamedOutput } from './stack-output.js';
import { checkTaskOptions, type TaskOptions } from './task-options.js';
import { classOf, typeNameOf } from './task-type.js';
import { isTask, type Task, type TaskClass } from './task.js';

/** The options of a `Stack`. */
export interface StackOptions {
  /** At most one without a name for each kind. With none of a kind, its defaults apply. */
  readonly connections?: readonly Connection[];
  /** The default is `.trueup/` in the project that declares the stack. */
  readonly inventory?: InventoryStore;
  /** Rules that every plan of the stack has to meet. */
  readonly policies?: readonly Policy[];
}

/** A task as a stack holds it. */
export interface Declaration {
  /** `type/name`, plus `@connection` on a named connection. */
  readonly key: string;
  readonly type: string;
  readonly task: Task;
  readonly options: TaskOptions;
  readonly connection: string | undefined;
}

const NO_OPTIONS: TaskOptions = Object.freeze({});

export const keyFor = (type: string, name: string, connection: string | undefined): string =>
  connection === undefined ? `${type}/${name}` : `${type}/${name}@${connection}`;

/** Tasks that are planned, applied and pruned together. A run never changes it. */
export class Stack {
  readonly name: string;
  readonly connections: readonly Connection[];
  readonly inventory: InventoryStore | undefined;
  /** @internal */
  readonly policies: readonly Policy[];
  readonly #byKey = new Map<string, Declaration>();
  readonly #keys = new Map<object, string>();
  readonly #outputs = new Map<string, NamedOutput>();
  /** Each connection, under itself and under its name. */
  readonly #connections = new Map<string | Connection | undefined, Connection>();
  readonly #trace: Trace;

  constructor(name: string, options: StackOptions = {}) {
    if (typeof name !== 'string' || !/^[A-Za-z0-9][\w.-]{0,62}$/.test(name)) {
      throw new TrueupError('INVALID_OPTION', `${JSON.stringify(name)} cannot name a stack.`, {
        hint: 'Use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit.',
      });
    }
    checkOptionNames('new Stack', options, ['connections', 'inventory', 'policies']);
    const { connections = [], inventory } = options;
    checkConnections(connections);
    if (inventory !== undefined && typeof inventory.swapLock !== 'function') {
      throw new TrueupError('INVALID_OPTION', 'inventory takes a store.', {
        hint: "Write { inventory: new LocalInventory('path/to/folder') }.",
      });
    }
    this.name = name;
    this.connections = [...connections];
    for (const one of this.connections) this.#connections.set(one, one).set(one.name, one);
    this.inventory = inventory;
    this.policies = checkPolicies(options.policies);
    this.#trace = captureTrace(new.target as unknown as () => void, 10);
  }

  get [KIND](): 'stack' {
    return 'stack';
  }

  /** In the order they were added. */
  get tasks(): Task[] {
    return this.declarations.map(({ task }) => task);
  }

  /** Adds a task and returns it. Adding the same task again does nothing. */
  add<T extends Task>(task: T, options?: TaskOptions): T;
  /** Declares a task, adds it and returns it. */
  add<T extends Task>(Class: TaskClass<T>, name: string, ...rest: NoInfer<PropsArgument<T>>): T;
  add<T extends Task>(
    Class: TaskClass<T>,
    name: string,
    props: NoInfer<Props<T>>,
    options?: TaskOptions,
  ): T;
  add(first: Task | TaskClass, second?: unknown, props?: unknown, options?: TaskOptions): Task {
    if (typeof first !== 'function' || !isTask(first.prototype)) {
      return this.#add(first as Task, (second as TaskOptions | undefined) ?? NO_OPTIONS);
    }
    // eslint-disable-next-line @typescript-eslint/unbound-method -- only marks a stack frame
    const task = declareTask(first, second as string, props ?? {}, captureTrace(this.add));
    return this.#add(task, options ?? NO_OPTIONS);
  }

  /** Adds each task with the same options, and returns them. */
  addAll<T extends Task>(tasks: Iterable<T>, options?: TaskOptions): T[] {
    return Array.from(tasks, (task) => this.add(task, options));
  }

  /**
   * Names a value to report after an apply: a literal, an output, a secret, a task (for its ID), or
   * data that holds them.
   */
  output(name: string, value: unknown): void {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- only marks a stack frame
    const trace = captureTrace(this.output);
    this.#outputs.set(name, declareOutput(name, value, trace, this.#outputs.get(name)));
  }

  /** @internal In the order they were named. */
  get outputs(): NamedOutput[] {
    return [...this.#outputs.values()];
  }

  /** @internal */
  get declarations(): Declaration[] {
    return [...this.#byKey.values()];
  }

  /** @internal The key of a task that was added, or of one that was declared alike. */
  keyOf(task: Task): string | undefined {
    const known = this.#keys.get(task);
    if (known !== undefined) return known;
    const sameKey = this.#byKey.get(labelOf(task));
    return sameKey && sameDeclaration(sameKey.task, task) ? sameKey.key : undefined;
  }

  /** @internal The calls that led to `new Stack`, innermost first. */
  get sites(): Site[] {
    return sitesOf(this.#trace);
  }

  #add(task: Task, options: TaskOptions): Task {
    if (!isTask(task) || typeof task.name !== 'string') {
      throw new TrueupError(
        'INVALID_VALUE',
        'stack.add takes a task, or a task class and a name.',
        {
          hint: 'Make a task with Class.of(name, props), not with new.',
        },
      );
    }
    const declaration = this.#declare(task, options);
    const { key } = declaration;
    const refuse = (detail: string, hint: string): TrueupError =>
      new TrueupError('DUPLICATE_TASK', detail, { task: key, site: siteOfTask(task), hint });
    const before = this.#keys.get(task);
    if (before !== undefined && before !== key) {
      if (options === NO_OPTIONS) return task;
      throw refuse(
        `This task is already in the stack as ${before}.`,
        'Declare one for each connection.',
      );
    }
    const earlier = this.#byKey.get(key);
    if (earlier) {
      const site = siteOfTask(earlier.task);
      const where = site ? ` at ${formatSite(site)}` : '';
      if (!sameDeclaration(earlier.task, task)) {
        throw refuse(
          `A different task with this key is declared${where}.`,
          'Rename one, or merge them.',
        );
      }
      const bothHaveOptions = options !== NO_OPTIONS && earlier.options !== NO_OPTIONS;
      if (bothHaveOptions && !sameAsWritten(earlier.options, options)) {
        throw refuse(`The task declared${where} was added with other options.`, 'Give them once.');
      }
    }
    if (!earlier || options !== NO_OPTIONS) this.#byKey.set(key, declaration);
    this.#keys.set(task, key);
    return task;
  }

  #declare(task: Task, options: TaskOptions): Declaration {
    try {
      const type = typeNameOf(classOf(task));
      if (typeof task.find !== 'function' || typeof task.apply !== 'function') {
        throw new TrueupError('INVALID_DEFINITION', `${type} needs a find and an apply method.`);
      }
      if (options !== NO_OPTIONS) checkTaskOptions(task, options);
      const connection = this.#connectionName(options.connection);
      const kept = options === NO_OPTIONS ? options : { ...options };
      return { key: keyFor(type, task.name, connection), type, task, options: kept, connection };
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      const { code, detail, hint } = error;
      throw new TrueupError(code, detail, { hint, task: labelOf(task), site: siteOfTask(task) });
    }
  }

  #connectionName(wanted: string | Connection | undefined): string | undefined {
    if (wanted === undefined) return undefined;
    const match = this.#connections.get(wanted);
    if (match) return match.name;
    const names = this.connections.flatMap(({ name }) => name ?? []);
    const named = typeof wanted === 'string';
    throw new TrueupError(
      'NO_CONNECTION',
      `The stack has no ${named ? `connection named ${wanted}` : 'such connection'}.`,
      {
        hint:
          named && names.length > 0
            ? suggest(wanted, names)
            : 'List it in the connections of new Stack.',
      },
    );
  }
}

function checkConnections(connections: readonly Connection[]): void {
  if (!Array.isArray(connections) || connections.some((one) => kindOf(one) !== 'connection')) {
    throw new TrueupError('INVALID_OPTION', 'connections takes an array of connections.', {
      hint: "Write { connections: [new Host({ root }), new Host({ name: 'backup', root })] }.",
    });
  }
  const seen = new Set<string>();
  const repeated = connections.map(connectionKey).find((key) => seen.has(key) || !seen.add(key));
  if (repeated === undefined) return;
  throw new TrueupError('INVALID_OPTION', `The connection ${repeated} is declared twice.`, {
    hint: 'Give each a name of its own.',
  });
}

export const isStack = (value: unknown): value is Stack => kindOf(value) === 'stack';
