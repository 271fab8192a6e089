import { TrueupError } from '../../core/errors.js';
import { addTo } from '../../core/objects.js';
import { reachable } from '../../graph/cycles.js';
import { perGate } from '../../graph/gates.js';
import type { Node } from '../../graph/graph.js';
import type { AnyObservation } from '../observe/observation.js';
import { openRecordedConnections } from '../observe/connections/open.js';
import { createResolver, type OutputSource } from '../observe/task-resolver.js';
import type { ExecutionPlan, Turn } from '../plan/execution-plan.js';
import { pick } from '../run/selected-task.js';
import type { Failure } from '../run/failures.js';
import { subjectOf, type Subject } from '../run/task-context.js';
import { applyTask } from './apply-task.js';
import { Execution, type ApplyOptions, type ApplyRun } from './execution.js';
import { visitToWrite, type WritingContext, type WritingRun } from './writing-context.js';

/** An orphan that has to be deleted before some task is applied. */
export interface EarlyDeletion {
  readonly slot: number;
  readonly subject: Subject;
  perform(ctx: WritingContext): Promise<void>;
  fail(failure: Failure): void;
}

type Item = Execution | EarlyDeletion;

/** What a turn passes on to those that wait for it. */
type Progress = Pick<Execution, 'writtenAt' | 'deferred' | 'mayHaveSideEffects'> &
  Partial<Pick<Execution, 'notReady'>>;

/** Applies each task once all that it waits for is done. A failure is recorded, not thrown. */
export async function applyTasks(
  writing: WritingRun,
  plan: ExecutionPlan,
  tasks: readonly Execution[],
  deletions: readonly EarlyDeletion[],
  options: ApplyOptions,
): Promise<void> {
  const executions = new Map(tasks.map((execution) => [execution.node, execution]));
  const run = applyRunOf(writing, plan, executions, options);
  options.judge?.follow((node) => {
    const execution = executions.get(node);
    return execution?.status === 'applied' && !node.options.absent ? execution : undefined;
  });
  const early = new Map(deletions.map((deletion) => [deletion.slot, deletion]));
  const itemOf = (turn: Turn): Item | Item[] =>
    (typeof turn === 'number' ? early.get(turn) : executions.get(turn)) ?? [];
  const waitsFor = (item: Item): readonly Item[] => {
    const isTask = item instanceof Execution;
    const prerequisites = isTask ? pick(executions, item.node.prerequisites) : [];
    const more = plan.deletions.waits.get(isTask ? item.node : item.slot);
    return more ? [...prerequisites, ...more.flatMap(itemOf)] : prerequisites;
  };
  const progress = new Map<Item, Progress>(
    deletions.map((one) => [one, { writtenAt: 0, deferred: false, mayHaveSideEffects: false }]),
  );
  const progressOf = (item: Item): Progress => progress.get(item) ?? (item as Execution);
  const behindGates = perGate((members) => pick(executions, members));
  const progressAtGates = perGate((members) =>
    pick(executions, members).reduce(takeProgress, {
      writtenAt: 0,
      deferred: false,
      mayHaveSideEffects: false,
    }),
  );

  const visit = (items: readonly Item[]): Promise<void> => {
    const included = new Set(items);
    return visitToWrite<Item>(run, {
      items,
      subjectOf: (item) =>
        item instanceof Execution ? subjectOf(item.node, item.connections) : item.subject,
      waitsFor: (item) => waitsFor(item).filter((other) => included.has(other)),
      groupsOf: (item) => (item instanceof Execution ? behindGates(item.node) : []),
      needs: run.needs,
      work: (item, ctx) => {
        const own = progressOf(item);
        for (const before of waitsFor(item)) takeProgress(own, progressOf(before));
        if (item instanceof Execution) progressAtGates(item.node).reduce(takeProgress, own);
        ctx.requireFreshReads(own.writtenAt);
        if (item instanceof Execution) {
          const turn = takeTurn(run, item, ctx);
          return run.judge?.during(turn) ?? turn;
        }
        if (own.deferred) return Promise.resolve();
        ctx.requireFreshReads(Math.max(own.writtenAt, run.startedAt));
        return item.perform(ctx).then(() => void (own.writtenAt = run.shared.now()));
      },
      onFailure: (item, failure) => {
        if (!(item instanceof Execution)) return item.fail(failure);
        item.status = failure.status;
        item.error = failure.error;
      },
    });
  };

  // The deletions that wait for no task go first, so that nothing is written if one of them fails.
  const waiters = new Map<Item, Item[]>();
  for (const one of deletions) for (const other of waitsFor(one)) addTo(waiters, other, one);
  const late = reachable<Item>(tasks, (item) => waiters.get(item) ?? []);
  const first = deletions.filter((one) => !late.has(one));
  if (first.length > 0) {
    run.reporter.emit({ type: 'phase', phase: 'prune', total: first.length });
    await visit(first);
    run.failures.throwIfAny();
  }
  run.reporter.emit({ type: 'phase', phase: 'apply', total: late.size });
  await visit([...late]);
  // The prune may need a connection that no task has.
  await openRecordedConnections(run, run.resolver, 'apply');
}

function takeProgress(own: Progress, before: Progress): Progress {
  own.writtenAt = Math.max(own.writtenAt, before.writtenAt);
  own.deferred ||= before.deferred || before.notReady !== undefined;
  own.mayHaveSideEffects ||= before.mayHaveSideEffects;
  return own;
}

/** A replacement's turn never overlaps with the early deletion of its old object. */
function takeTurn(run: ApplyRun, execution: Execution, ctx: WritingContext): Promise<void> {
  if (execution.action !== 'replace') return applyTask(run, execution, ctx);
  const early = execution.oldObjectTurn;
  const turn = (early ? ctx.idle(early) : Promise.resolve()).then(() => {
    if (early && !execution.oldObjectDeleted) throw notDeleted();
    return applyTask(run, execution, ctx);
  });
  execution.oldObjectTurn ??= turn.catch(() => {});
  return turn;
}

const notDeleted = (): TrueupError =>
  new TrueupError(
    'DELETE_REFUSED',
    'It was not replaced, because its old object could not be deleted.',
  );

function applyRunOf(
  writing: WritingRun,
  plan: ExecutionPlan,
  executions: ReadonlyMap<Node, Execution>,
  options: ApplyOptions,
): ApplyRun {
  const sourceOf = (node: Node): OutputSource | undefined => {
    const execution = executions.get(node);
    // An absent task is applied after those that refer to it, so they go by how it was planned.
    if (node.options.absent) return execution?.planned;
    return execution?.status === 'applied' ? execution : undefined;
  };
  const observations = (): AnyObservation[] =>
    Array.from(executions.values(), ({ observation }) => observation);
  return {
    ...writing,
    ...options,
    plan,
    executions,
    resolver: createResolver(writing, sourceOf),
    needs: plan.needs.withTasks(observations),
    startedAt: writing.shared.now(),
    unplanned: [],
    hasPredecessor: new Set(
      plan.orphans.flatMap(({ replaced, entry }) => (replaced ? entry.task : [])),
    ),
  };
}
