import { messageOf, toTrueupError, TrueupError } from '../core/errors.js';
import { byText } from '../core/objects.js';
import type { InventoryStore, OtherInventory } from '../core/store.js';
import { parseInventory } from './format.js';

/** One inventory of a store. */
export interface ListedStack {
  readonly stack: string;
  /** Its place in a store that is shared, else what the store calls it. */
  readonly where: string;
  /** How many objects it records, and how many of those the stack owns. Missing with `error`. */
  readonly objects?: number;
  readonly owned?: number;
  /** Why it cannot be read. */
  readonly error?: TrueupError;
}

/** No stack can have this name, so every inventory of a store is another's. */
const NO_STACK = '';

/** The inventories of a store, by name. `known` is a stack to look for even if it cannot list. */
export async function listStacks(store: InventoryStore, known?: string): Promise<ListedStack[]> {
  const inventories = await readAll(store, known).catch((cause: unknown) => {
    if (cause instanceof TrueupError) throw cause;
    throw new TrueupError('INVENTORY_FAILED', `Cannot list the stacks: ${messageOf(cause)}`, {
      hint: 'Check the rights to list and read that store.',
      cause,
    });
  });
  return inventories
    .map((inventory) => summarize(store, inventory))
    .sort((a, b) => byText(a.stack, b.stack) || byText(a.where, b.where));
}

async function readAll(store: InventoryStore, known?: string): Promise<OtherInventory[]> {
  const others = [...((await store.readOthers?.(known ?? NO_STACK)) ?? [])];
  if (known === undefined) return others;
  const text = await store.read(known);
  if (text === undefined) return others;
  return [{ stack: known, place: await store.place?.(), text }, ...others];
}

function summarize(store: InventoryStore, { stack, place, text }: OtherInventory): ListedStack {
  const where = place ?? store.describe(stack);
  try {
    const entries = parseInventory(stack, text, where).entries.filter(({ released }) => !released);
    const owned = entries.filter((entry) => entry.owned).length;
    return { stack, where, objects: entries.length, owned };
  } catch (error) {
    return { stack, where, error: toTrueupError(error) };
  }
}
