import assert from 'node:assert/strict';
import { apply, destroy } from '../../src/index.js';
import { cluster, eventually, get, sandbox, send, useCluster } from './cluster.js';
import { startKubelet } from './kubelet.js';
import { configMap, deployment, job, NO_WAIT, object, selector, template } from './objects.js';

describe('the stand-in kubelet', () => {
  useCluster();

  it('rolls out each kind of workload, and lets its pods go', async () => {
    const { namespace, stack, path } = await sandbox();
    const stop = startKubelet(cluster.api, { namespace });
    try {
      const sets = ['StatefulSet', 'DaemonSet'].map((kind) =>
        object('apps/v1', kind, kind.toLowerCase(), { spec: { selector, template: template() } }),
      );
      const all = () => stack([deployment(), job('app:1'), ...sets]);
      await apply(all());
      await eventually('four pods', async () => stop.started.length === 4);
      await destroy(all());
      await eventually('no pods', async () => (await get(path('pods'))).items.length === 0);
    } finally {
      await stop();
    }
  });

  it('starts a pod only once it has what it needs', async () => {
    const { namespace, stack, path } = await sandbox();
    const stop = startKubelet(cluster.api, { namespace });
    try {
      const container = { envFrom: [{ configMapRef: { name: 'late' } }] };
      await apply(stack([deployment({ container })]), NO_WAIT);
      await eventually('the reason', async () =>
        JSON.stringify(await get(path('pods'))).includes('CreateContainerConfigError'),
      );
      assert.equal(stop.started.length, 0);
      await send('POST', path('configmaps'), configMap('late'));
      await eventually('the pod', async () => stop.started.length === 1);
    } finally {
      await stop();
    }
  });
});
