import { expect } from 'chai';
import { ABSENT, apply, plan, t } from '../../src/index.js';
import { Cloud, cloudError, Named, Thing } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { failure } from '../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('plans without writing, applies, and then has nothing to do', async () => {
    const stack = cloud.stack((s) =>
      s.add(Thing, 'b', { peer: s.add(Thing, 'a', { value: 'v' }) }),
    );
    const preview = await plan(stack);
    expect(preview.summary).to.deep.equal({
      create: 2,
      update: 0,
      replace: 0,
      delete: 0,
      refresh: 0,
      unchanged: 0,
    });
    expect([cloud.log, cloud.store.writes, cloud.store.lock.version]).to.deep.equal([[], 0, '0']);

    expect((await apply(preview)).summary).to.deep.equal(preview.summary);
    expect(cloud.takeLog()).to.deep.equal(['create a', 'create b']);
    const { writes } = cloud.store;
    expect((await apply(stack)).summary.unchanged).to.equal(2);
    expect([cloud.log, cloud.store.writes]).to.deep.equal([[], writes]);
  });

  it('never mutates a declared task', async () => {
    const Class = define(
      { list: t.list(t.string), gone: t.string },
      {
        async apply(this: any, _, changes) {
          expect(this.gone).to.equal(undefined);
          Class.world.set('a', changes.merged);
          this.list.push('mutated');
        },
      },
    );
    const task = Object.freeze(Class.of('a', { list: ['x'], gone: ABSENT }));
    await apply(stackOf(task));
    expect(task.list).to.deep.equal(['x']);
  });

  it('refuses a write from find, in a plan and in an apply', async () => {
    cloud.before = (operation, _, ctx) =>
      operation === 'find' && cloud.write(ctx, 'create', 'x', () => {});
    for (const run of [plan, apply])
      await failure(run(cloud.stack((s) => s.add(Thing, 'a'))), 'READ_ONLY', 'create x');
  });

  it('has every error that can be known before its first write', async () => {
    cloud.plant({ label: 'b', zone: 'z1' });
    const stack = cloud.stack((s) => {
      s.add(Thing, 'a');
      s.add(Named, 'b', { label: 'b', zone: 'z2' });
      s.add(Thing, 'c', { id: 'id-404' });
    });
    const error = await failure(apply(stack), 'MULTIPLE_ERRORS');
    expect(error.errors.map(({ code }) => code)).to.deep.equal(['IMMUTABLE_FIELD', 'NOT_FOUND']);
    expect([cloud.log, cloud.store.writes]).to.deep.equal([[], 0]);
  });

  it('never takes a failed read for absence, nor picks one of several matches', async () => {
    const stack = cloud.stack((s) => s.add(Thing, 'a'));
    for (let i = 0; i < 2; i++) cloud.plant({ marker: 'test/test.Thing/a' });
    await failure(apply(stack), 'AMBIGUOUS', 'id-1, id-2');
    cloud.before = () => Promise.reject(cloudError('Broken'));
    const error = await failure(
      apply(stack),
      'TASK_FAILED',
      'test.Thing/a',
      /executor\.test\.ts:\d+/,
    );
    expect([error.cause.code, cloud.log]).to.deep.equal(['Broken', []]);
  });
});
