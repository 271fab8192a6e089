import { expect } from 'chai';
import { apply } from '../../src/index.js';
import { Cloud, declarations, located, named, thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { soon, watching } from '../support/watching.js';

describe('watch: guards', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const holdLock = (name: string, replica = 'other') => {
    const expires = new Date(Date.now() + 3_600_000).toISOString();
    const text = JSON.stringify({ id: replica, replica, user: 'u', host: 'h', pid: 1, expires });
    cloud.store.locks.set(name, { text, version: `held by ${replica}` });
  };

  it('leaves a free lock to the replica that has asked for it', async () => {
    holdLock('test+next');
    const w = watching(cloud.stack(thing('a')));
    expect(await soon('a role', () => w.all('role')[0])).to.include({ role: 'standby' });
    expect([cloud.log, cloud.store.lock.text]).to.eql([[], undefined]);
  });

  it('prunes nothing on the plan of a pass that leaves tasks out', async () => {
    let changed;
    cloud.watch = () => ({
      follow: (one) => void (one.task.name === 'a' && (changed = one.changed)),
      close() {},
    });
    const w = watching(cloud.stack(thing('a'), thing('b')), { prune: true });
    await w.passes();
    changed();
    expect(await w.passes()).to.include({ trigger: 'event', read: 1 });
    expect(cloud.names).to.eql(['a', 'b']);
  });

  it('reads the whole stack before it deletes for an absent task', async () => {
    let changed;
    cloud.watch = () => ({
      follow: (one) => void (one.task.name === 'a' && (changed = one.changed)),
      close() {},
    });
    const w = watching(cloud.stack(located('a', {}, { absent: true }), located('user')));
    await w.passes();
    const asked: unknown[] = [];
    cloud.checkDelete = (_name, _doomed, ctx) => asked.push(ctx.neededBy('/user'));
    cloud.plant({ label: 'a' });
    changed();
    expect(await w.passes()).to.include({ trigger: 'event', read: 2 });
    expect([cloud.names, asked.at(-1)]).to.eql([['user'], 'test.Located/user']);
  });

  it('neither prunes nor starts what waits, however indirectly, while a task is not ready', async () => {
    await apply(cloud.stack(named('old')));
    const slow = declarations(define({}, { isReady: async () => false }))('slow');
    const w = watching(cloud.stack(thing('c', {}, { after: thing('b', {}, { after: slow }) })), {
      prune: true,
    });
    await w.passes();
    expect(cloud.names).to.eql(['old']);
  });

  it('masks a secret in the error of a whole pass', async () => {
    const password = 'correct-horse-battery';
    await apply(cloud.stack(named(password)));
    const w = watching(cloud.stack(thing('a', { password })), {
      prune: true,
      maxDeletes: 0,
      dryRun: true,
    });
    const { error } = await soon('the failure', () => w.all('failed')[0]);
    expect(error.message).to.include('(secret)').and.not.include(password);
  });
});
