import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { LocalInventory } from '../../src/index.js';
import { failure } from '../support/expect.js';
import { scratch } from '../support/scratch.js';

describe('the local store', () => {
  let store: LocalInventory;
  beforeEach(() => (store = new LocalInventory(scratch())));

  it('reads the highest version of a lock, and removes the others at the next swap', async () => {
    const dir = join(store.dir, 's.lock');
    mkdirSync(dir);
    for (const name of ['9', '10', '11', 'killed.draft']) writeFileSync(join(dir, name), name);
    expect(await store.readLock('s')).to.eql({ text: '11', version: '11' });
    await store.swapLock('s', '11', 'next');
    expect(readdirSync(dir)).to.eql(['12']);
  });

  it('does not take a failed read for a missing inventory', () => {
    mkdirSync(store.describe('s'));
    return failure(store.read('s'), 'EISDIR');
  });
});
