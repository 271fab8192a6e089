import type { InventoryStore } from '../../core/store.js';
import { laterMembers, settledPaths, type InventoryEntry } from '../../inventory/entry.js';
import type { Inventory } from '../../inventory/inventory.js';
import { installationOf } from '../../inventory/installation.js';
import { Journal, readInventory } from '../../inventory/journal.js';
import type { Lock } from '../../inventory/lock.js';
import { projectOf } from '../../inventory/project.js';
import { moduleOf } from '../../inventory/stored-tasks.js';
import type { Installation } from '../../model/ownership.js';
import type { Stack } from '../../model/stack.js';
import { InventoryView } from './inventory-view.js';
import type { ObjectRecord, RecoveredRecord } from './object-record.js';

/** What an announcement adds for an object that does not exist yet. */
export interface Creation {
  readonly token: string;
  /** The slot of the object that the new one takes over from. */
  readonly replaces: number | undefined;
  readonly expects: InventoryEntry['expects'];
}

const union = <T>(a: readonly T[] = [], b: readonly T[] = []): T[] =>
  [...new Set([...a, ...b])].sort();

/**
 * The only writer of the inventory, and it cannot be had without the lock. Its methods are the life
 * of an entry, which docs/architecture.md draws. A change is durable after `commit` or `finish`.
 */
export class Recorder {
  readonly view: InventoryView;
  readonly #stack: Stack;
  readonly #inventory: Inventory;
  readonly #journal: Journal;
  readonly #lock: Lock;
  readonly #typesSeen = new Set<string>();
  #declaredKeys: ReadonlySet<string> | undefined;
  #abandonedCount = 0;

  private constructor(
    stack: Stack,
    store: InventoryStore,
    inventory: Inventory,
    lock: Lock,
    installation: Installation,
  ) {
    this.view = new InventoryView(inventory, installation, store);
    this.#stack = stack;
    this.#inventory = inventory;
    this.#journal = new Journal(store, stack.name, inventory, lock);
    this.#lock = lock;
  }

  static async open(stack: Stack, store: InventoryStore, lock: Lock): Promise<Recorder> {
    const inventory = await readInventory(store, stack.name);
    return new Recorder(stack, store, inventory, lock, await installationOf(store, stack.name));
  }

