import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, field, plan } from '../../../src/index.js';
import { Cloud, cloudError, Named, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure, gate, statuses } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  describe('orders tasks', () => {
    it('by references at any depth, findDependencies and after', async () => {
      // Each dependency in turn is the last to finish, so that no other edge can stand in for its own.
      for (const slow of ['a', 'b', 'c']) {
        cloud = new Cloud();
        const [a, b, c] = ['a', 'b', 'c'].map((name) => Thing.of(name));
        let seen;
        const Last = define(
          { v: field() },
          {
            findDependencies: (stack) => [stack.get(Thing, 'b')],
            apply: async (_, changes) =>
              void Last.world.set('z', ((seen = cloud.names), changes.merged)),
          },
        );
        cloud.before = async (operation, name) => {
          const turns = operation === 'create' && name === slow ? 50 : 1;
          for (let i = 0; i < turns; i++) await setImmediate();
        };
        await apply(
          cloud.stack((s) => [
            s.add(Last.of('z', { v: { deep: [new Map([['k', a]])] } }), { after: c }),
            s.addAll([a, b, c]),
          ]),
        );
        expect(seen, `with ${slow} last`).to.deep.equal(['a', 'b', 'c']);
      }
    });

    it('and names the path of a cycle', async () => {
      const a = Thing.of('a');
      const b = Thing.of('b', { value: a.arn });
      const stack = cloud.stack((s) => [
        s.add(a, { after: s.add(Thing, 'c', { peer: b }) }),
        s.add(b),
      ]);
      await failure(
        plan(stack),
        'CYCLE',
        'test.Thing/c → test.Thing/b → test.Thing/a → test.Thing/c',
      );
    });

    it('and refuses a reference to one that is not in the stack', () =>
      failure(
        plan(cloud.stack((s) => s.add(Thing, 'b', { peer: Thing.of('a') }))),
        'NOT_IN_STACK',
        'peer refers to test.Thing/a',
      ));

    it('without waves: each starts when its own dependencies are done', async () => {
      const last = gate();
      cloud.before = (operation, name) => operation === 'create' && name === 'slow' && last.opened;
      cloud.after = (_, name) => name === 'c' && last.open();
      await apply(
        cloud.stack((s) => [
          s.add(Thing, 'slow'),
          s.add(Thing, 'c', { peer: s.add(Thing, 'b', { peer: s.add(Thing, 'a') }) }),
        ]),
      );
      expect(cloud.log).to.deep.equal(['create a', 'create b', 'create c', 'create slow']);
    });

    it('in a chain of 30,000, which is deeper than the call stack', async () => {
      const Link = define({ previous: field() });
      const stack = stackOf();
      for (let i = 0, previous; i < 30_000; i++)
        previous = stack.add(Link.of(`${i}`, { previous }));
      expect((await apply(stack)).summary.create).to.equal(30_000);
      const { bytes, text } = stack.inventory as any;
      expect(bytes, 'bytes written to the inventory').to.be.below(5 * text.length);
    }).timeout(180_000);
  });

  it('works on no more tasks at once than the limit', async () => {
    let [busy, most] = [0, 0];
    cloud.before = async () => {
      most = Math.max(most, ++busy);
      await setImmediate();
      busy--;
    };
    await apply(
      cloud.stack((s) => [...'abcdefgh'].map((name) => s.add(Thing, name))),
      { concurrency: 3 },
    );
    expect(most).to.equal(3);
  });

  it('skips only the dependants of a task that fails', async () => {
    cloud.before = (operation, name) =>
      operation === 'create' && name === 'a' && Promise.reject(cloudError('Invalid'));
    const stack = cloud.stack((s) => [
      s.add(Thing, 'b', { peer: s.add(Thing, 'a') }),
      s.add(Thing, 'c'),
    ]);
    const { result } = await failure(apply(stack), 'TASK_FAILED', 'test.Thing/a');
    expect(statuses(result)).to.deep.equal([
      'failed test.Thing/a',
      'skipped test.Thing/b',
      'done test.Thing/c',
    ]);
  });

  it('takes targets with what they need, and exclusions with what needs them', async () => {
    const b = Thing.of('b', { peer: Thing.of('a') });
    const stack = cloud.stack((s) => [
      s.addAll([b.peer!, b]),
      s.add(Thing, 'c', { peer: b }),
      s.add(Named, 'd', { label: 'd' }),
    ]);
    const names = async (options) =>
      (await plan(stack, options)).steps
        .map(({ task }) => task.at(-1))
        .sort()
        .join('');
    expect(await names({ target: b })).to.equal('ab');
    expect(await names({ target: ['test.Named', 'a'] })).to.equal('ad');
    expect(await names({ exclude: 'test.Thing/b' })).to.equal('ad');
    expect(await names({ target: '*.Thing/*', exclude: 'c' })).to.equal('ab');
    await failure(
      plan(stack, { target: 'test.Thnig/b' }),
      'INVALID_OPTION',
      'Did you mean test.Thing/b?',
    );
    await failure(plan(stack, { target: [] }), 'INVALID_OPTION', 'empty');
  });
});
