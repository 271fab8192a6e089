import { randomUUID } from 'node:crypto';
import { messageOf, TrueupError } from '../../core/errors.js';
import { isObject, type Data } from '../../core/objects.js';
import type { Changes } from '../../diff/change-set.js';
import { overlay } from '../../diff/overlay.js';
import type { Task } from '../../model/task.js';
import { resolveFound, type Resolved } from '../../values/resolve.js';
import { readUntil } from '../observe/consistency.js';
import { diff } from '../observe/diff.js';
import { findAgain } from '../observe/find.js';
import { renewGenerated } from '../observe/generated.js';
import type { Observation } from '../observe/observation.js';
import { recordOf } from '../plan/bookkeeping.js';
import { confirmCreation, Creation } from './creation.js';
import type { ApplyRun, Execution } from './execution.js';
import { announceValues, isOverwritten, recordTaken, withOnly } from './once.js';
import { requestRefreshes } from './refresh.js';
import {
  announceRevision,
  announceSending,
  recordSent,
  resendsAfterFailure,
} from './write-only.js';
import type { WritingContext, WritingRun } from './writing-context.js';
import { writeAndTrack } from './written.js';

/** What `apply` returned, or that an object has turned up where this one was to be created. */
export type WriteOutcome = { readonly returned?: Resolved | undefined } | 'overtaken';

/**
 * Calls `apply` until it succeeds or fails for good. Each try is announced in the inventory first.
 * After a failed try the object is read again, since the try may have worked, in part or whole.
 * `replaces` is the slot of an object that the new one takes over from.
 */
export async function write(
  run: ApplyRun,
  execution: Execution<Observation>,
  initial: Changes,
  ctx: WritingContext,
  replaces?: number,
): Promise<WriteOutcome> {
  const { recorder, redactor } = run;
  const { instance, node, schema } = execution.observation;
  const creation = execution.observation.actual
    ? undefined
    : new Creation(run, execution, ctx, replaces);
  if (!creation) ctx.useIdempotencyToken(randomUUID());

  for (let changes = initial; ;) {
    const creating = execution.observation.actual ? undefined : creation;
    requestRefreshes(recorder, node);
    if (creating) {
      creating.announce();
      announceValues(recorder, execution.observation, schema.once);
    } else {
      hideIgnoredValues(instance, changes);
      recorder.announce(recordOf(run, execution.observation));
      recordTaken(recorder, execution.observation, isOverwritten);
    }
    announceRevision(run, execution.observation);
    announceSending(run, execution.observation, changes);
    let failure: unknown;
    try {
      await recorder.commit();
      if (creating && (await creating.isOvertaken())) return 'overtaken';
    } catch (error) {
      creating?.notAttempted();
      throw error;
    }
    try {
      const call = (): Promise<unknown> => (creating?.attempt(), instance.apply(ctx, changes));
      const returned = readReturned(
        run,
        execution.observation,
        await writeAndTrack(ctx, execution, call),
        creating ? schema.once : [],
      );
      if (creating) confirmCreation(run, execution.observation, returned);
      noteSent(run, execution, changes);
      return { returned };
    } catch (error) {
      failure = error;
    }
    const failedAt = performance.now();
    const isFinal = ctx.classify(failure) !== 'retry';
    await creating?.afterFailure(failure, isFinal);
    if (isFinal) throw failure;
    await ctx.backOff(failure);

    const find = (): Promise<Resolved | undefined> => findAgain(run, execution.observation, ctx);
    const actual = await readUntil(ctx, failedAt, find, Boolean);
    if (!actual && !creation) {
      throw new TrueupError('NOT_FOUND', 'It disappeared while it was being updated.', {
        hint: 'Apply again.',
        cause: failure,
      });
    }
    execution.update({ actual });
    const resends = resendsAfterFailure(run, execution.observation, changes);
    changes = execution.changes = await diff(redactor, execution.observation, ctx);
    if (actual && creating && !creating.acceptAsOwn(actual, changes)) return 'overtaken';
    if (actual && (resends || execution.observation.generated)) {
      const again = { ...execution.observation, resends };
      execution.update(await renewGenerated(redactor, run.resolver, again, ctx));
      changes = execution.changes = await diff(redactor, execution.observation, ctx);
    }
    if (!changes.changed) return ((execution.written = 'yes'), {});
    if (changes.immutable.length > 0)
      throw new TrueupError('TASK_FAILED', messageOf(failure), { cause: failure });
  }
}

function noteSent(run: ApplyRun, execution: Execution<Observation>, changes: Changes): void {
  recordSent(run, execution.observation, changes);
  if (execution.observation.resends) execution.update({ resends: undefined });
}

/** In an update, `apply` must not see the declared value of what is set only at creation. */
function hideIgnoredValues(instance: Task, changes: Changes): void {
  for (const node of changes.fieldNodes()) {
    const { field, keepsActual, expected, key } = node;
    if (field.identity || field.id || field.setting || !(keepsActual || isObject(expected)))
      continue;
    (instance as unknown as Data)[key as string] = keepsActual
      ? undefined
      : overlay(node, 'declared');
  }
}

/** `made` names the `once` fields that the hook is there to make. */
export function readReturned(
  run: WritingRun,
  observation: Observation,
  returned: unknown,
  made: readonly string[],
): Resolved | undefined {
  if (!isObject(returned)) return undefined;
  const result = resolveFound(observation.schema.table, returned);
  for (const value of result.secrets) run.redactor.learn(value);
  return withOnly(made, observation, result);
}
