import { randomBytes, randomUUID } from 'node:crypto';
import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../src/index.js';
import { ConfigMap, KubernetesInventory, Namespace } from '../../tasks/kubernetes/index.js';
import { failure } from '../support/expect.js';
import { stored as fixture } from '../support/stored.js';
import { get, recorder, sandbox, send, useCluster } from './cluster.js';

describe('KubernetesInventory', () => {
  useCluster();

  async function setUp(kubeconfig?: string) {
    const { connection, path } = await sandbox(kubeconfig);
    const open = () => new KubernetesInventory({ connection });
    const stored = async () =>
      (await get(path('configmaps?labelSelector=trueup/inventory'))).items.map(
        (one) => one.metadata.name,
      );
    return { store: open(), open, stored, path, connection };
  }

  it('holds 20,000 entries, and leaves nothing behind', async () => {
    const { store, open, stored } = await setUp();
    const entry = () =>
      `${JSON.stringify({ id: randomUUID(), rest: randomBytes(225).toString('base64'), é: '😀' })}\n`;
    let text = Array.from({ length: 20_000 }, entry).join('');
    await store.write('big', text);
    for (const [writer, size] of [
      [store, 1],
      [store, 500],
      [open(), 2],
    ] as const) {
      const more = Array.from({ length: size }, entry).join('');
      await writer.append('big', more);
      text += more;
    }
    expect((await open().read('big')) === text).to.equal(true);
    await store.write('big', 'small');
    expect([await store.read('big'), await stored()]).to.eql(['small', ['trueup.big']]);
    await store.write('big', undefined);
    expect([await store.read('big'), await stored()]).to.eql([undefined, []]);
  });

  it('reads the ConfigMaps of version 1', async () => {
    const { store, path } = await setUp();
    for (const one of JSON.parse(fixture('config-maps.json')))
      await send('POST', path('configmaps'), one);
    expect(await store.read('Web_1')).to.equal(fixture('web.jsonl'));
  });

  it('keeps the old text if a write fails half way, and refuses one that lacks a part', async () => {
    let failing = false;
    const { kubeconfig } = await recorder(
      ({ method }, response) => failing && method === 'PUT' && response.writeHead(500).end(),
    );
    const { store, stored, path } = await setUp(kubeconfig);
    await store.write('s', 'a'.repeat(1e6));
    const [, part] = await stored();
    failing = true;
    expect(await store.write('s', 'b'.repeat(1e6)).catch(() => 'failed')).to.equal('failed');
    expect((await store.read('s')) === 'a'.repeat(1e6)).to.equal(true);
    await send('DELETE', path(`configmaps/${part}`));
    await failure(store.read('s'), 'INVENTORY_DAMAGED', part);
  });

  it('replaces one text of several parts with another', async () => {
    const { store, stored } = await setUp();
    for (const letter of 'ab') await store.write('s', letter.repeat(1e6));
    expect((await store.read('s')) === 'b'.repeat(1e6)).to.equal(true);
    expect(await stored()).to.have.length(2);
  });

  it('keeps stacks with similar names apart', async () => {
    const { store } = await setUp();
    const names = ['web-a', 'Web-a', 'web_a', 'web.a', 'w', 'w'.repeat(63)];
    for (const name of names) await store.write(name, name);
    expect(await Promise.all(names.map((name) => store.read(name)))).to.eql(names);
  });

  it('gives the Lease to one of many, and refuses a stale version', async () => {
    const { store } = await setUp();
    const free = (await store.readLock('s')).version;
    const tries = await Promise.all(['a', 'b', 'c'].map((who) => store.swapLock('s', free, who)));
    const [first, ...others] = tries.filter(Boolean);
    expect(others).to.eql([]);
    const second = await store.swapLock('s', first!, 'renewed');
    for (const text of ['late', undefined])
      expect(await store.swapLock('s', first!, text)).to.equal(undefined);
    expect(await store.readLock('s')).to.eql({ text: 'renewed', version: second });
    await store.swapLock('s', second!, undefined);
    expect(await store.swapLock('s', second!, 'late')).to.equal(undefined);
    expect((await store.readLock('s')).text).to.equal(undefined);
  });

  it('does not release a lock that it saw as free and another has taken', async () => {
    const { store } = await setUp();
    const free = (await store.readLock('s')).version;
    await store.swapLock('s', free, 'theirs');
    expect(await store.swapLock('s', free, undefined)).to.equal(undefined);
  });

  it('loses a renewal to one who takes the Lease just before it', async () => {
    const metadata = { annotations: { 'trueup/holder': 'theirs' } };
    const { kubeconfig } = await recorder(async ({ method, url }) => {
      if (method === 'PUT') await send('PATCH', url, { metadata });
    });
    const { store } = await setUp(kubeconfig);
    const held = await store.swapLock('s', (await store.readLock('s')).version, 'ours');
    expect(await store.swapLock('s', held!, 'renewed')).to.equal(undefined);
    expect((await store.readLock('s')).text).to.equal('theirs');
  });

  it('overwrites neither a head nor an appended part that changes under it', async () => {
    const { kubeconfig } = await recorder(async ({ method, url }) => {
      if (method === 'PUT') await send('PATCH', url, { data: { edited: randomUUID() } });
    });
    const { store } = await setUp(kubeconfig);
    await store.write('s', 'a');
    await store.append('s', 'b');
    for (const write of [() => store.append('s', 'c'), () => store.write('s', 'd')])
      expect(await write().catch(({ status }) => status)).to.equal(409);
    expect(await store.read('s')).to.equal('ab');
  });

  it('refuses a text that lacks one of its appended parts', async () => {
    const { store, stored, path } = await setUp();
    await store.write('s', 'a');
    await store.append('s', 'b'.repeat(100_000));
    const [, part] = await stored();
    await send('DELETE', path(`configmaps/${part}`));
    await failure(store.read('s'), 'INVENTORY_DAMAGED', part);
  });

  it('stops an apply that is locked out, or has no namespace to record in', async () => {
    const { store, connection } = await setUp();
    const run = (inventory: KubernetesInventory) => {
      const stack = new Stack('s', { connections: [connection], inventory });
      stack.add(ConfigMap, 'c');
      return apply(stack);
    };
    await store.swapLock('s', (await store.readLock('s')).version, 'someone');
    await failure(run(store), 'LOCKED');
    await failure(
      run(new KubernetesInventory({ connection, namespace: 'none' })),
      'INVENTORY_FAILED',
      'none, does not exist',
      '--create-namespace',
    );
  });

  for (const declared of [false, true]) {
    it(`creates its namespace when asked, and never deletes it${declared ? ', even if declared' : ''}`, async () => {
      const { connection, namespace, path } = await sandbox(undefined, `made-${declared}`);
      const inventory = new KubernetesInventory({ connection, createNamespace: true });
      const stack = new Stack('s', { connections: [connection], inventory });
      if (declared) stack.add(Namespace, namespace, { labels: { team: 'shop' } });
      stack.add(ConfigMap, 'c');
      const read = () => get(`/api/v1/namespaces/${namespace}`);
      const reviewed = await plan(stack);
      expect(await read()).to.equal(undefined);
      await apply(reviewed);
      expect((await get(path('configmaps/c'))).metadata.name).to.equal('c');
      expect((await read()).metadata.labels.team).to.equal(declared ? 'shop' : undefined);
      await destroy(stack);
      expect(await get(path('configmaps/c'))).to.equal(undefined);
      expect((await read()).status.phase).to.equal('Active');
    });
  }

  it('lets several stacks create one namespace at once', async () => {
    const { connection } = await sandbox(undefined, 'made-at-once');
    const store = new KubernetesInventory({ connection, createNamespace: true });
    const names = ['aa', 'bb', 'cc'];
    await Promise.all(names.map((name) => store.write(name, name)));
    expect(await Promise.all(names.map((name) => store.read(name)))).to.eql(names);
  });
});
