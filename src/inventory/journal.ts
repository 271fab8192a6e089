import { setImmediate } from 'node:timers/promises';
import type { InventoryStore } from '../core/store.js';
import { formatInventory, formatLine, parseInventory } from './format.js';
import { Inventory } from './inventory.js';
import type { Lock } from './lock.js';
import { inStore } from './store-errors.js';

export async function readInventory(store: InventoryStore, stack: string): Promise<Inventory> {
  const text = await inStore(store, stack, 'read', () => store.read(stack));
  return text === undefined ? new Inventory() : parseInventory(stack, text, store.describe(stack));
}

/**
 * Makes changes to an inventory durable. It is written whole at the first commit and at the end,
 * and appended to in between, so the cost stays linear however many commits there are.
 */
export class Journal {
  #state: 'untouched' | 'written' | 'appended' | 'broken' = 'untouched';
  #last: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(
    private readonly store: InventoryStore,
    private readonly stack: string,
    private readonly inventory: Inventory,
    private readonly lock: Lock,
  ) {}

  /**
   * Resolves once all changes so far are durable and the lock is known to be held. Callers who
   * arrive together share one write.
   */
  commit(): Promise<void> {
    return (this.#next ??= this.#enqueue(async () => {
      await setImmediate();
      await this.lock.check();
      this.#next = undefined;
      if (this.inventory.dirty || this.#state === 'broken') await this.#save();
    }));
  }

  /**
   * Leaves a compact inventory, or none if it would be empty. Writes nothing if nothing changed.
   */
  finish(): Promise<void> {
    return this.#enqueue(async () => {
      this.inventory.tidy();
      const current = this.#state === 'untouched' || this.#state === 'written';
      if (current && !this.inventory.dirty) return;
      await this.lock.check();
      this.inventory.takePatch();
      await this.#write(
        this.inventory.isEmpty ? undefined : formatInventory(this.stack, this.inventory),
      );
    });
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    return (this.#last = this.#last.then(work, work));
  }

  async #save(): Promise<void> {
    const patch = this.inventory.takePatch();
    // After an earlier run or a failed write, the text may end in half a line, so do not append to
    // it.
    const whole = this.#state === 'untouched' || this.#state === 'broken';
    this.#state = 'broken';
    if (whole) await this.#write(formatInventory(this.stack, this.inventory));
    else
      await inStore(this.store, this.stack, 'write', () =>
        this.store.append(this.stack, formatLine(patch)),
      );
    this.#state = whole ? 'written' : 'appended';
  }

  #write(text: string | undefined): Promise<void> {
    return inStore(this.store, this.stack, 'write', () => this.store.write(this.stack, text));
  }
}
