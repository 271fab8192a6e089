import { expect } from 'chai';
import { apply, CLEAN_UP, destroy, plan } from '../../../src/index.js';
import { Cloud, located } from '../../support/cloud.js';

describe('the clean-up after an unfinished write', () => {
  let cloud: Cloud;
  const both = (options = {}) => cloud.stack(located('b', {}, { after: located('a'), ...options }));

  beforeEach(async () => {
    cloud = new Cloud();
    cloud.findNeeds = (name) => [`/key-of-${name}`];
    cloud[CLEAN_UP] = (ctx, addresses) => cloud.write(ctx, 'delete', addresses.join(), () => {});
    await cloud.applyAndDieAfter('create b', both());
    expect(cloud.takeLog()).to.eql(['create a', 'create b']);
  });

  it('comes once, before any write, and only for that task', async () => {
    const stack = both();
    located('c')(stack);
    await plan(stack);
    expect(cloud.takeLog()).to.eql([]);
    await apply(stack);
    await apply(stack);
    expect(cloud.takeLog()).to.eql(['delete /b,/key-of-b', 'create c']);
  });

  it('comes once in a destroy', async () => {
    await destroy(both());
    expect(cloud.takeLog()).to.eql(['delete /b,/key-of-b', 'delete b', 'delete a']);
  });

  it('goes by the recorded address for a task that is no longer declared', async () => {
    await apply(cloud.stack(located('a')));
    expect(cloud.takeLog()).to.eql(['delete /b']);
  });

  it('is left out for a task that may only read', async () => {
    await apply(both({ lifecycle: 'ExistsAndWarnIfChanges' }));
    expect(cloud.takeLog()).to.eql([]);
  });

  it('does not stop the run if it fails', async () => {
    cloud.failOn('delete /b,/key-of-b', 'Forbidden');
    const stack = both();
    located('c')(stack);
    await apply(stack);
    expect(cloud.takeLog()).to.eql(['create c']);
  });
});
