import type { Duration } from './duration.js';

/**
 * A stack's lock as it is stored. `version` changes with every swap, and a held lock never repeats
 * an earlier one.
 */
export interface StoredLock {
  /** Undefined while nobody holds the lock. */
  readonly text: string | undefined;
  readonly version: string;
}

/** The inventory of another installation, as `readOthers` gives it. */
export interface OtherInventory {
  readonly stack: string;
  /** What `place` returns for the store that it is in. */
  readonly place?: string | undefined;
  readonly text: string;
}

/**
 * Where inventories are kept. A store holds two texts for each stack, the inventory and the lock,
 * and needs to understand neither. Each write must be durable by the time it resolves.
 */
export interface InventoryStore {
  /** How long the lock stays valid once its holder stops renewing it. The default is one minute. */
  readonly lockExpiry?: Duration | undefined;
  /** Where the stack's inventory is, for messages. */
  describe(stack: string): string;
  /** The whole text, or undefined if there is none. A failed read must reject. */
  read(stack: string): Promise<string | undefined>;
  /** Replaces the text, all or nothing. Undefined removes it. */
  write(stack: string, text: string | undefined): Promise<void>;
  /** Adds to the end of existing text. A crash may leave only the start of the addition. */
  append(stack: string, text: string): Promise<void>;
  readLock(stack: string): Promise<StoredLock>;
  /** Sets the lock only if it is still at `version`. Resolves to the new version, if it was. */
  swapLock(stack: string, version: string, text: string | undefined): Promise<string | undefined>;
  /**
   * For a store that is shared: a short text, the same for everyone, that tells it from other
   * stores. Markers name it, so it holds no secret and never changes.
   */
  place?(): Promise<string>;
  /**
   * The IDs of objects that it has had to create for itself, such as its namespace. A stack that
   * declares one then updates it, where its reviewed plan was to create it.
   */
  createdIds?(): readonly string[];
  /** The store's other inventories. They are asked before an object is deleted. */
  readOthers?(stack: string): Promise<Iterable<OtherInventory>>;
}
