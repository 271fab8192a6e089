import { addTo, isNil } from '../../core/objects.js';
import { formerKey, type Node } from '../../graph/graph.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import type { Connection, Target } from '../../model/connections/connection.js';
import { identityOf } from '../../model/identity.js';
import type { Task } from '../../model/task.js';
import type { InventoryView } from './inventory-view.js';

/** What a declared task says about which object it means. */
export interface ObjectName {
  readonly node: Node;
  /** The task with its values resolved, if they could be. */
  readonly instance: Task | undefined;
  readonly address: string | undefined;
  readonly connections: readonly Connection[];
  /** Set if the object was not looked for, so that `connections` may be incomplete. */
  readonly unread: string | undefined;
}

/** Says which system a connection reaches. */
export interface Targets {
  keyOf(connection: Connection): string;
  targetOf(key: string): Target | undefined;
}

export const identityOfEntry = (entry: InventoryEntry): string =>
  JSON.stringify(entry.canonical ?? [entry.name]);

/** Equal to `identityOfEntry` for the same object. Undefined while a part of it is unknown. */
export function identityOfTask(instance: Task | undefined): string | undefined {
  const identity = instance && identityOf(instance);
  return identity && JSON.stringify(identity);
}

/** Without an ID, only a marker tells the object that the stack created from one of the same name. */
export const needsMarker = ({ owned, id }: InventoryEntry): boolean =>
  owned === 'created' && id === undefined;

