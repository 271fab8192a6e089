import { expect } from 'chai';
import { apply, destroy, plan, secret } from '../../src/index.js';
import { actions, failure, messages } from '../support/expect.js';
import { watching } from '../support/watching.js';
import { cluster, eventually, get, sandbox, send, useCluster } from './cluster.js';
import { startKubelet, type Kubelet } from './kubelet.js';

const KEY = 'kubernetes.Object/Job/migrate';
const job = (image, spec = {}, metadata = {}, env: unknown[] = []) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'migrate', ...metadata },
  spec: {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image, env }] } },
    ...spec,
  },
});
const vanishing = { ttlSecondsAfterFinished: 0 };

describe('Kubernetes: a Job runs once for each declaration', () => {
  useCluster();
  let kubelet: Kubelet;
  afterEach(() => kubelet());

  /** The image says how a pod ends. */
  async function setUp() {
    const box = await sandbox();
    const outcome = ({ spec }) => ({ bad: 'failed', slow: 'running' })[spec.containers[0].image];
    kubelet = startKubelet(cluster.api, { namespace: box.namespace, outcome });
    const ran = () => kubelet.started.map(({ spec }) => spec.containers[0].image);
    const path = box.path('jobs/migrate', 'batch/v1');
    const gone = () => eventually('the Job to go', async () => !(await get(path)));
    return { stack: box.stack, ran, path, gone };
  }

  it('although it deletes itself as it ends', async () => {
    const { stack, ran, gone } = await setUp();
    await apply(stack([job('v1', vanishing)], { timeout: '30s' }));
    await gone();
    const labelled = job('v1', { ...vanishing, backoffLimit: 3 }, { labels: { chart: 'v2' } });
    for (const same of [job('v1', vanishing), labelled, job('v1', vanishing)])
      expect(actions(await apply(stack([same])))).to.eql([]);
    expect(actions(await apply(stack([job('v2', vanishing)])))).to.eql([`create ${KEY}`]);
    await gone();
    expect(ran()).to.eql(['v1', 'v2']);
    expect(actions(await destroy(stack([job('v2', vanishing)])))).to.eql([]);
    expect(actions(await plan(stack([job('v2', vanishing)])))).to.eql([`create ${KEY}`]);
  });

  it('in a run that does not wait for it, and whatever its secrets and ignored fields are', async () => {
    const { stack, gone } = await setUp();
    const declared = (password, stamp) =>
      stack(
        [
          job('v1', vanishing, {}, [
            { name: 'PW', value: secret(password) },
            { name: 'AT', value: stamp },
          ]),
        ],
        { ignore: ['spec.template.spec.containers[0].env[1]'] },
      );
    await apply(declared('first-password', '1'), { wait: false });
    await gone();
    expect(actions(await plan(declared('other-password', '2')))).to.eql([]);
  });

  it('under watch', async () => {
    const { stack, ran, gone } = await setUp();
    const w = watching(stack([job('v1', vanishing)]), { interval: '1s' });
    await eventually('the Job to run', async () => ran().length > 0);
    await gone();
    await w.passes(2);
    expect(w.all('change')).to.have.length(1);
  });

  it('but again if it failed and went', async () => {
    const { stack, gone } = await setUp();
    await failure(
      apply(stack([job('bad', vanishing)], { timeout: '30s' })),
      'TASK_FAILED',
      'BackoffLimitExceeded',
    );
    await gone();
    expect(actions(await plan(stack([job('bad', vanishing)])))).to.eql([`create ${KEY}`]);
  });

  it('by replacing one that has ended, and not after someone cleans it up', async () => {
    const { stack, ran, path, gone } = await setUp();
    await failure(apply(stack([job('bad')])), 'TASK_FAILED');
    expect(messages(await plan(stack([job('bad')])))).to.include('Warning: it has failed');
    expect(actions(await apply(stack([job('v1')])))).to.eql([`replace ${KEY}`]);
    const pinned = job('v2', {}, { annotations: { 'trueup/replace': 'false' } });
    await failure(plan(stack([pinned])), 'IMMUTABLE_FIELD');
    await send('DELETE', path, { propagationPolicy: 'Background' });
    await gone();
    expect(actions(await apply(stack([job('v1')])))).to.eql([]);
    expect(ran()).to.eql(['bad', 'v1']);
  });

  it('and one that is still running is neither interrupted nor taken for done', async () => {
    const { stack, path, gone } = await setUp();
    await apply(stack([job('slow')]), { wait: false });
    await failure(plan(stack([job('v2')])), 'IMMUTABLE_FIELD');
    await send('DELETE', path, { propagationPolicy: 'Background' });
    await gone();
    expect(actions(await plan(stack([job('slow')])))).to.eql([`create ${KEY}`]);
  });
});
