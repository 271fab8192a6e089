import { toTrueupError, TrueupError } from '../core/errors.js';
import { hide } from '../core/objects.js';
import { buildGraph } from '../graph/graph.js';
import { storeOf } from '../inventory/project.js';
import { isStack, type Stack } from '../model/stack.js';
import { withWritingRun } from './apply/writing-context.js';
import { execute } from './execute.js';
import { checkInventory, noteSplitInventory } from './inventory-checks.js';
import { withLock } from './locking.js';
import { operationFor, planOnly } from './operations.js';
import { checkRunOptions, toRunOptions, planOptionsOf, type RunOptions } from './options.js';
import { InventoryView } from './ownership/inventory-view.js';
import { checkPendingPolicies, policiesOf } from './policy/enforce.js';
import { detachPlan, isPlan, originOf, publicPlan, restorePlan } from './review/public-plan.js';
import { parseSavedPlan } from './review/saved-plan.js';
import { resultOf } from './result/result.js';
import { Reporter } from './run/reporter.js';
import { withRun, type PinnedContent, type Run, type RunSetup } from './run/run.js';
import type { Plan, Result } from './types.js';

export function checkStack(value: unknown, caller: string): void {
  if (isStack(value)) return;
  const hint = value instanceof Promise ? 'It was given a promise: await it first.' : undefined;
  throw new TrueupError(
    'INVALID_OPTION',
    `${caller} takes a stack${caller === 'apply' ? ' or a plan' : ''}.`,
    { hint },
  );
}

function prepare(
  stack: Stack,
  options: RunOptions,
  pinned: PinnedContent,
  dryRun: boolean,
): Omit<RunSetup, 'inventory'> {
  checkRunOptions(options);
  const [graph, planOptions] = [buildGraph(stack), planOptionsOf(stack, options)];
  const reporter = new Reporter(options, dryRun);
  noteSplitInventory(stack, reporter);
  return { stack, graph, planOptions, options, pinned, reporter };
}

/** Reads the real thing and says what an apply would do. It takes no lock and writes nothing. */
export async function plan(stack: Stack, options: RunOptions = {}): Promise<Plan> {
  checkStack(stack, 'plan');
  return dryRun(stack, options, async (run) => {
    await checkInventory(run);
    return previewOf(run);
  });
}

/** The plan of a run that cannot write. */
export async function previewOf(run: Run): Promise<Plan> {
  const planning = await planOnly(run);
  if (!planning.plan) throw planning.error;
  const preview = detachPlan(publicPlan(run, planning.plan));
  run.reporter.emit({ type: 'plan', plan: preview });
  run.failures.throwIfAny(false);
  return preview;
}

/** The key under which a plan that cannot be applied has a function that throws the reason. */
export const REFUSE_APPLY: unique symbol = Symbol.for('trueup.refuseApply');

/** Gives `use` a run that cannot write, and masks what it throws. */
export async function dryRun<T>(
  stack: Stack,
  options: RunOptions,
  use: (run: Run) => Promise<T>,
  limits: Pick<RunSetup, 'maxRetries'> = {},
): Promise<T> {
  const setup = prepare(stack, options, new WeakMap(), true);
  const { reporter } = setup;
  try {
    const inventory = await InventoryView.read(storeOf(stack), stack.name);
    return await withRun({ ...setup, ...limits, inventory }, use);
  } catch (error) {
    throw reporter.redactor.error(toTrueupError(error));
  } finally {
    reporter.close();
  }
}

/**
 * Makes a stack true. Given a plan, it reads again under the lock, and refuses with `PLAN_STALE` to
 * do anything that the plan did not show. On failure it rejects with a {@link RunError}.
 */
export async function apply(stackOrPlan: Stack | Plan, options: RunOptions = {}): Promise<Result> {
  const reviewed = isPlan(stackOrPlan) ? stackOrPlan : undefined;
  (reviewed as { [REFUSE_APPLY]?: () => never } | undefined)?.[REFUSE_APPLY]?.();
  const origin = reviewed && originOf(reviewed);
  const stack = origin?.stack ?? (stackOrPlan as Stack);
  checkStack(stack, 'apply');
  checkRunOptions(options);
  const given = Object.fromEntries(
    Object.entries(options).filter(([, value]) => value !== undefined),
  );
  // Other options take the place of the plan's. Policies add up, so that none can be dropped.
  const policies = [...(origin?.options.policies ?? []), ...(options.policies ?? [])];
  const all = origin
    ? { ...origin.options, ...toRunOptions(origin.planOptions), ...given, policies }
    : options;
  checkPendingPolicies(origin?.pendingPolicies, policiesOf(stack, all));
  const setup = prepare(stack, all, origin?.pinned ?? new WeakMap(), false);
  const { reporter } = setup;
  if (!stack.inventory && !['', '0', 'false'].includes(process.env.CI ?? '')) {
    reporter.notice(
      'This looks like CI, and the inventory is the default local one. If it is lost with the checkout, later runs cannot prune, and nothing keeps two jobs apart. Give the stack an inventory that lasts.',
    );
  }
  const operation = operationFor(setup.planOptions);
  const readiness = all.wait === false ? 'ignore' : 'wait';
  try {
    return await withLock(stack, all, reporter, (recorder) =>
      withWritingRun(setup, recorder, async (run) => {
        await checkInventory(run);
        const { error, ...report } = await execute(run, operation, { reviewed, readiness });
        const result = await resultOf(run, report, operation.outputsOf(stack));
        if (!error) return result;
        hide(error, 'result', result);
        throw error;
      }),
    );
  } finally {
    reporter.close();
  }
}

/** Deletes all that the stack created or adopted, dependants first, and releases the rest. */
export async function destroy(stack: Stack, options: RunOptions = {}): Promise<Result> {
  checkStack(stack, 'destroy');
  return apply(stack, { ...options, destroy: true });
}

/** Reads the text of `plan.serialize()` back, as a plan for this stack. */
export function loadPlan(stack: Stack, text: string): Plan {
  checkStack(stack, 'loadPlan');
  if (typeof text !== 'string')
    throw new TrueupError('INVALID_PLAN', 'loadPlan takes the text of a saved plan.');
  return restorePlan(stack, parseSavedPlan(text, stack.name));
}
