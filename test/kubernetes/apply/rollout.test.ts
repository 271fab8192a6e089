import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { cluster, eventually, get, sandbox, send, useCluster } from '../cluster.js';
import { useKubelet } from '../kubelet.js';
import { deployment, job, NO_WAIT, object, workload } from '../objects.js';

/** Applies until the run gives a reason to wait that matches, cancels it, and returns its error. */
function cancelAt(stack: any, wanted: RegExp) {
  const stop = new AbortController();
  const onEvent = (event) => event.type === 'waiting' && wanted.test(event.reason) && stop.abort();
  return failure(apply(stack, { signal: stop.signal, onEvent, timeout: '20s' }), 'CANCELLED');
}

describe('a Kubernetes rollout in trouble', () => {
  useCluster();
  const kubelet = useKubelet();

  /** The image of a pod is the reason that it waits with, unless it is `good`. */
  async function troubled() {
    const box = await sandbox();
    const outcome = ({ spec }) => {
      const { image } = spec.containers[0];
      if (image === 'failed' || image === 'unready') return image;
      return image === 'good' ? undefined : { waiting: image, message: 'the detail' };
    };
    kubelet(cluster.api, { namespace: box.namespace, outcome });
    return box;
  }
  const running = (image: string, spec = {}) => deployment({ container: { image }, spec });
  const set = (kind: string, image: string) =>
    workload('set', { containers: [{ name: 'app', image }] }, {}, kind);

  const rows: [object: any, reason: RegExp][] = [
    [running('Unschedulable'), /the pod web-.* has no node: Unschedulable \(the detail\)/],
    [set('StatefulSet', 'CrashLoopBackOff'), /container app of set-0 is waiting: CrashLoopBackOff/],
    [set('DaemonSet', 'unready'), /the container app of set-.* runs, but is not ready/],
    [job('ImagePullBackOff'), /not complete.* is waiting: ImagePullBackOff \(the detail\)/],
  ];
  for (const [item, reason] of rows) {
    it(`names the trouble of a ${item.kind}'s pod, and reports the write if it is cancelled`, async () => {
      const { stack } = await troubled();
      const [step] = (await cancelAt(stack([item]), reason)).result.steps;
      expect([step.status, step.written]).to.eql(['cancelled', 'yes']);
      expect(step.notReady).to.match(reason);
    });
  }

  it('reports an update that times out as written, with the trouble of the new pod', async () => {
    const { stack } = await troubled();
    await apply(stack([running('good')]));
    const run = apply(stack([running('ImagePullBackOff')], { timeout: '3s' }));
    const [step] = (await failure(run, 'TIMEOUT', 'ImagePullBackOff')).result.steps;
    expect([step.action, step.status, step.written]).to.eql(['update', 'failed', 'yes']);
  });

  it('names the quota that refuses the pods', async () => {
    const { stack, path } = await sandbox();
    const quota = object('v1', 'ResourceQuota', 'none', { spec: { hard: { pods: '0' } } });
    await send('POST', path('resourcequotas'), quota);
    await eventually('the quota', async () => (await get(path('resourcequotas/none'))).status.hard);
    for (const item of [job('good'), running('good')])
      await cancelAt(stack([item]), /FailedCreate.*exceeded quota: none/);
  });

  it("says how a failed Job's container ended", async () => {
    const { stack } = await troubled();
    const once = job('failed');
    once.spec.backoffLimit = 0;
    await failure(apply(stack([once])), 'TASK_FAILED', 'BackoffLimitExceeded', 'exit code 1');
  });

  it('fails at its progress deadline, which does not count against the next write', async () => {
    const { stack, path } = await troubled();
    const run = apply(
      stack([running('ErrImagePull', { progressDeadlineSeconds: 1 })], { timeout: '20s' }),
    );
    await failure(run, 'TASK_FAILED', 'ProgressDeadlineExceeded', 'ErrImagePull');
    const patient = () => stack([running('ErrImagePull', { progressDeadlineSeconds: 600 })]);
    await apply(patient(), NO_WAIT);
    await cancelAt(patient(), /ProgressDeadlineExceeded/);
    await apply(stack([running('good')]));
    expect((await get(path('deployments/web', 'apps/v1'))).status.availableReplicas).to.equal(1);
  });
});
