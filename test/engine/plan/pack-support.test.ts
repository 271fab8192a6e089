import { expect } from 'chai';
import { ABSENT, apply, declaredAt, field, plan, Stack, t } from '../../../src/index.js';
import { define } from '../../support/define.js';
import { actions, failure } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';

describe('a type with unique names', () => {
  function setUp() {
    const Item = define(
      {
        scope: field(t.string, { identity: true }),
        size: field(t.integer, { immutable: true }),
        id: field(t.string, { id: true }),
      },
      {
        async apply(this: any) {
          Item.world.set(this.name, { size: this.size, id: `id-${this.name}` });
        },
        async delete(this: any) {
          Item.world.delete(this.name);
        },
      },
    );
    Item.uniqueName = true;
    const inventory = new MemoryStore();
    const stack = (names: string[], size = 1, options = {}) => {
      const made = new Stack('test', { inventory });
      for (const name of names) made.add(Item.of(name, { scope: 'one', size }), options);
      return made;
    };
    return { Item, stack };
  }

  it('tells objects in one scope apart by name', async () => {
    const { Item, stack } = setUp();
    expect(actions(await apply(stack(['a', 'b'])))).to.have.length(2);
    await apply(stack(['a']), { prune: true });
    expect([...Item.world.keys()]).to.deep.equal(['a']);
  });

  it('is only ever replaced by deleting first', async () => {
    const { stack } = setUp();
    await apply(stack(['a']));
    await failure(plan(stack(['a'], 2)), 'IMMUTABLE_FIELD', 'deleteFirst');
    await failure(plan(stack(['a'], 2, { replace: 'createFirst' })), 'INVALID_OPTION', 'beside');
  });
});

describe('declaredAt', () => {
  it('names a data file in plans and in errors', async () => {
    const Item = define({ size: t.integer });
    const site = { file: '/data/items.csv', line: 7 };
    const stack = new Stack('test', { inventory: new MemoryStore() });
    stack.add(declaredAt(site, () => Item.of('a', { size: 1 })));
    expect((await plan(stack)).steps[0].site).to.deep.equal(site);
    const faulty = () => declaredAt(site, () => Item.of('b', { size: 'big' }));
    await failure(faulty, 'INVALID_VALUE', '/data/items.csv:7');
  });
});

describe('a field that is no longer declared', () => {
  it('is not said to be left as it is while checkChanges removes its parts', async () => {
    const Item = define(
      { spec: t.partialJson },
      {
        async checkChanges(this: any, _ctx, changes) {
          if (!this.spec) changes.add({ path: 'spec.a', expected: ABSENT, reason: 'dropped' });
        },
      },
    );
    const inventory = new MemoryStore();
    const [before, after] = [{ spec: { a: 1 } }, {}].map((props) => {
      const stack = new Stack('test', { inventory });
      stack.add(Item.of('a', props));
      return stack;
    });
    await apply(before);
    const preview = await plan(after);
    expect([preview.summary.update, preview.notices]).to.deep.equal([1, []]);
  });
});
