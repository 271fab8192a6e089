import { isDeepStrictEqual } from 'node:util';
import { byText } from '../core/objects.js';
import type { InventoryEntry, Patch, StoredTarget } from './entry.js';

/** A map that remembers which keys have really changed. */
class TrackedMap<K, V> {
  readonly #values = new Map<K, V>();
  readonly #changed = new Set<K>();

  get size(): number {
    return this.#values.size;
  }

  get dirty(): boolean {
    return this.#changed.size > 0;
  }

  get(key: K): V | undefined {
    return this.#values.get(key);
  }

  set(key: K, value: V | undefined): void {
    if (isDeepStrictEqual(this.#values.get(key), value)) return;
    if (value === undefined) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#changed.add(key);
  }

  /** Sets a value that the store already has, without marking it as changed. */
  load(key: K, value: V | null): void {
    if (value === null) this.#values.delete(key);
    else this.#values.set(key, value);
  }

  values(): V[] {
    return [...this.#values.values()];
  }

  all(): [K, V][] {
    return [...this.#values];
  }

  /** The changes since the last call, with null for a removal. */
  take(): [K, V | null][] {
    const changes = [...this.#changed].map((key): [K, V | null] => [
      key,
      this.#values.get(key) ?? null,
    ]);
    this.#changed.clear();
    return changes;
  }
}

/** A stack's inventory in memory. Changes reach the store only through a `Journal`. */
export class Inventory {
  readonly targets = new TrackedMap<string, StoredTarget>();
  readonly pendingRefreshes = new TrackedMap<string, readonly string[]>();
  readonly modules = new TrackedMap<string, string>();
  readonly #entries = new TrackedMap<number, InventoryEntry>();
  #lastSlot = 0;

  get dirty(): boolean {
    return [this.#entries, this.targets, this.pendingRefreshes, this.modules].some(
      (part) => part.dirty,
    );
  }

  get isEmpty(): boolean {
    return this.#entries.size === 0 && this.pendingRefreshes.size === 0;
  }

  get entries(): InventoryEntry[] {
    return this.#entries.values();
  }

  get(slot: number | undefined): InventoryEntry | undefined {
    return slot === undefined ? undefined : this.#entries.get(slot);
  }

  /** A number that no entry has or mentions. */
  newSlot(): number {
    return ++this.#lastSlot;
  }

  put(entry: InventoryEntry): void {
    const compact: Record<string, unknown> = {};
    for (const key in entry) {
      const value = entry[key as keyof InventoryEntry];
      if (value !== undefined && !(Array.isArray(value) && value.length === 0))
        compact[key] = value;
    }
    this.#entries.set(entry.slot, compact as unknown as InventoryEntry);
    this.#reserve(entry);
  }

  #reserve({ slot, replaces = 0, dependsOn }: InventoryEntry): void {
    this.#lastSlot = Math.max(this.#lastSlot, slot, replaces);
    for (const other of dependsOn ?? []) this.#lastSlot = Math.max(this.#lastSlot, other);
  }

  amend(slot: number, change: Partial<InventoryEntry>): void {
    const entry = this.get(slot);
    if (entry) this.put({ ...entry, ...change });
  }

  drop(slot: number): void {
    this.#entries.set(slot, undefined);
  }

  /** Applies a stored line, without marking anything as changed. */
  load({ put, drop, targets, owed, modules }: Patch): void {
    for (const entry of put ?? []) {
      this.#entries.load(entry.slot, entry);
      this.#reserve(entry);
    }
    for (const slot of drop ?? []) this.#entries.load(slot, null);
    for (const key in targets) this.targets.load(key, targets[key] ?? null);
    for (const key in owed) this.pendingRefreshes.load(key, owed[key] ?? null);
    for (const key in modules) this.modules.load(key, modules[key] ?? null);
  }

  /** The changes since the last call. */
  takePatch(): Patch {
    const entries = this.#entries.take();
    const put = entries.flatMap(([, entry]) => entry ?? []);
    const drop = entries.flatMap(([slot, entry]) => (entry ? [] : slot));
    return {
      ...(put.length > 0 && { put }),
      ...(drop.length > 0 && { drop }),
      ...section('targets', this.targets.take()),
      ...section('owed', this.pendingRefreshes.take()),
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
      ...this.entries.sort((a, b) => a.slot - b.slot).map((entry) => ({ put: [entry] })),
    ];
  }

  /** Forgets the targets and modules that no entry needs any more. */
  tidy(): void {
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
