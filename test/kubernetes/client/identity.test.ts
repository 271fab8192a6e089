import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, loadPlan, plan, Stack, type TaskOptions } from '../../../src/index.js';
import { parseAddress } from '../../../tasks/kubernetes/client/names.js';
import { ConfigMap, Kubernetes, manifest } from '../../../tasks/kubernetes/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import {
  cluster,
  eventually,
  get,
  kubeconfigFor,
  recorder,
  refuseWith,
  sandbox,
  send,
  useCluster,
} from '../cluster.js';

const USERS = ['admin', 'guest'] as const;
const ORDERS = [USERS, [...USERS].reverse()];

describe("a cluster's identity", () => {
  useCluster();

  /** A namespace in which `guest` has the role `edit`, and stacks that share one store. */
  async function setUp() {
    const { namespace, path } = await sandbox();
    await send('POST', path('rolebindings', 'rbac.authorization.k8s.io/v1'), {
      metadata: { name: 'edit' },
      roleRef: { kind: 'ClusterRole', name: 'edit' },
      subjects: [{ kind: 'User', name: 'guest' }],
    });
    /** `localhost` is a second URL for the cluster. With `bare`, the context names no namespace. */
    const as = (user: string, { elsewhere = false, bare = false, name = '' } = {}) => {
      const where = { server: cluster.server.replace('127.0.0.1', 'localhost') };
      const kubeconfig = kubeconfigFor(
        { token: `${user}-token` },
        elsewhere ? { ...where, 'tls-server-name': 'kubernetes' } : {},
        bare ? {} : { namespace },
      );
      return new Kubernetes({ kubeconfig, ...(name && { name }) });
    };
    const authority = path('configmaps/kube-root-ca.crt');
    await eventually('the role', () =>
      as('guest')
        .get(authority)
        .catch(() => false),
    );
    const inventory = new MemoryStore();
    const stack = (
      via: Kubernetes,
      names = ['a', 'b'],
      options: TaskOptions = {},
      name = 'test',
    ) => {
      const made = new Stack(name, { connections: [via], inventory });
      for (const one of names)
        made.add(ConfigMap, one, { namespace }, { ...options, connection: via.name });
      return made;
    };
    return { namespace, path, as, inventory, stack };
  }

  /** As release 0.1 stored it. */
  const withoutTraits = (text: string) => {
    const stripped = text.replace(/,\s*"traits":\s*\{.*?\}/gs, '');
    expect(stripped).not.to.equal(text);
    return stripped;
  };

  for (const [first, second] of ORDERS) {
    it(`lets ${second} prune and destroy what ${first} installed`, async () => {
      const { path, as, stack } = await setUp();
      await apply(stack(as(first)));
      const unchanged = await plan(stack(as(second)), { prune: true });
      expect([unchanged.hasChanges, messages(unchanged)]).to.eql([false, '']);
      await apply(stack(as(second), ['b', 'c']), { prune: true });
      expect(await get(path('configmaps/a'))).to.equal(undefined);
      expect(actions(await destroy(stack(as(first), [])))).to.eql([
        'delete kubernetes.ConfigMap/b',
        'delete kubernetes.ConfigMap/c',
      ]);
    });

    it(`knows what ${first} recorded, under another URL and namespace, or with an ID alone`, async () => {
      const { as, inventory, stack } = await setUp();
      await apply(stack(as(first, { bare: true })));
      for (const text of [inventory.text!, withoutTraits(inventory.text!)]) {
        inventory.text = text;
        for (const via of [as(first), as(second), as(second, { elsewhere: true, bare: true })]) {
          const pruning = await plan(stack(via, ['b']), { prune: true });
          expect(actions(pruning)).to.eql(['delete kubernetes.ConfigMap/a']);
        }
      }
    });

    it(`lets ${second} apply the first plan that ${first} saved`, async () => {
      const { as, stack } = await setUp();
      const saved = (await plan(stack(as(first)))).serialize();
      const result = await apply(loadPlan(stack(as(second, { elsewhere: true })), saved));
      expect(result.steps).to.have.length(2);
    });

    it(`deletes nothing when a task moves from the connection of ${first} to that of ${second}`, async () => {
      const { path, as, stack } = await setUp();
      await apply(stack(as(first), ['a']));
      const { uid } = (await get(path('configmaps/a'))).metadata;
      const moved = stack(as(second, { name: 'other' }), ['a']);
      const both = new Stack('test', {
        connections: [as(first), ...moved.connections],
        inventory: moved.inventory!,
      });
      both.add(ConfigMap, 'a', {}, { connection: 'other' });
      expect(actions(await apply(both, { prune: true }))).to.eql([]);
      expect((await get(path('configmaps/a'))).metadata.uid).to.equal(uid);
    });

    it(`keeps from ${second} what a stack of ${first} protects`, async () => {
      const { namespace, as, inventory, stack } = await setUp();
      await apply(stack(as(second, { elsewhere: true }), ['a'], {}, 'owner'));
      const protecting = stack(as(first), []);
      const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace } };
      protecting.add(manifest(body), { protect: true });
      await apply(protecting);
      for (const text of [inventory.text!, withoutTraits(inventory.text!)]) {
        inventory.text = text;
        const owner = stack(as(second, { elsewhere: true }), [], {}, 'owner');
        const { steps, undeclared } = await plan(owner, { destroy: true });
        expect(steps).to.eql([]);
        expect(undeclared[0].reason).to.include('protected by');
      }
    });
  }

  it('applies a plan that was saved with either ID alone', async () => {
    for (const [planner, applier] of [...USERS.map((one) => [one, one]), ['guest', 'admin']]) {
      const { as, stack } = await setUp();
      const saved = withoutTraits((await plan(stack(as(planner)))).serialize());
      expect((await apply(loadPlan(stack(as(applier)), saved))).steps).to.have.length(2);
    }
  });

  it('is the same once its namespace has been emptied', async () => {
    const { path, as, stack } = await setUp();
    await apply(stack(as('admin'), ['a']));
    await send('DELETE', path('configmaps/a'));
    const again = await plan(stack(as('guest', { elsewhere: true }), ['a']));
    expect(actions(again)).to.eql(['create kubernetes.ConfigMap/a']);
  });

  for (const first of USERS) {
    it(`refuses another cluster behind the URL that ${first} used`, async () => {
      const { namespace, stack } = await setUp();
      let swapped = false;
      // The other cluster has namespaces of the same names, its own authority, and no objects.
      const { kubeconfig } = await recorder(({ method, url, headers }, response) => {
        const isHidden = url.endsWith('kube-system') && headers.authorization.includes('guest');
        if (!swapped || method !== 'GET' || isHidden || !url.includes('/namespaces/')) return false;
        const object = { metadata: { uid: randomUUID() }, data: { 'ca.crt': 'another' } };
        return /configmaps(?!\/kube-root-ca)/.test(url)
          ? refuseWith(response, 404)
          : response.end(JSON.stringify(object));
      });
      const { server } = JSON.parse(readFileSync(kubeconfig, 'utf8')).clusters[0].cluster;
      const as = (user: string, context: object = { namespace }) => {
        const where = { server, 'insecure-skip-tls-verify': true };
        return new Kubernetes({
          kubeconfig: kubeconfigFor({ token: `${user}-token` }, where, context),
        });
      };
      const saved = (await plan(stack(as(first), ['a'], {}, 'new'))).serialize();
      await apply(stack(as(first)));
      swapped = true;
      for (const user of USERS) {
        for (const via of [as(user), as(user, {})]) await failure(plan(stack(via)), 'WRONG_TARGET');
        await failure(apply(loadPlan(stack(as(user), ['a'], {}, 'new'), saved)), 'PLAN_STALE');
      }
      const moved = await plan(stack(as('guest')), { acceptTarget: ['kubernetes'] });
      expect(messages(moved)).to.include('forgotten, not deleted');
    });
  }
});

describe('parseAddress', () => {
  it('reads an address whose cluster and name hold colons', () => {
    const address = 'kubernetes:https://[::1]:6443/k8s/c:ClusterRole.rbac.k8s.io//system:view';
    expect(parseAddress(address)).to.eql({
      kind: 'ClusterRole.rbac.k8s.io',
      namespace: undefined,
      name: 'system:view',
    });
  });
});
