import { expect } from 'chai';
import { apply, destroy, forget, plan, Stack, type TaskOptions } from '../../../src/index.js';
import { Kubernetes, KubernetesInventory, manifest } from '../../../tasks/kubernetes/index.js';
import { actions, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { project } from '../../support/project.js';
import {
  cluster,
  eventually,
  get,
  kubeconfigFor,
  recorder,
  sandbox,
  send,
  useCluster,
} from '../cluster.js';
import { changes, configMap, object } from '../objects.js';

const markerAt = async (path: string) => {
  const { annotations = {} } = (await get(path)).metadata;
  return [annotations['trueup/created-by'], annotations['trueup/place']];
};

/** Versions of one installation, whose objects go to `namespace`. */
function installation(
  name: string,
  namespace: string,
  place: string | undefined,
  kubeconfig = cluster.kubeconfig,
) {
  const inventory = place ? new KubernetesInventory({ namespace: place }) : new MemoryStore();
  const connections = [new Kubernetes({ kubeconfig, namespace })];
  return (items: object[] = [], options?: TaskOptions) => {
    const stack = new Stack(name, { connections, inventory });
    stack.addAll(items.map(manifest as any), options);
    return stack;
  };
}

const c = (a = '1') => [configMap('c', { a })];
const ADOPT = { adopt: true };

describe('kubernetes: the marker', () => {
  useCluster();
  let prod: string, staging: string, path: string;
  beforeEach(async () => {
    const box = await sandbox();
    [prod, staging, path] = [box.namespace, (await sandbox()).namespace, box.path('configmaps/c')];
  });

  it('stays as it is if it has no place, through plans and updates', async () => {
    await apply(installation('shop', prod, undefined)(c()));
    const shop = installation('shop', prod, prod);
    expect((await plan(shop(c(), ADOPT))).hasChanges).to.equal(false);
    await apply(shop(c('2')));
    expect(await markerAt(path)).to.eql(['shop', undefined]);
    expect((await destroy(shop())).summary.delete).to.equal(1);
  });

  it('is neither dropped nor rewritten by an update from another installation', async () => {
    await apply(installation('shop', prod, prod)(c()));
    const other = installation('shop', prod, staging);
    const { steps } = await apply(other(c('2')));
    expect(steps[0]!.changes.map((change) => change.path)).to.eql(['data.a']);
    expect(await markerAt(path)).to.eql(['shop', `namespace ${prod}`]);
  });

  const adopters = {
    'another stack in the same namespace': () => ['blog', prod],
    'the same stack in another namespace': () => ['shop', staging],
    'a stack whose inventory is not shared': () => ['blog', undefined],
  };
  for (const [title, who] of Object.entries(adopters)) {
    it(`passes to ${title} on adoption, and the former owner lets go`, async () => {
      const [name, place] = who();
      const [former, next] = [installation('shop', prod, prod), installation(name!, prod, place)];
      const marker = [name, place && `namespace ${place}`];
      await apply(former(c()));
      const adoption = await plan(next(c(), ADOPT));
      expect([adoption.steps, adoption.ownership.map(({ from }) => from)]).to.eql([
        [],
        [{ stack: 'shop', place: `namespace ${prod}` }],
      ]);
      await apply(adoption);
      expect((await plan(next(c(), ADOPT))).hasChanges).to.equal(false);

      for (const stack of [former(c('2')), next(c('3')), former(c('4'))]) {
        await apply(stack);
        expect(await markerAt(path)).to.eql(marker);
      }
      await apply(former([configMap('other')]), { prune: true });
      expect(await markerAt(path)).to.eql(marker);
      await destroy(next());
      expect(await get(path)).to.equal(undefined);
    });
  }

  it("passes the former owner's fields on with it, and not a third stack's", async () => {
    const data = (...keys: string[]) => [
      configMap('c', Object.fromEntries(keys.map((key) => [key, '1']))),
    ];
    const next = installation('blog', prod, prod);
    await apply(installation('shop', prod, prod)(data('a', 'b', 'c')));
    await apply(installation('third', prod, prod)(data('z')));
    const adoption = await plan(next(data('a', 'b'), ADOPT));
    expect(changes(adoption)).to.eql(['data.c: "1" → absent']);
    await apply(adoption);
    await apply(next(data('a')));
    expect((await get(path)).data).to.eql({ a: '1', z: '1' });
  });

  it('passes those fields on even if the adoption changes nothing else', async () => {
    const [both, next] = [[configMap('c', { a: '1', b: '1' })], installation('blog', prod, prod)];
    await apply(installation('shop', prod, prod)(both));
    await apply(next(both, ADOPT));
    await apply(next(c()));
    expect((await get(path)).data).to.eql({ a: '1' });
  });

  for (const [creator, outcome] of [
    ['shop', 'created'],
    ['blog', 'OCCUPIED'],
  ] as const) {
    it(`decides a create that meets an object with the marker of ${creator}: ${outcome}`, async () => {
      const { kubeconfig } = await recorder(async ({ method, url, socket }) => {
        if (method !== 'PATCH' || url.includes('dryRun') || (await get(path))) return false;
        const annotations = { 'trueup/created-by': creator };
        await send('POST', path.replace(/\/c$/, ''), configMap('c', { a: '1' }, { annotations }));
        return socket.resetAndDestroy();
      });
      const shop = installation('shop', prod, undefined, kubeconfig);
      expect(
        await apply(shop(c())).then(
          () => 'created',
          ({ code }) => code,
        ),
      ).to.equal(outcome);
      await destroy(shop());
      expect((await get(path)) === undefined).to.equal(outcome === 'created');
    });
  }

  it('is kept by the update that follows its adoption in one run', async () => {
    await apply(installation('shop', prod, prod)(c()));
    await apply(installation('shop', prod, staging)(c('2'), ADOPT));
    expect((await get(path)).data).to.eql({ a: '2' });
    expect(await markerAt(path)).to.eql(['shop', `namespace ${staging}`]);
  });

  it('is not taken back by an update that was planned before the adoption', async () => {
    let meanwhile: (() => Promise<unknown>) | undefined;
    const { kubeconfig } = await recorder(async ({ method, url }) => {
      if (method !== 'PATCH' || url.includes('dryRun')) return;
      await meanwhile?.();
      meanwhile = undefined;
    });
    const former = installation('shop', prod, prod, kubeconfig);
    await apply(former(c()));
    meanwhile = () => apply(installation('blog', prod, staging)(c(), ADOPT));
    await apply(former(c('2')));
    expect((await get(path)).data).to.eql({ a: '2' });
    expect(await markerAt(path)).to.eql(['blog', `namespace ${staging}`]);
  });

  it('has a claim released, not deleted, once another stack has adopted it', async () => {
    const claim = object('v1', 'PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const [a, b] = [installation('a', prod, prod), installation('b', prod, prod)];
    await apply(a([claim, ...c()]));
    await apply(b([claim], { adopt: true, protect: true }));
    const pruned = await apply(a(c()), { prune: true });
    expect(actions(pruned)).to.eql([]);
    expect(messages(pruned)).to.include(`the stack b (namespace ${prod})`);
    const { metadata } = await get(path.replace('configmaps/c', 'persistentvolumeclaims/data'));
    expect(metadata.deletionTimestamp).to.equal(undefined);
  });

  it('does not bring back an object that was forgotten, until it is adopted', async () => {
    const shop = installation('shop', prod, prod);
    await apply(shop(c()));
    await forget(shop(c()), ['kubernetes.ConfigMap/c']);
    await apply(shop(c('2')));
    expect((await destroy(shop(c('2')))).summary.delete).to.equal(0);
    expect((await get(path)).data).to.eql({ a: '2' });
    await apply(shop(c('2'), ADOPT));
    await destroy(shop(c('2')));
    expect(await get(path)).to.equal(undefined);
  });

  it("keeps prod's ClusterRole when staging, of the same stack name, is destroyed", async () => {
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const role = object('rbac.authorization.k8s.io/v1', 'ClusterRole', prod, { rules });
    const { trueup } = project({ 'role.json': JSON.stringify(role) });
    const run = async (command: string, namespace: string) => {
      const args = `${command} --stack shop -n ${namespace} --yes`;
      const { code, stdout, stderr } = await trueup(args, { KUBECONFIG: cluster.kubeconfig });
      expect(code, stderr).to.equal(0);
      return stdout;
    };
    await run('apply -f role.json', prod);
    expect(await run('apply -f role.json', staging)).to.include(`shop (namespace ${prod})`);
    await run('destroy', staging);
    const rolePath = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${prod}`;
    expect(await markerAt(rolePath)).to.eql(['shop', `namespace ${prod}`]);
  });

  it('keeps an object without a place while another installation has it recorded', async () => {
    await apply(installation('shop', prod, undefined)(c()));
    const [one, two] = [installation('shop', prod, prod), installation('shop', prod, staging)];
    await apply(one(c()));
    await apply(two(c()));
    expect((await destroy(two())).summary.delete).to.equal(0);
    expect((await destroy(one())).summary.delete).to.equal(1);
  });
});

describe("kubernetes: a store's other inventories", () => {
  useCluster();
  let here: string, there: string;
  const header = (stack: string) => `the text of ${stack}\n`;
  const storeIn = (namespace: string, kubeconfig = cluster.kubeconfig) =>
    new KubernetesInventory({ connection: new Kubernetes({ kubeconfig }), namespace });
  const inEither = (others: any[]) =>
    others.filter(({ place }) => [here, there].includes(place.replace('namespace ', '')));

  before(async () => {
    [here, there] = [(await sandbox()).namespace, (await sandbox()).namespace];
    await storeIn(here).write('shop', header('shop'));
    await storeIn(here).write('My_Blog', header('My_Blog'));
    await storeIn(here).append('My_Blog', 'more\n');
    await storeIn(there).write('shop', header('shop'));
    await send('POST', `/api/v1/namespaces/${there}/configmaps`, {
      metadata: { name: 'trueup.damaged', labels: { 'trueup/inventory': 'trueup.damaged' } },
      data: { stack: 'damaged' },
      binaryData: { gzip: 'AAAAAAAA' },
    });
  });
  after(async () => {
    for (const namespace of [here, there])
      for (const stack of ['shop', 'My_Blog']) await storeIn(namespace).write(stack, undefined);
  });
  const blog = () => ({
    stack: 'My_Blog',
    place: `namespace ${here}`,
    text: `${header('My_Blog')}more\n`,
  });

  it('are read from all namespaces in one listing, but for a damaged one', async () => {
    const { seen, kubeconfig } = await recorder();
    expect(inEither(await storeIn(here, kubeconfig).readOthers('shop'))).to.have.deep.members([
      blog(),
      { stack: 'shop', place: `namespace ${there}`, text: header('shop') },
    ]);
    // The other asks whether that listing is allowed.
    expect(seen.requests).to.have.length(2);
  });

  it('are read from its own namespace by a user who may list no other', async () => {
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${here}`;
    const metadata = { name: 'guest' };
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }];
    await send('POST', `${rbac}/roles`, { metadata, rules });
    const binding = {
      roleRef: { kind: 'Role', ...metadata },
      subjects: [{ kind: 'User', ...metadata }],
    };
    await send('POST', `${rbac}/rolebindings`, { metadata, ...binding });
    const store = storeIn(here, kubeconfigFor({ token: 'guest-token' }));
    await eventually('the binding to count', () => store.read('shop').catch(() => undefined));
    expect(await store.readOthers('shop')).to.eql([blog()]);
  });
});
