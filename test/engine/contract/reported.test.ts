import { expect } from 'chai';
import { apply, formatResult } from '../../../src/index.js';
import { Cloud, named, thing } from '../../support/cloud.js';
import { server } from '../../support/contract.js';
import { failure } from '../../support/expect.js';

describe('a result says what was written', () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));
  const written = ({ steps }) =>
    steps.map(({ task, status, written }) => `${task} ${status} ${written}`);

  for (const code of ['TIMEOUT', 'CANCELLED']) {
    it(`by a task that was not ready by its ${code}`, async () => {
      await apply(cloud.stack(server('s', { value: 'fine' })));
      const stop = new AbortController();
      const onEvent = ({ type }) => type === 'waiting' && code === 'CANCELLED' && stop.abort();
      const stack = cloud.stack(server('s', { value: 'stuck' }, { timeout: 300 }));
      const { result } = await failure(apply(stack, { onEvent, signal: stop.signal }), code);
      expect(result.steps[0]).to.include({ written: 'yes', notReady: 'it has not started' });
      expect(formatResult(result)).to.include(
        'it was written, and is not ready: it has not started',
      );
      expect(formatResult(result)).not.to.include('Nothing changed');
    });
  }

  it('by a replacement whose turn never came', async () => {
    const order = { replace: 'deleteFirst' };
    const at = (zone) =>
      cloud.stack(thing('child', { parent: thing('a', { zone }, order) }, order));
    await apply(at('z1'));
    cloud.failOn('create a', 'Broken');
    const { result } = await failure(apply(at('z2')), 'TASK_FAILED');
    expect(written(result)).to.eql(['test.Thing/a failed yes', 'test.Thing/child skipped yes']);
  });

  it('and a time-out names the last error, although it fell in the wait that followed', async () => {
    cloud.consistencyWindow = 5000;
    cloud.failOn('create a', 'Throttled');
    await failure(
      apply(cloud.stack(thing('a', {}, { timeout: 600 }))),
      'TIMEOUT',
      'The cloud says Throttled',
    );
  });

  it('and what may have been, or was not', async () => {
    await apply(cloud.stack(named('old')));
    cloud.before = (operation) => operation !== 'find' && Promise.reject(new Error('Broken'));
    const { result } = await failure(
      apply(cloud.stack(named('new'), named('old', { value: '2' }))),
      'TASK_FAILED',
    );
    expect(written(result)).to.eql([
      'test.Named/new failed undefined',
      'test.Named/old failed maybe',
    ]);
  });
});
