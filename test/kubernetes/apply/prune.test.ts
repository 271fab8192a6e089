import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../../src/index.js';
import { ConfigMap, KubernetesObject, manifest } from '../../../tasks/kubernetes/index.js';
import { actions, failure } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { eventually, get, recorder, sandbox, send, useCluster } from '../cluster.js';
import { configMap, definition, deployment, NO_WAIT, object } from '../objects.js';

const PRUNE = { prune: true, wait: false };

describe('deleting Kubernetes objects', () => {
  useCluster();

  it("spares Endpoints that inherited their Service's labels", async () => {
    const { stack, path } = await sandbox();
    const metadata = { labels: { app: 'web' } };
    const spec = { selector: metadata.labels, ports: [{ port: 80 }] };
    const service = object('v1', 'Service', 'web', { metadata, spec });
    await apply(stack([service, configMap('old', {}, metadata)]));
    const before = await eventually('Endpoints', () => get(path('endpoints/web')));
    expect(before.metadata.labels).to.include(metadata.labels);
    expect(actions(await apply(stack([service]), PRUNE))).to.eql([
      'delete kubernetes.ConfigMap/old',
    ]);
    expect((await get(path('endpoints/web'))).metadata.uid).to.equal(before.metadata.uid);
    expect(await get(path('configmaps/old'))).to.equal(undefined);
  });

  it('spares what it only changed, and another object of the same name', async () => {
    const { stack, path } = await sandbox();
    await send('POST', path('configmaps'), configMap('found', { a: '0' }));
    await apply(stack([configMap('found'), configMap('swapped')]));
    await send('DELETE', path('configmaps/swapped'));
    await send('POST', path('configmaps'), configMap('swapped'));
    expect(actions(await destroy(stack([])))).to.deep.equal([]);
    for (const name of ['found', 'swapped'])
      expect((await get(path(`configmaps/${name}`))).data).to.eql({ a: '1' });
  });

  it('marks what it creates, and not what it only changes', async () => {
    const { stack, path, namespace } = await sandbox();
    await send('POST', path('configmaps'), configMap('found', { a: '0' }));
    await apply(stack([configMap('found'), configMap('made')]));
    const annotationsOf = async (name: string) =>
      (await get(path(`configmaps/${name}`))).metadata.annotations;
    expect(await annotationsOf('made')).to.eql({ 'trueup/created-by': namespace });
    expect(await annotationsOf('found')).to.equal(undefined);
  });

  it('neither takes nor deletes an object that someone makes just before its own request', async () => {
    let intrude: { method: string; act: () => Promise<unknown> } | undefined;
    const { kubeconfig } = await recorder(async ({ method, url }) => {
      if (method === intrude?.method && !url.includes('dryRun')) await intrude!.act();
    });
    const { stack, path } = await sandbox(kubeconfig);
    const theirs = (name: string) =>
      send('POST', path('configmaps'), configMap(name, { a: 'theirs' }));
    await apply(stack([configMap('swapped')]));
    intrude = { method: 'PATCH', act: () => theirs('raced') };
    await failure(apply(stack([configMap('swapped'), configMap('raced')])), 'OCCUPIED');
    const swap = () => send('DELETE', path('configmaps/swapped')).then(() => theirs('swapped'));
    intrude = { method: 'DELETE', act: swap };
    await destroy(stack([]));
    for (const name of ['raced', 'swapped'])
      expect((await get(path(`configmaps/${name}`))).data).to.eql({ a: 'theirs' });
  });

  it('knows one object under the typed and the generic task', async () => {
    const { stack, namespace } = await sandbox();
    const typed = ConfigMap.of('c', { data: { a: '1' } });
    const generic = KubernetesObject.of('c', {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      namespace,
      body: { data: { a: '1' } },
    });
    await failure(plan(stack([typed, generic])), 'DUPLICATE_OBJECT');
    await apply(stack([typed]));
    expect(actions(await apply(stack([generic]), PRUNE))).to.deep.equal([]);
    expect((await destroy(stack([generic]))).summary.delete).to.equal(1);
  });

  it('takes back what it created after the inventory is lost, and no other stack does', async () => {
    const { stack, namespace, connection } = await sandbox();
    await apply(stack([configMap('c')]));
    for (const [name, deleted] of [
      ['other', 0],
      [namespace, 1],
    ] as const) {
      const again = new Stack(name, { connections: [connection], inventory: new MemoryStore() });
      again.add(manifest(configMap('c')));
      expect((await destroy(again)).summary.delete).to.equal(deleted);
    }
  });

  it('keeps a Namespace with a foreign object in it, and deletes it without', async () => {
    const { stack } = await sandbox();
    const metadata = { namespace: 'doomed' };
    const spec = { selector: { app: 'web' }, ports: [{ port: 80 }] };
    const items = [
      object('v1', 'Namespace', 'doomed'),
      deployment({ metadata }),
      object('v1', 'Service', 'web', { metadata, spec }),
    ];
    await apply(stack(items), NO_WAIT);
    const base = '/api/v1/namespaces/doomed';
    await eventually('a pod', async () => (await get(`${base}/pods`)).items[0]);
    expect((await plan(stack(items), { destroy: true })).summary.delete).to.equal(3);
    await send('POST', `${base}/secrets`, { metadata: { name: 'theirs' } });
    const { undeclared, summary } = await destroy(stack(items));
    expect([summary.delete, undeclared.length]).to.deep.equal([2, 1]);
    expect(undeclared[0].reason).to.match(/does not delete: Secret theirs$/);
    await send('DELETE', `${base}/secrets/theirs`);
    await destroy(stack(items));
    expect(await get(base)).to.equal(undefined);
  });

  it('keeps a definition with a foreign object, and deletes it without', async () => {
    const { stack, path, namespace } = await sandbox();
    const widget = (name: string) => object('prune.test/v1', 'Widget', name);
    await apply(stack([definition('prune.test'), widget('ours')]));
    await send('POST', path('widgets', 'prune.test/v1'), widget('theirs'));
    const { undeclared, summary } = await apply(stack([configMap('c')]), PRUNE);
    expect(summary.delete).to.equal(1);
    expect(undeclared[0].reason).to.include(`Widget ${namespace}/theirs`);
    await send('DELETE', path('widgets/theirs', 'prune.test/v1'));
    expect((await apply(stack([configMap('c')]), PRUNE)).summary.delete).to.equal(1);
  });

  it('names the finalizer that holds up a deletion', async () => {
    const { stack } = await sandbox();
    const items = [configMap('c', {}, { finalizers: ['trueup.test/hold'] })];
    await apply(stack(items));
    await failure(destroy(stack(items, { timeout: '3s' })), 'TIMEOUT', 'trueup.test/hold');
  });
});
