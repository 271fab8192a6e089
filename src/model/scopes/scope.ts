import { KIND } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { captureTrace, formatSite, siteOf, type Trace } from '../../core/site.js';
import { declareTask } from '../declare.js';
import type { Props, PropsArgument } from '../props.js';
import { sameAsWritten } from '../same-declaration.js';
import { declareOutput } from '../stack-output.js';
import type { AddOptions } from '../task-options.js';
import { isTask, type Task, type TaskClass } from '../task.js';
import {
  checkScopeOptions,
  nestDefaults,
  NO_DEFAULTS,
  NO_OPTIONS,
  type Defaults,
  type LookupOptions,
  type ScopeOptions,
} from './defaults.js';
import { describePlace, PLACE, type Place } from './place.js';
import type { Registry } from './registry.js';

/* eslint-disable @typescript-eslint/unbound-method -- methods are passed only to mark a stack frame */

interface Child {
  readonly scope: Scope;
  readonly options: ScopeOptions;
  readonly trace: Trace;
}

const isTaskClass = (value: unknown): value is TaskClass =>
  typeof value === 'function' && isTask(value.prototype);

/**
 * A named part of a stack, with defaults for the tasks inside it. A component is a function that
 * takes one. It is no part of a task's key. `stack.scope(name)` makes one.
 */
export class Scope {
  readonly name: string;
  readonly #registry: Registry;
  readonly #place: Place;
  readonly #defaults: Defaults;
  readonly #children = new Map<string, Child>();

  /** @internal */
  constructor(name: string, registry: Registry, place: Place, defaults = NO_DEFAULTS) {
    this.name = name;
    this.#registry = registry;
    this.#place = place;
    this.#defaults = defaults;
  }

  get [KIND](): 'scope' | 'stack' {
    return 'scope';
  }

  get [PLACE](): Place {
    return this.#place;
  }

  /**
   * Adds a task and returns it. Adding the same task again does nothing. If another scope declares
   * the same key, the two merge.
   */
  add<T extends Task>(task: T, options?: AddOptions): T;
  /** Declares a task, adds it and returns it. */
  add<T extends Task>(Class: TaskClass<T>, name: string, ...rest: NoInfer<PropsArgument<T>>): T;
  add<T extends Task>(
    Class: TaskClass<T>,
    name: string,
    props: NoInfer<Props<T>>,
    options?: AddOptions,
  ): T;
  add(first: Task | TaskClass, second?: unknown, props?: unknown, options?: AddOptions): Task {
    if (!isTaskClass(first)) return this.#add(first, second as AddOptions | undefined);
    const task = declareTask(first, second as string, props ?? {}, captureTrace(this.add));
    return this.#add(task, options);
  }

  /** Adds each task with the same options, and returns them. */
  addAll<T extends Task>(tasks: Iterable<T>, options?: AddOptions): T[] {
    return Array.from(tasks, (task) => this.add(task, options));
  }

  /**
   * Names an object that must exist, and returns a task to refer to it by. It is never written or
   * owned. `props` has its identity, and any other values that it must have.
   */
  lookup<T extends Task>(
    Class: TaskClass<T>,
    name: string,
    props?: NoInfer<Partial<Props<T>>>,
    options?: LookupOptions,
  ): T {
    const trace = captureTrace(this.lookup);
    if (!isTaskClass(Class)) {
      throw new TrueupError('INVALID_VALUE', 'lookup takes a task class and a name.', {
        site: siteOf(trace),
      });
    }
    return this.#add(declareTask(Class, name, props ?? {}, trace, true), options);
  }

  /**
   * Names a value to report after an apply: a literal, an output, a secret, a task (for its ID), or
   * data that holds them. In the scope `blog`, the output `url` is `blog.url`.
   */
  output(name: string, value: unknown): void {
    const trace = captureTrace(this.output);
    declareOutput(this.#registry.outputs, this.#prefix('.'), { name, value, trace });
  }

  /** The scope of this name inside this one. Asking again gives the same scope. */
  scope(name: string, options?: ScopeOptions): Scope {
    const trace = captureTrace(this.scope);
    try {
      return this.#child(name, options, trace);
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      throw new TrueupError(error.code, error.detail, { hint: error.hint, site: siteOf(trace) });
    }
  }

  /** A name that no other scope gives: `blog-db-x` in the scope `blog/db`, and `x` in the stack. */
  unique(name: string): string {
    const refuse = (detail: string, hint?: string): TrueupError =>
      new TrueupError('INVALID_VALUE', detail, { hint, site: siteOf(trace) });
    const trace = captureTrace(this.unique);
    if (typeof name !== 'string' || name === '')
      throw refuse('unique takes text that is not empty.');
    const text = this.#prefix('-') + name;
    const earlier = this.#registry.uniqueNames.get(text);
    if (!earlier) this.#registry.uniqueNames.set(text, { place: this.#place, trace });
    else if (earlier.place !== this.#place) {
      throw refuse(
        `The name ${text} is not unique: ${describePlace(earlier.place)} gives it too${at(earlier.trace)}.`,
        'Rename one of the scopes, or ask for another name.',
      );
    }
    return text;
  }

  #add<T extends Task>(task: T, options: AddOptions | undefined): T {
    this.#registry.add(this.#place, this.#defaults, task, options ?? NO_OPTIONS);
    return task;
  }

  #prefix(separator: string): string {
    const { path } = this.#place;
    return path === '' ? '' : path.replaceAll('/', separator) + separator;
  }

  #child(name: string, given: ScopeOptions | undefined, trace: Trace): Scope {
    if (typeof name !== 'string' || !/^[A-Za-z0-9][\w.-]*$/.test(name)) {
      const what =
        typeof name === 'string' ? JSON.stringify(name) : `A value of type ${typeof name}`;
      throw new TrueupError('INVALID_OPTION', `${what} cannot name a scope.`, {
        hint: 'Use letters, digits, dots, dashes and underscores, starting with a letter or digit.',
      });
    }
    const options = given ?? NO_OPTIONS;
    checkScopeOptions(options);
    this.#registry.connectionName(options.connection);
    const path = this.#prefix('/') + name;
    const earlier = this.#children.get(name);
    if (earlier) {
      if (!given || sameAsWritten(earlier.options, given)) return earlier.scope;
      throw new TrueupError(
        'INVALID_OPTION',
        `The scope ${path} was made with other options${at(earlier.trace)}.`,
        { hint: 'Give its options where it is first named, or use another name.' },
      );
    }
    const place: Place = {
      path,
      parent: this.#place,
      children: new Map(),
      options: { ...options },
    };
    const scope = new Scope(name, this.#registry, place, nestDefaults(this.#defaults, options));
    this.#place.children.set(name, place);
    this.#children.set(name, { scope, options: { ...options }, trace });
    return scope;
  }
}

function at(trace: Trace): string {
  const site = siteOf(trace);
  return site ? `, at ${formatSite(site)}` : '';
}
