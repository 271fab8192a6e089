import { TrueupError } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import type { Node } from '../../../graph/graph.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import type { Existing } from '../../observe/observation.js';
import type { Run } from '../../run/run.js';
import { isReleasedByUpdate } from '../guards/blockers.js';
import type { Turn } from '../execution-plan.js';
import {
  dependantsBySlot,
  isDeleted,
  type DeclaredTask,
  type KnownBlocker,
  type Orphan,
  type OrphanToDelete,
} from '../orphans/orphan.js';
import { replacesInPlace, type PlannedTask } from '../planned-task.js';
import { declaredReferences, type DeclaredReference } from '../references.js';
import { Users, type Use } from '../guards/users.js';
import { findInService } from './in-service.js';
import type { DeletionOrder } from './order.js';

/** An object that is deleted before the prune. */
interface Doomed {
  readonly turn: Turn;
  readonly isReplaced: boolean;
  /** Another object takes its place under the same ID, so a mere reference to it holds again. */
  readonly comesBack: boolean;
}

const refusal = (detail: string, hint: string, isProtected = false): TrueupError =>
  new TrueupError(isProtected ? 'PROTECTED' : 'DELETE_REFUSED', detail, { hint });

/**
 * For each object that is deleted before the prune, finds what lies in it, uses it or blocks it.
 * Such a thing is put first in the order if the run deals with it. If it stays, the method throws.
 */
export class Obstacles {
  readonly #users: Users;
  readonly #orphans: ReadonlyMap<number, Orphan>;
  readonly #dependants: ReadonlyMap<number, readonly OrphanToDelete[]>;
  /** By slot, the entries that are recorded as lying within it, and that no task of the run has read. */
  readonly #contents = new Map<number, InventoryEntry[]>();
  /** The same for those that only refer to it, where nothing has read their objects. */
  readonly #referrers = new Map<number, InventoryEntry[]>();
  /** By task, the references to it from tasks that the run leaves out. */
  readonly #leftOut = new Map<Node, (DeclaredReference & { readonly user: Node })[]>();
  readonly #inService: ReadonlyMap<number, PlannedTask>;
  readonly #typesWithUnknownNames: ReadonlySet<string>;

