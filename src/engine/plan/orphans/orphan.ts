import { addTo } from '../../../core/objects.js';
import { settledPaths, type InventoryEntry } from '../../../inventory/entry.js';
import type { Connection } from '../../../model/connections/connection.js';
import type { Blocker } from '../../../model/ownership.js';
import type { AnyObservation } from '../../observe/observation.js';
import type { InventoryView } from '../../ownership/inventory-view.js';
import type { Redactor } from '../../run/redactor.js';
import { subjectOf, type Subject } from '../../run/task-context.js';
import type { Step, Undeclared } from '../../types.js';
import type { DeleteTarget } from '../delete-target.js';
import { destroys, type Decision } from '../planned-task.js';
import { byTask, deletionShown, identityShown, scopesShown, withSite } from '../steps.js';

/** An inventory entry whose object may have to go: no task claims it, or the stack is destroyed. */
export interface Candidate {
  readonly entry: InventoryEntry;
  /** Its successor exists, so it is deleted even without `prune`. */
  readonly replaced: boolean;
  /** In a destroy, the task that still declares it. */
  readonly declaredAs: AnyObservation | undefined;
}

/** An orphan whose object is to be deleted, and then its entry. */
export interface OrphanToDelete extends Candidate {
  readonly fate: 'delete';
  /** A clause for people, such as `no longer declared`. */
  readonly reason: string;
  readonly target: DeleteTarget;
  /** The connections that the object was found through. */
  readonly connections: readonly Connection[];
  /** What its type says has to go, or let go of it, first. */
  readonly blockers?: readonly KnownBlocker[] | undefined;
  /** The keys of the tasks that have to wait for its deletion. */
  readonly before?: readonly string[];
}

/**
 * An orphan that is not deleted.
 * - `keep`: the object and its entry stay.
 * - `release`: the object stays, and its entry is removed.
 * - `gone`: the object no longer exists, and its entry is removed.
 */
export interface SparedOrphan extends Candidate {
  readonly fate: 'keep' | 'release' | 'gone';
  readonly reason: string;
  /** The object, if it was read and found. */
  readonly target: DeleteTarget | undefined;
  readonly connections: readonly Connection[];
  /** It is released, and would be lost with what it lies within, so that has to stay. */
  readonly isContained?: boolean;
  /** It is released, and a task that only reads finds the object by this entry's ID. */
  readonly isLookedUp?: boolean;
  /** It would be released, and is kept only as the reason to keep what it refers to. */
  readonly isRemembered?: boolean;
}

export type Orphan = OrphanToDelete | SparedOrphan;

/** A declared task, as far as the planning of orphans needs it. */
export type DeclaredTask = Pick<Decision, 'action' | 'observation' | 'changes'>;

/** A blocker, and which of the stack's objects it is, if any. */
export interface KnownBlocker extends Pick<Blocker, 'label' | 'releasedBy'> {
  readonly task?: DeclaredTask;
  readonly entry?: InventoryEntry;
}

export const isDeleted = (orphan: Orphan): orphan is OrphanToDelete => orphan.fate === 'delete';

type Read = Candidate & Partial<Pick<SparedOrphan, 'target' | 'connections'>>;

export const spare = (
  { entry, replaced, declaredAs, target, connections = [] }: Read,
  fate: SparedOrphan['fate'],
  reason = '',
): SparedOrphan => ({ entry, replaced, declaredAs, target, connections, fate, reason });

/**
 * The entries that none of these tasks claims. `superseded` are the slots of objects that a task
 * makes anew under another identity.
 */
export function undeclaredEntries(
  inventory: InventoryView,
  observations: readonly AnyObservation[],
  superseded: readonly number[] = [],
): Candidate[] {
  const unclaimed = inventory.entries.filter(
    ({ slot }) => inventory.claimantOf(slot) === undefined,
  );
  if (unclaimed.length === 0) return [];
  const predecessors = new Set([
    ...superseded,
    ...observations.flatMap(({ actual, key, supersedes }) => {
      // One that is gone back from takes its own predecessor along.
      const taker =
        supersedes === undefined ? inventory.entryOf(key) : inventory.get(supersedes.slot);
      return actual ? [supersedes?.slot, taker?.replaces] : [];
    }),
  ]);
  return unclaimed.map((entry) => ({
    entry,
    replaced: entry.replaced ?? predecessors.has(entry.slot),
    declaredAs: undefined,
  }));
}

export function subjectOfOrphan(orphan: Candidate | Orphan): Subject {
  const { entry, declaredAs } = orphan;
  const connections = 'connections' in orphan ? [...orphan.connections] : [];
  const isOwnWork = entry.owned === 'created' && !declaredAs?.node.options.absent;
  const recorded = { key: entry.task, managedPaths: isOwnWork ? settledPaths(entry) : undefined };
  return declaredAs
    ? { ...subjectOf(declaredAs.node, connections), ...recorded }
    : {
        ...recorded,
        declared: undefined,
        connection: entry.connection,
        timeout: undefined,
        connections,
      };
}

export function stepOfOrphan(redactor: Redactor, orphan: OrphanToDelete): Step {
  const { entry, target, reason, declaredAs, before } = orphan;
  const changes = deletionShown(redactor, target);
  const more = { ...identityShown(redactor, target.instance), ...(before && { before }) };
  const step = { task: entry.task, action: 'delete', changes, reason, ...more } as const;
  return withSite({ ...step, ...scopesShown(declaredAs?.node) }, declaredAs?.node.task);
}

/** The orphans that stay in the inventory, as plans and results list them. */
export const undeclaredIn = (orphans: readonly Orphan[]): Undeclared[] =>
  orphans
    .filter(({ fate }) => fate === 'keep')
    .map(({ entry: { task, id }, replaced, reason }) => ({
      task,
      // Its successor goes by the same key.
      reason: replaced && id !== undefined ? `old object ${id}: ${reason}` : reason,
    }))
    .sort(byTask);

/** The addresses of all that these tasks and orphans delete. */
export function addressesToDelete(
  tasks: readonly DeclaredTask[],
  orphans: readonly Orphan[],
): Set<string> {
  const declared = tasks.filter(destroys).map(({ observation }) => observation);
  const undeclared = orphans.filter(isDeleted).map(({ entry }) => entry);
  return new Set([...declared, ...undeclared].flatMap(({ address }) => address ?? []));
}

/** By slot, the orphans that have to go before it: those that depend on it, or block it. */
export function dependantsBySlot<O extends Orphan>(orphans: readonly O[]): Map<number, O[]> {
  const dependants = new Map<number, O[]>();
  const bySlot = new Map(orphans.map((orphan) => [orphan.entry.slot, orphan]));
  for (const orphan of orphans) {
    const { entry } = orphan;
    const blockers = (isDeleted(orphan) ? (orphan.blockers ?? []) : []).flatMap(
      (blocker) => (blocker.entry && bySlot.get(blocker.entry.slot)) ?? [],
    );
    const blocking = new Set(blockers.map((other) => other.entry.slot));
    for (const other of blockers) addTo(dependants, entry.slot, other);
    // What a type says of the live objects counts for more than the recorded order.
    for (const slot of entry.dependsOn ?? [])
      if (!blocking.has(slot)) addTo(dependants, slot, orphan);
  }
  return dependants;
}
