import { expect } from 'chai';
import { apply, destroy } from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';

describe('deleting', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  /** Never empty, so that pruning is allowed. */
  const stack = (declare = (_s): unknown => undefined) =>
    cloud.stack((s) => [s.add(Thing, 'keeper'), declare(s)]);
  const named = (label, options = {}, props = {}) =>
    stack((s) => s.add(Named, label, { label, ...props }, options));
  const family = (s, options = {}) =>
    s.add(
      Thing,
      'c',
      { parent: s.add(Thing, 'b', { parent: s.add(Thing, 'a', {}, options) }, options) },
      options,
    );

  describe('by destroy', () => {
    it('leaves nothing of its own, the inventory included, and all that was there before', async () => {
      const shared = cloud.plant({ label: 'shared' });
      const made = stack((s) => [
        family(s),
        s.add(Thing, 'shared', { id: shared, value: 'modified' }),
      ]);
      await apply(made);
      expect((await destroy(made)).summary.delete).to.equal(4);
      expect([cloud.names, cloud.store.text]).to.deep.equal([['shared'], undefined]);
      expect((await destroy(made)).steps).to.deep.equal([]);
    });

    it('without an inventory takes back what is marked, and nothing else', async () => {
      const made = stack((s) => [family(s), s.add(Named, 'n', { label: 'n' })]);
      await apply(made);
      cloud.store.text = undefined;
      await destroy(made);
      expect(cloud.names).to.deep.equal(['n']);
    });

    it('spares what a task may only read, and cannot be limited', async () => {
      await apply(named('a'));
      await destroy(named('a', { lifecycle: 'Ignore' }));
      expect(cloud.names).to.deep.equal(['a']);
      await failure(destroy(stack(), { target: 'keeper' }), 'INVALID_OPTION', 'cannot be limited');
    });
  });
});
