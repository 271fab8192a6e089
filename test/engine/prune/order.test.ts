import { expect } from 'chai';
import { apply, destroy, output, TrueupError } from '../../../src/index.js';
import { Cloud, declarations, located, named, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { failure, statuses } from '../../support/expect.js';

describe('the order of a prune', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const prune = { prune: true };
  const other = thing('other');
  const deletions = () => cloud.takeLog().filter((line) => line.startsWith('delete'));

  describe('where an undeclared object depends on one that a task deletes', () => {
    const rest = [thing('a', {}, { absent: true }), thing('new'), named('same')];
    beforeEach(() => apply(cloud.stack(thing('child', { parent: thing('a') }), named('same'))));

    it('reports the steps that never started as skipped, if its deletion fails', async () => {
      cloud.takeLog();
      cloud.failOn('delete child', 'Broken');
      const { result } = await failure(apply(cloud.stack(...rest), prune), 'TASK_FAILED');
      expect(statuses(result)).to.eql([
        'skipped test.Thing/a',
        'failed test.Thing/child',
        'skipped test.Thing/new',
      ]);
      expect([result.summary.unchanged, cloud.log]).to.eql([0, []]);
    });

    it('does not delete it without prune', async () => {
      await failure(
        apply(cloud.stack(...rest)),
        'DELETE_REFUSED',
        'test.Thing/child would be lost',
      );
      expect(deletions()).to.eql([]);
    });

    it('does not delete it early for a replacement that is created first', async () => {
      cloud.failOn('create a', 'Broken');
      const stack = cloud.stack(thing('a', { zone: 'z2' }, { replace: 'createFirst' }));
      await failure(apply(stack, prune), 'TASK_FAILED');
      expect(deletions()).to.eql([]);
    });
  });

  it('deletes nothing early for the sake of an object that is kept', async () => {
    const child = located('child', {}, { after: named('a') });
    await apply(cloud.stack(named('grandchild', {}, { after: child })));
    cloud.checkDelete = () => Promise.reject(new TrueupError('DELETE_REFUSED', 'It is in use.'));
    await apply(cloud.stack(named('a', {}, { absent: true })), prune);
    expect(deletions()).to.eql(['delete a', 'delete grandchild']);
  });

  it('reads afresh after deleting early, before it asks a task about its own deletion', async () => {
    await apply(cloud.stack(located('child', {}, { after: located('a') })));
    let seen;
    cloud.checkDelete = async (_name, _doomed, ctx) =>
      (seen = await ctx.share('names', async () => cloud.names));
    await apply(cloud.stack(located('a', {}, { absent: true })), prune);
    expect([seen, cloud.names]).to.eql([['a'], []]);
  });

  it('deletes nothing early that a task may turn out to name, unless that task is absent', async () => {
    for (const absent of [false, true]) {
      cloud = new Cloud();
      await apply(cloud.stack(named('child', {}, { after: thing('a') })));
      const label = (s) => output(other(s), 'id').map(() => (absent ? 'none' : 'child'));
      await apply(
        cloud.stack(thing('a', {}, { absent: true }), named('late', { label }, { absent })),
        prune,
      );
      expect(deletions()).to.eql(absent ? ['delete child', 'delete a'] : ['delete a']);
    }
  });

  it('deletes nothing that the plan kept, although a write has made it free to go', async () => {
    await apply(cloud.stack(located('a')));
    cloud.findNeeds = () => (cloud.named('user') ? [] : ['/a']);
    const { undeclared } = await apply(cloud.stack(located('user')), prune);
    expect([cloud.names, undeclared[0].reason]).to.eql([
      ['a', 'user'],
      'test.Located/user needs it',
    ]);
  });

  it('reads afresh after the writes, which may have changed what is needed', async () => {
    await apply(cloud.stack(located('a')));
    const User = define(
      {},
      { findNeeds: (ctx) => ctx.share('needs', async () => (cloud.named('other') ? ['/a'] : [])) },
    );
    await apply(cloud.stack(declarations(User)('user'), other), prune);
    expect(cloud.names).to.eql(['a', 'other']);
  });

  it('gets through entries whose recorded dependencies form a cycle', async () => {
    await apply(cloud.stack(named('b', {}, { after: named('a') })));
    await apply(cloud.stack(named('a', {}, { after: named('b', {}, { lifecycle: 'Ignore' }) })));
    await destroy(cloud.stack());
    expect(cloud.names).to.eql([]);
  });

  it('goes by the old dependencies too, while a write that drops them is not confirmed', async () => {
    await apply(cloud.stack(thing('b', { value: '1' }, { after: thing('a') })));
    cloud.failOn('update b', 'Broken');
    await failure(apply(cloud.stack(thing('a'), thing('b', { value: '2' }))), 'TASK_FAILED');
    await destroy(cloud.stack(), { concurrency: 1 });
    expect(deletions()).to.eql(['delete b', 'delete a']);
  });

  it('is reported as cancelled if it is stopped with deletions left', async () => {
    await apply(cloud.stack(thing('b', { peer: thing('a') })));
    const stop = new AbortController();
    cloud.after = () => stop.abort();
    await failure(destroy(cloud.stack(), { drain: stop.signal }), 'CANCELLED');
    expect(cloud.names).to.eql(['a']);
  });
});
