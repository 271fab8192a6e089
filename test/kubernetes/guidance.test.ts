import { expect } from 'chai';
import { apply, plan, readStackFile, Stack } from '../../src/index.js';
import { ConfigMap, Kubernetes, KubernetesInventory } from '../../tasks/kubernetes/index.js';
import { actions, failure, messages } from '../support/expect.js';
import { project } from '../support/project.js';
import { cluster, eventually, get, sandbox, send, useCluster } from './cluster.js';
import { startKubelet } from './kubelet.js';
import { configMap, deployment, NO_WAIT, object, selector, template } from './objects.js';

describe('Kubernetes: what a user is told', () => {
  useCluster();

  it('the field of a faulty quantity, in a new object and in a change', async () => {
    const { stack } = await sandbox();
    const sized = (memory) =>
      stack([deployment({ container: { resources: { limits: { memory } } } })]);
    const fault = 'resources.limits.memory must be a quantity';
    await failure(plan(sized('1GB')), 'INVALID_VALUE', fault);
    await apply(sized('1Gi'), NO_WAIT);
    await failure(plan(sized('1GB')), 'INVALID_VALUE', fault);
  });

  it("to delete a StatefulSet's pod that a revert does not replace", async () => {
    const { stack, namespace, path } = await sandbox();
    const outcome = ({ spec }) =>
      spec.containers[0].image === 'bad' ? { waiting: 'ImagePullBackOff' } : undefined;
    const stop = startKubelet(cluster.api, { namespace, outcome });
    const running = (image) =>
      stack([
        object('apps/v1', 'StatefulSet', 'db', {
          spec: { selector, template: template({ image }) },
        }),
      ]);
    try {
      await apply(running('bad'), NO_WAIT);
      await eventually(
        'the pod to fail',
        async () => (await get(path('pods/db-0')))?.status.containerStatuses,
      );
      const cure = async ({ reason = '' }: any) =>
        reason.endsWith('delete it') && send('DELETE', path('pods/db-0'));
      await apply(running('good'), { timeout: '30s', onEvent: (event) => void cure(event) });
    } finally {
      await stop();
    }
  });

  it("that a prune gives up a claim's volume", async () => {
    const { stack, namespace, path } = await sandbox();
    const shared = { accessModes: ['ReadWriteOnce'], storageClassName: namespace };
    const spec = { ...shared, capacity: { storage: '1Gi' }, hostPath: { path: '/a' } };
    await send('POST', '/api/v1/persistentvolumes', { metadata: { name: namespace }, spec });
    const claim = { ...shared, volumeName: namespace, resources: { requests: { storage: '1Gi' } } };
    await apply(stack([object('v1', 'PersistentVolumeClaim', 'data', { spec: claim })]));
    await eventually(
      'the claim to be bound',
      async () => (await get(path('persistentvolumeclaims/data'))).status.phase === 'Bound',
    );
    expect(messages(await plan(stack([configMap('c')]), { prune: true }))).to.include(
      `Warning: deleting it gives up the volume ${namespace} (1Gi)`,
    );
  });

  it("that the inventory's namespace is still to come, with the objects in it", async () => {
    const connection = new Kubernetes({ kubeconfig: cluster.kubeconfig });
    const inventory = new KubernetesInventory({
      connection,
      namespace: 'to-come',
      createNamespace: true,
    });
    const stack = new Stack('shop', { connections: [connection], inventory });
    stack.add(ConfigMap, 'to-come/c', {});
    const preview = await plan(stack);
    expect(messages(preview)).to.include('The namespace to-come will be created');
    expect(actions(await apply(preview))).to.eql(['create kubernetes.ConfigMap/to-come/c']);
  });

  it('of an object that two sources bring, only if they differ', async () => {
    const read = (other) => {
      const { dir } = project({
        'stack.yaml': 'name: s\ntasks: [{ manifests: a.json }, { manifests: b.json }]',
        'a.json': JSON.stringify(configMap('c')),
        'b.json': JSON.stringify(other),
      });
      return readStackFile(`${dir}/stack.yaml`);
    };
    expect((await read(configMap('c'))).tasks).to.have.length(1);
    await failure(read(configMap('c', { a: '2' })), 'DUPLICATE_TASK');
  });
});
