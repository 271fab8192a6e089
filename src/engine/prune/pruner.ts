import { addTo } from '../../core/objects.js';
import { withoutCycles } from '../../graph/cycles.js';
import { acyclicPreferences, type Preference } from '../../graph/preferences.js';
import { PRUNE_EARLY } from '../../model/scheduling.js';
import type { EarlyDeletion } from '../apply/apply-tasks.js';
import { deleteObject } from '../apply/delete.js';
import { visitToWrite, type WritingContext, type WritingRun } from '../apply/writing-context.js';
import type { WriteTracker } from '../apply/written.js';
import { guardsItself } from '../plan/delete-target.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { keepForDependant, keepIfRefused } from '../plan/orphans/keep.js';
import type { Needs } from '../plan/orphans/needs.js';
import {
  addressesToDelete,
  dependantsBySlot,
  isDeleted,
  spare,
  stepOfOrphan,
  subjectOfOrphan,
  type DeclaredTask,
  type Orphan,
  type OrphanToDelete,
} from '../plan/orphans/orphan.js';
import type { Failure } from '../run/failures.js';
import type { Visits } from '../run/task-runner.js';
import { GateOrder } from './gate-order.js';
import { replanPrune } from './replan-prune.js';

/** What became of an orphan. `orphan` has its final fate, which may not be the planned one. */
export interface OrphanOutcome {
  readonly orphan: Orphan;
  /** Whether the plan had a step that deletes it. One that this run replaced has none. */
  readonly planned: boolean;
  readonly deleted: boolean;
  readonly written: WriteTracker['written'];
  readonly failure: Failure | undefined;
}

/** Carries out the fates of a plan's orphans. */
export class Pruner {
  /** By slot. */
  #orphans: Map<number, Orphan>;
  #needs: Needs;
  readonly #deleted = new Set<number>();
  readonly #trackers = new Map<number, WriteTracker>();
  readonly #failures = new Map<number, Failure>();

  constructor(
    private readonly run: WritingRun,
    private readonly plan: ExecutionPlan,
  ) {
    this.#orphans = bySlot(plan.orphans);
    this.#needs = plan.needs;
  }

