import { TrueupError } from '../../core/errors.js';
import { isAbsent } from '../../core/markers.js';
import { backoff } from '../../core/timers.js';
import type { Changes } from '../../diff/change-set.js';
import { diagnose } from '../../diff/explain/diagnose.js';
import type { Schema } from '../../model/task-type.js';
import type { Resolved } from '../../values/resolve.js';
import { readUntil } from '../observe/consistency.js';
import { diff } from '../observe/diff.js';
import { findAgain, findObject } from '../observe/find.js';
import type { Observation } from '../observe/observation.js';
import { describeDifferences } from '../plan/decide.js';
import type { TaskContext } from '../run/task-context.js';
import { confirmCreation } from './creation.js';
import type { ApplyRun, Execution } from './execution.js';
import { recordTaken } from './once.js';
import { write } from './write.js';
import type { WritingContext } from './writing-context.js';

/** Polls `isReady`, or asks it once if the run does not wait. Resolves to the last answer. */
export async function awaitReady(
  run: ApplyRun,
  execution: Execution<Observation>,
  ctx: TaskContext,
  hasFreshValues = false,
): Promise<boolean> {
  const { instance, key: task } = execution.observation;
  let { actual } = execution.observation;
  if (!instance.isReady || !actual) return true;
  let reported: string | undefined;
  for (let attempt = 1; ; attempt++) {
    const values = actual?.values;
    const answer = values
      ? await ctx.read(() => instance.isReady?.(ctx, values))
      : 'it cannot be found';
    const reason = answer === true ? undefined : run.redactor.text(answer || 'it is not ready');
    execution.lastNotReady = reason;
    if (reason === undefined) return true;
    if (run.readiness === 'ignore' && !execution.node.isAwaited) return false;
    // No later run would have the values that this one has just been given.
    if (run.readiness === 'defer' && !hasFreshValues) {
      execution.notReady = reason;
      return false;
    }
    if (reason !== reported) run.reporter.emit({ type: 'waiting', task, reason });
    reported = reason;
    const pausedAt = run.shared.now();
    await ctx.pause(backoff(attempt, 50, 2000), `It was still waiting to be ready: ${reason}`);
    // Any listing made during the pause is news, so tasks that poll out of step can share one.
    ctx.requireFreshReads(pausedAt);
    actual = await findAgain(run, execution.observation, ctx);
    if (actual) execution.update({ actual });
  }
}

/**
 * Reads a task again after a write, until it is ready and as declared. Resolves to false if it is
 * neither yet, and the run does not wait. `returned` is what its hooks returned.
 */
export async function verify(
  run: ApplyRun,
  execution: Execution<Observation>,
  written: Changes,
  ctx: WritingContext,
  returned: readonly Resolved[],
): Promise<boolean> {
  ctx.phase = 'verify';
  const created = !written.actual;
  const { once } = execution.observation.schema;
  const hasFreshValues = returned.some(({ values }) => once.some((name) => name in values));
  const read = async (): Promise<{ ready: boolean; changes: Changes } | undefined> => {
    const actual = await findObject(run, execution.observation, ctx);
    execution.update({ actual });
    if (!actual) return undefined;
    if (created) confirmCreation(run, execution.observation, actual);
    const ready = await awaitReady(run, execution, ctx, hasFreshValues);
    return { ready, changes: await diff(run.redactor, execution.observation, ctx) };
  };
  const needsFollowUp = (changes: Changes): boolean => created && onlyRemovesAbsent(changes);
  const seen = await readUntil(
    ctx,
    performance.now(),
    read,
    (last) =>
      last !== undefined && (!last.ready || !last.changes.changed || needsFollowUp(last.changes)),
  );
  const { actual, schema } = execution.observation;
  if (!seen || !actual) {
    throw new TrueupError('NOT_CONVERGED', 'After apply, find still says that it does not exist.', {
      hint: "Have find look for the identity or marker that apply gives it. If reads lag behind writes, raise the connection's consistencyWindow.",
    });
  }
  if (returned.length > 0) {
    const merge = (all: Resolved, one: Resolved): Resolved => withReturnedOutputs(schema, all, one);
    execution.update({ actual: returned.reduce(merge, actual) });
  }
  const { ready, changes } = seen;
  if (!changes.changed) return true;
  if (!ready) return false;
  if (needsFollowUp(changes)) {
    execution.changes = changes;
    ctx.phase = 'apply';
    await write(run, execution, changes, ctx);
    return verify(run, execution, changes, ctx, returned);
  }
  recordTaken(run.recorder, execution.observation, ({ path }) => changes.has(path));
  throw new TrueupError(
    'NOT_CONVERGED',
    `After apply, ${describeDifferences(run.redactor, changes.fields)}.`,
    {
      hint: diagnose(changes, written).slice(0, 5).join('\n'),
    },
  );
}

/** A system may give a new object what is declared `ABSENT`. Only an update can take that away. */
const onlyRemovesAbsent = ({ records }: Changes): boolean =>
  records.every(({ difference, immutable }) => !immutable && isAbsent(difference?.node.expected));

/** Some outputs are only in the answer to the write, and `find` cannot read them back. */
function withReturnedOutputs(schema: Schema, found: Resolved, returned: Resolved): Resolved {
  const values = { ...found.values };
  for (const { name } of schema.assigned) values[name] ??= returned.values[name];
  return { ...found, values, secretPaths: [...found.secretPaths, ...returned.secretPaths] };
}
