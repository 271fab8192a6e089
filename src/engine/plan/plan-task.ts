import type { ChangeRecord, Changes } from '../../diff/change-set.js';
import { FIND_HOLDINGS } from '../../model/ownership.js';
import { listOf, mayWrite } from '../../model/task-options.js';
import { readUntil } from '../observe/consistency.js';
import { diff, isCompared } from '../observe/diff.js';
import { noteCarriedValues } from '../observe/generated.js';
import { exists, type AnyObservation, type Existing } from '../observe/observation.js';
import { observe } from '../observe/observe.js';
import { afterDenial, tolerateDenial } from '../observe/observed.js';
import type { Run } from '../run/run.js';
import { pick, type SelectedTask } from '../run/selected-task.js';
import type { TaskContext } from '../run/task-context.js';
import { sampleBefore, scopeMayCreate } from './before.js';
import { findBlockers } from './guards/blockers.js';
import { bookkeepingNotices } from './bookkeeping.js';
import { decide } from './decide.js';
import { refuseIfLeftOutTaskNames } from './duplicates.js';
import type { PlanBuilder } from './plan-builder.js';
import {
  maskOthersSecrets,
  noteUnmarkedOwner,
  refuseIfAnotherOwns,
} from './guards/other-owners.js';
import { destroys, noAction, replacesInPlace, type Decision } from './planned-task.js';
import { refuseIfAnotherProtects } from './guards/protectors.js';
import { isTriggered, pendingRefreshes } from './refreshes.js';
import { findContainersLost } from './replacements.js';
import { findPredecessor } from './revert.js';

/** Observes one task, compares it and decides, once all that it depends on is planned. */
export async function planTask(
  run: Run,
  builder: PlanBuilder,
  task: SelectedTask,
  ctx: TaskContext,
): Promise<void> {
  const { redactor } = run;
  const { resolver } = builder;
  ctx.provisional = pick(builder.tasks, sampleBefore(task.node, builder.tasks)).some(
    ({ action, provisional }) => action !== undefined || provisional,
  );
  ctx.triggered = isTriggered(run.inventory, task, (node) => builder.tasks.get(node));
  ctx.readOnly = !mayWrite(task.lifecycle);
  ctx.mayAppear =
    ctx.provisional &&
    (scopeMayCreate(task.node, builder.tasks) ||
      listOf(task.node.options.after).some((one) => {
        const node = run.graph.nodeOf(one);
        return node && builder.tasks.get(node)?.mayHaveSideEffects;
      }));
  // What is in the way may be about to go. `planDeletions` fails the task if it is not.
  const occupiedIsMissing = FIND_HOLDINGS in task.node.task && isWritten(task);
  let observation = await observe(run, task, ctx, { resolver, occupiedIsMissing });
  let changes: Changes | undefined;
  let refreshedBy: readonly string[] | undefined;
  let decision: Decision;
  try {
    if (observation.occupied ?? observation.wait) ctx.provisional = true;
    if (isCompared(observation)) changes = await diff(redactor, observation, ctx);
    const since = run.confirmReadsSince;
    // Read again until the consistency window ends, so that a stale read cannot cause a replacement.
    if (since !== undefined && mayReplace(task, changes) && ctx.consistencyWindow > 0) {
      const readAgain = async (): Promise<AnyObservation> => {
        observation = await observe(run, task, ctx, { resolver, previous: observation });
        changes = isCompared(observation) ? await diff(redactor, observation, ctx) : undefined;
        return observation;
      };
      await readUntil(ctx, since, readAgain, ({ unread }) => unread === 'denied');
    }
    if (exists(observation) && isWritten(task) && changes?.records.some(isImmutable))
      ({ observation, changes } = (await findPredecessor(run, observation, ctx)) ?? {
        observation,
        changes,
      });
    if (exists(observation) && changes?.changed)
      [observation, changes] = await maskOthersSecrets(run, observation, changes, ctx);
    refreshedBy = refreshCauses(run, builder, task);
    const containers = findContainersLost(run.graph, builder.tasks, observation, changes);
    const lostWith = [...new Set([...containers, ...builder.blocked.takingAlong(observation)])];
    const provisional = ctx.provisional && mayYetAppear(builder, observation);
    const input = { observation, changes, refreshedBy, lostWith };
    decision = decide(redactor, input, { provisional, notice: (message) => ctx.notice(message) });
    if (destroys(decision)) {
      refuseIfAnotherProtects(run, decision.observation);
      refuseIfLeftOutTaskNames(run, decision.observation);
      await refuseIfAnotherOwns(run, decision.observation);
    }
    // If `checkChanges` would refuse to create the new object, that must show before the old one goes.
    if (decision.action === 'replace')
      await diff(redactor, { ...decision.observation, actual: undefined }, ctx);
    if (replacesInPlace(decision)) {
      builder.blocked.add(task.node, await findBlockers(decision.observation, ctx));
      noteCarriedValues(decision.observation, ctx);
    }
  } catch (error) {
    if (!tolerateDenial(task, ctx, error)) {
      builder.addUndecided(noAction(observation, changes, refreshedBy));
      throw error;
    }
    decision = noAction(afterDenial(run, observation, ctx));
  }
  for (const message of bookkeepingNotices(run, decision)) ctx.notice(message);
  if (isNewToStack(decision.observation)) await noteUnmarkedOwner(run, decision.observation, ctx);
  builder.add(decision, ctx.provisional);
}

/** A missing object gets the benefit of the doubt, unless that would cost a replaced one for nothing. */
function mayYetAppear({ tasks }: PlanBuilder, { node, unread }: AnyObservation): boolean {
  const before = pick(tasks, sampleBefore(node, tasks));
  return (
    unread !== undefined ||
    before.some(({ mayHaveSideEffects }) => mayHaveSideEffects) ||
    !before.some(({ action }) => action === 'replace')
  );
}

const isWritten = ({ lifecycle, node }: SelectedTask): boolean =>
  mayWrite(lifecycle) && !node.options.absent;

/** An object that was there before, and that has no marker to say whose it is. */
const isNewToStack = (one: AnyObservation): one is Existing =>
  exists(one) && isWritten(one) && !one.entry && !one.owned && one.marker.isOwn === undefined;

const isImmutable = ({ immutable }: ChangeRecord): boolean => immutable;

const mayReplace = ({ node }: SelectedTask, changes: Changes | undefined): boolean =>
  node.options.replace !== undefined && changes !== undefined && changes.immutable.length > 0;

/** The triggers that this plan changes, and those that an earlier run changed without the refresh. */
function refreshCauses(
  { graph, inventory }: Run,
  builder: PlanBuilder,
  task: SelectedTask,
): string[] {
  const pending = pendingRefreshes(inventory, task);
  const triggers = listOf(task.node.options.refreshOn).flatMap((one) => graph.nodeOf(one) ?? []);
  if (triggers.length === 0) return pending;
  const changing = triggers.filter((node) => builder.tasks.get(node)?.action).map(({ key }) => key);
  return [...new Set([...changing, ...pending])].sort();
}
