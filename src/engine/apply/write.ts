import { randomUUID } from 'node:crypto';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import { isNil, isObject, type Data } from '../../core/objects.js';
import type { Changes } from '../../diff/change-set.js';
import { overlay } from '../../diff/overlay.js';
import type { Task } from '../../model/task.js';
import { resolveFound, type Resolved } from '../../values/resolve.js';
import { readUntil } from '../observe/consistency.js';
import { diff } from '../observe/diff.js';
import { findObject, setInstanceId } from '../observe/find.js';
import { rawIdIn, type Observation } from '../observe/observation.js';
import { recordOf } from '../plan/bookkeeping.js';
import type { Execution } from './execution.js';
import { requestRefreshes } from './refresh.js';
import type { WritingContext, WritingRun } from './writing-context.js';

/**
 * Calls `apply` until it succeeds or fails for good, and returns what it returned. Each try is
 * announced in the inventory first. After a failed try the object is read again, since the try may
 * have worked, in part or whole. `replaces` is the slot of an object that the new one takes over from.
 */
export async function write(
  run: WritingRun,
  execution: Execution<Observation>,
  initial: Changes,
  ctx: WritingContext,
  replaces?: number,
): Promise<Resolved | undefined> {
  const { recorder, inventory, redactor } = run;
  const { instance, key, node } = execution.observation;
  const isCreation = !execution.observation.actual;
  const earlier = inventory.entryOf(key);
  // A creation that a killed run announced may have happened, so it is repeated with the same token.
  const resumedToken = isCreation && earlier?.owned ? earlier.creating : undefined;
  const token = resumedToken ?? randomUUID();
  ctx.useIdempotencyToken(token);

  for (let changes = initial, tries = 1; ; tries++) {
    const creating = !execution.observation.actual;
    requestRefreshes(recorder, node);
    if (creating) execution.update({ owned: 'created' });
    else hideIgnoredValues(instance, changes);
    const record = recordOf(run, execution.observation);
    const { slot } = recorder.announce(record, creating ? { token, replaces } : undefined);
    await recorder.commit();

    let failure: unknown;
    let called = false;
    try {
      const returned = await ctx.write(() => ((called = true), instance.apply(ctx, changes)));
      return readReturned(run, execution.observation, returned);
    } catch (error) {
      failure = error;
    }
    const failedAt = performance.now();
    const mayExist = (): Promise<boolean> =>
      // If the object cannot be read, the announcement stands, as it would after a crash.
      findObject(run, execution.observation, ctx).then(Boolean, () => true);

    // The run was stopped between the announcement and the call, so nothing was created.
    if (creating && !called && !resumedToken) recorder.disown(slot);
    if (ctx.classify(failure) !== 'retry') {
      const isForeign = tries === 1 && !resumedToken && saysItExists(failure);
      if (creating && (isForeign || !(await mayExist()))) withdraw(run, execution, slot, ctx);
      throw failure;
    }
    // Time may run out before the next try, so the entry must not own what this one did not create.
    if (creating && ctx.consistencyWindow === 0 && !(await mayExist())) recorder.disown(slot);
    await ctx.backOff(failure);

    const find = (): Promise<Resolved | undefined> => findObject(run, execution.observation, ctx);
    const actual = await readUntil(ctx, failedAt, find, Boolean);
    if (!actual && !isCreation) {
      throw new TrueupError('NOT_FOUND', 'It disappeared while it was being updated.', {
        hint: 'Apply again.',
        cause: failure,
      });
    }
    execution.update({ actual });
    changes = execution.changes = await diff(redactor, execution.observation, ctx);
    if (!changes.changed) return undefined;
    if (changes.immutable.length > 0)
      throw new TrueupError('TASK_FAILED', messageOf(failure), { cause: failure });
  }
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

function readReturned(
  run: WritingRun,
  observation: Observation,
  returned: unknown,
): Resolved | undefined {
  if (!isObject(returned)) return undefined;
  const result = resolveFound(observation.schema.table, returned);
  for (const value of result.secrets) run.redactor.learn(value);
  if (!observation.actual) confirmCreation(run, observation, result);
  return result;
}

/** Has this run and later ones know a new object by the ID in `found`, if there is one. */
export function confirmCreation(
  { recorder, inventory }: WritingRun,
  observation: Observation,
  found: Resolved,
): void {
  const id = rawIdIn(observation, found);
  const slot = inventory.slotOf(observation.key);
  if (isNil(id) || slot === undefined) return;
  if (typeof id !== 'string' && typeof id !== 'number') {
    throw new TrueupError(
      'INVALID_VALUE',
      `The ID in ${observation.schema.id?.name} must be text or a number.`,
    );
  }
  setInstanceId(observation, id);
  recorder.confirm(slot, id);
}

/** Other systems have no common code for this, so their own words count too. */
const saysItExists = (error: unknown): boolean =>
  /OCCUPIED|EEXIST|already.?exist/i.test(
    `${String(codeOf(error))} ${(error as Error | undefined)?.name} ${messageOf(error)}`,
  );

/** After a refused creation, an object of that name that turns up later is somebody else's. */
function withdraw(
  { recorder }: WritingRun,
  execution: Execution,
  slot: number,
  ctx: WritingContext,
): void {
  // A lagging read may have missed the object, so the announcement stays and the next run reads again.
  if (ctx.consistencyWindow > 0) recorder.disown(slot);
  else recorder.release(slot);
  execution.update({ owned: undefined });
}
