import { setImmediate, setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, loadPlan, plan } from '../../../src/index.js';
import { Cloud, thing } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';

describe('the deadlines of several tasks', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const hang = (hung: string) =>
    (cloud.before = (_, name) => hung.includes(name) && new Promise(() => {}));
  const within = (name, timeout) => thing(name, {}, { timeout });

  it('each end their own task, in whatever order they were set', async () => {
    hang('abc');
    const failed: string[] = [];
    const stop = new AbortController();
    const onEvent = (event) =>
      event.type === 'failed' && failed.push(event.task.at(-1)) === 2 && stop.abort();
    const stack = cloud.stack(within('a', '1h'), within('b', 20), within('c', 60));
    const planning = plan(stack, { signal: stop.signal, onEvent });
    const { errors } = await failure(planning, 'MULTIPLE_ERRORS');
    expect([failed.sort(), errors.map(({ code }) => code).sort()]).to.eql([
      ['b', 'c'],
      ['CANCELLED', 'TIMEOUT', 'TIMEOUT'],
    ]);
  });

  it('are not put off by a later one', async () => {
    hang('a');
    await failure(plan(cloud.stack(within('a', 20), within('b', '1h'))), 'TIMEOUT');
  });

  it('leave a task alone once it has finished', async () => {
    const stop = new AbortController();
    let finished;
    cloud.before = (_, name, ctx) => (name === 'a' ? (finished = ctx.signal) : stop.abort());
    await failure(
      plan(cloud.stack(thing('b', { peer: thing('a') })), { signal: stop.signal }),
      'CANCELLED',
    );
    expect(finished.aborted).to.equal(false);
  });

  it('leave no timer that would keep the process alive', async () => {
    const timers = () => process.getActiveResourcesInfo().filter((one) => one === 'Timeout').length;
    await setImmediate();
    const before = timers();
    await plan(cloud.stack(thing('a')));
    expect(timers()).to.be.at.most(before);
  });
});

describe('the timeout of a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const hang = (call: string) =>
    (cloud.before = (operation, name) => `${operation} ${name}` === call && new Promise(() => {}));

  it('is that of a task without one', async () => {
    hang('find a');
    const planning = plan(cloud.stack(thing('a')), { timeout: 20 });
    await failure(planning, 'TIMEOUT', 'within 20ms', 'raise --timeout');
  });

  it("gives way to a task's own, be that longer or shorter", async () => {
    cloud.before = () => setTimeout(60);
    await plan(cloud.stack(thing('a', {}, { timeout: '1h' })), { timeout: 1 });
    hang('find a');
    const planning = plan(cloud.stack(thing('a', {}, { timeout: 20 })), { timeout: '1h' });
    await failure(planning, 'TIMEOUT', 'within 20ms', 'raise its timeout option');
  });

  it('limits the deletion of an object that is no longer declared', async () => {
    await apply(cloud.stack(thing('a'), thing('b')));
    hang('delete b');
    const stack = cloud.stack(thing('a', {}, { timeout: '1h' }));
    await failure(apply(stack, { prune: true, timeout: 300 }), 'TIMEOUT', 'within 300ms');
  });

  it('does not make a saved plan stale', async () => {
    const stack = cloud.stack(thing('a'));
    const saved = (await plan(stack, { timeout: '1m' })).serialize();
    await apply(loadPlan(stack, saved), { timeout: '2m' });
    expect(cloud.names).to.eql(['a']);
  });

  for (const timeout of [0, '0s', '5', '-1m', 'soon']) {
    it(`cannot be ${JSON.stringify(timeout)}`, () =>
      failure(plan(cloud.stack(thing('a')), { timeout }), 'INVALID_OPTION', 'timeout cannot be'));
  }
});
