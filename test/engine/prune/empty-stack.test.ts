import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';

describe('runs that go wrong', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('a stack that is empty by mistake prunes nothing', async () => {
    await apply(cloud.stack((s) => s.add(Thing, 'a')));
    const result = await apply(cloud.stack(), { prune: true });
    expect(cloud.names).to.deep.equal(['a']);
    expect(result.undeclared[0].reason).to.include('empty stack');
  });
});
