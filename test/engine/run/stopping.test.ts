import { expect } from 'chai';
import { apply, plan, TryAgainLater } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { failure, statuses } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  describe('at the deadline', () => {
    const slow = () => cloud.stack((s) => s.add(Thing, 'a', {}, { timeout: '500ms' }));

    it('abandons a hook that hangs, which can then no longer write', async () => {
      let context;
      cloud.before = (operation, _, ctx) =>
        operation === 'create' && new Promise(() => (context = ctx));
      await failure(apply(slow()), 'TIMEOUT', 'within 500ms');
      expect(context.signal.aborted).to.equal(true);
      await failure(() => context.assertWritable('write'), 'TIMEOUT');
    });

    it('stops retrying, and tells the last error', async () => {
      cloud.before = () => Promise.reject(new TryAgainLater('the quota is used up'));
      await failure(plan(slow()), 'TIMEOUT', 'the quota is used up');
    });
  });

  describe('when stopped', () => {
    const chain = () => cloud.stack((s) => s.add(Thing, 'b', { peer: s.add(Thing, 'a') }));

    it('by signal aborts running hooks, and unlocks', async () => {
      const stop = new AbortController();
      cloud.before = (operation, _, ctx) =>
        operation === 'create' && (stop.abort(), ctx.signal.throwIfAborted());
      const { result } = await failure(apply(chain(), { signal: stop.signal }), 'CANCELLED');
      expect(statuses(result)).to.deep.equal(['cancelled test.Thing/a', 'skipped test.Thing/b']);
      expect([cloud.log, cloud.store.lock.text]).to.deep.equal([[], undefined]);
    });

    it('by drain lets running tasks finish', async () => {
      const stop = new AbortController();
      cloud.before = (operation) => operation === 'create' && stop.abort();
      const { result } = await failure(apply(chain(), { drain: stop.signal }), 'CANCELLED');
      expect(statuses(result)).to.deep.equal(['done test.Thing/a', 'skipped test.Thing/b']);
    });

    it('before it starts, or by a listener that throws, writes nothing', async () => {
      await failure(apply(chain(), { signal: AbortSignal.abort() }), 'CANCELLED');
      await failure(plan(chain(), { signal: AbortSignal.abort() }), 'CANCELLED');
      await failure(
        apply(chain(), { onEvent: ({ type }) => type === 'plan' && expect.fail('no') }),
        'CANCELLED',
        'listener',
      );
      expect(cloud.log).to.deep.equal([]);
    });
  });
});
