import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../src/index.js';
import { KubernetesInventory, manifest } from '../../tasks/kubernetes/index.js';
import { actions, failure } from '../support/expect.js';
import { freePort } from '../support/servers.js';
import { cluster, eventually, sandbox, send, useCluster } from './cluster.js';
import { configMap } from './objects.js';

describe('an inventory behind a webhook that is down', () => {
  useCluster();
  const made: string[] = [];
  afterEach(async () => {
    for (const path of made.splice(0)) await send('DELETE', path).catch(() => {});
  });

  async function setUp(type = 'Validating', resources = ['configmaps', 'leases']) {
    const { namespace, connection, path } = await sandbox();
    const collection = `/apis/admissionregistration.k8s.io/v1/${type.toLowerCase()}webhookconfigurations`;
    made.push(`${collection}/${namespace}`);
    const url = `https://127.0.0.1:${await freePort()}`;
    const webhook = (name: string, rest = {}) => ({
      name: `${name}.${namespace}.test`,
      clientConfig: { url },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Fail',
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      rules: [
        {
          operations: ['*'],
          apiGroups: ['*'],
          apiVersions: ['*'],
          resources,
        },
      ],
      ...rest,
    });
    const configuration = (...webhooks: object[]) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: `${type}WebhookConfiguration`,
      metadata: { name: namespace },
      webhooks,
    });
    const inventory = new KubernetesInventory({ connection });
    const stack = (...objects: object[]) => {
      const one = new Stack('s', { connections: [connection], inventory });
      one.addAll(objects.map((object) => manifest(object as any)));
      return one;
    };
    const isRefused = (name = 'probe') =>
      send('POST', path('configmaps'), configMap(name), { dryRun: 'All' }).then(
        () => false,
        ({ message }) => message.includes('failed calling webhook'),
      );
    const install = async (...objects: object[]) => {
      await apply(stack(...objects));
      await eventually('the webhook', isRefused);
    };
    const live = async (): Promise<any> =>
      (await cluster.api.list({ path: collection, showsExemptions: true })).find(
        ({ metadata }: any) => metadata.name === namespace,
      );
    return {
      namespace,
      path,
      collection,
      webhook,
      configuration,
      inventory,
      stack,
      isRefused,
      install,
      live,
    };
  }

  for (const type of ['Validating', 'Mutating']) {
    it(`lets destroy remove the stack's own ${type.toLowerCase()} webhooks`, async () => {
      const { webhook, configuration, stack, install, live, inventory } = await setUp(
        type,
        type === 'Mutating' ? ['configmaps'] : undefined,
      );
      await install(configuration(webhook('a'), webhook('b')));
      await destroy(stack());
      expect([await live(), await inventory.read('s')]).to.eql([undefined, undefined]);
      expect((await inventory.readLock('s')).text).to.equal(undefined);
    });
  }

  it('lets a prune remove it', async () => {
    const { webhook, configuration, stack, install, live } = await setUp();
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'stays' } };
    await install(account, configuration(webhook('a')));
    await apply(await plan(stack(account), { prune: true }));
    expect(await live()).to.equal(undefined);
  });

  it('lets a reviewed plan mend it, or take it out of its configuration', async () => {
    const { webhook, configuration, stack, install, live } = await setUp();
    const matchConditions = [{ name: 'always', expression: 'true' }];
    await install(configuration(webhook('a', { matchConditions }), webhook('b'), webhook('c')));
    const ignored = { failurePolicy: 'Ignore' };
    const mended = configuration(
      webhook('a', { ...ignored, matchConditions }),
      webhook('c', ignored),
    );
    await apply(await plan(stack(mended)));
    const { webhooks } = await live();
    expect(webhooks.map((one) => [one.name[0], one.failurePolicy, one.matchConditions])).to.eql([
      ['a', 'Ignore', matchConditions],
      ['c', 'Ignore', undefined],
    ]);
    expect(actions(await plan(stack(mended)))).to.eql([]);
  });

  it('exempts nothing but its own objects, and only while it holds the lock', async () => {
    const { webhook, configuration, stack, install, live, inventory, isRefused } = await setUp();
    const declared = configuration(webhook('a'));
    await install(declared);
    const before = (await live()).webhooks;
    const held = await inventory.swapLock('s', (await inventory.readLock('s')).version, 'ours');
    expect((await live()).webhooks[0].matchConditions).to.have.length(1);
    for (const name of ['other', 'trueup.other']) expect(await isRefused(name)).to.equal(true);
    expect(actions(await plan(stack(declared)))).to.eql([]);
    await inventory.swapLock('s', held!, undefined);
    expect((await live()).webhooks).to.eql(before);
  });

  const markers = {
    nobody: undefined,
    'another stack': { 'trueup/created-by': 'other' },
    'another installation': { 'trueup/created-by': 's', 'trueup/place': 'namespace other' },
  };
  for (const [whose, annotations] of Object.entries(markers)) {
    it(`names a webhook that is marked for ${whose}, and leaves it alone`, async () => {
      const { namespace, collection, webhook, configuration, stack, isRefused, live } =
        await setUp();
      const metadata = { name: namespace, annotations };
      const theirs = await send('POST', collection, { ...configuration(webhook('a')), metadata });
      await eventually('the webhook', isRefused);
      await failure(
        apply(stack(configMap('c'))),
        'INVENTORY_FAILED',
        `a.${namespace}.test in validatingwebhookconfigurations/${namespace} is down`,
        `namespaceSelector that leaves out ${namespace}`,
      );
      expect((await live()).metadata).to.eql(theirs.metadata);
    });
  }
});
