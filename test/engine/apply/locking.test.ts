import { expect } from 'chai';
import { apply, destroy, Stack, unlock } from '../../../src/index.js';
import { Cloud, declarations, named, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure, gate, statuses } from '../../support/expect.js';

describe('the lock and the inventory around a write', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const withService = (value) =>
    cloud.stack(thing('service', {}, { refreshOn: thing('config', { value }) }));
  const removeLock = () => unlock(cloud.stack());
  const writes: [string, () => Stack][] = [
    ['create', () => cloud.stack(thing('new'))],
    ['update', () => withService('2')],
    ['refresh', () => withService('2')],
    ['delete', () => cloud.stack(thing('config', {}, { absent: true }))],
  ];
  for (const [operation, stack] of writes) {
    it(`does not ${operation} once the lock has been removed`, async () => {
      await apply(withService('1'));
      cloud.takeLog();
      const onEvent = (event) =>
        event.type === 'start' && event.action === operation && cloud.store.locks.clear();
      const { result } = await failure(apply(stack(), { onEvent }), 'LOCK_LOST');
      expect(cloud.log).to.eql(operation === 'refresh' ? ['update config'] : []);
      expect(result.steps.map(({ status }) => status))
        .to.include('cancelled')
        .and.not.include('failed');
    });
  }
  it('aborts a running hook when another task finds the lock lost', async () => {
    const running = gate();
    let signal;
    cloud.before = async (operation, name, ctx) => {
      if (operation !== 'create') return;
      if (name === 'a') return running.opened.then(removeLock);
      ({ signal } = ctx);
      running.open();
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    };
    const stack = cloud.stack(
      thing('slow', {}, { timeout: '5s' }),
      thing('b', { peer: thing('a') }),
    );
    await failure(apply(stack), 'LOCK_LOST');
    expect(signal.reason.code).to.equal('LOCK_LOST');
  });

  describe('once the lock may have expired', () => {
    const { now } = Date;
    const sleepForADay = () => (Date.now = () => now() + 86_400_000);
    afterEach(() => (Date.now = now));

    it('refuses the next call of a hook that is already writing', async () => {
      cloud.after = sleepForADay;
      const Twice = define(
        {},
        {
          async apply(ctx) {
            for (const name of ['one', 'two']) await cloud.write(ctx, 'create', name, () => {});
          },
        },
      );
      await failure(apply(cloud.stack(declarations(Twice)('a'))), 'LOCK_LOST');
      expect(cloud.log).to.eql(['create one']);
    });

    it('calls no hook that writes, although its commit has succeeded', async () => {
      const Plain = define();
      const write = cloud.store.write.bind(cloud.store);
      cloud.store.write = (...args) => (sleepForADay(), write(...args));
      await failure(apply(cloud.stack(declarations(Plain)('a'))), 'LOCK_LOST');
      expect(Plain.writes).to.equal(0);
    });
  });

  it('writes nothing if the announcement cannot be stored, and blames no task', async () => {
    cloud.store.write = () => Promise.reject(new Error('disk full'));
    const error = await failure(apply(cloud.stack(thing('a'))), 'INVENTORY_FAILED', 'disk full');
    expect([cloud.log, statuses(error.result)]).to.eql([[], ['cancelled test.Thing/a']]);
  });

  it('fails if only the last write of the inventory does', async () => {
    cloud.after = () => (cloud.store.write = () => Promise.reject(new Error('disk full')));
    await failure(apply(cloud.stack(thing('a'))), 'INVENTORY_FAILED', 'disk full');
  });

  it('stays locked if unlock is not confirmed', async () => {
    cloud.after = () => unlock(cloud.stack(), { confirm: () => false });
    expect((await apply(cloud.stack(thing('a')))).summary.create).to.equal(1);
  });

  it('records nothing if the caller stops the run on seeing its plan', async () => {
    await apply(cloud.stack(named('a')));
    cloud.objects.clear();
    const { text } = cloud.store;
    const stop = new AbortController();
    const onEvent = ({ type }) => type === 'plan' && stop.abort();
    await failure(destroy(cloud.stack(), { drain: stop.signal, onEvent }), 'CANCELLED');
    expect(cloud.store.text).to.equal(text);
  });

  it('refuses a write or a batch from find, also in the read that follows a write', async () => {
    const attempts = [
      (ctx) => ctx.assertWritable('write'),
      (ctx) => ctx.batch('key', 1, async () => {}),
    ];
    for (const phase of ['plan', 'verify']) {
      for (const attempt of attempts) {
        cloud = new Cloud();
        cloud.before = (operation, _, ctx) =>
          operation === 'find' && ctx.phase === phase && attempt(ctx);
        await failure(apply(cloud.stack(thing('a'))), 'READ_ONLY');
      }
    }
  });

  it('lets a hook that goes on after an abort neither write nor take its turn', async () => {
    const stop = new AbortController();
    const done: string[] = [];
    const Stubborn = define(
      {},
      {
        async apply(ctx) {
          stop.abort();
          await Promise.allSettled([
            ctx.exclusive('key', async () => done.push('turn')),
            cloud.write(ctx, 'create', 'a', () => done.push('write')),
          ]);
        },
      },
    );
    await failure(apply(stackOf(Stubborn.of('a')), { signal: stop.signal }), 'CANCELLED');
    expect(done).to.eql([]);
  });
});
