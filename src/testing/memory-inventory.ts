import type { InventoryStore, OtherInventory, StoredLock } from '../core/store.js';

/** An inventory that lasts as long as the object does, so that a test leaves no `.trueup/` behind. */
export class MemoryInventory implements InventoryStore {
  /** @internal */
  protected readonly texts = new Map<string, string | undefined>();
  /** @internal */
  protected readonly locks = new Map<string, StoredLock>();

  describe(): string {
    return 'in memory';
  }

  async read(stack: string): Promise<string | undefined> {
    return this.texts.get(stack);
  }

  async readOthers(stack: string): Promise<OtherInventory[]> {
    return [...this.texts].flatMap(([other, text]) =>
      other === stack || text === undefined ? [] : { stack: other, text },
    );
  }

  async write(stack: string, text: string | undefined): Promise<void> {
    this.texts.set(stack, text);
  }

  async append(stack: string, text: string): Promise<void> {
    this.texts.set(stack, (this.texts.get(stack) ?? '') + text);
  }

  async readLock(stack: string): Promise<StoredLock> {
    return this.locks.get(stack) ?? { text: undefined, version: '0' };
  }

  async swapLock(
    stack: string,
    version: string,
    text: string | undefined,
  ): Promise<string | undefined> {
    if (version !== (this.locks.get(stack)?.version ?? '0')) return undefined;
    const next = { text, version: String(Number(version) + 1) };
    this.locks.set(stack, next);
    return next.version;
  }
}
