import { addTo } from '../core/objects.js';
import { formerKey } from '../graph/graph.js';
import type { Inventory } from '../inventory/inventory.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { identityOf } from '../model/identity.js';
import type { Connections } from './connections.js';
import type { TaskState } from './task-state.js';

export const entryIdentity = (entry: InventoryEntry): string =>
  JSON.stringify(entry.canonical ?? [entry.name]);

export function stateIdentity({ working }: TaskState): string | undefined {
  const identity = working && identityOf(working);
  return identity && JSON.stringify(identity);
}

/** Without an ID to go by, only its marker tells an object that the stack created from a namesake. */
export const needsMarker = ({ owned, id }: InventoryEntry): boolean =>
  owned === 'created' && id === undefined;

const wholeOf = (address: string): string => address.replace(/#[^#/]*$/, '');

const nameKey = (entry: InventoryEntry): string => `${entry.type} ${entryIdentity(entry)}`;

type Index = (key: string | undefined) => readonly number[];

const NONE: readonly never[] = [];

/** Slots by a key of their entries. It is built when first asked, since most runs need few kinds. */
function indexBy(
  entries: readonly InventoryEntry[],
  keyOf: (entry: InventoryEntry) => string | undefined,
): Index {
  let slots: Map<string, number[]> | undefined;
  return (key) => {
    if (key === undefined) return NONE;
    if (!slots) {
      slots = new Map();
      for (const entry of entries) {
        const own = keyOf(entry);
        if (own !== undefined) addTo(slots, own, entry.slot);
      }
    }
    return slots.get(key) ?? NONE;
  };
}

/** Says which inventory entry speaks of which declared task's object. */
export class Ledger {
  // These go by the entries as the run found them. They may since have changed or gone.
  readonly #byTask: Index;
  readonly #byName: Index;
  readonly #byAddress: Index;
  readonly #byId: Index;
  readonly #byWhole: Index | undefined;
  /** The types that have an entry without an address. */
  readonly #unlocated = new Set<string>();
  readonly #holders = new Map<number, TaskState>();

  constructor(
    private readonly inventory: Inventory,
    private readonly connections: Connections,
  ) {
    const { entries } = inventory;
    const guarded = entries.filter(({ protect, secrets }) => protect || secrets);
    for (const { type, address } of entries) if (address === undefined) this.#unlocated.add(type);
    this.#byTask = indexBy(entries, ({ task }) => task);
    this.#byName = indexBy(entries, nameKey);
    this.#byAddress = indexBy(entries, ({ address }) => address);
    this.#byId = indexBy(entries, ({ type, id }) => (id === undefined ? id : `${type} ${id}`));
    if (guarded.length > 0)
      this.#byWhole = indexBy(guarded, ({ address }) => address && wholeOf(address));
  }

  entryOf(state: TaskState): InventoryEntry | undefined {
    return this.inventory.get(state.slot);
  }

  holderOf(slot: number): TaskState | undefined {
    return this.#holders.get(slot);
  }

  hold(state: TaskState, slot: number | undefined): void {
    if (state.slot !== undefined && this.#holders.get(state.slot) === state)
      this.#holders.delete(state.slot);
    state.slot = slot;
    if (slot !== undefined) this.#holders.set(slot, state);
  }

  /** The entries last recorded under this task's key, or the key that it was renamed from. */
  byKey(state: TaskState): InventoryEntry[] {
    return this.#free(state, this.#byTask(state.key), this.#byTask(formerKey(state.node)));
  }

  /** The entries for what this task names: its object, and earlier objects of that name. */
  byName(state: TaskState): InventoryEntry[] {
    const { address, node } = state;
    // Where both sides have an address, that alone decides.
    const named = address === undefined || this.#unlocated.has(node.type);
    const identity = named ? stateIdentity(state) : undefined;
    const namesakes = this.#byName(identity && `${node.type} ${identity}`);
    return this.#free(state, namesakes, this.#byAddress(address)).filter((entry) =>
      address !== undefined && entry.address !== undefined
        ? entry.address === address
        : entry.type === node.type &&
          entryIdentity(entry) === stateIdentity(state) &&
          this.sameSystem(entry, state),
    );
  }

  /** Other entries, with protection or secrets, for this task's object, a part of it, or what it is a part of. */
  overlapping({ address, slot }: TaskState): readonly InventoryEntry[] {
    if (address === undefined || !this.#byWhole) return NONE;
    return this.#byWhole(wholeOf(address))
      .flatMap((other) => (other !== slot && this.inventory.get(other)) || [])
      .filter(({ replaced }) => !replaced);
  }

  /** The entry for the object with this ID. */
  byId(state: TaskState, id: unknown): InventoryEntry | undefined {
    const sameType = this.#free(state, this.#byId(`${state.node.type} ${String(id)}`));
    const hasId = (entry: InventoryEntry): boolean =>
      entry.id !== undefined && String(entry.id) === String(id);
    return (
      sameType.find((entry) => hasId(entry) && this.sameSystem(entry, state)) ??
      this.byName(state).find(hasId)
    );
  }

  /** False only if the two are known to be on different systems. A connection's name proves nothing. */
  sameSystem(entry: InventoryEntry, state: TaskState): boolean {
    const keys = state.used.map((connection) => this.connections.keyOf(connection));
    const kind = (key: string): string | undefined => key.split('@')[0];
    if (keys.length === 0 && !state.unread) return entry.connection === state.connection;
    return (entry.uses ?? []).every((recorded) =>
      keys.every(
        (key) =>
          kind(key) !== kind(recorded) ||
          this.connections.targetOf(key)?.id === this.inventory.targets.get(recorded)?.id,
      ),
    );
  }

  /** The entries in these slots that no other task has taken. */
  #free(state: TaskState, ...lists: (readonly number[])[]): InventoryEntry[] {
    const entries: InventoryEntry[] = [];
    for (const slots of lists) {
      for (const slot of slots) {
        const entry = this.inventory.get(slot);
        if (entry && (this.#holders.get(slot) ?? state) === state && !entries.includes(entry))
          entries.push(entry);
      }
    }
    return entries;
  }
}