  /**
   * Says that a write is about to be made. Until it is settled the object may be in its old state
   * or its new one, so the entry keeps the old dependencies and paths beside the new.
   */
  announce(record: ObjectRecord, creation?: Creation): InventoryEntry {
    const { task, dependsOn, within, refersTo, paths } = record.contents;
    const before = this.view.entryOf(task);
    const managed = union(paths, before?.paths);
    const settled = new Set(creation ? paths : before && settledPaths(before));
    const doubtful = managed.filter((path) => !settled.has(path));
    return this.#put(record, {
      dependsOn: union(dependsOn, before?.dependsOn),
      within: union(within, creation ? [] : before?.within),
      refersTo: union(refersTo, creation ? [] : before?.refersTo),
      paths: managed,
      doubtful: doubtful.length > 0 ? doubtful : undefined,
      // The object that was found may be of an earlier declaration.
      receipt: creation ? undefined : before?.receipt,
      unsettled: true,
      replaces: creation?.replaces ?? before?.replaces,
      creating: creation?.token,
      expects: creation?.expects,
    });
  }

  /** Says that the object in this slot is about to be deleted. */
  announceDeletion(slot: number): void {
    this.#inventory.amend(slot, { unsettled: true, deleting: true });
  }

  /** Says that an announced creation has happened. A later run knows the object by `id`, if any. */
  confirm(slot: number, id: string | number | undefined): void {
    const confirmed = { confirmed: true, expects: undefined } as const;
    this.#inventory.amend(slot, id === undefined ? confirmed : { ...confirmed, id });
  }

  /** Says that the task is about to make new values for these `once` fields. */
  renew(key: string, generations: InventoryEntry['generations']): void {
    const entry = this.view.entryOf(key);
    if (entry)
      this.#inventory.amend(entry.slot, { generations: { ...entry.generations, ...generations } });
  }

  /** Says which values of `once` outputs the task's object has been given. */
  take(key: string, taken: InventoryEntry['taken']): void {
    const slot = this.view.slotOf(key);
    if (slot !== undefined) this.#inventory.amend(slot, { taken });
  }

  /** Says that the task's object, whose outputs go into `writeOnly` fields, is about to be written. */
  revise(key: string, revision: string): void {
    const slot = this.view.slotOf(key);
    if (slot !== undefined) this.#inventory.amend(slot, { revision });
  }

  /** Says what the task's object has been given in its `writeOnly` fields. */
  send(key: string, sent: InventoryEntry['sent']): void {
    const slot = this.view.slotOf(key);
    if (slot !== undefined) this.#inventory.amend(slot, { sent });
  }

  /** Says that the entry has no object, so that one which turns up under its name is not owned. */
  disown(slot: number): void {
    this.#inventory.amend(slot, { owned: undefined, marked: undefined });
  }

  /** Says that the object now carries this installation's marker. */
  adopt(slot: number): void {
    this.#inventory.amend(slot, { owned: 'adopted', released: undefined });
  }

  /** Protects an entry's object, whatever else the run gets to do. */
  protect(slot: number): void {
    this.#inventory.amend(slot, { protect: true });
  }

  /** Has a task go back to the object in `slot`, which then takes over from its own successor. */
  reinstate(slot: number, { slot: successor, id }: Pick<InventoryEntry, 'slot' | 'id'>): void {
    const predecessor = this.#inventory.get(successor)?.replaces;
    if (predecessor !== undefined && predecessor !== slot) this.#markReplaced(predecessor);
    this.#inventory.amend(successor, { id, replaces: undefined });
    this.#inventory.amend(slot, { replaced: undefined, replaces: successor });
  }

  /** Says that the object in this slot is not to take over from any other. */
  detach(slot: number): void {
    this.#inventory.amend(slot, { replaces: undefined });
  }

  /** Says that an absent task's object is gone. One that it was to take over from is due to go too. */
  removed(slot: number): void {
    const predecessor = this.#inventory.get(slot)?.replaces;
    if (predecessor !== undefined) this.#markReplaced(predecessor);
    this.release(slot);
  }

  /** Says that the object is as declared. One that it takes over from is then due to be deleted. */
  settle(record: ObjectRecord): InventoryEntry {
    const predecessor = this.view.entryOf(record.contents.task)?.replaces;
    const entry = this.#put(record);
    if (predecessor !== undefined) this.#markReplaced(predecessor);
    return entry;
  }

  /**
   * Sets an object aside so that its successor can be created beside it, and returns its slot. The
   * task no longer claims that entry.
   */
  retire(record: ObjectRecord): number {
    const before = this.view.entryOf(record.contents.task);
    const { slot, replaces } = this.announce(record);
    // The declaration's dependencies are the successor's, and some may be successors themselves.
    if (before) {
      const { dependsOn, within, refersTo, liesIn } = before;
      this.#inventory.amend(slot, { dependsOn, within, refersTo, liesIn });
    }
    // An object that is replaced before it was settled still takes over from its own predecessor.
    if (replaces !== undefined) this.#markReplaced(replaces);
    this.#inventory.amend(slot, { replaces: undefined });
    this.view.claim(record.contents.task, undefined);
    return slot;
  }

  /** Removes an entry, with any refresh that is pending for a task that is no longer declared. */
  release(slot: number): void {
    const key = this.#inventory.get(slot)?.task;
    if (key !== undefined) this.#clearRefreshesIfUndeclared(key);
    this.#inventory.drop(slot);
  }

  /**
   * Lets go of an object that stays. The entry is kept, as `released`, if it still has something to
   * say: `hasMarker` that the object may carry the stack's marker, `isContained` that deleting what
   * it lies within would take it along, or else where its secrets are.
   */
  letGo(
    slot: number,
    released: NonNullable<InventoryEntry['released']>,
    { hasMarker = false, isContained = false },
  ): void {
    const entry = this.#inventory.get(slot);
    if (!entry) return;
    const within = isContained ? entry.within : undefined;
    if (!hasMarker && !within && !entry.secrets) return this.release(slot);
    this.#clearRefreshesIfUndeclared(entry.task);
    const { task, type, name, identity, id, canonical, address, connection, uses, secrets } = entry;
    const object = { type, name, identity, id, canonical, address, connection, uses };
    this.#inventory.put({
      slot,
      task,
      ...object,
      dependsOn: within,
      within,
      liesIn: within && entry.liesIn,
      secrets,
      released,
    });
  }

  /** Ends the stack's ownership. The entry stays only for protection, secret paths or marks of writes. */
  handOver({ contents, targets }: ObjectRecord): void {
    const unowned = { ...contents, owned: undefined, paths: undefined };
    const { slot, ...entry } = this.settle({ contents: unowned, targets });
    const hasMarks = entry.generations ?? entry.revision;
    if (!entry.protect && !entry.secrets?.length && !entry.released && !hasMarks)
      this.release(slot);
  }

  /** Enters an object that the stack created, and whose entry was lost. */
  recover(record: RecoveredRecord): void {
    this.#put(record, { slot: record.slot });
  }

  /** Lets a connection reach another system, until an object is next recorded through it. */
  expectMove(connection: string): void {
    const { targets } = this.#inventory;
    const target = targets.get(connection);
    if (target) targets.set(connection, { ...target, mayMove: true });
  }

  /** Notes that the task `key` has to be refreshed because `trigger` changes. */
  requestRefresh(key: string, trigger: string): void {
    this.#inventory.pendingRefreshes.add(key, trigger);
  }

  clearRefreshes(key: string): void {
    this.#inventory.pendingRefreshes.clear(key);
  }

  clearAllRefreshes(): void {
    for (const [key] of this.#inventory.pendingRefreshes.all()) this.clearRefreshes(key);
  }

  /** Throws unless the lock is held. It asks nobody, so it is cheap enough for every write. */
  assertLocked(): void {
    this.#lock.assertHeld();
  }

  /** Makes all changes durable and checks the lock with the store. It comes before every write. */
  commit(): Promise<void> {
    this.#releaseAbandoned();
    return this.#journal.commit();
  }

  /** The last commit of a run. It leaves the inventory compact. */
  finish(): Promise<void> {
    this.#releaseAbandoned();
    return this.#journal.finish();
  }

  #put({ contents, targets }: ObjectRecord, extra?: Partial<InventoryEntry>): InventoryEntry {
    // The old target's entries have to go in the same commit that records the new target.
    this.#releaseAbandoned();
    const { task, type, connection, uses } = contents;
    const before = this.view.entryOf(task);
    const entry: InventoryEntry = {
      slot: extra?.slot ?? before?.slot ?? this.view.reserveSlot(),
      ...contents,
      uses: union(uses, before?.connection === connection ? before?.uses : []),
      generations: before?.generations,
      revision: before?.revision,
      sent: before?.sent,
      taken: extra?.creating ? undefined : before?.taken,
      ...extra,
      ...(before && !extra?.creating && laterMembers(before)),
    };
    const stored = this.#inventory.targets;
    for (const [key, target] of targets) {
      const former = stored.get(key);
      const now = former?.id === target.id ? { ...former, ...target } : { ...target };
      delete now.mayMove;
      stored.set(key, now);
    }
    this.#recordModule(type);
    this.#inventory.put(entry);
    this.view.claim(task, entry.slot);
    if (before && before.task !== task) this.#moveRefreshes(before.task, task);
    return entry;
  }

  #markReplaced(slot: number): void {
    this.#inventory.amend(slot, { replaced: true, protect: undefined });
  }

  #recordModule(type: string): void {
    const { modules } = this.#inventory;
    if (this.#typesSeen.has(type) || modules.get(type)) return;
    this.#typesSeen.add(type);
    modules.set(type, moduleOf(type, projectOf(this.#stack)));
  }

  #moveRefreshes(from: string, to: string): void {
    for (const trigger of this.view.pendingRefreshes(from)) this.requestRefresh(to, trigger);
    this.#clearRefreshesIfUndeclared(from);
  }

  #clearRefreshesIfUndeclared(key: string): void {
    if (this.view.pendingRefreshes(key).length === 0) return;
    this.#declaredKeys ??= new Set(this.#stack.declarations.map((one) => one.key));
    if (!this.#declaredKeys.has(key)) this.clearRefreshes(key);
  }

  #releaseAbandoned(): void {
    const { abandoned } = this.view;
    if (abandoned.size === this.#abandonedCount) return;
    this.#abandonedCount = abandoned.size;
    for (const slot of abandoned) this.#inventory.drop(slot);
  }
}
