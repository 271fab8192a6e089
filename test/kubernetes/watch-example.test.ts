import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, Stack } from '../../src/index.js';
import { manifests } from '../../tasks/kubernetes/index.js';
import { MemoryStore } from '../support/memory-store.js';
import { AS_POD, project, REPO } from '../support/project.js';
import { soon } from '../support/watching.js';
import { eventually, get, kubectl, recorder, send, useCluster } from './cluster.js';

describe('kubernetes: the example Deployment, with the rights of its account', () => {
  useCluster();
  const children: any[] = [];
  after(() => children.forEach((child) => child.kill('SIGKILL')));

  it('spreads its stacks, has one writer for each, reloads, and survives kill -9', async function () {
    this.timeout(120_000);
    const install = new Stack('install', { inventory: new MemoryStore() });
    install.addAll(manifests(join(REPO, 'docs/examples/watch')));
    await apply(install, { wait: false });
    // Its pods pass the restricted Pod Security Standard.
    await eventually(
      'the pods',
      async () => (await get('/api/v1/namespaces/trueup/pods')).items[1],
    );
    const { spec } = (await get('/apis/apps/v1/namespaces/trueup/deployments/trueup')).spec
      .template;
    const token = kubectl(`create token -n trueup ${spec.serviceAccountName}`).trim();
    const args = spec.containers[0].args
      .join(' ')
      .replace('0.0.0.0:9090', '0')
      .replace('--lease=15s', '--lease=4s');

    // As the kubelet mounts a ConfigMap: links into a folder that is swapped in one step.
    const { data } = await get('/api/v1/namespaces/trueup/configmaps/stacks');
    const image = project({ 'pod.mjs': AS_POD });
    const volume = join(image.dir, 'stacks');
    mkdirSync(volume);
    const mount = (version: number, files: Record<string, string>) => {
      for (const [name, text] of Object.entries(files))
        image.write(`stacks/..${version}/${name}`, text);
      symlinkSync(`..${version}`, join(volume, '..next'));
      renameSync(join(volume, '..next'), join(volume, '..data'));
      rmSync(join(volume, `..${version - 1}`), { recursive: true, force: true });
    };
    mount(1, data);
    for (const name of Object.keys(data)) symlinkSync(`..data/${name}`, join(volume, name));

    const leaders = new Map<string, string>();
    const [trespasses, refusals, writers] = [[], [], new Set()] as [
      string[],
      string[],
      Set<string>,
    ];
    const startReplica = async (pod: string) => {
      const note = ({ method, url }, response) => {
        const stack = /\/(?:trueup\.)?(shop|blog)\b/.exec(url)?.[1];
        const writes = method !== 'GET' && !url.includes('dryRun') && !url.includes('/leases');
        if (writes && stack && leaders.get(stack) !== pod)
          trespasses.push(`${pod} ${method} ${url}`);
        if (writes) writers.add(pod);
        response.on('finish', () => response.statusCode === 403 && refusals.push(url));
      };
      const onReply = (body: any) => {
        const [, stack] = /^trueup\.(shop|blog)$/.exec(body.metadata?.name) ?? [];
        if (stack && body.kind === 'Lease')
          leaders.set(stack, body.spec.holderIdentity.split('_')[0]);
      };
      const { kubeconfig } = await recorder(note, { token, onReply });
      const env = { POD: pod, KUBECONFIG: kubeconfig, NODE_OPTIONS: '--import=./pod.mjs' };
      const replica = image.launch(args, env);
      children.push(replica.child);
      const url = await soon('the address', () => /http:\S+/.exec(replica.output.stderr)?.[0]);
      await soon('readiness', async () => (await fetch(`${url}/readyz`)).ok);
      return replica;
    };
    const path = (stack: string) => `/api/v1/namespaces/apps/configmaps/${stack}`;
    const repair = async (stack: string, key: string) => {
      await send('PATCH', path(stack), { data: { [key]: 'edited' } });
      await soon('the repair', async () => (await get(path(stack))).data[key] !== 'edited');
    };
    const repairBoth = () => Promise.all([repair('shop', 'currency'), repair('blog', 'theme')]);

    const one = await startReplica('one');
    const two = await startReplica('two');
    await soon('the spread', () => [...leaders.values()].sort().join() === 'one,two');
    await repairBoth();
    expect([...writers]).to.eql(['one', 'two']);
    mount(2, { ...data, 'app.mjs': data['app.mjs'].replace('replicas: 2', 'replicas: 1') });
    for (const stack of ['shop', 'blog']) {
      const deployment = `/apis/apps/v1/namespaces/apps/deployments/${stack}`;
      await soon('the new version', async () => (await get(deployment)).spec.replicas === 1);
    }

    one.child.kill('SIGKILL');
    await repairBoth();
    expect([...leaders.values()]).to.eql(['two', 'two']);
    two.child.kill('SIGTERM');
    const { code, stderr } = await two.done;
    expect([code, trespasses, refusals], stderr).to.eql([0, [], []]);
    expect(stderr).not.to.match(/ error /);
    const leases = '/apis/coordination.k8s.io/v1/namespaces/trueup-inventory/leases';
    expect((await get(leases)).items).to.eql([]);
  });
});
