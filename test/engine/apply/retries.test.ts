import { expect } from 'chai';
import { apply, TryAgainLater } from '../../../src/index.js';
import { Cloud, cloudError, Thing } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';

describe('runs that go wrong', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const failOn = (wanted: string, error: Error, times = Infinity) => {
    const tries = { count: 0 };
    cloud.before = (operation, name) =>
      `${operation} ${name}` === wanted && ++tries.count <= times && Promise.reject(error);
    return tries;
  };

  it('a marked error is retried with one token, and any other fails at once', async () => {
    for (const error of [new TryAgainLater('not there yet'), cloudError('Throttled')]) {
      cloud = new Cloud();
      const [tries, tokens] = [failOn('create a', error, 2), new Set()];
      const { before } = cloud;
      cloud.before = (operation, name, ctx) => (
        operation === 'create' && tokens.add(ctx.idempotencyToken),
        before(operation, name)
      );
      await apply(cloud.stack((s) => s.add(Thing, 'a')));
      expect([tries.count, tokens.size, cloud.names]).to.deep.equal([3, 1, ['a']]);
    }
    const tries = failOn('create b', cloudError('NoSuchRole'));
    await failure(apply(cloud.stack((s) => s.add(Thing, 'b'))), 'TASK_FAILED', 'NoSuchRole');
    expect(tries.count).to.equal(1);
  });

  it('a create whose answer is lost is not repeated', async () => {
    cloud.after = () => Promise.reject(cloudError('Throttled'));
    await apply(cloud.stack((s) => s.add(Thing, 'a')));
    expect(cloud.log).to.deep.equal(['create a']);
  });

  it('three reads after a create that find nothing are waited out', async () => {
    cloud.consistencyWindow = 60_000;
    let blind = 0;
    cloud.after = () => (blind = 3);
    cloud.visible = () => (blind-- > 0 ? [] : [...cloud.objects.values()]);
    const stack = cloud.stack((s) => s.add(Thing, 'a'));
    await apply(stack);
    blind = 3;
    await apply(stack);
    expect(cloud.log).to.deep.equal(['create a']);
  });
});