  constructor(
    private readonly run: Run,
    tasks: readonly PlannedTask[],
    orphans: readonly Orphan[],
    private readonly order: DeletionOrder,
  ) {
    const { graph, inventory } = run;
    this.#users = new Users(run, tasks, orphans);
    this.#orphans = new Map(orphans.map((orphan) => [orphan.entry.slot, orphan]));
    this.#dependants = dependantsBySlot(orphans.filter(isDeleted));
    this.#inService = findInService(tasks, orphans);
    this.#typesWithUnknownNames = new Set(
      tasks.flatMap(({ observation: { unread, node } }) =>
        unread === 'unknown' && !node.options.absent ? node.type : [],
      ),
    );
    // A run that skips orphans is a watch's look at a few tasks. It leaves deleting to a full pass.
    if (run.skipOrphans) return;
    const read = new Set<string | undefined>(
      tasks.flatMap(({ observation: { key, unread } }) => (unread ? [] : key)),
    );
    for (const entry of inventory.entries) {
      if (read.has(inventory.claimantOf(entry.slot))) continue;
      for (const slot of entry.within ?? []) addTo(this.#contents, slot, entry);
      if (this.#orphans.has(entry.slot)) continue;
      for (const slot of entry.refersTo ?? []) addTo(this.#referrers, slot, entry);
    }
    const selected = new Set(tasks.map(({ observation }) => observation.node));
    for (const user of graph.nodes) {
      if (selected.has(user) || user.options.absent) continue;
      for (const one of declaredReferences(graph, user))
        addTo(this.#leftOut, one.node, { ...one, user });
    }
  }

  /** For a task that is absent, or deletes its old object first. */
  clearForTask(observation: Existing, blockers: readonly KnownBlocker[]): void {
    const { node, entry, schema } = observation;
    const isReplaced = !node.options.absent;
    const doomed = { turn: node, isReplaced, comesBack: isReplaced && !schema.id };
    for (const { user, fixed } of this.#leftOut.get(node) ?? []) {
      if (!fixed && doomed.comesBack) continue;
      throw refusal(
        `${user.key} ${fixed ? 'would be lost with it' : 'refers to it'}, and is left out of this run.`,
        'Run both, or the whole stack.',
        fixed && user.options.protect,
      );
    }
    this.#clear(doomed, entry, this.#users.of(observation), blockers);
  }

  /** For an orphan that has to go before a task. */
  clearForOrphan({ entry, target, blockers = [] }: OrphanToDelete): void {
    const uses = this.#users.of({ ...target, entry, node: undefined });
    this.#clear({ turn: entry.slot, isReplaced: false, comesBack: false }, entry, uses, blockers);
  }

  #clear(
    doomed: Doomed,
    entry: InventoryEntry | undefined,
    uses: readonly Use[],
    blockers: readonly KnownBlocker[],
  ): void {
    const { turn } = doomed;
    for (const use of uses) {
      if (use.task) this.#clearUser(doomed, use.task, use);
      else if (use.fixed) this.#clearEntry(turn, use.entry, 'would be lost with it');
      else if (!doomed.comesBack && !this.#inService.has(use.entry.slot))
        this.#clearEntry(turn, use.entry, 'refers to it');
    }
    for (const inner of (entry && this.#contents.get(entry.slot)) ?? [])
      this.#clearEntry(turn, inner, 'would be lost with it');
    for (const other of (!doomed.comesBack && entry && this.#referrers.get(entry.slot)) || [])
      this.#clearEntry(turn, other, 'refers to it');
    for (const blocker of blockers) this.#clearBlocker(doomed, blocker);
    for (const { entry: other } of (entry && this.#dependants.get(entry.slot)) ?? []) {
      // A task whose identity is not known yet may turn out to name it, so it goes only if it must.
      if (!this.#typesWithUnknownNames.has(other.type) && !this.#inService.has(other.slot))
        this.order.require(turn, other.slot, `${other.task} depends on it.`);
    }
  }

  #clearEntry(turn: Turn, entry: InventoryEntry, how: string): void {
    const orphan = this.#orphans.get(entry.slot);
    if (orphan?.fate === 'gone') return;
    if (this.#inService.has(entry.slot)) {
      throw refusal(
        `The old object of ${entry.task} ${how}, and its successor has not taken over yet.`,
        'Finish or revert that replacement first.',
      );
    }
    if (orphan?.fate === 'delete')
      return this.order.require(turn, entry.slot, `${entry.task} ${how}.`);
    const why = entry.released
      ? "it is not this stack's to delete"
      : (orphan?.reason ?? 'this run does not read it');
    throw refusal(
      `${entry.task} ${how}, and stays: ${why}.`,
      !orphan && !entry.released
        ? 'Run the whole stack, with no task ignored.'
        : entry.owned
          ? 'Apply with --prune (prune) to delete that one too. If it is protected, lift that first.'
          : 'Delete that one yourself, or declare it with { adopt: true } or { absent: true }.',
      entry.protect,
    );
  }

  #clearUser({ turn, comesBack }: Doomed, task: DeclaredTask, use: Use): void {
    const { node, isProtected, lifecycle } = task.observation;
    const { key, field, fixed, remains } = use;
    const how = fixed ? `${key} would be lost with it` : `The ${field} of ${key} refers to it`;
    if (fixed && (task.action === 'delete' || replacesInPlace(task)))
      return this.order.require(turn, node, `${how}.`);
    if (!fixed && (comesBack || !remains)) {
      if (!comesBack && task.action) this.order.prefer(turn, node);
      return;
    }
    const hint =
      task.action === 'replace'
        ? "Give that task { replace: 'deleteFirst' }, or apply it first."
        : lifecycle === 'Sync'
          ? `Declare another ${field} for that task, without ignore, or declare it absent.`
          : `Its lifecycle, ${lifecycle}, keeps this run from changing that.`;
    throw refusal(
      `${how}, and ${fixed ? 'is not replaced with it' : 'this run leaves that so'}.`,
      hint,
      fixed && isProtected,
    );
  }

  #clearBlocker({ turn, isReplaced }: Doomed, blocker: KnownBlocker): void {
    const { label, task, entry } = blocker;
    if (entry) return this.#clearEntry(turn, entry, 'blocks its deletion');
    const name = task ? `${label} (${task.observation.key})` : label;
    const node = task?.observation.node;
    const comesLater = node && isReplaced && this.order.comesAfter(node, turn);
    const goes = task?.action === 'delete' || replacesInPlace(task);
    if (node && (goes || (isReleasedByUpdate(blocker) && !comesLater)))
      return this.order.require(turn, node, `It is blocked by ${name}.`);
    throw refusal(
      `It cannot be deleted: ${name} blocks that, and ${comesLater && task?.action ? 'is written only after it' : 'stays'}.`,
      comesLater
        ? `Remove or detach that first, in an apply of its own. Or give ${node.key} { replace: 'deleteFirst' }, to have it deleted and made again too.`
        : 'Remove or detach that first.',
    );
  }
}
