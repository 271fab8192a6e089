import { codeOf, messageOf, TrueupError } from '../../../core/errors.js';
import type { AnyObservation } from '../../observe/observation.js';
import { needsMarker } from '../../ownership/entry-matcher.js';
import type { Run } from '../../run/run.js';
import type { TaskContext } from '../../run/task-context.js';
import { DeclaredObjects } from './declared-objects.js';
import { findRecorded, idsIn, type RecordedIds } from './find-recorded.js';
import { findNeeds, Needs } from './needs.js';
import { spare, subjectOfOrphan, type Candidate, type Orphan } from './orphan.js';

/** How a prune differs from a destroy. */
export interface OrphanRules {
  /** Why nothing but a replaced object may be deleted in this run, if that is so. */
  readonly blockedBy: string | undefined;
  /** The tasks that outlast the run. What they need is kept. */
  readonly staying: readonly AnyObservation[];
  /** An object that one of these tasks names is not deleted. */
  readonly claimants: readonly AnyObservation[];
}

export interface JudgedOrphans {
  readonly orphans: readonly Orphan[];
  readonly needs: Needs;
}

interface Guards extends Pick<OrphanRules, 'blockedBy'> {
  readonly needs: Needs;
  readonly declared: DeclaredObjects;
  readonly recordedIds: RecordedIds;
}

/** Reads the object of each candidate, and decides its fate. `keepWhatIsNeeded` has to follow. */
export async function judgeOrphans(
  run: Run,
  candidates: readonly Candidate[],
  { blockedBy, staying, claimants }: OrphanRules,
): Promise<JudgedOrphans> {
  if (candidates.length === 0) return { orphans: [], needs: new Needs(() => staying) };
  const needs = await findNeeds(run, staying);
  const declared = new DeclaredObjects(run.matcher, claimants);
  // A destroy has candidates that are not in the inventory yet.
  const recordedIds = idsIn([...run.inventory.entries, ...candidates.map(({ entry }) => entry)]);
  const guards = { blockedBy, needs, declared, recordedIds };
  const judged = new Map<Candidate, Orphan>();
  await run.runner.read({
    items: candidates,
    subjectOf: subjectOfOrphan,
    needs,
    work: async (candidate, ctx) =>
      void judged.set(candidate, await judge(run, candidate, guards, ctx)),
  });
  run.failures.throwIfAny();
  // These reads may be the first through a connection that has moved, which abandons its entries.
  const current = candidates.filter(({ entry }) => !run.inventory.abandoned.has(entry.slot));
  return { orphans: current.flatMap((candidate) => judged.get(candidate) ?? []), needs };
}

/** Applies every guard against deletion that does not depend on other orphans. */
async function judge(
  run: Run,
  candidate: Candidate,
  guards: Guards,
  ctx: TaskContext,
): Promise<Orphan> {
  const { entry, replaced, declaredAs } = candidate;
  const blockedBy = replaced ? undefined : guards.blockedBy;
  const isProtected = !replaced && (declaredAs?.node.options.protect ?? entry.protect);
  const isOwned = (entry.owned ?? declaredAs?.owned) !== undefined;
  const keep = (reason: string): Orphan => spare(candidate, 'keep', reason);
  const release = (reason: string): Orphan => spare(candidate, 'release', reason);
  const neverDelete = (why: string): Orphan => {
    // Only the entry remembers the protection, so it is not released.
    if (isProtected) return keep('it is protected');
    return blockedBy
      ? keep(`${why}, so it is never deleted`)
      : release(`${why}, so it is released, not deleted`);
  };
  if (!isOwned && !blockedBy && !isProtected) return neverDelete('this stack did not create it');

  let target: Awaited<ReturnType<typeof findRecorded>>;
  try {
    target = await findRecorded(run, candidate, guards.recordedIds, ctx);
  } catch (error) {
    if (codeOf(error) === 'OCCUPIED') return spare(candidate, 'gone');
    if (!blockedBy || codeOf(error) === 'WRONG_TARGET' || run.reporter.draining.aborted)
      throw error;
    return keep(`it cannot be read: ${run.redactor.text(messageOf(error))}`);
  }
  if (target === 'moved') return neverDelete('its name now leads to another place');
  if (target === 'missing') return spare(candidate, 'gone');

  const claimant = guards.declared.taskNaming(entry, target);
  if (claimant?.unread) return keep(`${claimant.key} may name the same object`);
  if (claimant && isProtected && claimant.node.options.protect !== false)
    return keep('it is protected');
  if (claimant)
    return release(`the task ${claimant.key} names the same object, so it is not deleted`);

  const { instance, actual } = target;
  const lacksMarker =
    needsMarker(entry) && !declaredAs?.owned && instance.isMarked?.(ctx, actual.values) === false;
  if (lacksMarker || !isOwned) return neverDelete('this stack did not create it');
  if (!instance.delete) return neverDelete(`${entry.type} cannot delete`);
  if (isProtected) {
    if (blockedBy) return keep('it is protected');
    throw new TrueupError('PROTECTED', 'It is protected, so it cannot be deleted.', {
      hint: 'To delete it, apply it once with { protect: false }. To leave it be, run trueup forget.',
    });
  }
  const neededBy = guards.needs.statedBy(entry.address);
  if (neededBy !== undefined && !replaced) return keep(`${neededBy} needs it`);
  if (blockedBy) return keep(blockedBy);

  const undeclared = declaredAs ? 'the stack is destroyed' : 'no longer declared';
  const reason = replaced ? 'it was replaced' : undeclared;
  const { connections } = ctx;
  return { entry, replaced, declaredAs, fate: 'delete', reason, target, connections };
}
