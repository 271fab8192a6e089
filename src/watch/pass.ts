import { toTrueupError, type TrueupError } from '../core/errors.js';
import { outcomesOfPlanning, type TaskOutcome } from '../engine/apply/outcome.js';
import { withWritingRun } from '../engine/apply/writing-context.js';
import { execute } from '../engine/execute.js';
import { checkInventory } from '../engine/inventory-checks.js';
import { planOnly, RECONCILE } from '../engine/operations.js';
import type { RunOptions } from '../engine/options.js';
import { InventoryView } from '../engine/ownership/inventory-view.js';
import { Recorder } from '../engine/ownership/recorder.js';
import { publicPlan } from '../engine/review/public-plan.js';
import type { ConnectionPool } from '../engine/run/connections.js';
import { Reporter } from '../engine/run/reporter.js';
import { withRun, type RunSetup } from '../engine/run/run.js';
import type { Plan, RunEvent } from '../engine/types.js';
import type { Node } from '../graph/graph.js';
import type { Lock } from '../inventory/lock.js';
import type { Lifecycle } from '../model/task-options.js';
import type { StackVersion } from './stack-version.js';

/** A pass does not retry for long, or wait for readiness, since that would hold up the next one. */
const MAX_RETRIES = 2;

export interface PassSetup {
  readonly version: StackVersion;
  /** The tasks to read, with all that they need. */
  readonly nodes: readonly Node[];
  /** Whether none is left out, so that what is no longer declared can be judged. */
  readonly whole: boolean;
  /** Tasks that are read for their dependants' sake, but not written. */
  readonly paused: ReadonlySet<string>;
  readonly pool: ConnectionPool;
  /** Missing in a dry run. */
  readonly lock: Lock | undefined;
  readonly options: RunOptions;
  /** Asked before the first write. If it refuses, the pass ends there. */
  readonly approve: (plan: Plan) => boolean;
}

export interface PassResult {
  readonly tasks: readonly TaskOutcome[];
  /** Missing if planning failed, in which case nothing was written. */
  readonly plan: Plan | undefined;
  readonly refused: boolean;
  /** By key, of declared tasks and of orphans. */
  readonly failures: ReadonlyMap<string, TrueupError>;
  /** A failure of the pass as a whole. */
  readonly error: TrueupError | undefined;
  readonly notices: Plan['notices'];
}

/** Whether a pass did all that it could for a task. */
export const isFinished = ({ status, deferred }: TaskOutcome): boolean =>
  (status === 'planned' || status === 'applied') && !deferred;

/** One plan or apply over a part of a stack. It never throws. */
export async function runPass(pass: PassSetup): Promise<PassResult> {
  const { lock, options, approve } = pass;
  const failures = new Map<string, TrueupError>();
  let plan: Plan | undefined;
  let refused = false;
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
  const setup = runSetupOf(pass, reporter);
  const report = await (lock ? applyOnce(pass, setup, lock) : planOnce(pass, setup))
    .catch((error): PassReport => ({ tasks: [], error: toTrueupError(error) }))
    .finally(() => reporter.close());
  const error = report.error && reporter.redactor.error(report.error);
  // Policies judge the stack as a whole, so their denial of a plan is not one task's failure.
  const isDenied = error?.code === 'POLICY_DENIED' && !plan;
  return {
    tasks: report.tasks,
    plan: report.plan ?? plan,
    refused,
    failures,
    error: isDenied ? error : error && errorOfNoTask(error, failures),
    notices: reporter.notices,
  };
}

type Setup = Omit<RunSetup, 'inventory'>;

interface PassReport {
  readonly tasks: readonly TaskOutcome[];
  readonly plan?: Plan | undefined;
  readonly error?: TrueupError | undefined;
}

function runSetupOf(pass: PassSetup, reporter: Reporter): Setup {
  const { version, nodes, whole, paused, pool, options } = pass;
  const readOnly = [...paused].map((key): [string, Lifecycle] => [key, 'ExistsAndWarnIfChanges']);
  const lifecycles = { ...version.planOptions.lifecycles, ...Object.fromEntries(readOnly) };
  return {
    stack: version.stack,
    graph: version.graph,
    planOptions: { ...version.planOptions, lifecycles },
    options,
    reporter,
    pinned: new WeakMap(),
    nodes,
    skipOrphans: !whole,
    skipOutputs: true,
    maxRetries: MAX_RETRIES,
    pool,
  };
}

async function planOnce({ version }: PassSetup, setup: Setup): Promise<PassReport> {
  const inventory = await InventoryView.read(version.store, version.stack.name);
  return withRun({ ...setup, inventory }, async (run) => {
    const planning = await planOnly(run);
    const plan = planning.plan && publicPlan(run, planning.plan);
    return { tasks: outcomesOfPlanning(run.tasks, planning), plan, error: planning.error };
  });
}

async function applyOnce(
  { version, options }: PassSetup,
  setup: Setup,
  lock: Lock,
): Promise<PassReport> {
  const recorder = await Recorder.open(version.stack, version.store, lock);
  const readiness = options.wait === false ? 'ignore' : 'defer';
  return withWritingRun(setup, recorder, async (run) => {
    if (!run.skipOrphans) await checkInventory(run);
    return execute(run, RECONCILE, { readiness });
  });
}

/** The first part of `error` that is not a cancellation, and has not been reported for a task. */
function errorOfNoTask(
  error: TrueupError,
  failures: PassResult['failures'],
): TrueupError | undefined {
  const reported = new Set([...failures.values()].map(({ message }) => message));
  return (error.errors.length > 0 ? error.errors : [error]).find(
    ({ code, message, task }) => code !== 'CANCELLED' && !task && !reported.has(message),
  );
}
