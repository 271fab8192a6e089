import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { Cloud, cloudError, Thing } from '../../support/cloud.js';
import { actions, failure } from '../../support/expect.js';

describe('runs that go wrong', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const failOn = (wanted: string, error: Error, times = Infinity) => {
    const tries = { count: 0 };
    cloud.before = (operation, name) =>
      `${operation} ${name}` === wanted && ++tries.count <= times && Promise.reject(error);
    return tries;
  };

  describe('a refresh', () => {
    const stack = (value, name = 'service', options = {}) =>
      cloud.stack((s) => {
        const configs = ['one', 'two'].map((config) => s.add(Thing, config, { value }));
        const later = s.add(Thing, 'later', { value }, { after: configs });
        s.add(Thing, name, {}, { refreshOn: configs, after: later, ...options });
      });
    const refreshes = () => cloud.takeLog().filter((line) => line.startsWith('refresh'));

    it('happens once for several changes, and not for an object that is new', async () => {
      await apply(stack('1'));
      expect(refreshes()).to.deep.equal([]);
      const preview = await plan(stack('2'));
      expect(preview.steps.find(({ action }) => action === 'refresh')?.refreshedBy).to.deep.equal([
        'test.Thing/one',
        'test.Thing/two',
      ]);
      await apply(preview);
      expect(refreshes()).to.deep.equal(['refresh service']);
    });

    it('does not follow a prune, and the plan says so to the task that would have had it', async () => {
      const sites = (name) =>
        cloud.stack((s) => {
          const site = s.add(Thing, name);
          s.add(Thing, 'service', {}, { refreshOn: site });
          s.add(Thing, 'later', {}, { after: site });
        });
      await apply(sites('old'));
      expect((await plan(sites('new'))).notices).to.deep.equal([]);
      const { notices } = await plan(sites('new'), { prune: true });
      expect(notices.map(({ task }) => task)).to.deep.equal(['test.Thing/service']);
      expect(notices[0].message).to.include('not refreshed after the prune of test.Thing/old');
    });

    it('is still owed after a later task fails, shows in the next plan, and happens once', async () => {
      await apply(stack('1'));
      failOn('update later', cloudError('Broken'), 1);
      await failure(apply(stack('2')), 'TASK_FAILED');
      expect(actions(await plan(stack('2')))).to.deep.equal([
        'update test.Thing/later',
        'refresh test.Thing/service',
      ]);
      await apply(stack('2'));
      await apply(stack('2'));
      expect(refreshes()).to.deep.equal(['refresh service']);
    });

    it('is still owed after it fails, after a run that left its task out, and after a rename', async () => {
      await apply(stack('1'));
      await apply(stack('2'), { exclude: 'service' });
      failOn('refresh service', cloudError('Broken'), 1);
      await failure(apply(stack('2')), 'TASK_FAILED');
      await apply(stack('2', 'daemon', { renamedFrom: 'service' }));
      expect(refreshes()).to.deep.equal(['refresh daemon']);
      expect((await plan(stack('2', 'daemon', { renamedFrom: 'service' }))).hasChanges).to.equal(
        false,
      );
    });
  });
});
