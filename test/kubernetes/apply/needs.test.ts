import { expect } from 'chai';
import { apply, output, plan } from '../../../src/index.js';
import { manifest } from '../../../tasks/kubernetes/index.js';
import { actions, failure } from '../../support/expect.js';
import { get, sandbox, useCluster } from '../cluster.js';
import { configMap, deployment, NO_WAIT, object } from '../objects.js';

const PRUNE = { prune: true, wait: false };

describe('Kubernetes objects that a declared one names', () => {
  useCluster();

  it('are kept by a prune, unless the reference is optional', async () => {
    const { stack } = await sandbox();
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const named = [
      object('v1', 'PersistentVolumeClaim', 'data', { spec }),
      object('v1', 'Secret', 'key'),
      object('v1', 'ServiceAccount', 'runner'),
      configMap('settings'),
    ];
    const web = deployment({
      container: {
        envFrom: [
          { secretRef: { name: 'key' } },
          { configMapRef: { name: 'settings' } },
          { configMapRef: { name: 'extra', optional: true } },
        ],
      },
      pod: {
        serviceAccountName: 'runner',
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
      },
    });
    await apply(stack([...named, configMap('extra'), web]), NO_WAIT);
    const planned = await plan(stack([web]), PRUNE);
    expect(actions(planned)).to.eql(['delete kubernetes.ConfigMap/extra']);
    expect(planned.undeclared.filter(({ reason }) => /web needs it/.test(reason))).to.have.length(
      4,
    );
  });

  it('are pruned in the run that moves the workload away from them', async () => {
    const { stack, path } = await sandbox();
    const using = (name: string) =>
      stack([
        configMap(name),
        deployment({ container: { envFrom: [{ configMapRef: { name } }] } }),
      ]);
    await apply(using('old'), NO_WAIT);
    await apply(using('new'), PRUNE);
    expect(await get(path('configmaps/old'))).to.equal(undefined);
  });

  const childOf = (uid: unknown) =>
    configMap('child', undefined, {
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid }],
    });

  it('are kept by a prune if they are its owners', async () => {
    const { stack, path } = await sandbox();
    await apply(stack([configMap('parent')]));
    const child = childOf((await get(path('configmaps/parent'))).metadata.uid);
    await apply(stack([configMap('parent'), child]));
    expect(actions(await plan(stack([child]), PRUNE))).to.eql([]);
  });

  it('are neither replaced nor made absent if they are its owners', async () => {
    const { stack, path } = await sandbox();
    const family = (a: string) => {
      const parent = manifest({ ...configMap('parent', { a }), immutable: true });
      return stack([parent, childOf(output(parent, 'uid'))], { replace: 'deleteFirst' });
    };
    await apply(family('1'));
    await failure(plan(family('2')), 'DELETE_REFUSED', 'ConfigMap/child');
    const absent = stack([childOf((await get(path('configmaps/parent'))).metadata.uid)]);
    absent.addAll([manifest(configMap('parent'))], { absent: true });
    await failure(plan(absent), 'DELETE_REFUSED', 'ConfigMap/child');
  });
});
