import type { InventoryStore } from '../../core/store.js';
import { DigestKey } from '../../inventory/digest-key.js';
import type { InventoryEntry, StoredTarget } from '../../inventory/entry.js';
import type { Inventory } from '../../inventory/inventory.js';
import { installationOf } from '../../inventory/installation.js';
import { readInventory } from '../../inventory/journal.js';
import type { Installation } from '../../model/ownership.js';
import { OtherInventories } from './other-inventories.js';

/**
 * The inventory as one run sees it, and which task has claimed which entry. Nothing here changes
 * what is stored: that takes the `Recorder`, whose changes show here at once.
 */
export class InventoryView {
  /** The key of the run's digests of secrets, if it has one. */
  readonly key = DigestKey.fromEnvironment();
  readonly #inventory: Inventory;
  readonly #abandoned = new Set<number>();
  readonly #keyBySlot = new Map<number, string>();
  readonly #slotByKey = new Map<string, number>();
  #others: Promise<OtherInventories> | undefined;

  constructor(
    inventory: Inventory,
    readonly installation: Installation,
    private readonly store: InventoryStore,
  ) {
    this.#inventory = inventory;
  }

  static async read(store: InventoryStore, stack: string): Promise<InventoryView> {
    const inventory = await readInventory(store, stack);
    return new InventoryView(inventory, await installationOf(store, stack), store);
  }

  /** The store's other inventories. They are read on first use, which a plan without changes never makes. */
  others(): Promise<OtherInventories> {
    return (this.#others ??= OtherInventories.read(this.store, this.installation.stack));
  }

  /** Has `others` read them again. */
  expireOthers(): void {
    this.#others = undefined;
  }

  get entriesWithSecrets(): InventoryEntry[] {
    return this.#inventory.entriesWithSecrets.filter(({ slot }) => !this.#abandoned.has(slot));
  }

  get entries(): InventoryEntry[] {
    const { entries } = this.#inventory;
    return this.#abandoned.size > 0
      ? entries.filter(({ slot }) => !this.#abandoned.has(slot))
      : entries;
  }

  get(slot: number | undefined): InventoryEntry | undefined {
    return slot === undefined || this.#abandoned.has(slot) ? undefined : this.#inventory.get(slot);
  }

  /** The system that a connection reached when it was last recorded. */
  targetOf(connection: string): StoredTarget | undefined {
    return this.#inventory.targets.get(connection);
  }

  /** The keys of the connections that have a recorded target. */
  get connections(): string[] {
    return this.#inventory.targets.all().map(([key]) => key);
  }

  /** The module that defines a task type. */
  moduleOf(type: string): string | undefined {
    return this.#inventory.modules.get(type);
  }

  get hasPendingRefreshes(): boolean {
    return this.#inventory.pendingRefreshes.size > 0;
  }

  /** The keys of the tasks that have yet to be refreshed. */
  get owing(): string[] {
    return Array.from(this.#inventory.pendingRefreshes.all(), ([key]) => key);
  }

  /** The tasks whose change the task with this key has yet to be refreshed for. */
  pendingRefreshes(key: string): readonly string[] {
    return this.#inventory.pendingRefreshes.get(key);
  }

  /** Ties a task to one entry, or to none. No other task can then match that entry. */
  claim(key: string, slot: number | undefined): void {
    const former = this.#slotByKey.get(key);
    if (former === slot) return;
    if (former !== undefined) this.#keyBySlot.delete(former);
    if (slot === undefined) return void this.#slotByKey.delete(key);
    this.#slotByKey.set(key, slot);
    this.#keyBySlot.set(slot, key);
  }

  /** The slot that a task has claimed. Its entry may have been released since. */
  slotOf(key: string): number | undefined {
    return this.#slotByKey.get(key);
  }

  entryOf(key: string): InventoryEntry | undefined {
    return this.get(this.#slotByKey.get(key));
  }

  /** The key of the task that has claimed this slot. */
  claimantOf(slot: number): string | undefined {
    return this.#keyBySlot.get(slot);
  }

  /** A number for an entry that is yet to be recorded. */
  reserveSlot(): number {
    return this.#inventory.newSlot();
  }

  /** The entries for objects on a system that the stack has left. An apply releases them. */
  get abandoned(): ReadonlySet<number> {
    return this.#abandoned;
  }

  /** Hides an entry from the rest of the run. */
  abandon(slot: number): void {
    this.#abandoned.add(slot);
  }
}
