import type { TrueupError } from '../core/errors.js';
import { Journal, readInventory } from '../inventory/journal.js';
import type { Lock } from '../inventory/lock.js';
import type { Lifecycle } from '../model/task-options.js';
import { asTrueupError, execute } from '../engine/execute.js';
import type { RunOptions } from '../engine/options.js';
import { planOf } from '../engine/plan.js';
import { draft } from '../engine/planner.js';
import { Reporter } from '../engine/reporter.js';
import { Run, type PassRules, type Pins } from '../engine/run.js';
import type { TaskState } from '../engine/task-state.js';
import type { Plan, RunEvent } from '../engine/types.js';
import type { Version } from './stack-version.js';

export interface PassSetup {
  readonly version: Version;
  readonly rules: PassRules;
  /** Tasks that are read, for their dependants' sake, but not written. */
  readonly paused: ReadonlySet<string>;
  /** Missing in a dry run. */
  readonly lock: Lock | undefined;
  readonly options: RunOptions;
  /** Asked before the first write. If it refuses, the pass ends there. */
  readonly approve: (plan: Plan) => boolean;
}

export interface Outcome {
  readonly states: readonly TaskState[];
  /** Missing if planning failed, in which case nothing was written. */
  readonly plan: Plan | undefined;
  readonly refused: boolean;
  /** By key, of declared tasks and of objects that are no longer declared. */
  readonly failures: ReadonlyMap<string, TrueupError>;
  /** A failure that is no task's. */
  readonly error: TrueupError | undefined;
  readonly notices: Plan['notices'];
}

/** One plan or apply over a part of a stack. It never throws. */
export async function runPass(setup: PassSetup): Promise<Outcome> {
  const { version, rules: pass, paused, lock, options, approve } = setup;
  const { stack, graph, store } = version;
  const failures = new Map<string, TrueupError>();
  let [plan, refused] = [undefined as Plan | undefined, false];
  const onEvent = (event: RunEvent): void => {
    if (event.type === 'failed') failures.set(event.task, event.error);
    if (event.type === 'plan') {
      plan = event.plan;
      refused = !approve(plan);
      if (refused) reporter.cancel();
    }
    options.onEvent?.(event);
  };
  const reporter = new Reporter({ ...options, onEvent }, !lock);
  const readOnly = [...paused].map((key): [string, Lifecycle] => [key, 'ExistsAndWarnIfChanges']);
  const lifecycles = { ...version.scope.lifecycles, ...Object.fromEntries(readOnly) };
  const scope = { ...version.scope, lifecycles };
  let run: Run | undefined;
  let error: TrueupError | undefined;
  try {
    const inventory = await readInventory(store, stack.name);
    const writer = lock && { lock, journal: new Journal(store, stack.name, inventory, lock) };
    const pins: Pins = new WeakMap();
    run = new Run({ stack, graph, scope, options, reporter, inventory, pins, writer, pass });
    if (writer) await execute(run, undefined, () => writer.journal.finish());
    else plan = planOf(run, await draft(run));
  } catch (thrown) {
    const all = reporter.redactor.error(asTrueupError(thrown));
    const known = new Set([...failures.values()].map(({ message }) => message));
    error = (all.errors.length > 0 ? all.errors : [all]).find(
      ({ code, message, task }) => code !== 'CANCELLED' && !task && !known.has(message),
    );
  } finally {
    await run?.connections.close();
    reporter.close();
  }
  return { states: run?.states ?? [], plan, refused, failures, error, notices: reporter.notices };
}
