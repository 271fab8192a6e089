import type { KIND } from '../core/brands.js';
import { milliseconds, type Duration } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { ANY, parsePath } from '../core/paths.js';
import { suggest } from '../core/text.js';
import type { Connection } from './connections/connection.js';
import { isScope, type HasPlace } from './scopes/place.js';
import { classOf, schemaOf } from './task-type.js';
import { isTask, type Task } from './task.js';

export const LIFECYCLES = [
  'Sync',
  'Ignore',
  'WarnIfInsufficientAccess',
  'ExistsAndValidates',
  'ExistsAndWarnIfChanges',
] as const;

/** What a run may do with a task: write it, only check it, or skip it. */
export type Lifecycle = (typeof LIFECYCLES)[number];

export const mayWrite = (lifecycle: Lifecycle): boolean =>
  lifecycle === 'Sync' || lifecycle === 'WarnIfInsufficientAccess';

/** A task, a scope for all of its tasks, or several of either. */
export type Dependencies = Task | HasPlace | readonly (Task | HasPlace)[];

/** A `Connection`, or what `stack.connect` returns for one that a run has yet to make. */
export interface ConnectionHandle {
  readonly [KIND]: 'connection' | 'waitingConnection';
  readonly name: string | undefined;
}

/** The options of `stack.add`. */
export interface AddOptions {
  /** The default is `Sync`. */
  readonly lifecycle?: Lifecycle;
  /** Extra dependencies. */
  readonly after?: Dependencies;
  /** Tasks whose change calls this one's `onRefresh`, once. Implies `after`. */
  readonly refreshOn?: Dependencies;
  /** Field paths that are set at creation and never reset. `*` stands for any key. */
  readonly ignore?: readonly string[];
  /** What a change to an immutable field may do. By default it is refused. */
  readonly replace?: 'deleteFirst' | 'createFirst';
  /** The object must not exist. */
  readonly absent?: boolean;
  /** Take a found object as this stack's own, so that it may be pruned or replaced. */
  readonly adopt?: boolean;
  /** Never delete or replace the object, even once it is undeclared. Only `false` lifts this. */
  readonly protect?: boolean;
  /** The name or key that this task had before. */
  readonly renamedFrom?: string;
  /** The limit for reading the task, and again for applying it. The default is ten minutes. */
  readonly timeout?: Duration;
  /** One of the stack's named connections. */
  readonly connection?: string | ConnectionHandle;
}

/** `AddOptions` without scopes and connections that wait, for code that reads the options. */
export interface TaskOptions extends AddOptions {
  readonly after?: Task | readonly Task[];
  readonly refreshOn?: Task | readonly Task[];
  readonly connection?: string | Connection;
}

/** A task's options with the defaults of its scopes. The scopes that it waits for are kept apart. */
export interface AppliedOptions extends AddOptions {
  readonly after?: Task | readonly Task[];
  readonly refreshOn?: Task | readonly Task[];
}

const NAMES: readonly (keyof AddOptions)[] = [
  'lifecycle',
  'after',
  'refreshOn',
  'ignore',
  'replace',
  'absent',
  'adopt',
  'protect',
  'renamedFrom',
  'timeout',
  'connection',
];

const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

export const listOf = <T>(items: T | readonly T[] | undefined): readonly T[] =>
  items === undefined ? [] : Array.isArray(items) ? (items as T[]) : [items as T];

export function checkChoice(option: string, value: unknown, choices: readonly string[]): void {
  if (value === undefined || choices.includes(value as string)) return;
  const text = typeof value === 'string' ? value : typeof value;
  throw invalid(`${option} cannot be ${JSON.stringify(value)}.`, suggest(text, choices));
}

/** Text such as "false" would otherwise count as true, and these options delete things. */
export function checkBooleans<O>(options: O, names: readonly (keyof O & string)[]): void {
  for (const name of names) {
    if (options[name] !== undefined && typeof options[name] !== 'boolean') {
      throw invalid(`${name} must be true or false.`);
    }
  }
}

/** The checks that need no task, so that a scope's defaults get them too. */
export function checkOptionValues(options: AddOptions): void {
  checkChoice('lifecycle', options.lifecycle, LIFECYCLES);
  checkChoice('replace', options.replace, ['deleteFirst', 'createFirst']);
  checkBooleans(options, ['absent', 'adopt', 'protect']);
  if (options.timeout !== undefined) milliseconds(options.timeout, 'timeout');
  for (const name of ['after', 'refreshOn'] as const) {
    if (!listOf(options[name]).every((one) => isTask(one) || isScope(one))) {
      throw invalid(
        `${name} takes tasks and scopes.`,
        'Pass what stack.add, Class.of or stack.scope returned.',
      );
    }
  }
}

export function checkTaskOptions(task: Task, options: AddOptions): void {
  checkOptionNames('stack.add', options, NAMES);
  checkOptionValues(options);
  if (options.renamedFrom !== undefined && typeof options.renamedFrom !== 'string') {
    throw invalid('renamedFrom takes the former name or key, as text.');
  }
  if (options.ignore !== undefined) checkIgnore(task, options.ignore);
  if (options.absent && options.protect)
    throw invalid('A task cannot be both absent and protected.');
  if (listOf(options.refreshOn).length > 0 && !task.onRefresh) {
    throw invalid(
      'refreshOn needs a task type with an onRefresh hook.',
      'To order alone, use after.',
    );
  }
  if ((options.absent || options.replace) && !task.delete) {
    throw invalid(`${options.absent ? 'absent' : 'replace'} needs a task type with a delete hook.`);
  }
  if (options.replace === 'createFirst' && !schemaOf(classOf(task)).id) {
    throw invalid(
      'createFirst needs a task type with an id field, to tell the new object from the old.',
      "Use { replace: 'deleteFirst' }.",
    );
  }
}

function checkIgnore(task: Task, paths: readonly string[]): void {
  if (!Array.isArray(paths) || !paths.every((path) => typeof path === 'string')) {
    throw invalid('ignore takes an array of field paths.');
  }
  const { byName } = schemaOf(classOf(task)).table;
  for (const path of paths) {
    const [first = ''] = parsePath(path);
    if (first === ANY || byName.has(first)) continue;
    throw invalid(`ignore names ${first}, which is not a field.`, suggest(first, byName.keys()));
  }
}
