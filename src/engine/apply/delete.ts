import { TrueupError } from '../../core/errors.js';
import { assignedId } from '../../model/identity.js';
import { classOf } from '../../model/task-type.js';
import type { Resolved } from '../../values/resolve.js';
import { readUntil } from '../observe/consistency.js';
import { findAll } from '../observe/find.js';
import { checkDelete, type DeleteTarget } from '../plan/delete-target.js';
import type { WritingContext, WritingRun } from './writing-context.js';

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
): Promise<void> {
  const { instance, actual } = target;
  const idOf = ({ values }: Resolved): string | undefined => assignedId(classOf(instance), values);
  const exists = async (): Promise<boolean> =>
    (await findAll(redactor, instance, ctx)).some((found) => idOf(found) === idOf(actual));
  // The plan has asked too, but something may have been put in the object since.
  await checkDelete(target, ctx, addresses);
  if (slot !== undefined) recorder.announceDeletion(slot);
  for (let failedAt: number | undefined; ; failedAt = performance.now()) {
    // A delete that failed may still have worked.
    if (failedAt !== undefined && !(await readUntil(ctx, failedAt, exists, Boolean))) return;
    await recorder.commit();
    try {
      await ctx.write(async () => instance.delete?.(ctx, actual.values));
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
