import { messageOf } from '../core/errors.js';
import { isNil } from '../core/objects.js';
import { sidesOf } from '../diff/build-changes.js';
import { Changes } from '../diff/change-set.js';
import { fastEqual } from '../diff/fast-equal.js';
import type { Content } from '../values/resource.js';
import { lookUp, settleEntry } from './look-up.js';
import type { Run } from './run.js';
import type { TaskContext } from './task-context.js';
import type { TaskState } from './task-state.js';
import { resolveState } from './world.js';

/** Resolves, finds and diffs a task. Plans and applies share this, and it cannot write. */
export async function observe(run: Run, state: TaskState, ctx: TaskContext): Promise<void> {
  if (state.lifecycle === 'Ignore') return leaveAlone(run, state, ctx);
  resolveState(run, state);
  const compared = !state.node.options.absent && !run.scope.destroy;
  if (compared) await loadExpected(run, state, ctx);
  await lookUp(run, state, ctx);
  state.changes = compared ? await diff(run, state, ctx) : undefined;
}

export async function loadExpected(
  run: Run,
  { expected }: TaskState,
  ctx: TaskContext,
): Promise<void> {
  if (!expected || expected.contents.length === 0) return;
  const { redactor } = run.reporter;
  for (const [, content] of expected.contents) {
    if (!content.loadNow()) await load(content, ctx);
    if (content.secret) redactor.learn(content, true);
  }
  for (const value of expected.secrets) redactor.learn(value, true);
}

const load = (content: Content, ctx: TaskContext): Promise<void> =>
  ctx.read(() => content.load?.(ctx.signal));

/** Compares the task with what was last found, and lets `checkChanges` have its say. */
export async function diff(run: Run, state: TaskState, ctx: TaskContext): Promise<Changes> {
  const [expected, working] = [state.expected!, state.working!];
  for (const [field, content] of state.actual?.contents ?? []) {
    // Content that is don't care is never read, however large it is.
    if (!isNil(expected.values[field]) && !content.loadNow()) await load(content, ctx);
  }
  if (!working.checkChanges) return compare(run, state);
  return ctx.read(async () => {
    const changes = compare(run, state);
    await working.checkChanges?.(ctx, changes);
    return changes;
  });
}

function compare(run: Run, state: TaskState): Changes {
  const { actual, wasSecret, maybeSecret } = state;
  const { table } = state.schema;
  const expected = state.expected!;
  const owned = run.ledger.entryOf(state)?.paths;
  const { ignore } = state.node.options;
  const changes = new Changes(
    actual?.values,
    () => sidesOf(table, actual, expected, { owned, ignore }, [...wasSecret, ...maybeSecret]),
    actual && fastEqual(table, actual.values, expected.values, true),
  );
  for (const { difference } of changes.entries) {
    if (difference?.node.masked) run.reporter.redactor.learn(difference.node.actual, true);
  }
  return changes;
}

/** An ignored task is not read. It still lends its declared values, where they can be resolved. */
function leaveAlone(run: Run, state: TaskState, ctx: TaskContext): void {
  try {
    resolveState(run, state);
  } catch (error) {
    ctx.log.debug(`its values cannot be resolved: ${messageOf(error)}`);
  }
  state.unread = 'ignored';
  settleEntry(run, state, ctx);
}

/** Whether `error` is one that this task's lifecycle turns into a warning. If so, it is dealt with. */
export function toleratesDenial(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  error: unknown,
): boolean {
  if (state.lifecycle !== 'WarnIfInsufficientAccess' || ctx.classify(error) !== 'denied')
    return false;
  ctx.notice(`Left as it is, because access was denied: ${messageOf(error)}`);
  state.action = state.changes = state.view = undefined;
  state.outputsPending = false;
  if (!state.actual) {
    state.unread = 'denied';
    settleEntry(run, state, ctx);
  }
  return true;
}
