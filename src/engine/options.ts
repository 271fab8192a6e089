import { milliseconds, type Duration } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { checkOptionNames } from '../core/options.js';
import { WHOLE_STACK } from '../graph/select.js';
import { labelOf } from '../model/declare.js';
import { checkPolicies, type Policy } from '../model/policy.js';
import { describePlace, isScope, liesIn, PLACE } from '../model/scopes/place.js';
import type { Scope } from '../model/scopes/scope.js';
import type { Stack } from '../model/stack.js';
import { checkBooleans, checkChoice, LIFECYCLES, type Lifecycle } from '../model/task-options.js';
import { isTask, type Task } from '../model/task.js';
import type { RunEvent } from './types.js';

/** A task, or a pattern: a key, a type or a name, in which `*` stands for any text. */
export type Selector = Task | string;

/** The options of `plan`, `apply` and `destroy`. */
export interface RunOptions {
  /** Delete what this stack owns and no longer declares. */
  readonly prune?: boolean | undefined;
  /** Delete all that this stack owns. With `plan`, this previews `destroy`. */
  readonly destroy?: boolean | undefined;
  /** Refuse a plan that deletes or replaces more objects than this. */
  readonly maxDeletes?: number | undefined;
  /** Only these tasks, and what they depend on. */
  readonly target?: Selector | readonly Selector[] | undefined;
  /** Only the tasks of these scopes, as if `target` named them. Text is a path such as `blog/db`, or a name. */
  readonly scope?: Scope | string | readonly (Scope | string)[] | undefined;
  /** Not these tasks, nor what depends on them. */
  readonly exclude?: Selector | readonly Selector[] | undefined;
  /** Lifecycles by pattern, in place of the declared ones. The last match counts. */
  readonly lifecycles?: Readonly<Record<string, Lifecycle>> | undefined;
  /** Connections, as `host` or `aws@east`, that may now reach another system than the recorded one. */
  readonly acceptTarget?: readonly string[] | undefined;
  /** Rules that the plan has to meet, besides the stack's own. */
  readonly policies?: readonly Policy[] | undefined;
  /** False: do not wait for tasks to be ready. */
  readonly wait?: boolean | undefined;
  /** How many tasks work at once. One that only waits does not count. The default is 16. */
  readonly concurrency?: number | undefined;
  /**
   * The `timeout` of each task that has none of its own, and of each object that is no longer
   * declared. The default is ten minutes.
   */
  readonly timeout?: Duration | undefined;
  /** How long to wait for a lock that another run holds. By default, not at all. */
  readonly lockTimeout?: Duration | undefined;
  /** Stops the run now: running hooks see `ctx.signal` abort. */
  readonly signal?: AbortSignal | undefined;
  /** Stops the run gently: running hooks finish, and nothing more starts. */
  readonly drain?: AbortSignal | undefined;
  /** Such as a winston logger. Without one, nothing is printed. */
  readonly logger?: Logger | undefined;
  readonly onEvent?: ((event: RunEvent) => void) | undefined;
}

/** The options that decide what a plan holds, as data. Applying that plan uses them again. */
export interface PlanOptions {
  readonly prune: boolean;
  readonly destroy: boolean;
  readonly target: readonly string[];
  /** Never empty. */
  readonly scope?: readonly string[] | undefined;
  readonly exclude: readonly string[];
  readonly lifecycles: Readonly<Record<string, Lifecycle>>;
  readonly acceptTarget: readonly string[];
}

const NAMES: readonly (keyof RunOptions)[] = [
  'prune',
  'destroy',
  'maxDeletes',
  'target',
  'scope',
  'exclude',
  'lifecycles',
  'acceptTarget',
  'policies',
  'wait',
  'concurrency',
  'timeout',
  'lockTimeout',
  'signal',
  'drain',
  'logger',
  'onEvent',
];

const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

export function checkRunOptions(options: RunOptions): void {
  checkOptionNames('A run', options, NAMES);
  checkBooleans(options, ['prune', 'destroy', 'wait']);
  checkPolicies(options.policies);
  const { concurrency = 1, maxDeletes = 0, lockTimeout = 0, lifecycles = {} } = options;
  if (!(Number.isInteger(concurrency) || concurrency === Infinity) || concurrency < 1) {
    throw invalid('concurrency must be a whole number, at least 1.');
  }
  if (!Number.isInteger(maxDeletes) || maxDeletes < 0) {
    throw invalid('maxDeletes must be a whole number, at least 0.');
  }
  milliseconds(lockTimeout, 'lockTimeout');
  // To kubectl zero means no limit, and here it would fail every task at once.
  if (options.timeout !== undefined && milliseconds(options.timeout, 'timeout') === 0)
    throw invalid('timeout cannot be zero.', 'Give a length of time, such as 5m.');
  for (const [pattern, lifecycle] of Object.entries(lifecycles)) {
    checkChoice(`The lifecycle of ${pattern}`, lifecycle, LIFECYCLES);
  }
  // An empty list is most likely a mistake, and taking it as no target would run every task.
  for (const name of ['target', 'scope'] as const) {
    if (Array.isArray(options[name]) && options[name].length === 0)
      throw invalid(`${name} is an empty list.`, 'Leave it out to run every task.');
  }
}

function pathOf(stack: Stack, scope: Scope | string): string {
  if (typeof scope === 'string') return scope;
  if (!isScope(scope)) throw invalid('scope takes scopes, and their paths or names.');
  const place = scope[PLACE];
  if (liesIn(place, stack[PLACE])) return place.path || WHOLE_STACK;
  throw new TrueupError('NOT_IN_STACK', `scope names ${describePlace(place)} of another stack.`);
}

export function planOptionsOf(stack: Stack, options: RunOptions): PlanOptions {
  const patterns = (option: 'target' | 'exclude'): string[] =>
    [options[option] ?? []].flat().map((selector) => {
      if (typeof selector === 'string') return selector;
      if (!isTask(selector)) throw invalid(`${option} takes tasks and patterns.`);
      const key = stack.keyOf(selector);
      if (key !== undefined) return key;
      throw new TrueupError(
        'NOT_IN_STACK',
        `${option} names ${labelOf(selector)}, which is not in the stack.`,
      );
    });
  const planOptions: PlanOptions = {
    prune: options.prune ?? false,
    destroy: options.destroy ?? false,
    target: patterns('target'),
    ...(options.scope !== undefined && {
      scope: [options.scope].flat().map((one) => pathOf(stack, one)),
    }),
    exclude: patterns('exclude'),
    lifecycles: options.lifecycles ?? {},
    acceptTarget: [options.acceptTarget ?? []].flat(),
  };
  if (planOptions.destroy && isPartial(planOptions)) {
    throw invalid(
      `destroy cannot be limited by ${planOptions.scope ? 'scope' : 'target or exclude'}.`,
      'To delete some objects, declare them absent, or remove their tasks and prune.',
    );
  }
  return planOptions;
}

export const isPartial = ({ target, scope, exclude }: PlanOptions): boolean =>
  target.length + exclude.length > 0 || scope !== undefined;

/** The run options that give these again. */
export const toRunOptions = (planOptions: PlanOptions): RunOptions => ({
  ...planOptions,
  scope: planOptions.scope,
  target: planOptions.target.length > 0 ? planOptions.target : undefined,
});
