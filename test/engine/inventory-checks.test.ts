import { expect } from 'chai';
import { apply, destroy, forget, LocalInventory, plan, Stack } from '../../src/index.js';
import { File, Host } from '../../tasks/host/index.js';
import { failure, messages } from '../support/expect.js';
import { scratch } from '../support/scratch.js';

describe('under a stack name for which nothing is recorded', () => {
  let inventory: LocalInventory, shop: Stack, typo: Stack, text: string;
  beforeEach(async () => {
    inventory = new LocalInventory(scratch());
    shop = new Stack('shop', { inventory, connections: [new Host({ root: scratch() })] });
    shop.add(File, '/a', { contents: 'a' });
    await apply(shop);
    typo = new Stack('shpo', { inventory });
    text = `Nothing is recorded under the stack name shpo, in ${inventory.dir}/shpo.jsonl.`;
  });

  it('destroy, its plan and forget say so, and name the stacks of the store', async () => {
    const whole = `${text} That store has shop. Did you mean shop?`;
    expect(messages(await plan(typo, { destroy: true }))).to.equal(whole);
    expect(messages(await destroy(typo))).to.equal(whole);
    await failure(forget(typo, '*'), 'INVALID_OPTION', whole);
  });

  it('a store that cannot be listed is no failure', async () => {
    inventory.readOthers = () => Promise.reject(new Error('forbidden'));
    expect(messages(await destroy(typo))).to.equal(text);
  });

  it('a first apply says nothing, nor does a destroy under the right name', async () => {
    expect(messages(await apply(typo)) + messages(await destroy(shop))).to.equal('');
  });
});
