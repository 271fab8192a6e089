import { expect } from 'chai';
import { apply, field, t } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('hides from an update what is never to be reset', async () => {
    const Class = define(
      { a: t.integer, b: t.integer, c: field({ createOnly: true }) },
      {
        async apply(this: any) {
          expect([this.a, this.b, this.c]).to.deep.equal([1, undefined, undefined]);
          Class.world.get('x').a = 1;
        },
      },
    );
    Class.world.set('x', { a: 0, b: 0, c: 0 });
    const stack = stackOf();
    stack.add(Class.of('x', { a: 1, b: 1, c: 1 }), { ignore: ['b'] });
    expect((await apply(stack)).summary.update).to.equal(1);
  });

  describe('with isReady', () => {
    it('holds back dependants, and gives up its slot while it waits', async () => {
      const Slow = define(
        {},
        { isReady: async () => cloud.names.includes('other') || 'waiting for other' },
      );
      const stack = cloud.stack((s) => [
        s.add(Thing.of('user'), { after: s.add(Slow, 'slow') }),
        s.add(Thing, 'other'),
      ]);
      await apply(stack, { concurrency: 1 });
      expect(cloud.log).to.deep.equal(['create other', 'create user']);
    });

    it('asks unchanged tasks too, and tells the reason at the deadline, unless told not to wait', async () => {
      const Stuck = define({}, { isReady: async () => '0 of 3 pods are up' });
      const stack = stackOf();
      stack.add(Stuck.of('x'), { timeout: 700 });
      expect((await apply(stack, { wait: false })).summary.create).to.equal(1);
      await failure(apply(stack), 'TIMEOUT', '0 of 3 pods are up');
    });

    it('tells the reason also if the deadline falls in a read', async () => {
      const answers = ['0 of 3 pods are up'];
      const Stuck = define({}, { isReady: () => answers.pop() ?? new Promise(() => {}) });
      const stack = stackOf();
      stack.add(Stuck.of('x'), { timeout: 700 });
      await failure(apply(stack), 'TIMEOUT', '0 of 3 pods are up');
    });
  });
});
