// What the store's inventories tell a hook about addresses other than its own.
import type { InventoryEntry } from '../../inventory/entry.js';
import type { Connection } from '../../model/connections/connection.js';
import type { Connections } from './connections.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import { PART } from '../ownership/other-inventories.js';
import { strongestClaim, systemsOf } from './other-claims.js';

export type Addresses = Iterable<string> | (() => Promise<Iterable<string>>);

interface Services {
  readonly inventory: InventoryView;
  readonly connections: Connections;
  readonly partial: boolean;
  readonly prunes: boolean;
}

/** As for an absent task, another stack's mere use of an object does not count. */
export async function findKeptByOthers(
  services: Services,
  used: readonly Connection[],
  addresses: Addresses,
): Promise<Map<string, string>> {
  const [own, others] = [unreadEntries(services), await services.inventory.others()];
  const kept = new Map<string, string>();
  if (own.size === 0 && others.isEmpty) return kept;
  const all = typeof addresses === 'function' ? await addresses() : addresses;
  const systems = systemsOf(services.connections, used);
  for (const address of all) {
    const owner = strongestClaim(others.claimsAt({ address, ...systems }));
    const reason = owner && owner.kind !== 'declares' ? owner.reason : own.get(address);
    if (reason !== undefined) kept.set(address, reason);
  }
  return kept;
}

/** By address, why an object of this stack stays although no task of the run speaks for it. */
function unreadEntries({ inventory, partial, prunes }: Services): Map<string, string> {
  const whyItStays = ({ task, protect, released, owned }: InventoryEntry): string | undefined => {
    if (protect) return `it is protected as ${task}`;
    if (released) return undefined;
    if (partial) return `this run leaves out its task ${task}`;
    return owned && !prunes ? `only a prune deletes the former task ${task}` : undefined;
  };
  const reasons = new Map<string, string>();
  for (const entry of inventory.entries) {
    const { slot, address } = entry;
    if (address === undefined || inventory.claimantOf(slot) !== undefined) continue;
    const reason = whyItStays(entry);
    if (reason !== undefined) reasons.set(address.replace(PART, ''), reason);
  }
  return reasons;
}

export async function holdsSecret(
  { inventory, connections }: Services,
  used: readonly Connection[],
  address: string,
): Promise<boolean> {
  const isOwn = (entry: InventoryEntry): boolean =>
    [entry.address, entry.address?.replace(PART, '')].includes(address);
  if (inventory.entriesWithSecrets.some(isOwn)) return true;
  // An inventory that cannot be read may record one.
  const others = await inventory.others().catch(() => undefined);
  const claims = others?.claimsAt({ address, ...systemsOf(connections, used) });
  return claims?.some(({ entry }) => entry.secrets) ?? true;
}
