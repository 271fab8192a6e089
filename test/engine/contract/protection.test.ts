import { expect } from 'chai';
import { apply, destroy, forget, plan } from '../../../src/index.js';
import { Cloud, named, thing } from '../../support/cloud.js';
import {
  database,
  marked,
  numbered,
  schema,
  server,
  stackOn,
  table,
} from '../../support/contract.js';
import { actions, failure } from '../../support/expect.js';

const prune = { prune: true };
const adopt = { adopt: true };
const protect = { protect: true };
const other = named('other');

describe('protected and forgotten objects are not destroyed', () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));
  const a = (...declared) => stackOn(cloud, 'a', declared);
  const b = (...declared) => stackOn(cloud, 'b', declared);

  describe('a forgotten object', () => {
    for (const [kind, make] of Object.entries({ 'a unique name': marked, 'an ID': thing })) {
      it(`with a marker and ${kind} stays until it is adopted`, async () => {
        await apply(a(make('x')));
        await forget(a(), 'x');
        await destroy(a(make('x', {}, adopt)));
        await apply(a(make('x', { value: '2' })));
        await destroy(a(make('x')));
        expect((await apply(a(other), prune)).undeclared).to.eql([]);
        await destroy(a(make('x')));
        expect(cloud.names).to.eql(['x']);
        await apply(a(make('x', {}, adopt)));
        await destroy(a());
        expect([cloud.names, await cloud.store.read('a')]).to.eql([[], undefined]);
      });
    }

    it('that is gone does not keep a later container of the same name', async () => {
      const container = database('d');
      const stack = () => a(container, table('t', { database: container }));
      await apply(stack());
      await forget(a(), '*');
      cloud.objects.clear();
      await apply(stack());
      await destroy(stack());
      expect(cloud.names).to.eql([]);
    });

    it('keeps what it lies within, for as long as it exists', async () => {
      await apply(a(schema('s', { database: database('db') })));
      await forget(a(), 's');
      await destroy(a());
      expect(cloud.names).to.eql(['db', 's']);
      cloud.objects.delete(cloud.named('s').id);
      await destroy(a());
      expect([cloud.names, await cloud.store.read('a')]).to.eql([[], undefined]);
    });
  });

  describe('protection', () => {
    const failing = () => named('dependency', { value: '2' });
    const runs = {
      'is ignored': () => apply(a(named('x', {}, { ...protect, lifecycle: 'Ignore' }), other)),
      'is left out': () => apply(a(named('x', {}, protect), other), { target: 'other' }),
      'is renamed and left out': () =>
        apply(a(named('y', { label: 'x' }, protect), other), { target: 'other' }),
      'follows a write that fails': () => {
        cloud.failOn('create dependency', 'Broken');
        return failure(apply(a(named('x', {}, { ...protect, after: failing() }))), 'TASK_FAILED');
      },
      'follows a read that fails': () => {
        cloud.failOn('find dependency', 'Broken');
        return failure(apply(a(named('x', {}, { ...protect, after: failing() }))), 'TASK_FAILED');
      },
    };
    it('of an ignored task that names another object leaves the former one recorded', async () => {
      await apply(a(named('x')));
      await apply(a(named('x', { label: 'y' }, { ...protect, lifecycle: 'Ignore' })));
      expect(actions(await plan(a(other), prune))).to.include('delete test.Named/x');
    });

    it('counts for an object that another task went on to create', async () => {
      await apply(
        a(named('x', {}, { ...protect, lifecycle: 'Ignore' }), named('y', { label: 'x' })),
      );
      const kept = { task: 'test.Named/y', reason: 'it is protected as test.Named/x' };
      expect((await apply(a(other), prune)).undeclared).to.deep.include(kept);
      expect((await destroy(a(named('y', { label: 'x' })))).undeclared).to.deep.include(kept);
      await destroy(a(named('y', { label: 'x' }, { protect: false })));
      expect(cloud.names).to.eql([]);
    });

    it('holds against another task for the same object, declared or only recorded', async () => {
      const remove = named('y', { label: 'x' }, { absent: true });
      const words = ['PROTECTED', 'protected as test.Named/x'] as const;
      cloud.plant({ label: 'x' });
      await failure(plan(a(named('x', {}, protect), remove), { target: 'y' }), ...words);
      await apply(a(named('x', {}, protect)));
      const ignored = (options) => a(named('x', {}, { ...options, lifecycle: 'Ignore' }), remove);
      for (const options of [{}, { protect: false }])
        await failure(plan(ignored(options)), ...words);
      await apply(a(named('x', {}, { protect: false })));
      expect(actions(await plan(ignored({})))).to.eql(['delete test.Named/y']);
    });

    it('holds in a destroy for the object that an unready successor was to replace', async () => {
      await apply(a(server('x', { zone: 'z1' })));
      const stuck = (options) => a(server('x', { zone: 'z2', value: 'stuck' }, options));
      await failure(apply(stuck({ replace: 'createFirst', timeout: '50ms' })), 'TIMEOUT');
      let reads = 0;
      cloud.before = () => ++reads === 2 && cloud.objects.delete('id-2');
      await failure(destroy(stuck(protect)), 'PROTECTED');
      expect([...cloud.objects.keys()]).to.eql(['id-1']);
    });

    it('holds for a later object of a name that another stack protects', async () => {
      await apply(b(numbered('x', {}, protect)));
      cloud.objects.clear();
      await apply(a(numbered('x')));
      expect((await destroy(a())).undeclared).to.eql([
        { task: 'test.Numbered/x', reason: 'it is protected by the stack b' },
      ]);
    });

    it('holds for what an object was only found to lie in', async () => {
      const id = cloud.plant({ label: 'whole', marker: 'a/test.Thing/whole' });
      cloud.plant({ label: 'x', parent: id });
      await apply(a(named('x', {}, protect)));
      const stack = a(named('x', {}, protect), thing('whole', {}, { absent: true }));
      await failure(plan(stack, { exclude: 'x' }), 'PROTECTED', 'test.Named/x would be lost');
    });

    for (const [how, run] of Object.entries(runs)) {
      it(`counts although its task ${how}`, async () => {
        await apply(a(named('x'), other));
        await run();
        await failure(apply(a(other), prune), 'PROTECTED', 'test.Named/x');
      });
    }
  });
});
