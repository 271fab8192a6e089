import { toTrueupError, TrueupError, type ErrorCode } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import { listSome } from '../../../core/text.js';
import type { Node } from '../../../graph/graph.js';
import { CHECK_PLAN } from '../../../model/ownership.js';
import type { Run } from '../../run/run.js';
import { subjectOf } from '../../run/task-context.js';
import { BlockerIndex, findBlockers } from '../guards/blockers.js';
import { checkDelete } from '../delete-target.js';
import type { DeletionPlan, Turn } from '../execution-plan.js';
import type { Needs } from '../orphans/needs.js';
import { addressesToDelete, isDeleted, subjectOfOrphan, type Orphan } from '../orphans/orphan.js';
import type { PlanBuilder } from '../plan-builder.js';
import { destroys, replacesInPlace, type PlannedTask } from '../planned-task.js';
import { findClashes, isWritten, stillHeld, stillServes, type Clash } from './holdings.js';
import { findInService } from './in-service.js';
import { Obstacles } from './obstacles.js';
import { DeletionOrder, type Requirement } from './order.js';

const deletesEarly = (task: PlannedTask): boolean =>
  task.action === 'delete' || replacesInPlace(task);

/**
 * Works out what has to be deleted before the prune, and in which order. It throws, before anything
 * is touched, if something that stays would be lost, or would stop the run after a deletion.
 */
export async function planDeletions(
  run: Run,
  builder: PlanBuilder,
  orphans: readonly Orphan[],
  needs: Needs,
): Promise<{ deletions: DeletionPlan; orphans: Orphan[] }> {
  const tasks = builder.planned;
  const destroying = tasks.filter(destroys);
  const order = new DeletionOrder(tasks);
  const bySlot = new Map(orphans.map((orphan) => [orphan.entry.slot, orphan]));
  const fail = (turn: Turn, error: unknown): void => {
    const orphan = bySlot.get(turn as number);
    if (orphan) run.failures.add(subjectOfOrphan(orphan), error);
    else builder.fail(turn as Node, toTrueupError(error));
  };

  const goesEarly = (clash: Clash): boolean => clash.holder.orphan?.fate === 'delete';
  let clashes = await findClashes(run, tasks, orphans, tasks.some(deletesEarly));
  if (!tasks.some(deletesEarly) && clashes.some(goesEarly))
    clashes = await findClashes(run, tasks, orphans, true);
  orderClashes(tasks, clashes, findInService(tasks, orphans), order, fail);

  const subjectOfTask = ({ observation }: PlannedTask): ReturnType<typeof subjectOf> =>
    subjectOf(observation.node, [...observation.connections]);
  if (destroying.length + order.earlyOrphans.size > 0) {
    const obstacles = new Obstacles(run, tasks, orphans, order);
    const index = new BlockerIndex(tasks, orphans);
    await run.runner.read({
      items: destroying.filter(deletesEarly),
      subjectOf: subjectOfTask,
      needs,
      work: async ({ observation }, ctx) => {
        const found = await findBlockers(observation, ctx);
        obstacles.clearForTask(observation, index.identify(found, observation.node.connection));
      },
      onFailure: ({ observation }, failure) => builder.addFailure(observation.node, failure),
    });
    for (const slot of order.earlyOrphans) {
      const orphan = bySlot.get(slot);
      try {
        if (orphan && isDeleted(orphan)) obstacles.clearForOrphan(orphan);
      } catch (error) {
        fail(slot, error);
      }
    }
  }
  const waits = order.finish();
  if (!(waits instanceof Map))
    fail(
      waits.turn,
      impossibleOrder(
        waits,
        destroying.length + order.earlyOrphans.size > 0 ? 'DELETE_REFUSED' : 'OCCUPIED',
      ),
    );
  run.failures.throwIfAny();

  // The other orphans are deleted last, so they are still there when a declared task's object is.
  const early = orphans.filter(({ entry }) => order.earlyOrphans.has(entry.slot));
  const addresses = addressesToDelete(tasks, early);
  // The old object of a `createFirst` replacement goes in the prune, after what lies in it.
  const inTheEnd = addressesToDelete(tasks, orphans);
  await run.runner.read({
    items: destroying,
    subjectOf: subjectOfTask,
    needs,
    work: (task, ctx) =>
      checkDelete(task.observation, ctx, deletesEarly(task) ? addresses : inTheEnd),
    onFailure: ({ observation }, failure) => builder.addFailure(observation.node, failure),
  });
  run.failures.throwIfAny();
  await run.runner.read({
    items: tasks.filter(
      (task) =>
        isWritten(task) && !task.observation.wait && CHECK_PLAN in task.observation.node.task,
    ),
    subjectOf: subjectOfTask,
    needs,
    work: ({ observation }, ctx) =>
      ctx.read(() => observation.instance?.[CHECK_PLAN]?.(ctx, addresses)),
    onFailure: ({ observation }, failure) => builder.addFailure(observation.node, failure),
  });
  run.failures.throwIfAny();
  const deletions = { addresses, dependants: order.dependants, waits: waits as Map<Turn, Turn[]> };
  return { deletions, orphans: explainEarly(run, orphans, deletions.waits, clashes) };
}

