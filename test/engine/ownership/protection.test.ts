import { expect } from 'chai';
import { apply, destroy, forget, formatPlan, plan } from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { failure, messages } from '../../support/expect.js';

describe('deleting', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  /** Never empty, so that pruning is allowed. */
  const stack = (declare = (_s): unknown => undefined) =>
    cloud.stack((s) => [s.add(Thing, 'keeper'), declare(s)]);
  const named = (label, options = {}, props = {}) =>
    stack((s) => s.add(Named, label, { label, ...props }, options));
  const deletions = () => cloud.takeLog().filter((line) => line.startsWith('delete'));
  const prune = { prune: true };

  it('takes a new protection for a change, until an apply has recorded it', async () => {
    await apply(named('a'));
    const reviewed = await plan(named('a', { protect: true }));
    expect(reviewed.hasChanges).to.equal(true);
    expect(formatPlan(reviewed)).to.include('1 to protect');
    expect((await apply(reviewed)).ownership).to.eql([{ task: 'test.Named/a', kind: 'protect' }]);
    expect((await plan(named('a', { protect: true }))).hasChanges).to.equal(false);
  });

  describe('what is protected', () => {
    beforeEach(() => apply(named('a', { protect: true }, { zone: 'z1' })));

    it('is refused in every way, also once the option or the declaration is gone', async () => {
      await apply(named('a'));
      await failure(apply(stack(), prune), 'PROTECTED', 'test.Named/a');
      await failure(destroy(named('a')), 'PROTECTED');
      await failure(apply(named('a', { absent: true })), 'PROTECTED');
      await failure(apply(named('a', { replace: 'deleteFirst' }, { zone: 'z2' })), 'PROTECTED');
      expect(deletions()).to.deep.equal([]);
    });

    it('is allowed after protect: false', async () => {
      expect(messages(await apply(named('a', { protect: false }, { zone: 'z1' })))).to.equal(
        'No longer protected.',
      );
      await apply(stack(), prune);
      expect(deletions()).to.deep.equal(['delete a']);
    });

    it('can be forgotten instead', async () => {
      await failure(
        forget(stack(), 'test.Named/b'),
        'INVALID_OPTION',
        'Did you mean test.Named/a?',
      );
      expect(await forget(stack(), 'a', { confirm: () => false })).to.deep.equal([]);
      expect(await forget(stack(), 'a')).to.deep.equal(['test.Named/a']);
      await destroy(stack());
      expect(cloud.names).to.deep.equal(['a']);
    });
  });
});
