import { expect } from 'chai';
import { apply, plan, t, TrueupError } from '../../../src/index.js';
import { Cloud, cloudError, Named } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure, messages } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('refuses two tasks for one object', () =>
    failure(
      plan(cloud.stack((s) => ['a', 'b'].map((name) => s.add(Named, name, { label: 'x' })))),
      'DUPLICATE_OBJECT',
      'test.Named/a',
      'test.Named/b',
    ));

  describe('with the lifecycle', () => {
    const named = (lifecycle, value = 'new') =>
      cloud.stack((s) => s.add(Named, 'a', { label: 'a', value }, { lifecycle }));

    it('Ignore does not even read', async () => {
      cloud.before = () => expect.fail('it was read');
      expect((await apply(named('Ignore'))).steps).to.deep.equal([]);
    });

    it('ExistsAndValidates fails on what is missing or differs', async () => {
      await failure(plan(named('ExistsAndValidates')), 'NOT_FOUND');
      cloud.plant({ label: 'a', value: 'old' });
      await failure(
        plan(named('ExistsAndValidates')),
        'VALIDATION_FAILED',
        'value is old, not new',
      );
      expect((await apply(named('ExistsAndValidates', 'old'))).summary.unchanged).to.equal(1);
    });

    it('ExistsAndWarnIfChanges warns and writes nothing', async () => {
      await failure(plan(named('ExistsAndWarnIfChanges')), 'NOT_FOUND');
      cloud.plant({ label: 'a', value: 'old' });
      expect(messages(await apply(named('ExistsAndWarnIfChanges')))).to.include(
        'value is old, not new',
      );
      expect(cloud.log).to.deep.equal([]);
    });

    it('WarnIfInsufficientAccess passes over denied access, and over nothing else', async () => {
      for (const denied of ['find', 'create']) {
        cloud.before = (operation) =>
          operation === denied && Promise.reject(cloudError('Forbidden'));
        expect(messages(await apply(named('WarnIfInsufficientAccess')))).to.include(
          'access was denied',
        );
        await failure(apply(named('Sync')), 'ACCESS_DENIED');
      }
      cloud.before = () => Promise.reject(cloudError('Broken'));
      await failure(apply(named('WarnIfInsufficientAccess')), 'TASK_FAILED');
    });

    it('of the run takes it in place of the declared one', async () => {
      expect(
        (await plan(named('Sync'), { lifecycles: { 'test.*': 'Ignore' } })).hasChanges,
      ).to.equal(false);
    });
  });

  describe('with checkChanges', () => {
    const checked = (checkChanges, actual) => {
      const Class = define({ a: t.integer, b: t.integer }, { checkChanges });
      Class.world.set('x', actual);
      return [Class, stackOf(Class.of('x', { a: 1, b: 1 }))];
    };

    it('calls it on an empty diff, and lets it refuse', () =>
      failure(
        plan(
          checked(() => Promise.reject(new TrueupError('INVALID_VALUE', 'No.')), { a: 1, b: 1 })[1],
        ),
        'INVALID_VALUE',
        'No.',
      ));

    it('lets it drop a change, also in verification', async () => {
      const [Class, stack] = checked((_, changes) => changes.drop('a'), { a: 0, b: 0 });
      await apply(stack);
      expect(Class.world.get('x')).to.deep.equal({ a: 0, b: 1 });
    });

    it('lets it add a change', async () => {
      const [Class, stack] = checked(
        (_, changes) => Class.writes || changes.add({ path: 'a', reason: 'it expires soon' }),
        { a: 1, b: 1 },
      );
      expect((await apply(stack)).steps[0].changes[0].reason).to.equal('it expires soon');
    });

    it('lets it demand replacement', () =>
      failure(
        plan(checked((_, changes) => changes.demandReplacement('a'), { a: 0, b: 1 })[1]),
        'IMMUTABLE_FIELD',
        'a cannot change from 0 to 1',
      ));
  });
});
