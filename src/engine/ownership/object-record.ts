import type { InventoryEntry, StoredTarget } from '../../inventory/entry.js';

/** What an inventory entry says about an object, apart from its number and how far a write got. */
export type EntryContents = Omit<
  InventoryEntry,
  | 'slot'
  | 'doubtful'
  | 'unsettled'
  | 'creating'
  | 'expects'
  | 'confirmed'
  | 'deleting'
  | 'replaces'
  | 'replaced'
>;

/** All that has to be stored so that a later run can find one object again. */
export interface ObjectRecord {
  readonly contents: EntryContents;
  /** By connection, the system that the object was reached on. */
  readonly targets: readonly (readonly [connection: string, target: StoredTarget])[];
}

/** The record of an object that carries the stack's marker, and is missing from the inventory. */
export interface RecoveredRecord extends ObjectRecord {
  readonly slot: number;
}