  get outcomes(): OrphanOutcome[] {
    const planned = bySlot(this.plan.orphans);
    return Array.from(this.#orphans, ([slot, orphan]) => ({
      orphan,
      planned: planned.get(slot)?.fate === 'delete',
      deleted: this.#deleted.has(slot),
      written: this.#trackers.get(slot)?.written,
      failure: this.#failures.get(slot),
    }));
  }

  /** The deletions that some task has to wait for. A refusal fails one, since that task cannot go on. */
  earlyDeletions(): EarlyDeletion[] {
    const { waits, addresses } = this.plan.deletions;
    return [...new Set([...waits.values()].flat())].flatMap((turn) => {
      const orphan = typeof turn === 'number' ? this.#orphans.get(turn) : undefined;
      if (!orphan || !isDeleted(orphan)) return [];
      const { slot } = orphan.entry;
      return {
        slot,
        subject: subjectOfOrphan(orphan),
        perform: (ctx) => this.#delete(orphan, ctx, addresses),
        fail: (failure) => void this.#failures.set(slot, failure),
      };
    });
  }

  /** Keeps the objects that these tasks have replaced, since their successors are not ready. */
  keepPredecessorsOf(tasks: readonly DeclaredTask[]): void {
    const keys = new Set(tasks.map(({ observation }) => observation.key));
    for (const [slot, orphan] of this.#orphans) {
      if (
        isDeleted(orphan) &&
        orphan.replaced &&
        keys.has(orphan.entry.task) &&
        !this.#deleted.has(slot)
      )
        this.#orphans.set(slot, spare(orphan, 'keep', 'its successor is not ready'));
    }
  }

  /** Judges the orphans again after writes to `tasks`. Call it before `prune` if there were any. */
  async replan(tasks: readonly DeclaredTask[]): Promise<void> {
    const { orphans, needs } = await replanPrune(this.run, tasks, this.#orphans);
    const deleted = [...this.#orphans.values()].filter(({ entry }) =>
      this.#deleted.has(entry.slot),
    );
    this.#orphans = bySlot([...deleted, ...orphans]);
    this.#needs = needs;
  }

  /** The last phase of a run in which nothing has failed. */
  async prune(tasks: readonly DeclaredTask[]): Promise<void> {
    const left = (): Orphan[] =>
      [...this.#orphans.values()].filter(({ entry }) => !this.#deleted.has(entry.slot));
    const { recorder } = this.run;
    for (const orphan of left()) {
      const { slot } = orphan.entry;
      if (orphan.fate === 'gone') recorder.release(slot);
      if (orphan.fate !== 'release') continue;
      const released = orphan.isLookedUp ? 'forgotten' : orphan.entry.released;
      const hasMarker = released === 'forgotten';
      recorder.letGo(slot, released ?? 'foreign', { hasMarker, isContained: orphan.isContained });
    }
    await this.#deleteInOrder(left(), tasks);
    this.run.failures.throwIfAny(left().some(isDeleted));
  }

  /** Deletes each orphan after those that depend on it, and keeps it if one of those is kept. */
  async #deleteInOrder(orphans: readonly Orphan[], tasks: readonly DeclaredTask[]): Promise<void> {
    const total = orphans.filter(isDeleted).length;
    if (total === 0) return;
    this.run.reporter.emit({ type: 'phase', phase: 'prune', total });
    const dependants = dependantsBySlot(orphans);
    // Entries were recorded at different times, so together they can form a cycle.
    const neededBy = withoutCycles(orphans, ({ entry }) => dependants.get(entry.slot) ?? []);
    const waitsFor = withFollowers(orphans, neededBy);
    const gates = new GateOrder(orphans, waitsFor);
    const addresses = addressesToDelete(tasks, orphans);
    const { shared, redactor, reporter } = this.run;
    const startedAt = shared.now();
    const deletedAt = new Map<Orphan, number>();
    const visits: Omit<Visits<Orphan, WritingContext>, 'items'> = {
      subjectOf: subjectOfOrphan,
      needs: this.#needs,
      work: async (orphan, ctx) => {
        if (!isDeleted(orphan)) return;
        const isKept = ({ entry }: Orphan): boolean =>
          this.#orphans.get(entry.slot)?.fate === 'keep';
        const groups = gates
          .groupsOf(orphan)
          .map((group) => gates.outcomeOf(group, isKept, deletedAt));
        const kept = neededBy(orphan).find(isKept) ?? groups.find((one) => one.kept)?.kept;
        const { slot, task } = orphan.entry;
        if (kept) return void this.#orphans.set(slot, keepForDependant(orphan, kept.entry));
        // Only a type that looks at its contents has to see that its dependants have gone.
        const after = guardsItself(orphan.target.instance)
          ? [...waitsFor(orphan), ...groups.map(({ last }) => last)]
          : [];
        ctx.requireFreshReads(
          after.reduce((time, one) => Math.max(time, deletedAt.get(one) ?? 0), startedAt),
        );
        try {
          await this.#delete(orphan, ctx, addresses);
          deletedAt.set(orphan, shared.now());
        } catch (error) {
          this.#orphans.set(slot, keepIfRefused(redactor, orphan, error));
          reporter.emit({ type: 'checked', task });
        }
      },
      onFailure: ({ entry }, failure) => this.#failures.set(entry.slot, failure),
    };
    const early = gates.withAllBefore(orphans.filter(goesEarly));
    await visitToWrite(this.run, {
      ...visits,
      items: [...early],
      waitsFor,
      groupsOf: (orphan) => gates.groupsOf(orphan),
    });
    if ([...early].some(({ entry }) => this.#failures.has(entry.slot))) return;
    await visitToWrite(this.run, {
      ...visits,
      items: orphans.filter((one) => !early.has(one)),
      waitsFor: (orphan) => waitsFor(orphan).filter((one) => !early.has(one)),
      groupsOf: gates.groupsWithout(early),
    });
  }

  async #delete(
    orphan: OrphanToDelete,
    ctx: WritingContext,
    addresses: ReadonlySet<string>,
  ): Promise<void> {
    const { reporter, recorder, redactor } = this.run;
    const { slot, task } = orphan.entry;
    const started = performance.now();
    reporter.emit({ type: 'start', task, action: 'delete' });
    const tracker: WriteTracker = { written: undefined };
    this.#trackers.set(slot, tracker);
    await deleteObject(this.run, orphan.target, slot, ctx, addresses, tracker);
    this.#deleted.add(slot);
    recorder.release(slot);
    const ms = performance.now() - started;
    reporter.emit({ type: 'done', task, step: stepOfOrphan(redactor, orphan), ms });
  }
}

const goesEarly = (orphan: Orphan): boolean =>
  isDeleted(orphan) && orphan.target.instance[PRUNE_EARLY]?.(orphan.target.actual.values) === true;

/** The same edges, and where they allow it, from each orphan to those that were applied after it. */
function withFollowers(
  orphans: readonly Orphan[],
  edgesOf: (orphan: Orphan) => readonly Orphan[],
): (orphan: Orphan) => readonly Orphan[] {
  const all = bySlot(orphans);
  const wanted = orphans.flatMap((follower) =>
    (follower.entry.follows ?? []).flatMap((slot): Preference<Orphan>[] => {
      const orphan = all.get(slot);
      return orphan ? [[orphan, follower]] : [];
    }),
  );
  const followers = new Map<Orphan, Orphan[]>();
  for (const [orphan, follower] of acyclicPreferences(wanted, edgesOf))
    addTo(followers, orphan, follower);
  return (orphan) =>
    followers.has(orphan)
      ? [...new Set([...edgesOf(orphan), ...followers.get(orphan)!])]
      : edgesOf(orphan);
}

const bySlot = (orphans: readonly Orphan[]): Map<number, Orphan> =>
  new Map(orphans.map((orphan) => [orphan.entry.slot, orphan]));
