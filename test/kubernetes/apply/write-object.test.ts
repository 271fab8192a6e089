import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { create, remove, restart, update } from '../../../tasks/kubernetes/apply/write-object.js';
import { failure } from '../../support/expect.js';
import { get, kubectl, recorder, refuseWith, sandbox, send, useCluster } from '../cluster.js';
import { configMap, object } from '../objects.js';

const served = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' };
const OURS = { data: { a: 'ours' } };
const statusOf = (write: Promise<unknown>) =>
  write.then(
    () => 'written',
    ({ status }) => status,
  );

describe('writing a Kubernetes object', () => {
  useCluster();

  /** A ConfigMap `c` that `kubectl VERB` made, and what the write functions need to reach it. */
  async function setUp(verb = 'create', answer?: Parameters<typeof recorder>[0]) {
    const { kubeconfig, seen } = await recorder(answer);
    const { namespace, connection, path } = await sandbox(kubeconfig);
    kubectl(`-n ${namespace} ${verb} -f -`, configMap('c'));
    const signal = AbortSignal.timeout(20_000);
    const ctx: any = { stack: 's', use: () => connection, assertWritable() {}, signal };
    const ref = { served: { ...served, namespaced: true, verbs: [] }, namespace, name: 'c' };
    return { ctx, ref, seen, path, live: await get(path('configmaps/c')) };
  }

  const forbid = () => {
    throw new Error('no writes');
  };

  const writes: [name: string, verb: string, write: (given: any) => Promise<unknown>][] = [
    ['create', 'create', ({ ctx, ref }) => create(ctx, { ...ref, name: 'new' }, OURS)],
    ['update', 'create', ({ ctx, ref, live }) => update(ctx, ref, OURS, live, false)],
    ['takeover', 'apply', ({ ctx, ref, live }) => update(ctx, ref, OURS, live, false)],
    ['restart', 'create', ({ ctx, ref }) => restart(ctx, ref)],
    ['delete', 'create', ({ ctx, ref, live }) => remove(ctx, ref, live.metadata.uid)],
  ];
  for (const [name, verb, write] of writes) {
    it(`sends no ${name} when the run may not write`, async () => {
      const given = await setUp(verb);
      given.ctx.assertWritable = forbid;
      expect(await write(given).catch(String)).to.equal('Error: no writes');
      expect(given.seen.requests).to.eql([]);
    });
  }

  it('does not repeat a throttled write once the run may no longer write', async () => {
    const { ctx, ref, seen } = await setUp('create', (_, response) => {
      ctx.assertWritable = forbid;
      return response.writeHead(429, { 'retry-after': '0' }).end();
    });
    expect(await restart(ctx, ref).catch(String)).to.equal('Error: no writes');
    expect(seen.requests).to.have.length(1);
  });

  it('does not update another object of the same name', async () => {
    const { ctx, ref, live, path } = await setUp();
    await send('DELETE', path('configmaps/c'));
    await send('POST', path('configmaps'), configMap('c', { a: 'theirs' }));
    expect(await statusOf(update(ctx, ref, OURS, live, false))).not.to.equal('written');
    expect((await get(path('configmaps/c'))).data).to.eql({ a: 'theirs' });
  });

  it('does not take over with a list of managers that is out of date', async () => {
    const { ctx, ref, live, path } = await setUp('apply');
    await send('PATCH', path('configmaps/c'), { data: { b: '1' } }, { fieldManager: 'other' });
    expect(await statusOf(update(ctx, ref, OURS, live, false))).to.equal(409);
  });

  it('reports a conflict of a delete that is not about the UID', async () => {
    const { ctx, ref, live } = await setUp(
      'create',
      ({ method }, response) => method === 'DELETE' && refuseWith(response, 409),
    );
    expect(await statusOf(remove(ctx, ref, live.metadata.uid))).to.equal(409);
  });

  it('does not undo an edit of an ignored value that is made just before its write', async () => {
    let beforeWrite: (() => Promise<unknown>) | undefined;
    const { kubeconfig } = await recorder(async ({ method, url }) => {
      if (method !== 'PATCH' || url.includes('dryRun')) return;
      await beforeWrite?.();
      beforeWrite = undefined;
    });
    const { stack, path } = await sandbox(kubeconfig);
    const edit = (a: string) => send('PATCH', path('configmaps/c'), { data: { a } });
    const run = (b: string) =>
      apply(stack([configMap('c', { a: '1', b })], { ignore: ['data.a'] }));
    await run('1');
    await edit('earlier');
    beforeWrite = () => edit('latest');
    await run('2');
    expect((await get(path('configmaps/c'))).data).to.eql({ a: 'latest', b: '2' });
  });

  it('plans no replacement if the update is also invalid for another reason', async () => {
    const { stack } = await sandbox();
    const frozen = (a: string, labels = {}) =>
      object('v1', 'ConfigMap', 'c', { immutable: true, data: { a }, metadata: { labels } });
    await apply(stack([frozen('1')]));
    await failure(plan(stack([frozen('2', { a: 'not valid' })])), 'INVALID_VALUE', 'refuses it: ');
  });
});
