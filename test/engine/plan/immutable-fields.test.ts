import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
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

  it('an immutable field that differs is one error at plan time, with both values', async () => {
    const stack = (zone) => cloud.stack((s) => s.add(Thing, 'a', { zone }));
    await apply(stack('z1'));
    const tries = failOn('find a', new Error(), 0);
    const error = await failure(
      apply(stack('z2')),
      'IMMUTABLE_FIELD',
      'zone cannot change from z1 to z2',
      "{ replace: 'createFirst' }",
    );
    expect([error.errors, tries.count, cloud.log]).to.deep.equal([[], 1, ['create a']]);
  });
});
