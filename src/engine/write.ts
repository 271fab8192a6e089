import { randomUUID } from 'node:crypto';
import { codeOf, messageOf, TrueupError } from '../core/errors.js';
import { isNil, isObject, type Data } from '../core/objects.js';
import type { Changes } from '../diff/change-set.js';
import { overlay } from '../diff/overlay.js';
import { resolveFound, type Resolved } from '../values/resolve.js';
import { findObject, pointAt, readUntil } from './look-up.js';
import { diff } from './observe.js';
import { oweRefreshes, record } from './recording.js';
import type { Run } from './run.js';
import type { TaskContext } from './task-context.js';
import type { TaskState } from './task-state.js';

/**
 * Calls `apply` until it succeeds or fails for good, and returns what it returned. Each try is
 * announced in the inventory first. After a failed try the object is read again, since the try may
 * have worked, in part or whole. `replaces` is the slot of an object that the new one takes over from.
 */
export async function write(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  replaces?: number,
): Promise<Resolved | undefined> {
  const working = state.working!;
  const creation = !state.actual;
  const earlier = run.ledger.entryOf(state);
  const resumed = creation && earlier?.owned ? earlier.creating : undefined;
  ctx.idempotencyToken = resumed ?? randomUUID();
  for (let first = true; ; first = false) {
    const changes = state.changes!;
    announce(run, state, ctx, replaces);
    if (state.actual) keepWhatIsHeld(state, changes);
    await run.commit();
    let failure: unknown;
    let began = false;
    try {
      return noteResult(
        run,
        state,
        await ctx.write(() => ((began = true), working.apply(ctx, changes))),
      );
    } catch (error) {
      failure = error;
    }
    // Stopped between the announcement and the act, so nothing was created.
    if (!began && !state.actual && !resumed) disown(run, state);
    const failedAt = performance.now();
    if (ctx.classify(failure) !== 'retry') {
      if (!state.actual)
        await disownIfRefused(run, state, ctx, first && !resumed && saysItExists(failure));
      throw failure;
    }
    // If time runs out, this try is the last, and must leave no claim on what it did not create.
    if (!state.actual && ctx.window === 0 && !(await mayExist(run, state, ctx))) disown(run, state);
    await ctx.backOff(failure);
    const found = await readUntil(ctx, failedAt, () => findObject(run, state, ctx), Boolean);
    if (!found && !creation)
      throw new TrueupError('NOT_FOUND', 'It disappeared while it was being updated.', {
        hint: 'Apply again.',
        cause: failure,
      });
    state.actual = found;
    state.changes = await diff(run, state, ctx);
    if (!state.changes.changed) return undefined;
    if (state.changes.immutable.length > 0)
      throw new TrueupError('TASK_FAILED', messageOf(failure), { cause: failure });
  }
}

function announce(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  replaces: number | undefined,
): void {
  oweRefreshes(run, state);
  if (state.actual) return void record(run, state, 'underWay');
  state.owned = 'created';
  record(run, state, 'underWay', {
    creating: ctx.idempotencyToken,
    ...(replaces !== undefined && { replaces }),
  });
}

/** In an update, the task must not see the declared value of what is never to be reset. */
function keepWhatIsHeld({ working }: TaskState, changes: Changes): void {
  for (const place of changes.fieldNodes()) {
    const { field, held, expected, key } = place;
    if (field.identity || field.id || field.setting || !(held || isObject(expected))) continue;
    (working as unknown as Data)[key as string] = held ? undefined : overlay(place, 'declared');
  }
}

function noteResult(run: Run, state: TaskState, returned: unknown): Resolved | undefined {
  if (!isObject(returned)) return undefined;
  const result = resolveFound(state.schema.table, returned);
  for (const value of result.secrets) run.reporter.redactor.learn(value);
  if (!state.actual) noteId(run, state, result);
  return result;
}

/** From now on the new object is known by its ID, also to a later run. */
export function noteId(run: Run, state: TaskState, { values }: Resolved): void {
  const id = state.schema.id && values[state.schema.id.name];
  if (isNil(id) || state.slot === undefined) return;
  if (typeof id !== 'string' && typeof id !== 'number') {
    throw new TrueupError(
      'INVALID_VALUE',
      `The ID in ${state.schema.id?.name} must be text or a number.`,
    );
  }
  pointAt(state, id);
  run.inventory.amend(state.slot, { id });
}

const saysItExists = (error: unknown): boolean =>
  /OCCUPIED|EEXIST|already.?exist/i.test(
    `${String(codeOf(error))} ${(error as Error | undefined)?.name} ${messageOf(error)}`,
  );

/** If it cannot be read, the announcement stands, as it would after a crash. */
const mayExist = (run: Run, state: TaskState, ctx: TaskContext): Promise<boolean> =>
  findObject(run, state, ctx).then(Boolean, () => true);

function disown({ inventory }: Run, { slot }: TaskState): void {
  if (slot !== undefined) inventory.amend(slot, { owned: undefined });
}

/** After a refused creation, an object of that name that turns up later is somebody else's. */
async function disownIfRefused(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  foreign: boolean,
): Promise<void> {
  if (state.slot === undefined || (!foreign && (await mayExist(run, state, ctx)))) return;
  // A read that lags may have missed it, so the next run is still told to look carefully.
  if (ctx.window > 0) disown(run, state);
  else run.inventory.drop(state.slot);
  state.owned = undefined;
}
