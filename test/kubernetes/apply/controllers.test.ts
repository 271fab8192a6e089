import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, destroy } from '../../../src/index.js';
import { cluster, get, sandbox, send, useCluster } from '../cluster.js';
import { useKubelet } from '../kubelet.js';
import { account, configMap, definition, object, webhook, workload } from '../objects.js';

const SHORT = { timeout: '20s' } as const;

describe('Kubernetes controllers in the stack that they serve', () => {
  useCluster();
  const kubelet = useKubelet();

  /** An operator and a Widget with its finalizer, which is lifted only if the operator is whole. */
  async function operated(group: string, rights: any[]) {
    const { namespace, stack, path } = await sandbox();
    kubelet(cluster.api, { namespace });
    const widget = object(`${group}/v1`, 'Widget', 'w', {
      metadata: { finalizers: [`${group}/cleanup`] },
    });
    const operator = workload('op', { serviceAccountName: 'op' });
    const items = [widget, definition(group), operator, ...rights];
    await apply(stack(items, SHORT));
    const parts = [
      path('deployments/op', 'apps/v1'),
      ...rights.map(({ kind, apiVersion }) => path(`${kind.toLowerCase()}s/op`, apiVersion)),
    ];
    const at = path('widgets/w', `${group}/v1`);
    /** Resolves to the parts of the operator that were gone before the Widget was. */
    async function finalize() {
      while (!(await get(at)).metadata.deletionTimestamp) await sleep(20);
      await sleep(300);
      const found = await Promise.all(parts.map(get));
      const body = { metadata: { finalizers: null } };
      const contentType = 'application/merge-patch+json';
      await cluster.api.request({ method: 'PATCH', path: at, body, contentType });
      return parts.filter((_, i) => !found[i]);
    }
    return { stack, parts, finalize };
  }

  for (const how of ['destroy', 'prune']) {
    it(`keeps an operator and its rights until its object has gone, in a ${how}`, async () => {
      const group = `${how}.operated.test`;
      const { stack, parts, finalize } = await operated(group, account('op', [group], ['widgets']));
      const run =
        how === 'prune' ? apply(stack([configMap('c')]), { prune: true }) : destroy(stack([]));
      expect((await Promise.all([finalize(), run]))[0]).to.eql([]);
      expect((await Promise.all(parts.map(get))).filter(Boolean)).to.eql([]);
    });
  }

  it('keeps an operator that no declared right points to', async () => {
    const { stack, finalize } = await operated('unknown.test', [
      object('v1', 'ServiceAccount', 'op'),
    ]);
    expect((await Promise.all([finalize(), destroy(stack([]))]))[0]).to.eql([]);
  });

  it('registers a webhook once all that it would block is ready, and removes it first', async () => {
    const { namespace, stack, path } = await sandbox();
    kubelet(cluster.api, { namespace, outcome: () => sleep(300) });
    // Its pods have no address, so it refuses all that it is called for.
    const [configuration, service] = webhook(namespace, { resources: ['pods', 'secrets'] });
    const items = [configuration, service, workload('hook'), workload('app')];
    const at = `/apis/${configuration.apiVersion}/validatingwebhookconfigurations/${namespace}`;
    try {
      await apply(stack([...items, object('v1', 'Secret', 's')], SHORT));
      const events: string[] = [];
      const onEvent = (event) => /start|done/.test(event.type) && events.push(event.task);
      await destroy(stack([]), { onEvent });
      expect(events.slice(0, 2).join()).to.match(/Configuration.*Configuration/);
      expect(await get(path('secrets/s'))).to.equal(undefined);
    } finally {
      if (await get(at)) await send('DELETE', at);
    }
  });
});
