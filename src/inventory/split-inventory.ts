import { listSome } from '../core/text.js';
import type { Stack } from '../model/stack.js';
import { formatInventory } from './format.js';
import type { Inventory } from './inventory.js';
import { readInventory } from './journal.js';
import { LocalInventory } from './local-inventory.js';
import { Lock } from './lock.js';
import { declaredIn, mentions, type Namesake } from './namesakes.js';

const LOCK_TIMEOUT_MS = 10_000;

/**
 * The inventory beside a stack's file, while it does not exist yet and other files may have written
 * the one in the working directory. It starts with the entries of that one which the stack declares.
 * A plan only reads them, and the first run that holds the lock moves them.
 */
export class SplitInventory extends LocalInventory {
  #locked = false;

  constructor(
    dir: string,
    private readonly shared: LocalInventory,
    private readonly stack: Stack,
    private readonly namesakes: readonly Namesake[],
  ) {
    super(dir);
  }

  get notice(): string {
    const { name } = this.stack;
    const files = listSome(this.namesakes.map(({ file }) => file)) || 'another stack file';
    return `${this.shared.describe(name)} may also list the objects of ${files}. So this stack keeps its inventory in ${this.describe(name)}, takes along what it declares, and deletes none of the rest. If all of that inventory is this stack's, move it there before the first apply.`;
  }

  override async swapLock(
    name: string,
    version: string,
    text: string | undefined,
  ): Promise<string | undefined> {
    const swapped = await super.swapLock(name, version, text);
    if (swapped !== undefined && name === this.stack.name) this.#locked = text !== undefined;
    return swapped;
  }

  override async read(name: string): Promise<string | undefined> {
    const text = await super.read(name);
    if (text !== undefined || name !== this.stack.name) return text;
    if (!this.#locked) return this.#textOf((await this.#split()).own);
    const signal = new AbortController().signal;
    const lock = await Lock.acquire(this.shared, name, { timeout: LOCK_TIMEOUT_MS, signal });
    try {
      const { own, rest } = await this.#split();
      const taken = this.#textOf(own);
      if (taken !== undefined) await this.write(name, taken);
      if (rest.dirty) await this.shared.write(name, this.#textOf(rest));
      return taken;
    } finally {
      await lock.release();
    }
  }

  async #split(): Promise<{ own: Inventory; rest: Inventory }> {
    const read = (): Promise<Inventory> => readInventory(this.shared, this.stack.name);
    const [own, rest] = [await read(), await read()];
    const isDeclared = declaredIn(this.stack);
    for (const entry of own.entries) {
      if (!isDeclared(entry)) own.drop(entry.slot);
      // Either file may have created an object that both declare, so neither owns it.
      else if (this.namesakes.some((other) => mentions(other, entry)))
        own.amend(entry.slot, { owned: undefined, creating: undefined, released: 'forgotten' });
      else rest.drop(entry.slot);
    }
    keepRefreshesOfEntries(own);
    if (rest.dirty) keepRefreshesOfEntries(rest);
    return { own, rest };
  }

  #textOf(inventory: Inventory): string | undefined {
    inventory.tidy();
    return inventory.isEmpty ? undefined : formatInventory(this.stack.name, inventory);
  }
}

function keepRefreshesOfEntries({ entries, pendingRefreshes }: Inventory): void {
  const keys = new Set(entries.map(({ task }) => task));
  for (const [key, triggers] of pendingRefreshes.all())
    if (![key, ...triggers].some((one) => keys.has(one))) pendingRefreshes.clear(key);
}
