import type { InventoryStore } from '../core/store.js';
import type { Installation } from '../model/ownership.js';
import { inStore } from './store-errors.js';

export async function installationOf(store: InventoryStore, stack: string): Promise<Installation> {
  const place = await inStore(store, stack, 'locate', async () => store.place?.());
  return Object.freeze(place === undefined ? { stack } : { stack, place });
}
