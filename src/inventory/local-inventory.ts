import { randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { decodeText } from '../core/decode.js';
import { milliseconds, type Duration } from '../core/duration.js';
import { codeOf, TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import type { InventoryStore, OtherInventory, StoredLock } from '../core/store.js';

/**
 * Inventories in a folder: `STACK.jsonl`, and the lock in `STACK.lock/`.
 *
 * Files offer no compare-and-swap, but only one process can create a given name. So each state of
 * the lock is a file named by a rising number, the highest counts, and a swap creates the next.
 */
export class LocalInventory implements InventoryStore {
  readonly dir: string;
  readonly lockExpiry: Duration | undefined;

  constructor(dir: string, options: { lockExpiry?: Duration } = {}) {
    if (typeof dir !== 'string' || dir === '') {
      throw new TrueupError('INVALID_OPTION', 'LocalInventory takes the path of a folder.');
    }
    checkOptionNames('LocalInventory', options, ['lockExpiry']);
    if (options.lockExpiry !== undefined) milliseconds(options.lockExpiry, 'lockExpiry');
    this.dir = resolve(dir);
    this.lockExpiry = options.lockExpiry;
  }

  describe(stack: string): string {
    return join(this.dir, `${stack}.jsonl`);
  }

  async read(stack: string): Promise<string | undefined> {
    try {
      return decodeText(await readFile(this.describe(stack)));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  async readOthers(stack: string): Promise<OtherInventory[]> {
    const names = await readdir(this.dir).catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    });
    const others: OtherInventory[] = [];
    for (const name of names.sort()) {
      const other = /^(.+)\.jsonl$/.exec(name)?.[1];
      if (other === undefined || other === stack) continue;
      const text = await this.read(other);
      if (text !== undefined) others.push({ stack: other, text });
    }
    return others;
  }

  async write(stack: string, text: string | undefined): Promise<void> {
    const file = this.describe(stack);
    const temporary = `${file}.tmp`;
    await mkdir(this.dir, { recursive: true });
    if (text === undefined)
      await Promise.all([file, temporary].map((path) => rm(path, { force: true })));
    else {
      await writeDurably(temporary, 'w', text);
      await rename(temporary, file);
    }
    // Windows cannot open a folder, and needs no such step.
    if (process.platform !== 'win32') await writeDurably(this.dir, 'r');
  }

  append(stack: string, text: string): Promise<void> {
    return writeDurably(this.describe(stack), 'a', text);
  }

  async readLock(stack: string): Promise<StoredLock> {
    for (let missed = 0; ;) {
      const latest = Math.max(0, ...this.#versions(stack));
      if (latest === 0) return { text: undefined, version: '0' };
      try {
        const text = readFileSync(join(this.#lockDir(stack), `${latest}`), 'utf8');
        return { text: text || undefined, version: `${latest}` };
      } catch (error) {
        // A swap removed it between the two reads.
        if (codeOf(error) !== 'ENOENT' || missed === latest) throw error;
        missed = latest;
      }
    }
  }

  async swapLock(
    stack: string,
    version: string,
    text: string | undefined,
  ): Promise<string | undefined> {
    const dir = this.#lockDir(stack);
    const next = Number(version) + 1;
    const temporary = join(dir, `${randomUUID()}.draft`);
    mkdirSync(dir, { recursive: true });
    try {
      writeFileSync(temporary, text ?? '');
      linkSync(temporary, join(dir, `${next}`));
    } catch (error) {
      if (codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOENT') return undefined;
      throw error;
    } finally {
      rmSync(temporary, { force: true });
    }
    // If a higher number exists, `next` was free only because a later swap had removed it.
    if (this.#versions(stack).some((other) => other > next)) return undefined;
    // Remove older versions, and temporary files left by killed processes or by swaps that lost.
    for (const name of readdirSync(dir)) {
      if (Number(name) < next || name.endsWith('.draft')) rmSync(join(dir, name), { force: true });
    }
    return `${next}`;
  }

  #lockDir(stack: string): string {
    return join(this.dir, `${stack}.lock`);
  }

  #versions(stack: string): number[] {
    try {
      return readdirSync(this.#lockDir(stack))
        .filter((name) => /^\d+$/.test(name))
        .map(Number);
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    }
  }
}

async function writeDurably(path: string, flags: string, text?: string): Promise<void> {
  const handle = await open(path, flags);
  try {
    if (text !== undefined) await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}
