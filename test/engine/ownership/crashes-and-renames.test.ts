import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { actions, messages } from '../../support/expect.js';

describe('runs that go wrong', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('a death just after a create leaves one object, which the stack still owns', async () => {
    for (const declare of [(s) => s.add(Thing, 'a'), (s) => s.add(Named, 'a', { label: 'a' })]) {
      cloud = new Cloud();
      let atDeath;
      cloud.after = () => (atDeath = cloud.store.text);
      await apply(cloud.stack(declare));
      cloud.store.text = atDeath;
      await apply(cloud.stack(declare));
      expect(cloud.log).to.deep.equal(['create a']);
      await apply(cloud.stack(), { destroy: true });
      expect(cloud.names).to.deep.equal([]);
    }
  });

  it('a renamed task that names the same object deletes nothing, and goes on owning it', async () => {
    await apply(cloud.stack((s) => s.add(Named, 'old', { label: 'x' })));
    const result = await apply(
      cloud.stack((s) => s.add(Named, 'new', { label: 'x' })),
      { prune: true },
    );
    expect([cloud.log, messages(result)]).to.deep.equal([
      ['create x'],
      'Takes over the object of test.Named/old.',
    ]);
    expect(actions(await plan(cloud.stack(), { destroy: true }))).to.deep.equal([
      'delete test.Named/new',
    ]);
  });
});
