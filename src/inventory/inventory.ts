import { byText } from '../core/objects.js';
import { laterMembers, type InventoryEntry, type Patch, type StoredTarget } from './entry.js';
import { PendingRefreshes } from './pending-refreshes.js';
import { TrackedMap } from './tracked-map.js';

/** A stack's inventory in memory. Changes reach the store only through a `Journal`. */
export class Inventory {
  readonly targets = new TrackedMap<string, StoredTarget>();
  readonly pendingRefreshes = new PendingRefreshes();
  readonly modules = new TrackedMap<string, string>();
  readonly #entries = new TrackedMap<number, InventoryEntry>();
  /** What a later release has put in the header, and in patches. It is written back as it is. */
  laterHeader: object = {};
  readonly #laterPatches: object[] = [];
  /** Every slot whose entry has, or once had, secrets. */
  readonly #secretSlots = new Set<number>();
  #lastSlot = 0;

  get dirty(): boolean {
    return [this.#entries, this.targets, this.pendingRefreshes, this.modules].some(
      (part) => part.dirty,
    );
  }

  get isEmpty(): boolean {
    return this.#entries.size + this.pendingRefreshes.size + this.#laterPatches.length === 0;
  }

  get entries(): InventoryEntry[] {
    return this.#entries.values();
  }

  get entriesWithSecrets(): InventoryEntry[] {
    const entries = Array.from(this.#secretSlots, (slot) => this.get(slot));
    return entries.flatMap((entry) => (entry?.secrets ? entry : []));
  }

  get(slot: number | undefined): InventoryEntry | undefined {
    return slot === undefined ? undefined : this.#entries.get(slot);
  }

  /** A number that no entry has or mentions. */
  newSlot(): number {
    return ++this.#lastSlot;
  }

  put(entry: InventoryEntry): void {
    const compact: Record<string, unknown> = { ...laterMembers(entry) };
    for (const key in entry) {
      const value = entry[key as keyof InventoryEntry];
      if (value !== undefined && !(Array.isArray(value) && value.length === 0))
        compact[key] = value;
    }
    this.#entries.set(entry.slot, compact as unknown as InventoryEntry);
    this.#index(entry);
  }

  #index({ slot, replaces = 0, dependsOn = [], follows = [], secrets }: InventoryEntry): void {
    if (secrets?.length) this.#secretSlots.add(slot);
    this.#lastSlot = Math.max(this.#lastSlot, slot, replaces);
    for (const other of [...dependsOn, ...follows])
      this.#lastSlot = Math.max(this.#lastSlot, other);
  }

  amend(slot: number, change: Partial<InventoryEntry>): void {
    const entry = this.get(slot);
    if (entry) this.put({ ...entry, ...change });
  }

  drop(slot: number): void {
    this.#entries.set(slot, undefined);
  }

  /** Applies a stored line, without marking anything as changed. */
  load({ put, drop, targets, owed, alsoOwed, modules, ...later }: Patch): void {
    if (Object.keys(later).length > 0) this.#laterPatches.push(later);
    for (const entry of put ?? []) {
      this.#entries.load(entry.slot, entry);
      this.#index(entry);
    }
    for (const slot of drop ?? []) this.#entries.load(slot, null);
    for (const key in targets) this.targets.load(key, targets[key] ?? null);
    if (owed || alsoOwed) this.pendingRefreshes.load(owed, alsoOwed);
    for (const key in modules) this.modules.load(key, modules[key] ?? null);
  }

  /** The changes since the last call. */
  takePatch(): Patch {
    const entries = this.#entries.take();
    const { cleared, added } = this.pendingRefreshes.take();
    const put = entries.flatMap(([, entry]) => entry ?? []);
    const drop = entries.flatMap(([slot, entry]) => (entry ? [] : slot));
    return {
      ...(put.length > 0 && { put }),
      ...(drop.length > 0 && { drop }),
      ...section('targets', this.targets.take()),
      ...section('owed', cleared),
      ...section('alsoOwed', added),
      ...section('modules', this.modules.take()),
    };
  }

  /** Everything, as patches: one for the tables, and one for each entry. */
  snapshot(): Patch[] {
    const tables = {
      ...section('targets', this.targets.all()),
      ...section('owed', this.pendingRefreshes.all()),
      ...section('modules', this.modules.all()),
    };
    return [
      tables,
      ...this.#laterPatches,
      ...this.entries.sort((a, b) => a.slot - b.slot).map((entry) => ({ put: [entry] })),
    ];
  }

  /** Forgets the entries, targets and modules that have nothing to say any more. */
  tidy(): void {
    for (const { slot, released, secrets, within } of this.entries) {
      if (released === 'foreign' && !secrets && !within?.some((other) => this.get(other)?.owned))
        this.drop(slot);
    }
    const { entries } = this;
    const used = new Set(entries.flatMap((entry) => entry.uses ?? []));
    const types = new Set(entries.map((entry) => entry.type));
    for (const [key] of this.targets.all()) if (!used.has(key)) this.targets.set(key, undefined);
    for (const [type] of this.modules.all())
      if (!types.has(type)) this.modules.set(type, undefined);
  }
}

function section<V>(name: keyof Patch, rows: [string, V][]): Patch {
  return rows.length === 0
    ? {}
    : { [name]: Object.fromEntries(rows.sort(([a], [b]) => byText(a, b))) };
}
