import { TrueupError } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import { assignedId } from '../../model/identity.js';
import { describeInstallation, FIND_BLOCKERS, type Blocker } from '../../model/ownership.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Resolved } from '../../values/resolve.js';
import { readUntil } from '../observe/consistency.js';
import { findAll } from '../observe/find.js';
import { markerOn } from '../observe/marker.js';
import { findBlockers } from '../plan/guards/blockers.js';
import { checkDelete, type DeleteTarget } from '../plan/delete-target.js';
import type { WritingContext, WritingRun } from './writing-context.js';
import { writeAndTrack, type WriteTracker } from './written.js';

/**
 * Deletes one object, and checks that it is gone. Every deletion of a run goes through here.
 * `slot` is its entry's, if it has one, and `addresses` are those of all that the run deletes.
 */
export async function deleteObject(
  { recorder, redactor }: WritingRun,
  target: DeleteTarget,
  slot: number | undefined,
  ctx: WritingContext,
  addresses: ReadonlySet<string>,
  tracker: WriteTracker,
): Promise<void> {
  const { instance, actual } = target;
  const idOf = ({ values }: Resolved): string | undefined => assignedId(classOf(instance), values);
  const find = async (): Promise<Resolved | undefined> =>
    (await findAll(redactor, instance, ctx)).find((found) => idOf(found) === idOf(actual));
  const exists = async (): Promise<boolean> => (await find()) !== undefined;
  // The plan has asked all this too, but the world may have moved since.
  const now = await find();
  if (!now && ctx.consistencyWindow === 0) return;
  if (now) refuseIfTakenOver(target, now, ctx);
  await checkDelete(target, ctx, addresses);
  await refuseIfBlocked(target, ctx);
  if (slot !== undefined) recorder.announceDeletion(slot);
  for (let failedAt: number | undefined; ; failedAt = performance.now()) {
    if (failedAt !== undefined) {
      // A delete that failed may still have worked.
      const left = await readUntil(ctx, failedAt, find, Boolean);
      if (!left) return void (tracker.written = 'yes');
      refuseIfTakenOver(target, left, ctx);
    }
    await recorder.commit();
    try {
      await writeAndTrack(ctx, tracker, async () => instance.delete?.(ctx, actual.values));
      break;
    } catch (error) {
      await ctx.backOff(error);
    }
  }
  ctx.phase = 'verify';
  const remains = await readUntil(ctx, performance.now(), exists, (still) => !still);
  ctx.phase = 'apply';
  if (!remains) return;
  throw new TrueupError('NOT_CONVERGED', 'It is still there after delete.', {
    hint: 'If deleting takes time, have delete wait for it with waitFor().',
  });
}

function refuseIfTakenOver(
  { instance, actual }: DeleteTarget,
  now: Resolved,
  ctx: WritingContext,
): void {
  const { other, isOwn } = markerOn(instance, now, ctx);
  // An object without an ID is known only by its marker.
  const isAnother =
    isOwn === false && !schemaOf(classOf(instance)).id && markerOn(instance, actual, ctx).isOwn;
  if (!other && !isAnother) return;
  const detail = other
    ? `It now belongs to ${describeInstallation(other)}.`
    : "It has lost this stack's marker.";
  throw new TrueupError('DELETE_REFUSED', detail, { hint: 'Plan again.' });
}

/** A deletion that cannot finish must not begin, since it may take parts of the object. */
async function refuseIfBlocked(target: DeleteTarget, ctx: WritingContext): Promise<void> {
  if (!(FIND_BLOCKERS in target.instance)) return;
  const ask = async (): Promise<Blocker[]> =>
    (await findBlockers(target, ctx)).filter(({ goesAlong }) => !goesAlong);
  let blockers = await ask();
  // A shared or lagging read may still show what this run has just deleted.
  if (blockers.length > 0) {
    ctx.requireFreshReads();
    blockers = await readUntil(ctx, performance.now(), ask, ({ length }) => length === 0);
  }
  if (blockers.length === 0) return;
  throw new TrueupError(
    'DELETE_REFUSED',
    `It is blocked by ${listSome(blockers.map(({ label }) => label))}.`,
    {
      hint: 'Remove or detach that first.',
    },
  );
}
