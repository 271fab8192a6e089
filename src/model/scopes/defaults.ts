// A scope's options, and what each task takes from them.
import { checkOptionNames } from '../../core/options.js';
import { isLookup, isLookupOnly } from '../declare.js';
import {
  checkOptionValues,
  listOf,
  mayWrite,
  type AppliedOptions,
  type AddOptions,
} from '../task-options.js';
import { classOf, schemaOf } from '../task-type.js';
import { isTask, type Task } from '../task.js';
import type { ScopedWait, Source } from './declaration.js';
import { isScope, PLACE, type Place } from './place.js';

export const SCOPE_OPTIONS = [
  'connection',
  'after',
  'protect',
  'lifecycle',
  'timeout',
  'replace',
  'adopt',
] as const;
export const LOOKUP_OPTIONS = ['connection', 'after', 'timeout'] as const;

/** Defaults for all that is inside a scope. `after` adds to a task's own. */
export type ScopeOptions = Pick<
  AddOptions,
  'connection' | 'after' | 'protect' | 'lifecycle' | 'timeout' | 'replace' | 'adopt'
>;

/** The options of `scope.lookup`. */
export type LookupOptions = Pick<AddOptions, 'connection' | 'after' | 'timeout'>;

/** What a scope and those around it give to its tasks. */
export interface Defaults {
  readonly options: Omit<ScopeOptions, 'after'>;
  readonly waits: readonly ScopedWait[];
}

export const NO_OPTIONS: Readonly<Record<string, never>> = Object.freeze({});
export const NO_DEFAULTS: Defaults = { options: NO_OPTIONS, waits: [] };

export function checkScopeOptions(options: ScopeOptions): void {
  checkOptionNames('A scope', options, SCOPE_OPTIONS);
  checkOptionValues(options);
}

export const checkLookupOptions = (options: AddOptions): void =>
  checkOptionNames('A lookup', options, LOOKUP_OPTIONS);

/** An option that is undefined is left out, so that it hides no default. */
const definedIn = <O extends object>(options: O): O =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as O;

export function nestDefaults(outer: Defaults, { after, ...own }: ScopeOptions): Defaults {
  const waits = listOf(after).map((one): ScopedWait => ({
    on: isScope(one) ? one[PLACE] : one,
    by: 'scope',
  }));
  return { options: { ...outer.options, ...definedIn(own) }, waits: [...outer.waits, ...waits] };
}

/** The defaults that this task can take. A component need not know what its caller's scope says. */
function takenBy(task: Task, given: AddOptions, defaults: Defaults['options']): AppliedOptions {
  const { connection, timeout, lifecycle, protect, adopt, replace } = defaults;
  if (isLookup(task)) {
    const onlyReads = !mayWrite(lifecycle ?? 'Sync');
    return definedIn({
      connection,
      timeout,
      lifecycle: onlyReads ? lifecycle : undefined,
    });
  }
  const { id, uniqueName } = schemaOf(classOf(task));
  // Where two objects cannot stand side by side, the default is not turned into the harsher order.
  const canReplace = task.delete && (replace !== 'createFirst' || (id && !uniqueName));
  const isKept = !given.absent && !isLookupOnly(task);
  return definedIn({
    connection,
    timeout,
    lifecycle,
    protect: isKept || !protect ? protect : undefined,
    adopt: isKept ? adopt : undefined,
    replace: isKept && canReplace ? replace : undefined,
  });
}

/** `given` must be valid. */
export function sourceOf(place: Place, defaults: Defaults, task: Task, given: AddOptions): Source {
  let { waits } = defaults;
  let options: AddOptions = given;
  if (defaults !== NO_DEFAULTS)
    options = { ...takenBy(task, given, defaults.options), ...definedIn(given) };
  for (const by of ['after', 'refreshOn'] as const) {
    const named = listOf(given[by]);
    if (!named.some(isScope)) continue;
    waits = [...waits, ...named.filter(isScope).map((scope) => ({ on: scope[PLACE], by }))];
    options = { ...options, [by]: named.filter(isTask) };
  }
  return { place, task, given, options: options as AppliedOptions, waits };
}
