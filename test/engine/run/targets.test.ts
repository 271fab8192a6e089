import { expect } from 'chai';
import { apply, plan, Stack } from '../../../src/index.js';
import { Cloud, cloudError, Named } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';

describe('runs that go wrong', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const failOn = (wanted: string, error: Error, times = Infinity) => {
    const tries = { count: 0 };
    cloud.before = (operation, name) =>
      `${operation} ${name}` === wanted && ++tries.count <= times && Promise.reject(error);
    return tries;
  };

  describe('a connection that reaches another account', () => {
    const stack = (...labels) =>
      cloud.stack((s) => labels.map((label) => s.add(Named, label, { label })));
    beforeEach(async () => {
      await apply(stack('a', 'b'));
      cloud.account = 'staging';
      cloud.takeLog();
    });

    it('is refused before any write, whatever else goes wrong there', async () => {
      const { text } = cloud.store;
      await failure(
        plan(stack('a')),
        'WRONG_TARGET',
        'reaches staging',
        'applied to production',
        '--accept-target cloud',
      );
      await failure(apply(stack('c'), { prune: true }), 'WRONG_TARGET');
      await failure(apply(stack(), { destroy: true }), 'WRONG_TARGET');
      failOn('find a', cloudError('Forbidden'));
      await failure(apply(stack('a', 'b')), 'WRONG_TARGET');
      expect([cloud.log, cloud.store.text]).to.deep.equal([[], text]);
    });

    it('can be accepted, and then owns nothing there that it did not create', async () => {
      await apply(stack('a', 'c'), { acceptTarget: ['cloud'], prune: true });
      await apply(stack('a', 'c'), { destroy: true });
      expect(cloud.log).to.deep.equal(['create c', 'delete c']);
    });
  });

  it('a renamed connection to the same account deletes nothing', async () => {
    const stack = (name) => {
      const connection = Object.assign(new Cloud({ name }), {
        objects: cloud.objects,
        log: cloud.log,
      });
      const made = new Stack('test', { connections: [connection], inventory: cloud.store });
      made.add(Named, 'a', { label: 'a' }, { connection });
      return made;
    };
    await apply(stack('east'));
    expect((await apply(stack('primary'), { prune: true })).undeclared).to.deep.equal([]);
    expect(cloud.log).to.deep.equal(['create a']);
  });
});
