import { expect } from 'chai';
import { apply, field, plan, t, TrueupError } from '../../../src/index.js';
import { Cloud, cloudError, declarations, located, named, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure } from '../../support/expect.js';

describe('a declared deletion or replacement', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const replace = 'deleteFirst';
  const refuse = () => Promise.reject(new TrueupError('DELETE_REFUSED', 'It is not empty.'));

  it('is refused at plan time if checkDelete refuses', async () => {
    await apply(cloud.stack(located('a', { zone: 'z1' })));
    cloud.checkDelete = refuse;
    await failure(plan(cloud.stack(located('a', {}, { absent: true }))), 'DELETE_REFUSED');
    await failure(plan(cloud.stack(located('a', { zone: 'z2' }, { replace }))), 'DELETE_REFUSED');
  });

  it('tells checkDelete what goes before the prune, and not what stays or goes later', async () => {
    await apply(cloud.stack(located('a'), located('stays'), located('pruned')));
    const told = new Set<string>();
    cloud.checkDelete = (name, doomed) => told.add(`${name}: ${[...doomed].sort().join()}`);
    await apply(cloud.stack(located('a', {}, { absent: true }), located('stays')), { prune: true });
    expect([...told].sort()).to.eql(['a: /a', 'pruned: /a,/pruned']);
  });

  it('is refused for an object that is protected under another task, or holds a protected part', async () => {
    const Whole = define(
      {},
      {
        find: async () => ({}),
        locate: async () => '/a',
        delete: () => expect.fail('it was deleted'),
      },
    );
    for (const address of ['/a', '/a#part']) {
      cloud = new Cloud();
      cloud.locate = () => address;
      await apply(cloud.stack(located('a', {}, { protect: true })));
      await failure(plan(cloud.stack(declarations(Whole)('w', {}, { absent: true }))), 'PROTECTED');
    }
  });

  it('is allowed for one part of an object although another part is protected', async () => {
    cloud.locate = (name) => `/file#${name}`;
    const guarded = located('a', {}, { protect: true });
    await apply(cloud.stack(guarded, located('b')));
    await apply(cloud.stack(guarded, located('b', {}, { absent: true })));
    expect(cloud.names).to.eql(['a']);
  });

  it('is only reported under a lifecycle that reads', async () => {
    const stack = cloud.stack(named('a', {}, { absent: true, lifecycle: 'ExistsAndValidates' }));
    await plan(stack);
    cloud.plant({ label: 'a' });
    await failure(plan(stack), 'VALIDATION_FAILED', 'declared absent');
  });

  it('never replaces an object that is named by its ID', async () => {
    await apply(cloud.stack(thing('a', { zone: 'z1' })));
    await failure(
      plan(cloud.stack(thing('a', { zone: 'z2', id: 'id-1' }, { replace }))),
      'IMMUTABLE_FIELD',
    );
  });

  it('keeps the old object if checkChanges would refuse the new one', async () => {
    const Disk = define(
      { zone: field(t.string, { immutable: true }) },
      {
        checkChanges: async (_, { actual, merged }) =>
          expect(actual ?? merged.zone).not.to.equal('full'),
        delete: async () => void Disk.world.clear(),
      },
    );
    const at = (zone) => cloud.stack(declarations(Disk)('d', { zone }, { replace }));
    await apply(at('z1'));
    await failure(apply(at('full')), 'TASK_FAILED');
    expect(Disk.world.size).to.equal(1);
  });

  it('fails if access is denied halfway through a replacement, whatever the lifecycle', async () => {
    const at = (zone) =>
      cloud.stack(thing('a', { zone }, { replace, lifecycle: 'WarnIfInsufficientAccess' }));
    await apply(at('z1'));
    cloud.failOn('create a', 'Forbidden');
    await failure(apply(at('z2')), 'ACCESS_DENIED');
  });

  it('fails if access is denied when a replacement is read again', async () => {
    const at = (zone) =>
      cloud.stack(
        thing(
          'a',
          { zone },
          {
            replace,
            lifecycle: 'WarnIfInsufficientAccess',
            after: thing('first', { value: zone }),
          },
        ),
      );
    await apply(at('z1'));
    cloud.after = () => cloud.failOn('find a', 'Forbidden');
    await failure(apply(at('z2')), 'ACCESS_DENIED');
  });

  it('does not repeat a deletion whose answer was lost', async () => {
    await apply(cloud.stack(thing('a')));
    cloud.takeLog();
    cloud.after = () => cloud.log.length === 1 && Promise.reject(cloudError('Throttled'));
    await apply(cloud.stack(thing('a', {}, { absent: true })));
    expect(cloud.log).to.eql(['delete a']);
  });

  it('keeps an object whose dependant could not be deleted first', async () => {
    const at = (zone) =>
      cloud.stack(thing('child', { parent: thing('a', { zone }, { replace }) }, { replace }));
    await apply(at('z1'));
    cloud.failOn('delete child', 'Broken');
    await failure(apply(at('z2')), 'MULTIPLE_ERRORS', 'child could not be deleted first');
  });

  it('deletes once a dependant that goes with two replacements', async () => {
    const Link = define(
      { left: field(t.string, { immutable: true }), right: field(t.string, { immutable: true }) },
      { delete: (ctx) => cloud.write(ctx, 'delete', 'link', () => Link.world.clear()) },
    );
    const at = (zone) => {
      const [left, right] = ['l', 'r'].map(
        (name) => (s) => thing(name, { zone }, { replace })(s).id,
      );
      return cloud.stack(declarations(Link)('link', { left, right }, { replace }));
    };
    await apply(at('z1'));
    await apply(at('z2'));
    expect(cloud.log.filter((line) => line === 'delete link')).to.have.length(1);
  });

  it('lets a dependant be created first unless the deletion of its parent forces it out', async () => {
    const declare = (zone) => {
      const [replaced, updated] = [
        thing('replaced', { zone }, { replace }),
        thing('updated', { value: zone }, { replace }),
      ];
      return cloud.stack(
        thing('a', { zone, peer: replaced }, { replace: 'createFirst' }),
        thing('b', { zone: (s) => updated(s).arn }, { replace: 'createFirst' }),
      );
    };
    await apply(declare('z1'));
    expect((await plan(declare('z2'))).summary.replace).to.equal(3);
  });

  describe('that creates first', () => {
    const at = (zone, options = {}, ...more) =>
      cloud.stack(thing('a', { zone }, { replace: 'createFirst', ...options }), ...more);
    const zones = () => [...cloud.objects.values()].map(({ zone }) => zone);
    beforeEach(() => apply(at('z1')));

    it('is finished by the run after one that was killed', async () => {
      await cloud.applyAndDieAfter('create a', at('z2'));
      await apply(at('z2'));
      expect(zones()).to.eql(['z2']);
    });

    it('leaves neither predecessor if it is replaced again after a run that was killed', async () => {
      await cloud.applyAndDieAfter('create a', at('z2'));
      await apply(at('z3'));
      expect(zones()).to.eql(['z3']);
    });

    it('uses the token of a killed run whose successor never appeared', async () => {
      await cloud.applyAndDieAfter('create a', at('z2'));
      const { token } = cloud.objects.get('id-2');
      cloud.objects.delete('id-2');
      await apply(at('z2'));
      expect([zones(), cloud.named('a').token]).to.eql([['z2'], token]);
    });

    it('deletes the old object although the new one has since been protected', async () => {
      cloud.failOn('delete a', 'Broken', 1);
      await failure(apply(at('z2')), 'TASK_FAILED');
      await apply(at('z2', { protect: true }));
      expect(zones()).to.eql(['z2']);
    });

    it('never takes the replaced object back', async () => {
      cloud.failOn('delete a', 'Broken', 1);
      await failure(apply(at('z2')), 'TASK_FAILED');
      cloud.objects.delete('id-2');
      expect(actions(await plan(at('z1')))).to.have.members([
        'create test.Thing/a',
        'delete test.Thing/a',
      ]);
    });
  });
});
