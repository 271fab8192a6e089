import { expect } from 'chai';
import { apply, destroy, plan, secret } from '../../../src/index.js';
import { Cloud, cloudError, named } from '../../support/cloud.js';
import { database, installer, marked, numbered, slow, stackOn } from '../../support/contract.js';
import { actions, failure } from '../../support/expect.js';

const prune = { prune: true };
const adopt = { adopt: true };
const other = named('other');

describe("an object that somebody else makes meanwhile is not the stack's", () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));
  const a = (...declared) => stackOn(cloud, 'a', declared);

  describe('an object that turns up between the plan and its creation', () => {
    const onEvent = ({ type }) =>
      type === 'start' && !cloud.named('x') && cloud.plant({ label: 'x', value: 'theirs' });
    const stack = () => a(named('x', { value: 'ours' }));

    it('is not overwritten under a reviewed plan, and is not owned', async () => {
      await failure(
        apply(await plan(stack()), { onEvent }),
        'PLAN_STALE',
        'Something else has created it',
      );
      await destroy(stack());
      expect([cloud.log, cloud.named('x').value]).to.eql([[], 'theirs']);
    });

    it('is not adopted under a reviewed plan', async () => {
      const reviewed = await plan(a(marked('x', {}, adopt)));
      await failure(apply(reviewed, { onEvent }), 'PLAN_STALE', 'adopt');
      expect(cloud.log).to.eql([]);
    });

    it('is updated otherwise, and is not owned', async () => {
      expect(actions(await apply(stack(), { onEvent }))).to.eql(['update test.Named/x']);
      await destroy(stack());
      expect(cloud.log).to.eql(['update x']);
    });

    it('is not owned although the stack once owned one of that name', async () => {
      const both = (value) => a(named('x', {}, { after: named('first', { value }) }));
      await apply(both('1'));
      cloud.objects.delete(cloud.named('x').id);
      cloud.after = () => cloud.named('x') ?? cloud.plant({ label: 'x' });
      await apply(both('2'));
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });

    it('is not put down to a dependency whose type has no side effects', async () => {
      const reviewed = await plan(a(named('x', { value: 'ours' }, { after: database('db') })));
      cloud.after = () => cloud.plant({ label: 'x', value: 'theirs' });
      await failure(apply(reviewed), 'PLAN_STALE', 'Something else has created it');
    });

    it('is not owned if it turns up between two tries', async () => {
      cloud.failOn('create x', 'Throttled', 1);
      await apply(stack(), {
        onEvent: ({ type }) => type === 'retry' && cloud.plant({ label: 'x' }),
      });
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });
  });

  describe('a creation that timed out', () => {
    const declared = { value: 'ours', tags: { team: 'red' } };
    const timeOut = async (props = declared) => {
      cloud.before = (operation) => operation === 'create' && new Promise(() => {});
      await failure(apply(a(named('x', props, { timeout: 100 }))), 'TIMEOUT');
      cloud.before = () => {};
    };
    const endings = {
      'its task is dropped': () => apply(a(other), prune),
      'the stack is destroyed': () => destroy(a(named('x', declared))),
      'it is applied again first': () => apply(a(named('x', declared))).then(() => destroy(a())),
    };
    for (const [how, end] of Object.entries(endings)) {
      it(`owns only an object that is as it declared, when ${how}`, async () => {
        await timeOut();
        const theirs = cloud.plant({ label: 'x', value: 'ours', tags: { team: 'blue' } });
        await end();
        expect(cloud.objects.delete(theirs)).to.equal(true);
        await destroy(a());
        await timeOut();
        cloud.plant({ label: 'x', value: 'ours', tags: { team: 'red', more: '1' } });
        await end();
        expect(cloud.names).not.to.include('x');
      });
    }

    it('leaves no digest of a secret', async () => {
      await timeOut({ value: secret('swordfish') } as any);
      expect(await cloud.store.read('a'))
        .to.include('creating')
        .and.not.include('expects');
    });
  });

  it('owns and reports a creation whose answer was lost, although the next read fails', async () => {
    cloud.after = () => {
      cloud.failOn('find x', 'Broken', 1);
      throw cloudError('Throttled');
    };
    expect(actions(await apply(a(named('x', { value: '1' }))))).to.eql(['create test.Named/x']);
    cloud.after = () => {};
    await destroy(a());
    expect(cloud.names).to.eql([]);
  });

  it('owns what a failed creation has left half made', async () => {
    cloud.after = () => {
      cloud.named('x').value = 'half';
      throw cloudError('Broken');
    };
    await failure(apply(a(named('x', { value: 'whole' }))), 'TASK_FAILED');
    cloud.after = () => {};
    await destroy(a());
    expect(cloud.names).to.eql([]);
  });

  it('does not own what a side effect puts in the place of an undeclared object that was gone', async () => {
    await apply(a(named('x')));
    cloud.objects.clear();
    const stack = () => a(installer('package', { ships: ['x'] }));
    await apply(stack(), prune);
    await apply(stack(), prune);
    expect(cloud.names).to.eql(['package', 'x']);
  });

  it('does not delete an object that has lost its marker between two tries', async () => {
    await apply(a(marked('x')));
    cloud.before = (operation) => {
      if (operation !== 'delete' || !cloud.named('x').owner) return;
      delete cloud.named('x').owner;
      throw cloudError('Throttled');
    };
    const { undeclared } = await destroy(a());
    expect(undeclared).to.eql([
      { task: 'test.Marked/x', reason: "it has lost this stack's marker" },
    ]);
    expect(cloud.names).to.eql(['x']);
  });

  describe('an object that somebody makes again during an update is not owned', () => {
    const remake = () => {
      const { id, ...values } = cloud.named('x');
      cloud.objects.delete(id);
      cloud.plant(values);
    };

    it('between two tries', async () => {
      await apply(a(numbered('x', { value: 'v1' })));
      cloud.before = (operation) => {
        if (operation !== 'update') return;
        cloud.before = () => {};
        remake();
        throw cloudError('Throttled');
      };
      await failure(apply(a(numbered('x', { value: 'v2' }))), 'NOT_FOUND', 'disappeared');
      await destroy(a());
      expect(cloud.named('x')).to.include({ value: 'v1' });
    });

    it('while the run waits for it to be ready', async () => {
      await apply(a(slow('x', { value: 'v1' })));
      const onEvent = ({ type }) =>
        void (type === 'waiting' && cloud.named('x').id === 'id-1' && remake());
      const updated = a(slow('x', { value: 'v2' }, { timeout: '300ms' }));
      await failure(apply(updated, { onEvent }), 'TIMEOUT', 'it cannot be found');
      await destroy(a());
      expect(cloud.names).to.eql(['x']);
    });
  });
});