/** Puts each holder that gives way before the task that needs its place, and fails the other tasks. */
function orderClashes(
  tasks: readonly PlannedTask[],
  clashes: readonly Clash[],
  inService: ReadonlyMap<number, PlannedTask>,
  order: DeletionOrder,
  fail: (turn: Turn, error: unknown) => void,
): void {
  const refused = new Set<PlannedTask>();
  const refuse = (task: PlannedTask, error: TrueupError): void => {
    if (!refused.has(task)) fail(task.observation.node, error);
    refused.add(task);
  };
  for (const clash of clashes) {
    const { task, holder, holding, change } = clash;
    const { node } = task.observation;
    const { orphan } = holder;
    const key = orphan ? orphan.entry.task : holder.task.observation.key;
    const why = `${key} holds ${holding.name}, which it needs.`;
    const successor = orphan && inService.get(orphan.entry.slot)?.observation.node;
    if (successor && successor.options.replace !== 'deleteFirst')
      refuse(task, stillServes(clash, successor.key));
    else if (orphan?.fate === 'delete') order.require(node, orphan.entry.slot, why);
    else if (holder.task && (change ? change === 'givenUp' : deletesEarly(holder.task)))
      order.require(node, holder.task.observation.node, why);
    else refuse(task, stillHeld(clash));
  }
  const explained = new Set(clashes.map(({ task }) => task));
  for (const task of tasks) {
    const { node, occupied } = task.observation;
    if (occupied && !explained.has(task)) fail(node, occupied);
  }
}

const impossibleOrder = ({ why }: Requirement, code: ErrorCode): TrueupError =>
  new TrueupError(code, `${why} Neither can go first, since each waits for the other.`, {
    hint: 'Make the change in two applies: first remove or change what is in the way.',
  });

/** Has each orphan that goes before a task say so, and why. */
function explainEarly(
  { redactor }: Run,
  orphans: readonly Orphan[],
  waits: DeletionPlan['waits'],
  clashes: readonly Clash[],
): Orphan[] {
  const waiting = new Map<Turn, string[]>();
  for (const [turn, firsts] of waits)
    if (typeof turn !== 'number') for (const first of firsts) addTo(waiting, first, turn.key);
  const held = new Map(clashes.map(({ holder, holding }) => [holder.orphan, holding.name]));
  return orphans.map((orphan) => {
    const keys = waiting.get(orphan.entry.slot);
    if (!keys || !isDeleted(orphan)) return orphan;
    const before = [...new Set(keys)].sort();
    const name = held.get(orphan);
    const why = name === undefined ? '' : `, since it holds ${redactor.text(name)}`;
    return {
      ...orphan,
      before,
      reason: `${orphan.reason}; it goes before ${listSome(before, 3)}${why}`,
    };
  });
}
