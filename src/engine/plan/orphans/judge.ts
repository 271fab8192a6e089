import { codeOf, messageOf, TrueupError } from '../../../core/errors.js';
import { formerKey } from '../../../graph/graph.js';
import { isUnconfirmed, textOfKey, type InventoryEntry } from '../../../inventory/entry.js';
import { describeInstallation } from '../../../model/ownership.js';
import { mayWrite } from '../../../model/task-options.js';
import { classOf, findType, schemaOf } from '../../../model/task-type.js';
import type { Task } from '../../../model/task.js';
import { meetsExpectations } from '../../observe/creation-proof.js';
import { markerOn, type Marker } from '../../observe/marker.js';
import type { AnyObservation } from '../../observe/observation.js';
import { needsMarker } from '../../ownership/entry-matcher.js';
import type { Run } from '../../run/run.js';
import type { TaskContext } from '../../run/task-context.js';
import { guardsItself, type DeleteTarget } from '../delete-target.js';
import { findOtherOwner } from '../guards/other-owners.js';
import { DeclaredObjects } from './declared-objects.js';
import { findRecorded, idsIn, type RecordedIds } from './find-recorded.js';
import { findNeeds, Needs } from './needs.js';
import {
  spare,
  subjectOfOrphan,
  type Candidate,
  type Orphan,
  type SparedOrphan,
} from './orphan.js';

