import { expect } from 'chai';
import { plan } from '../../../src/index.js';
import { manifest, Namespace } from '../../../tasks/kubernetes/index.js';
import { kubectl, sandbox, useCluster } from '../cluster.js';
import { changes, deployment, object } from '../objects.js';

describe('what Kubernetes tasks keep out of sight', () => {
  useCluster();

  for (const item of [object('v1', 'Secret', 's', { stringData: { k: 'v' } }), deployment()]) {
    it(`reads kubectl's copy of a ${item.kind}'s manifest into no field`, async () => {
      const { namespace, connection } = await sandbox();
      kubectl(`-n ${namespace} apply -f -`, item);
      const ctx: any = { stack: 's', use: () => connection, share: (_, read) => read() };
      expect(JSON.stringify(await manifest(item).find(ctx)))
        .to.include(namespace)
        .and.not.include('last-applied');
    });
  }

  it('shows no value for a removal that no field of the task covers', async () => {
    const { namespace, stack } = await sandbox();
    const name = `${namespace}-own`;
    const spec = { finalizers: ['trueup.test/hunter2'] };
    kubectl('apply --server-side -f -', object('v1', 'Namespace', name, { spec }));
    expect(changes(await plan(stack([Namespace.of(name)]))).join())
      .to.include('spec.finalizers')
      .and.not.include('hunter2');
  });
});
