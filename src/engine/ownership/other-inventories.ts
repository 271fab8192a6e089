import { TrueupError } from '../../core/errors.js';
import { addTo } from '../../core/objects.js';
import type { InventoryStore } from '../../core/store.js';
import {
  textOfKey,
  type InventoryEntry,
  type ObjectKey,
  type StoredTarget,
} from '../../inventory/entry.js';
import { isInventoryOf, parseInventory } from '../../inventory/format.js';
import { inStore } from '../../inventory/store-errors.js';
import { kindOfKey } from '../../model/connections/connection.js';
import { describeInstallation, type Installation } from '../../model/ownership.js';

/** An object, in the terms that inventories share. */
export interface RecordedObject extends ObjectKey, Pick<InventoryEntry, 'address'> {
  /** By connection, the system that it is on. */
  readonly targets: readonly (readonly [connection: string, target: StoredTarget | undefined])[];
  /** Whether one of those connections reaches that system. Undefined if that cannot be told. */
  reaches(connection: string, target: StoredTarget): boolean | undefined;
}

/** What another installation's inventory says about an object. */
export interface OtherClaim {
  readonly installation: Installation;
  readonly entry: InventoryEntry;
  /** The entry is for a part of the object, or for something that lies within it. */
  readonly isPart: boolean;
}

interface Indexed extends Pick<RecordedObject, 'targets'> {
  readonly installation: Installation;
  readonly entry: InventoryEntry;
  /** Set where it is indexed under what it lies within. */
  readonly container?: ObjectKey;
}

const nameKey = (object: ObjectKey): string => textOfKey({ ...object, id: undefined });

/** The end of the address of a part, such as a line of a file. */
export const PART = /#[^#/]*$/;

/** The objects that the other installations in a store have entries for. */
export class OtherInventories {
  readonly #index = new Map<string, Indexed[]>();
  /** By kind of connection, the IDs of the systems that the entries are on. */
  readonly #targetIds = new Map<string | undefined, Set<string>>();

  static async read(store: InventoryStore, stack: string): Promise<OtherInventories> {
    const others = new OtherInventories();
    const read = await inStore(store, stack, 'list the neighbours of', async () => [
      ...((await store.readOthers?.(stack)) ?? []),
    ]);
    for (const { text, stack: name, place } of read)
      if (isInventoryOf(name, text)) others.#add({ stack: name, place }, text);
    return others;
  }

  /** The entries that may be for this object, or for a part of it. */
  claimsOn(object: RecordedObject): OtherClaim[] {
    const { type, id, address } = object;
    const addresses = [address, ...this.#otherAddressesOf(object)];
    const keys = [nameKey(object), `id ${type} ${id}`, ...addresses.map((one) => `address ${one}`)];
    const whole = new Set(keys.flatMap((key) => this.#index.get(key) ?? []));
    const parts = this.#index.get(`part ${address}`) ?? [];
    return [
      ...[...whole]
        .filter((one) => isSame(object, one))
        .map((one) => ({ ...one, isPart: !!one.container })),
      ...parts.map((one) => ({ ...one, isPart: true })),
    ];
  }

  /** The same for an object of which only the address is known. */
  claimsAt(place: Omit<RecordedObject, keyof ObjectKey>): OtherClaim[] {
    return this.claimsOn({ type: '', name: '', ...place });
  }

  get isEmpty(): boolean {
    return this.#index.size === 0;
  }

  /** The entries that have secrets, and are for this object, a part of it, its whole, or another part of that. */
  secretsIn(object: RecordedObject): InventoryEntry[] {
    const whole = object.address?.replace(PART, '');
    const around = ['address', 'part'].flatMap((kind) => this.#index.get(`${kind} ${whole}`) ?? []);
    const overlapping: Omit<Indexed, 'targets'>[] = [...this.claimsOn(object), ...around];
    return overlapping.flatMap(({ entry, container }) =>
      entry.secrets && !container ? entry : [],
    );
  }

  /** Its address under each ID that another installation may have for its system. */
  #otherAddressesOf({ address, targets }: RecordedObject): (string | undefined)[] {
    return targets.flatMap(([key, here]) => {
      const ids = (here?.traits && this.#targetIds.get(kindOfKey(key))) ?? [];
      return Array.from(ids, (id) => address?.replace(here!.id, () => id));
    });
  }

  #add(installation: Installation, text: string): void {
    const inventory = parseOther(installation, text);
    for (const [key, { id }] of inventory.targets.all()) {
      const kind = kindOfKey(key);
      this.#targetIds.set(kind, (this.#targetIds.get(kind) ?? new Set<string>()).add(id));
    }
    for (const entry of inventory.entries) {
      const { type, id, address, uses = [], liesIn = [] } = entry;
      const targets = uses.map((key) => [key, inventory.targets.get(key)] as const);
      const whole = address?.replace(PART, '');
      const keys = [
        nameKey(entry),
        id !== undefined && `id ${type} ${id}`,
        address !== undefined && `address ${address}`,
        whole !== address && `part ${whole}`,
      ];
      const indexed = { installation, entry, targets };
      for (const key of keys) if (key) addTo(this.#index, key, indexed);
      for (const container of liesIn)
        addTo(this.#index, textOfKey(container), { ...indexed, container });
    }
  }
}

function parseOther(installation: Installation, text: string): ReturnType<typeof parseInventory> {
  try {
    return parseInventory(installation.stack, text, `of ${describeInstallation(installation)}`);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    throw new TrueupError(error.code, error.detail, {
      hint: 'It may own what this run would delete. Restore it, or move it away. If it is of a newer release, upgrade trueup.',
    });
  }
}

export const haveOtherIds = (a: ObjectKey, b: ObjectKey): boolean =>
  a.id !== undefined && b.id !== undefined && a.type === b.type && String(a.id) !== String(b.id);

/** False only if the two are known to be different objects. */
function isSame(object: RecordedObject, { entry: own, container, targets }: Indexed): boolean {
  const entry: Omit<RecordedObject, 'targets' | 'reaches'> = container ?? own;
  // A name is protected, also for a later object of which that stack knows nothing yet.
  const goesByName = !container && own.protect && own.canonical !== undefined;
  if (haveOtherIds(object, entry) && !goesByName) return false;
  const pairs = object.targets.flatMap(([key, here]) =>
    targets.flatMap(([other, there]) =>
      here && there && kindOfKey(key) === kindOfKey(other) ? { key, here, there } : [],
    ),
  );
  // Where the systems cannot be compared, an object that both have shows that they are one.
  const isOneSystem = ({ key, here, there }: (typeof pairs)[number]): boolean =>
    here.id === there.id ||
    (object.reaches(key, there) ?? (object.id !== undefined && object.id === entry.id));
  const { address } = object;
  if (address === undefined || entry.address === undefined) return pairs.every(isOneSystem);
  return (
    address === entry.address ||
    pairs.some(
      (pair) =>
        isOneSystem(pair) && address.replace(pair.here.id, () => pair.there.id) === entry.address,
    )
  );
}
