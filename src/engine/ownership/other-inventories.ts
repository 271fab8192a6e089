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
import { describeInstallation, type Installation } from '../../model/ownership.js';

/** An object, in the terms that inventories share. */
export interface RecordedObject extends ObjectKey, Pick<InventoryEntry, 'address'> {
  /** By connection, the system that it is on. */
  readonly targets: readonly (readonly [connection: string, target: StoredTarget | undefined])[];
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

const PART = /#[^#/]*$/;

const kindOf = (connection: string): string | undefined => connection.split('@')[0];

/** The objects that the other installations in a store have entries for. */
export class OtherInventories {
  readonly #index = new Map<string, Indexed[]>();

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
    const keys = [nameKey(object), `id ${type} ${id}`, `address ${address}`];
    const whole = new Set(keys.flatMap((key) => this.#index.get(key) ?? []));
    const parts = this.#index.get(`part ${address}`) ?? [];
    return [
      ...[...whole]
        .filter((one) => isSame(object, one))
        .map((one) => ({ ...one, isPart: !!one.container })),
      ...parts.map((one) => ({ ...one, isPart: true })),
    ];
  }

  /** The entries that have secrets, and are for this object, a part of it, or what it is a part of. */
  secretsIn(object: RecordedObject): InventoryEntry[] {
    const whole = this.#index.get(`address ${object.address?.replace(PART, '')}`) ?? [];
    const overlapping: Omit<Indexed, 'targets'>[] = [...this.claimsOn(object), ...whole];
    return overlapping.flatMap(({ entry, container }) =>
      entry.secrets && !container ? entry : [],
    );
  }

  #add(installation: Installation, text: string): void {
    const inventory = parseOther(installation, text);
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
  const entry: Omit<RecordedObject, 'targets'> = container ?? own;
  // A name is protected, also for a later object of which that stack knows nothing yet.
  const goesByName = !container && own.protect && own.canonical !== undefined;
  if (haveOtherIds(object, entry) && !goesByName) return false;
  if (object.address !== undefined && entry.address !== undefined)
    return object.address === entry.address;
  return object.targets.every(([own, here]) =>
    targets.every(
      ([other, there]) => kindOf(own) !== kindOf(other) || !here || !there || here.id === there.id,
    ),
  );
}
