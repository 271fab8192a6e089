import { expect } from 'chai';
import { apply, destroy, plan, type Stack } from '../../../src/index.js';
import { get, recorder, refuseWith, sandbox, send, useCluster } from '../cluster.js';
import { configMap, definition, object } from '../objects.js';

/** Why a destroy would keep an object. Empty if it would delete everything. */
const whyKept = async (stack: Stack) =>
  (await plan(stack, { destroy: true })).undeclared.map(({ reason }) => reason).join();

async function ownerAt(path: string) {
  const { apiVersion, kind, metadata } = await get(path);
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

describe('what a Kubernetes deletion would take along', () => {
  useCluster();

  /** An applied stack that has created a Namespace, and the items that `more` gives for its name. */
  async function withNamespace(kubeconfig?: string, more = (_name: string): object[] => []) {
    const box = await sandbox(kubeconfig);
    const name = `${box.namespace}-own`;
    const stack = box.stack([object('v1', 'Namespace', name), ...more(name)]);
    await apply(stack);
    return { stack, name, base: `/api/v1/namespaces/${name}` };
  }

  for (const [kind, plural] of [
    ['Endpoints', 'endpoints'],
    ['ServiceAccount', 'serviceaccounts'],
    ['ConfigMap', 'configmaps'],
  ]) {
    it(`keeps a Namespace with someone's ${kind}, a kind that the cluster also makes`, async () => {
      const { stack, base } = await withNamespace();
      await send('POST', `${base}/${plural}`, { metadata: { name: 'theirs', labels: { a: '1' } } });
      expect(await whyKept(stack)).to.include(`${kind} theirs`);
    });
  }

  it('keeps a Namespace with an object that has an owner which stays', async () => {
    const { stack, name, base } = await withNamespace(undefined, (name) => [
      object('rbac.authorization.k8s.io/v1', 'ClusterRole', name),
    ]);
    const deleted = await ownerAt(`/apis/rbac.authorization.k8s.io/v1/clusterroles/${name}`);
    const staying = await ownerAt('/api/v1/namespaces/default');
    await send('POST', `${base}/secrets`, { metadata: { name: 'a', ownerReferences: [deleted] } });
    expect(await whyKept(stack)).to.equal('');
    const ownerReferences = [deleted, staying];
    await send('POST', `${base}/secrets`, { metadata: { name: 'b', ownerReferences } });
    expect(await whyKept(stack)).to.match(/does not delete: Secret b$/);
  });

  it('keeps a Namespace in which the user may not list some kind', async () => {
    const { kubeconfig } = await recorder(
      ({ url }, response) => url.includes('/secrets') && refuseWith(response, 403),
    );
    const { stack } = await withNamespace(kubeconfig);
    expect(await whyKept(stack)).to.include('secrets, which this user cannot list');
  });

  it('keeps a Namespace if an API that the plan deletes is still down at its turn', async () => {
    const groups = [{ versions: [{ groupVersion: 'gone.test/v1' }] }];
    const { kubeconfig } = await recorder(({ url }, response) => {
      if (url === '/apis') return response.end(JSON.stringify({ groups }));
      return url === '/apis/gone.test/v1' && refuseWith(response, 503);
    });
    const spec = { group: 'gone.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 };
    const { stack, base } = await withNamespace(kubeconfig, () => [
      object('apiregistration.k8s.io/v1', 'APIService', 'v1.gone.test', { spec }),
    ]);
    expect(await whyKept(stack)).to.equal('');
    const outcome = await destroy(stack).then(JSON.stringify, String);
    expect(outcome).to.include('gone.test/v1, which is down');
    expect((await get(base)).status.phase).to.equal('Active');
  });

  it('keeps a definition that serves no version', async () => {
    const unserved = definition('unserved.test');
    unserved.spec.versions[0].served = false;
    const stack = (await sandbox()).stack([unserved]);
    await apply(stack);
    expect(await whyKept(stack)).to.include('serves no version');
  });

  it('keeps a definition with an object whose owner stays', async () => {
    const box = await sandbox();
    const stack = box.stack([definition('owned.test'), configMap('ours')]);
    await apply(stack);
    await send('POST', box.path('configmaps'), configMap('theirs'));
    for (const name of ['ours', 'theirs']) {
      const metadata = { ownerReferences: [await ownerAt(box.path(`configmaps/${name}`))] };
      const widget = object('owned.test/v1', 'Widget', name, { metadata });
      await send('POST', box.path('widgets', 'owned.test/v1'), widget);
    }
    expect(await whyKept(stack)).to.match(/does not delete: Widget [^ ]+\/theirs$/);
  });
});
