import { expect } from 'chai';
import { apply, destroy, field, plan, secret, Stack, t } from '../../../src/index.js';
import { Cloud, declarations, located, named, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('which object an inventory entry stands for', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const prune = { prune: true };
  const leftByDestroy = async () => (await destroy(cloud.stack()), cloud.names);
  /** A stack on this cloud and on `west`. */
  const withWest = (west: Cloud, ...declare) => {
    const stack = new Stack('test', { connections: [cloud, west], inventory: cloud.store });
    for (const one of declare) one(stack);
    return stack;
  };
  const newWest = () => Object.assign(new Cloud({ name: 'west' }), { account: 'west' });

  it('is not one of the same name or ID on another system', async () => {
    for (const [declare, props] of [
      [named, {}],
      [thing, { id: 'id-1' }],
    ] as const) {
      cloud = new Cloud();
      const west = newWest();
      await apply(cloud.stack(declare('a')));
      west.plant({ label: 'a' });
      await apply(withWest(west, declare('a', props, { connection: west })), prune);
      await destroy(withWest(west));
      expect([cloud.names, west.names]).to.eql([[], ['a']]);
    }
  });

  it('is not one with the recorded ID on the system that a renamed task has moved to', async () => {
    const west = newWest();
    await apply(cloud.stack(thing('a')));
    west.plant({ label: 'theirs' });
    await apply(withWest(west, thing('b', {}, { connection: west, renamedFrom: 'test.Thing/a' })));
    expect(west.names).to.eql(['b', 'theirs']);
  });

  it('is not one of the same name at another address', async () => {
    await apply(cloud.stack(located('a')));
    cloud.locate = () => '/elsewhere';
    await apply(cloud.stack(located('a')));
    expect(await leftByDestroy()).to.eql(['a']);
  });

  it('is found by its ID once it has lost its marker', async () => {
    const stack = cloud.stack(thing('a'));
    await apply(stack);
    delete cloud.named('a').marker;
    expect((await apply(stack)).steps).to.eql([]);
    expect(await leftByDestroy()).to.eql([]);
  });

  it('is let go once the ID that named it is no longer declared', async () => {
    await apply(cloud.stack(thing('a', { id: cloud.plant({ label: 'theirs' }) })));
    await apply(cloud.stack(thing('a')));
    expect(cloud.names).to.eql(['a', 'theirs']);
  });

  it('is not one that is named by its ID after a creation was announced', async () => {
    const id = cloud.plant({ label: 'theirs' });
    await cloud.applyAndDieAfter('create a', cloud.stack(thing('a')));
    await apply(cloud.stack(thing('a', { id })));
    expect(await leftByDestroy()).to.eql(['theirs']);
  });

  it('is the one with the declared ID, if find returns others too', async () => {
    const Listed = define(
      { id: field(t.string, { id: true }) },
      { find: async () => [{ id: '1' }, { id: '2' }] },
    );
    const one = Listed.of('a', { id: '2' });
    expect((await apply(stackOf(one))).get(one)).to.eql({ id: '2' });
  });

  it('is not a namesake without the marker, even after an apply', async () => {
    const Queue = define(
      {},
      {
        apply: async () => void Queue.world.set('q', { marked: true }),
        delete: async () => void Queue.world.clear(),
        isMarked: (_, { marked }) => marked,
      },
    );
    const stack = cloud.stack(declarations(Queue)('q'));
    await apply(stack);
    Queue.world.set('q', { marked: false });
    await apply(stack);
    expect(cloud.store.text).not.to.include('created');
  });

  it('still has the marker of the task that it was renamed from', async () => {
    const Queue = define(
      { label: field(t.string, { identity: true }) },
      {
        find: async () => Queue.world.get('q'),
        apply: async (ctx) => void Queue.world.set('q', { marker: ctx.task }),
        delete: async () => void Queue.world.clear(),
        isMarked: (ctx, { marker }) => marker === ctx.task,
      },
    );
    const as = (name) => cloud.stack(declarations(Queue)(name, { label: 'q' }));
    await apply(as('old'));
    await destroy(as('new'));
    expect(Queue.world.size).to.equal(0);
  });

  it('is not one that appears after an absent task has run', async () => {
    for (const goneAlready of [false, true]) {
      cloud = new Cloud();
      await apply(cloud.stack(named('a')));
      if (goneAlready) cloud.objects.clear();
      await apply(cloud.stack(named('a', {}, { absent: true })));
      cloud.plant({ label: 'a' });
      expect(await leftByDestroy()).to.eql(['a']);
    }
  });

  it('stays with the task that writes it, beside one that reads it', async () => {
    await apply(cloud.stack(named('a')));
    await apply(
      cloud.stack(
        named(
          'a',
          {},
          { after: named('reader', { label: 'a' }, { lifecycle: 'ExistsAndValidates' }) },
        ),
      ),
    );
    expect(await leftByDestroy()).to.eql([]);
  });

  describe('under a lifecycle that only reads', () => {
    const lifecycle = 'ExistsAndValidates';

    it('is given up if the declaration says so, but not if one run does', async () => {
      await apply(cloud.stack(named('a'), named('b')));
      await apply(cloud.stack(named('a', {}, { lifecycle }), named('b')), {
        lifecycles: { b: lifecycle },
      });
      expect(await leftByDestroy()).to.eql(['a']);
    });

    it('keeps its protection and the places of its secrets, but not its owner', async () => {
      await apply(
        cloud.stack(named('a', {}, { protect: true }), named('b', { value: secret('x7') })),
      );
      await apply(cloud.stack(named('a', {}, { lifecycle }), named('b', {}, { lifecycle })));
      await failure(plan(cloud.stack(named('a', {}, { absent: true }))), 'PROTECTED');
      const { steps } = await plan(cloud.stack(named('b', { value: 'plain' })));
      expect(steps[0].changes[0].actual).to.eql({ $: 'secret' });
      expect(await leftByDestroy()).to.eql(['a', 'b']);
    });

    it('is kept by an absent task while it exists', async () => {
      await apply(cloud.stack(named('a')));
      await apply(cloud.stack(named('a', {}, { absent: true })), {
        lifecycles: { a: 'ExistsAndWarnIfChanges' },
      });
      expect(await leftByDestroy()).to.eql([]);
    });
  });

  it('keeps the keys that it set while a write that removes them is not confirmed', async () => {
    await apply(cloud.stack(named('a', { tags: { a: '1', b: '2' } })));
    const stack = cloud.stack(named('a', { tags: { a: '1' } }));
    cloud.failOn('update a', 'Broken', 1);
    await failure(apply(stack), 'TASK_FAILED');
    await apply(stack);
    expect(cloud.named('a').tags).to.eql({ a: '1' });
  });

  describe('when two tasks might name it', () => {
    it('is refused if they have one address or one ID', async () => {
      const Alias = define({}, { locate: async () => '/a' });
      await failure(plan(cloud.stack(located('a'), declarations(Alias)('b'))), 'DUPLICATE_OBJECT');
      const id = cloud.plant({});
      await failure(plan(cloud.stack(thing('a', { id }), thing('b', { id }))), 'DUPLICATE_OBJECT');
    });

    it('is told by the system, not by the name of the connection', async () => {
      const west = newWest();
      const stack = withWest(west, named('a'), named('a', {}, { connection: west }));
      expect((await plan(stack)).summary.create).to.equal(2);
      west.account = cloud.account;
      await failure(plan(stack), 'DUPLICATE_OBJECT');
    });

    it('is not refused while their names are unknown, or if their IDs differ', async () => {
      const late = (name) => named(name, { label: (s) => thing(`for-${name}`)(s).arn });
      const Shared = define(
        { id: field(t.string, { id: true }) },
        { locate: async () => '/same', find: async () => [{ id: '1' }, { id: '2' }] },
      );
      const shared = (id) => declarations(Shared)(id, { id });
      expect(
        (await plan(cloud.stack(late('a'), late('b'), shared('1'), shared('2')))).summary.create,
      ).to.equal(4);
    });
  });

  describe('after a connection has moved', () => {
    it('needs the consent for that very connection, and forgets only what was on it', async () => {
      const west = newWest();
      const stack = withWest(west, named('a'), named('b', {}, { connection: west }));
      await apply(stack);
      west.account = 'staging';
      await failure(
        plan(stack, { acceptTarget: ['cloud'] }),
        'WRONG_TARGET',
        'Only cloud may move',
      );
      await apply(stack, { acceptTarget: ['cloud@west'] });
      await destroy(stack);
      expect([cloud.names, west.names]).to.eql([[], ['b']]);
    });
  });
});