/** `ADDRESS` for `ADDRESS#part`. */
const withoutPart = (address: string): string => address.replace(/#[^#/]*$/, '');

type Index = (key: string | undefined) => readonly number[];

const NONE: readonly never[] = [];

/** Slots by a key of their entries. It is built on first use, since most runs need few indexes. */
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

/**
 * Finds the inventory entries that may stand for a task's object. It indexes the entries that the
 * run began with, returns them as they are now, and leaves out those that another task has claimed.
 */
export class EntryMatcher {
  readonly #byTask: Index;
  readonly #byName: Index;
  readonly #byAddress: Index;
  readonly #byId: Index;
  /** Only entries with protection or secrets, by their address without its part. */
  readonly #guarded: Index | undefined;
  readonly #typesWithoutAddress = new Set<string>();

  constructor(
    private readonly inventory: InventoryView,
    private readonly targets: Targets,
  ) {
    const { entries } = inventory;
    const guarded = entries.filter(({ protect, secrets }) => protect || secrets);
    for (const { type, address } of entries)
      if (address === undefined) this.#typesWithoutAddress.add(type);
    this.#byTask = indexBy(entries, ({ task }) => task);
    this.#byName = indexBy(entries, (entry) => `${entry.type} ${identityOfEntry(entry)}`);
    this.#byAddress = indexBy(entries, ({ address }) => address);
    this.#byId = indexBy(entries, ({ type, id }) => (id === undefined ? id : `${type} ${id}`));
    if (guarded.length > 0)
      this.#guarded = indexBy(guarded, ({ address }) => address && withoutPart(address));
  }

  /** The entries last recorded under this task's key, or the key that it was renamed from. */
  byKey({ node }: ObjectName): InventoryEntry[] {
    return this.#unclaimed(
      node,
      this.#byTask(node.key),
      this.#byTask(formerKey(node)),
      this.#claimedBy(node),
    );
  }

  /** The entries for what this task names: its object, and earlier objects of that name. */
  byName(name: ObjectName): InventoryEntry[] {
    const { address, node } = name;
    // Where both the task and the entry have an address, that alone decides.
    const claimed = this.inventory.entryOf(node.key);
    const needsIdentity =
      address === undefined ||
      this.#typesWithoutAddress.has(node.type) ||
      (claimed && !claimed.address);
    const identity = needsIdentity ? identityOfTask(name.instance) : undefined;
    const sameName = this.#byName(identity && `${node.type} ${identity}`);
    return this.#unclaimed(node, sameName, this.#byAddress(address), this.#claimedBy(node)).filter(
      (entry) =>
        address !== undefined && entry.address !== undefined
          ? entry.address === address
          : entry.type === node.type &&
            identityOfEntry(entry) === identity &&
            this.sameSystem(entry, name),
    );
  }

  /** The entry for the object with this ID. */
  byId(name: ObjectName, id: unknown): InventoryEntry | undefined {
    const sameType = this.#unclaimed(name.node, this.#byId(`${name.node.type} ${String(id)}`));
    const hasId = (entry: InventoryEntry): boolean =>
      entry.id !== undefined && String(entry.id) === String(id);
    return (
      sameType.find((entry) => hasId(entry) && this.sameSystem(entry, name)) ??
      this.byName(name).find(hasId)
    );
  }

  /**
   * Other tasks' entries that have protection or secrets, and are for this task's object, a part of
   * it, or the object that it is a part of.
   */
  overlapping({ address, node }: ObjectName): readonly InventoryEntry[] {
    if (address === undefined || !this.#guarded) return NONE;
    const own = this.inventory.slotOf(node.key);
    return this.#guarded(withoutPart(address))
      .flatMap((slot) => (slot !== own && this.inventory.get(slot)) || [])
      .filter(({ replaced }) => !replaced);
  }

  /** Where entries that this task has not claimed say that its object has secrets. */
  secretsOfOthers(name: ObjectName, id: InventoryEntry['id'] | null): readonly string[] {
    if (!this.#guarded) return NONE;
    const { key, type } = name.node;
    const own = this.inventory.slotOf(key);
    const isSame = (entry: InventoryEntry): boolean =>
      (isNil(id) || String(entry.id ?? id) === String(id)) && this.sameSystem(entry, name);
    return [
      ...this.#byName(`${type} ${identityOfTask(name.instance)}`),
      ...this.#byId(isNil(id) ? undefined : `${type} ${String(id)}`),
    ].flatMap((slot) => {
      const entry = slot === own ? undefined : this.inventory.get(slot);
      return entry?.secrets && isSame(entry) ? entry.secrets : NONE;
    });
  }

  /** The other entries, claimed or not, that protect the object of this one or a part of it. */
  protectorsOf(entry: InventoryEntry): readonly InventoryEntry[] {
    if (!this.#guarded) return NONE;
    const { slot, type, id, address } = entry;
    const isSame = (other: InventoryEntry): boolean =>
      address !== undefined && other.address !== undefined
        ? other.address === address || withoutPart(other.address) === address
        : other.connection === entry.connection && (other.id ?? id) === (id ?? other.id);
    return [
      ...this.#byName(`${type} ${identityOfEntry(entry)}`),
      ...this.#guarded(address && withoutPart(address)),
    ]
      .flatMap((one) => (one !== slot && this.inventory.get(one)) || [])
      .filter((other) => other.protect && !other.replaced && isSame(other));
  }

  /** False only if the two are known to be on different systems. A connection's name proves nothing. */
  sameSystem(entry: InventoryEntry, name: ObjectName): boolean {
    const { targets } = this;
    const keys = name.connections.map((connection) => targets.keyOf(connection));
    const kind = (key: string): string | undefined => key.split('@')[0];
    if (keys.length === 0 && !name.unread) return entry.connection === name.node.connection;
    return (entry.uses ?? []).every((recorded) =>
      keys.every(
        (key) =>
          kind(key) !== kind(recorded) ||
          targets.targetOf(key)?.id === targets.targetOf(recorded)?.id,
      ),
    );
  }

  /** It may have been recorded in this run, and so be in no index. */
  #claimedBy({ key }: Node): readonly number[] {
    const slot = this.inventory.slotOf(key);
    return slot === undefined ? NONE : [slot];
  }

  #unclaimed({ key }: Node, ...lists: (readonly number[])[]): InventoryEntry[] {
    const entries: InventoryEntry[] = [];
    for (const slots of lists) {
      for (const slot of slots) {
        const entry = this.inventory.get(slot);
        const free = (this.inventory.claimantOf(slot) ?? key) === key;
        if (entry && free && !entries.includes(entry)) entries.push(entry);
      }
    }
    return entries;
  }
}
