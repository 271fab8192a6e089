import { withoutCycles } from '../../graph/cycles.js';
import { deleteObject } from '../apply/delete.js';
import { visitToWrite, type WritingContext, type WritingRun } from '../apply/writing-context.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { keepForDependant, keepIfRefused } from '../plan/orphans/keep.js';
import type { Needs } from '../plan/orphans/needs.js';
import {
  addressesToDelete,
  dependantsBySlot,
  isDeleted,
  stepOfOrphan,
  subjectOfOrphan,
  type DeclaredTask,
  type Orphan,
  type OrphanToDelete,
} from '../plan/orphans/orphan.js';
import type { Failure } from '../run/failures.js';
import { replanPrune } from './replan-prune.js';

/** What became of an orphan. `orphan` has its final fate, which may not be the planned one. */
export interface OrphanOutcome {
  readonly orphan: Orphan;
  /** Whether the plan had a step that deletes it. One that this run replaced has none. */
  readonly planned: boolean;
  readonly deleted: boolean;
  readonly failure: Failure | undefined;
}

/** Carries out the fates of a plan's orphans. */
export class Pruner {
  /** By slot. */
  #orphans: Map<number, Orphan>;
  #needs: Needs;
  readonly #deleted = new Set<number>();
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
      failure: this.#failures.get(slot),
    }));
  }

  /** Deletes the orphans that would make a declared task's deletion fail. */
  async deleteBlocking(): Promise<void> {
    const { blockingOrphans, tasks } = this.plan;
    await this.#deleteInOrder(blockingOrphans, tasks);
    this.run.failures.throwIfAny();
    if (blockingOrphans.length > 0) this.run.shared.expireReads();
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
    for (const { entry, fate } of left())
      if (fate === 'release' || fate === 'gone') this.run.recorder.release(entry.slot);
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
    const waitsFor = withoutCycles(orphans, ({ entry }) => dependants.get(entry.slot) ?? []);
    const addresses = addressesToDelete(tasks, orphans);
    await visitToWrite(this.run, {
      items: orphans,
      subjectOf: subjectOfOrphan,
      waitsFor,
      needs: this.#needs,
      work: async (orphan, ctx) => {
        if (!isDeleted(orphan)) return;
        const kept = waitsFor(orphan).find(
          ({ entry }) => this.#orphans.get(entry.slot)?.fate === 'keep',
        );
        if (kept) this.#orphans.set(orphan.entry.slot, keepForDependant(orphan, kept.entry));
        else await this.#delete(orphan, ctx, addresses);
      },
      onFailure: ({ entry }, failure) => this.#failures.set(entry.slot, failure),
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
    try {
      await deleteObject(this.run, orphan.target, slot, ctx, addresses);
    } catch (error) {
      this.#orphans.set(slot, keepIfRefused(redactor, orphan, error));
      return reporter.emit({ type: 'checked', task });
    }
    this.#deleted.add(slot);
    recorder.release(slot);
    const ms = performance.now() - started;
    reporter.emit({ type: 'done', task, step: stepOfOrphan(orphan), ms });
  }
}

const bySlot = (orphans: readonly Orphan[]): Map<number, Orphan> =>
  new Map(orphans.map((orphan) => [orphan.entry.slot, orphan]));
