import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { plan } from '../../../src/index.js';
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