/** How a prune differs from a destroy. */
export interface OrphanRules {
  /** Why nothing but a replaced object may be deleted in this run, if that is so. */
  readonly blockedBy: string | undefined;
  /** The tasks that outlast the run. What they need is kept. */
  readonly staying: readonly AnyObservation[];
  /** An object that one of these tasks names is not deleted. */
  readonly claimants: readonly AnyObservation[];
  /** For each object that a declared task deletes, its slot, if it has one. */
  readonly destroyed?: readonly (number | undefined)[];
  /** The tasks that have found something else in their place. Only their sources are needed. */
  readonly occupied?: readonly AnyObservation[];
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
  all: readonly Candidate[],
  { blockedBy, staying, claimants, destroyed = [], occupied = [] }: OrphanRules,
): Promise<JudgedOrphans> {
  const candidates = withoutBystanders(run, all, destroyed);
  if (candidates.length + destroyed.length === 0)
    return { orphans: [], needs: new Needs(() => staying) };
  const needs = await findNeeds(run, staying, occupied);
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

/** An object that was let go is read only if it may stand in the way of a deletion. */
function withoutBystanders(
  { inventory }: Run,
  all: readonly Candidate[],
  destroyed: readonly (number | undefined)[],
): readonly Candidate[] {
  if (!all.some(({ entry }) => entry.released)) return all;
  const entries = [...destroyed.map((slot) => inventory.get(slot)), ...all.map((one) => one.entry)];
  const slots = new Set(entries.map((entry) => entry?.slot));
  // A container may have been made again, under another slot.
  const keys = new Set(
    entries.flatMap((entry) => (entry && !entry.released ? textOfKey(entry) : [])),
  );
  return all.filter(
    ({ entry, declaredAs }) =>
      !entry.released ||
      declaredAs ||
      entry.within?.some((slot) => slots.has(slot)) ||
      entry.liesIn?.some((container) => keys.has(textOfKey(container))),
  );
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
  const isOwned = !entry.released && (entry.owned ?? declaredAs?.owned) !== undefined;
  const mayBeContained = entry.released === 'forgotten' || liesInOwnedObject(run, entry);
  const { connections } = ctx;
  let target: DeleteTarget | undefined;
  const keep = (reason: string): Orphan =>
    spare({ ...candidate, target, connections }, 'keep', reason);
  const release = (reason: string): SparedOrphan =>
    spare({ ...candidate, target, connections }, 'release', reason);
  const gone = (): Orphan => spare({ ...candidate, connections }, 'gone');
  const neverDelete = (why: string): Orphan => {
    const isContained = mayBeContained && (!target || target.instance.delete !== undefined);
    if (entry.released && !declaredAs) return { ...release(''), isContained };
    // Only the entry remembers the protection, so it is not released.
    if (isProtected) return keep('it is protected');
    return blockedBy
      ? keep(`${why}, so it is never deleted`)
      : { ...release(`${why}, so it is released, not deleted`), isContained };
  };
  const other = declaredAs?.marker.other;
  const notOurs = other
    ? `it belongs to ${describeInstallation(other)}`
    : entry.released === 'forgotten'
      ? 'it was forgotten'
      : 'nothing shows that this stack made it';
  if (!isOwned && !blockedBy && !isProtected && !entry.within) return neverDelete(notOurs);
  const wait = run.connections.waiting.waitOf(entry.connection);
  if (wait && !entry.released) {
    const loss = wait.lostWith.length > 0 ? ', and may be lost' : '';
    return keep(`it is not read yet${loss}: ${wait.reason}`);
  }

  try {
    const found = await findRecorded(run, candidate, guards.recordedIds, ctx);
    if (found === 'moved') return neverDelete('its name now leads to another place');
    if (found === 'missing') return gone();
    target = found;
  } catch (error) {
    if (codeOf(error) === 'OCCUPIED') return gone();
    if (codeOf(error) === 'WRONG_TARGET' || run.reporter.draining.aborted) throw error;
    if (entry.released || (!isOwned && !blockedBy && !isProtected)) return neverDelete(notOurs);
    if (!blockedBy) throw error;
    return keep(`it cannot be read: ${run.redactor.text(messageOf(error))}`);
  }
  if (entry.released) return neverDelete(notOurs);

  const claimant = guards.declared.taskNaming(entry, target);
  if (claimant?.unread) return keep(`${claimant.key} may name the same object`);
  if (claimant && isProtected && claimant.node.options.protect !== false)
    return keep('it is protected');
  if (claimant) {
    // Such a task cannot rewrite the marker after a rename.
    const isLookedUp =
      !mayWrite(claimant.lifecycle) &&
      formerKey(claimant.node) === entry.task &&
      entry.id !== undefined;
    return {
      ...release(`the task ${claimant.key} names the same object, so it is not deleted`),
      isLookedUp,
    };
  }

  const { instance, actual } = target;
  const marker = markerOn(instance, actual, ctx);
  if (marker.other) return neverDelete(`it belongs to ${describeInstallation(marker.other)}`);
  if (!isOwned || !(await isProven(candidate, target, marker, ctx))) return neverDelete(notOurs);
  if (!instance.delete) return neverDelete(`${entry.type} cannot delete`);
  if (isProtected) {
    if (blockedBy) return keep('it is protected');
    throw new TrueupError('PROTECTED', 'It is protected, so it cannot be deleted.', {
      hint: 'To delete it, apply it once with { protect: false }. To leave it be, run trueup forget.',
    });
  }
  const isLifted = replaced || declaredAs?.node.options.protect === false;
  const [protector] = isLifted ? [] : run.matcher.protectorsOf(entry);
  if (protector) return keep(`it is protected as ${protector.task}`);
  const neededBy = guards.needs.statedBy(entry.address);
  if (neededBy !== undefined && !replaced) return keep(`${neededBy} needs it`);
  if (blockedBy) return keep(blockedBy);

  const owner = await findOtherOwner(run, {
    ...target,
    marker,
    address: entry.address,
    connections,
  });
  if (owner) return owner.kind === 'owns' ? neverDelete(owner.reason) : keep(owner.reason);

  const undeclared = declaredAs ? 'the stack is destroyed' : 'no longer declared';
  const reason = replaced ? 'it was replaced' : undeclared;
  return { entry, replaced, declaredAs, fate: 'delete', reason, target, connections };
}

/** Whether the object is the one that the stack created, where its entry alone cannot say. */
async function isProven(
  { entry, declaredAs }: Candidate,
  { instance, actual }: DeleteTarget,
  { isOwn }: Marker,
  ctx: TaskContext,
): Promise<boolean> {
  if (declaredAs?.actual) {
    // It has been read twice, and may have been swapped in between.
    const hasLostMarker = declaredAs.marker.isOwn && !isOwn && entry.id === undefined;
    return declaredAs.owned !== undefined && !hasLostMarker;
  }
  if (isOwn !== undefined) return isOwn || !needsMarker(entry);
  return (
    !isUnconfirmed(entry) || meetsExpectations(entry, schemaOf(classOf(instance)), actual, ctx)
  );
}

/** Whether the entry lies within an object of the stack whose type does not guard its contents. */
function liesInOwnedObject({ inventory, types }: Run, { within = [] }: InventoryEntry): boolean {
  return within.some((slot) => {
    const { owned, type = '' } = inventory.get(slot) ?? {};
    const Class = types.declared(type) ?? findType(type)?.Class;
    return owned && !(Class && guardsItself(Class.prototype as Task));
  });
}
