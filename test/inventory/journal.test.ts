import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { Inventory } from '../../src/inventory/inventory.js';
import { Journal, readInventory } from '../../src/inventory/journal.js';
import { Lock } from '../../src/inventory/lock.js';
import { failure, gate } from '../support/expect.js';
import { MemoryStore } from '../support/memory-store.js';

describe('the journal', () => {
  let store: MemoryStore, inventory: Inventory, lock: Lock, journal: Journal;

  beforeEach(async () => {
    [store, inventory] = [new MemoryStore(), new Inventory()];
    lock = await Lock.acquire(store, 'test', { timeout: 0, signal: new AbortController().signal });
    journal = new Journal(store, 'test', inventory, lock);
  });
  afterEach(() => lock.release());

  const put = (name: string) =>
    inventory.put({ slot: inventory.newSlot(), task: `a/${name}`, type: 'a', name });
  const commit = (name: string) => (put(name), journal.commit());
  const storedNames = async () =>
    (await readInventory(store, 'test')).entries.map(({ name }) => name);

  /** Makes the next append wait until it is released. */
  function holdAppend() {
    const [entered, release] = [gate(), gate()];
    store.append = async (...args) => {
      delete (store as any).append;
      entered.open();
      await release.opened;
      return store.append(...args);
    };
    return { entered: entered.opened, release: release.open };
  }

  for (const method of ['commit', 'finish'] as const) {
    it(`writes nothing in ${method} once the lock is lost`, async () => {
      put('a');
      await store.swapLock('test', store.lock.version, undefined);
      await failure(journal[method](), 'LOCK_LOST');
      expect(store.writes).to.equal(0);
    });
  }

  it('writes the whole text after an append that failed halfway', async () => {
    await commit('a');
    store.append = async (_, text) => {
      store.text += text.slice(0, 10);
      throw new Error('the disk is full');
    };
    await failure(commit('b'), 'INVENTORY_FAILED');
    await journal.commit();
    expect(await storedNames()).to.eql(['a', 'b']);
  });

  it('saves a change made during a write, after that write', async () => {
    await commit('a');
    const { entered, release } = holdAppend();
    const first = commit('b');
    await entered;
    const second = commit('c');
    for (let turn = 0; turn < 5; turn++) await setImmediate();
    expect(await storedNames()).to.eql(['a']);
    release();
    await Promise.all([first, second]);
    expect(await storedNames()).to.eql(['a', 'b', 'c']);
  });
});
