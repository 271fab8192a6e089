import { expect } from 'chai';
import {
  apply,
  destroy,
  forget,
  formatPlan,
  loadPlan,
  plan,
  Stack,
  status,
} from '../../src/index.js';
import { MemoryInventory } from '../../src/testing/index.js';
import { Hooks, manifests } from '../../tasks/kubernetes/index.js';
import { actions, failure, messages } from '../support/expect.js';
import { cluster, get, sandbox, send, useCluster } from './cluster.js';
import { startKubelet, type Kubelet } from './kubelet.js';

const labels = { 'app.kubernetes.io/instance': 'shop' };
const asHook = (name, events, { weight = undefined as any, policy = undefined as any } = {}) => ({
  name,
  labels,
  annotations: {
    'helm.sh/hook': events,
    'helm.sh/hook-weight': weight,
    'helm.sh/hook-delete-policy': policy,
  },
});
const job = (name, events, { image = 'tool', pod = {}, spec = {}, ...options }: any = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: asHook(name, events, options),
  spec: {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name, image }], ...pod } },
    ...spec,
  },
});
const core = (kind, metadata, more = {}) => ({ apiVersion: 'v1', kind, metadata, ...more });
const settings = (version, name = 'settings') =>
  core('ConfigMap', { name, labels }, { data: { version } });
const text = (objects) => objects.map((one) => JSON.stringify(one)).join('\n---\n');

describe('Kubernetes: Helm hooks', () => {
  useCluster();
  let kubelet: Kubelet | undefined;
  afterEach(() => kubelet?.().finally(() => (kubelet = undefined)));

  /** `ran()` gives the pods that ran since it was last asked, each with the settings that it saw. */
  async function setUp() {
    const box = await sandbox();
    const [log, seen, broken] = [[] as string[], new Set(), new Set<string>()];
    const outcome = async ({ metadata, spec }) => {
      const { name } = spec.containers[0];
      const version = (await get(box.path('configmaps/settings')))?.data.version ?? 'none';
      if (!seen.has(metadata.uid)) log.push(`${name} ${version}`);
      seen.add(metadata.uid);
      return broken.has(name) ? 'failed' : 'succeeded';
    };
    kubelet = startKubelet(cluster.api, { namespace: box.namespace, outcome });
    const names = async (plural, version?) =>
      (await get(box.path(plural, version))).items.map(({ metadata }) => metadata.name);
    return {
      ...box,
      of: (objects, options?) => box.stack(text(objects), options),
      ran: () => log.splice(0),
      jobs: () => names('jobs', 'batch/v1'),
      names,
      broken,
    };
  }

  it('run at their phases, from the install to a destroy that has no manifests', async () => {
    const { of, stack, ran, jobs, names } = await setUp();
    const events = ['install', 'upgrade', 'delete', 'rollback'].flatMap((one) => [
      `pre-${one}`,
      `post-${one}`,
    ]);
    const chart = (version) =>
      of([settings(version), ...[...events, 'test'].map((one) => job(one, one))]);

    const first = await plan(chart('1'));
    expect(formatPlan(first)).to.match(
      /pre-install\[1\] .*Job pre-install \(before-hook-creation\): tool/,
    );
    const { summary } = await apply(loadPlan(chart('1'), first.serialize()));
    for (const one of [first.summary, summary]) expect(one).to.include({ create: 3, unchanged: 0 });
    expect(ran()).to.eql(['pre-install none', 'post-install 1']);
    expect(actions(await apply(chart('1'), { prune: true }))).to.eql([]);

    const second = await plan(chart('2'));
    expect(second.steps.flatMap(({ changes }) => changes.map(({ path }) => path))).to.eql([
      'data.version',
      'post-upgrade[1]',
      'pre-upgrade[1]',
    ]);
    await apply(loadPlan(chart('2'), second.serialize()));
    expect(ran()).to.eql(['pre-upgrade 1', 'post-upgrade 2']);
    expect(actions(await apply(chart('2')))).to.eql([]);

    expect(messages(await plan(stack([]), { destroy: true }))).to.include(
      'Runs pre-delete hook 1 of 1: Job pre-delete',
    );
    await destroy(stack([]));
    expect(ran()).to.eql(['pre-delete 2', 'post-delete none']);
    expect(await jobs()).to.eql(['post-delete', 'pre-delete']);
    expect(await names('configmaps')).to.eql(['kube-root-ca.crt']);
  });

  it('run by weight, and are deleted by their policy once all have run', async () => {
    const { of, ran, jobs, names } = await setUp();
    const policy = 'hook-succeeded';
    const pod = {
      serviceAccountName: 'z',
      volumes: [{ name: 'v', configMap: { name: 'script' } }],
    };
    await apply(
      of(
        [
          settings('1'),
          job('a', 'pre-install', { weight: '10', policy, pod }),
          job('b', 'pre-install', { weight: '9', spec: { ttlSecondsAfterFinished: 0 } }),
          job('c', 'pre-install', { weight: '-1', policy: 'hook-failed' }),
          core('Pod', asHook('d', 'pre-install', { policy }), {
            spec: job('d', '').spec.template.spec,
          }),
          core('ServiceAccount', asHook('z', 'pre-install', { weight: '10', policy })),
          core('ConfigMap', { name: 'script' }),
        ],
        { timeout: '40s' },
      ),
    );
    expect(ran()).to.eql(['c none', 'd none', 'b none', 'a none']);
    expect(await jobs()).to.eql(['c']);
    expect(await names('serviceaccounts')).to.eql(['default']);
  });

  it('stop the upgrade if one before it fails, and are not owed once that is reverted', async () => {
    const { of, ran, broken, path, jobs } = await setUp();
    const chart = (version) =>
      of([
        settings(version),
        job('check', 'pre-upgrade', { policy: 'hook-failed' }),
        job('warm', 'post-upgrade'),
      ]);
    await apply(chart('1'));
    broken.add('check');
    await failure(apply(chart('2')), 'TASK_FAILED', 'The pre-upgrade hook Job check failed');
    expect((await get(path('configmaps/settings'))).data.version).to.equal('1');
    expect(await jobs()).to.eql([]);
    expect(actions(await apply(chart('1')))).to.eql([]);
    expect(ran()).to.eql(['check 1']);
  });

  it('are owed after a change until they succeed, and an install is not begun twice', async () => {
    const { of, stack, ran, broken } = await setUp();
    const chart = (version) =>
      of([
        settings(version),
        job('init', 'pre-install'),
        job('seed', 'post-install', { policy: 'hook-failed' }),
        job('warm', 'post-upgrade'),
      ]);
    for (const [version, name] of [
      ['1', 'seed'],
      ['2', 'warm'],
    ]) {
      broken.add(name);
      await failure(
        apply(chart(version)),
        'TASK_FAILED',
        name === 'warm' ? 'kubectl logs' : 'again',
      );
      expect((await status(stack([]))).healthy).to.equal(false);
      broken.clear();
      await apply(chart(version));
      expect((await status(stack([]))).healthy).to.equal(true);
    }
    expect(actions(await apply(chart('2')))).to.eql([]);
    expect(ran()).to.eql(['init none', 'seed 1', 'seed 1', 'warm 2', 'warm 2']);
  });

  it('run for a change to a hook or for a dropped object, and before a target', async () => {
    const { of, ran } = await setUp();
    const migrate = (image) => job('migrate', 'pre-upgrade', { image });
    await apply(of([settings('1'), settings('1', 'old'), migrate('v1')]));
    await apply(of([settings('1'), settings('1', 'old'), migrate('v2')]));
    await apply(of([settings('1'), migrate('v2')]), { prune: true });
    await apply(of([settings('2'), migrate('v2')]), { target: ['settings'] });
    await apply(of([settings('3'), migrate('v2')]), { exclude: ['kubernetes.Hooks'] });
    expect(ran()).to.eql(['migrate 1', 'migrate 1', 'migrate 1']);
  });

  it('take a release that is already there for installed, and never uninstall one that stays', async () => {
    const { of, ran, names } = await setUp();
    const hooks = [job('init', 'pre-install,post-install'), job('wipe', 'pre-delete,post-delete')];
    await apply(of([settings('1')]));
    await apply(of([settings('1'), ...hooks]));
    expect(messages(await plan(of([settings('1')])))).to.include('a destroy still runs them');
    const dropped = await apply(of([settings('1')]), { prune: true });
    expect(messages(dropped)).to.include(
      'pre-delete hooks do not run, because ConfigMap settings stays',
    );
    expect(await names('configmaps')).to.eql(['kube-root-ca.crt', 'settings']);

    await apply(of([settings('1'), ...hooks]));
    await forget(of([settings('1')]), ['settings']);
    await destroy(of([settings('1'), ...hooks]));
    expect(ran()).to.eql([]);
  });

  it('do not uninstall a release of which only kept objects are still declared', async () => {
    const { of, ran } = await setUp();
    const kept = core('ConfigMap', { name: 'data', annotations: { 'trueup/keep': 'true' } });
    await apply(of([kept, job('wipe', 'post-delete')]));
    expect(messages(await apply(of([kept]), { prune: true }))).to.include('ConfigMap data stays');
    expect(ran()).to.eql([]);
  });

  it('run the delete hooks of a release that is pruned, and keep what the hooks stored', async () => {
    const { of, stack, ran, names, path } = await setUp();
    const password = (value, events) =>
      core('Secret', asHook(value, events), { stringData: { password: `${value}-hunter2` } });
    const chart = of([
      settings('1'),
      password('database', 'pre-install'),
      password('token', 'pre-delete'),
      job('wipe', 'pre-delete', {
        policy: 'hook-succeeded',
        pod: { volumes: [{ name: 'v', secret: { secretName: 'token' } }] },
      }),
    ]);
    const planned = await plan(chart);
    await apply(chart);
    const plain =
      formatPlan(planned, { detail: 'full' }) +
      planned.serialize() +
      JSON.stringify(await get(path('configmaps')));
    expect(plain).not.to.include('hunter2');
    const pruned = await apply(stack([settings('1', 'other')]), { prune: true });
    expect(ran()).to.eql(['wipe 1']);
    expect(pruned.undeclared).to.eql([
      {
        task: 'kubernetes.Secret/database',
        reason: 'it is a hook that holds data, which Helm leaves too',
      },
    ]);
    expect(await names('secrets')).to.eql(['database', 'token']);
  });

  it("leave nothing that keeps the release's own namespace", async () => {
    const { stack } = await sandbox(cluster.kubeconfig, 'hooked');
    const note = core('ConfigMap', {
      ...asHook('note', 'pre-install,post-delete'),
      namespace: 'hooked',
    });
    const other = core('ConfigMap', { ...asHook('bye', 'post-delete'), namespace: 'hooked' });
    await apply(stack(text([core('Namespace', { name: 'hooked' }), note, other])));
    expect((await destroy(stack([]))).undeclared).to.eql([]);
    expect(await get('/api/v1/namespaces/hooked')).to.equal(undefined);
  });

  it('delete nothing if one before a destroy fails', async () => {
    const { of, broken, path } = await setUp();
    const chart = () => of([settings('1'), job('drain', 'pre-delete')]);
    await apply(chart());
    broken.add('drain');
    await failure(destroy(chart()), 'TASK_FAILED', 'trueup forget');
    expect(await get(path('configmaps/settings'))).to.be.an('object');
  });

  it("refuse in the plan to delete somebody else's object, or to run a faulty one", async () => {
    const { of, path } = await setUp();
    await send('POST', path('configmaps'), { metadata: { name: 'taken' } });
    await failure(
      plan(of([settings('1'), core('ConfigMap', asHook('taken', 'post-install'))])),
      'OCCUPIED',
      'is no hook',
    );
    await failure(
      plan(of([job('a', 'post-install', { spec: { backofLimit: 1 } })])),
      'INVALID_VALUE',
      'backofLimit',
    );
    await failure(
      () => manifests(text([job('a', 'pre-instal')])),
      'INVALID_VALUE',
      'pre-instal',
      '<text>:1',
    );
  });

  it('for tests and deletions are not started when declared one by one', async () => {
    const { stack } = await setUp();
    const alone = stack(['test', 'pre-delete', 'post-install'].map((one) => job(one, one)));
    expect(actions(await plan(alone))).to.eql(['create kubernetes.Object/Job/post-install']);
  });

  it('never delete what is protected, marked to be kept, or was an ordinary object', async () => {
    const { of, path } = await setUp();
    const policy = 'before-hook-creation,hook-succeeded';
    const account = (name, options = {}, marks = {}) => {
      const metadata = asHook(name, 'pre-install,pre-upgrade', options);
      return core('ServiceAccount', {
        ...metadata,
        annotations: { ...metadata.annotations, ...marks },
      });
    };
    const marked = account('declared', { policy }, { 'helm.sh/resource-policy': 'keep' });
    const others = ['kept', 'protected', 'plain'];
    await apply(
      of([
        settings('1'),
        core('ServiceAccount', { name: 'former' }),
        marked,
        ...others.map((name) => account(name)),
      ]),
    );
    const annotate = (name, annotations) =>
      send('PATCH', path(`serviceaccounts/${name}`), { metadata: { annotations } });
    await annotate('kept', { 'argocd.argoproj.io/sync-options': 'Delete=false' });
    await annotate('protected', { 'trueup/protect': 'true' });
    const uids = async () =>
      (await get(path('serviceaccounts'))).items.map(
        ({ metadata }) => `${metadata.name} ${metadata.uid}`,
      );
    const before = await uids();
    await apply(
      of([
        settings('2'),
        marked,
        ...['former', ...others].map((name) => account(name, { policy })),
      ]),
    );
    expect(await uids()).to.eql(before.filter((one) => !one.startsWith('plain')));
  });

  it('write a rotated Secret, and keep the keys that others have added', async () => {
    const { of, path } = await setUp();
    const chart = (password) =>
      of([
        settings('1'),
        core('Secret', asHook('login', 'pre-install,pre-upgrade'), { stringData: { password } }),
      ]);
    await apply(chart('first-password'));
    await send('PATCH', path('secrets/login'), { stringData: { added: 'x' } });
    expect(actions(await plan(chart('first-password')))).to.eql([]);
    await apply(chart('other-password'));
    expect((await get(path('secrets/login'))).data).to.eql({
      added: btoa('x'),
      password: btoa('other-password'),
    });
  });

  it('of two stacks stay apart, although their releases have one name', async () => {
    const { connection, ran } = await setUp();
    const inventory = new MemoryInventory();
    const stackOf = (name) => {
      const stack = new Stack(name, { connections: [connection], inventory });
      stack.addAll(
        manifests(
          text([
            settings('1', name),
            job(`new-${name}`, 'pre-install'),
            job(`drop-${name}`, 'pre-delete'),
          ]),
        ),
      );
      return stack;
    };
    for (const name of ['orders', 'users']) await apply(stackOf(name));
    await destroy(stackOf('orders'));
    expect(ran()).to.eql(['new-orders none', 'new-users none', 'drop-orders none']);
  });

  it('without the label of a release keep their task when another comes first', () => {
    const app = (name) => ({
      ...job(name, 'pre-upgrade'),
      metadata: { ...asHook(name, 'pre-upgrade'), labels: { app: 'Web_1' } },
    });
    const names = (objects, options?) =>
      manifests(text(objects), options).flatMap((one) => (one instanceof Hooks ? one.name : []));
    expect(names([app('a'), app('b')])).to.eql(['web-1.pre-hooks', 'web-1.post-hooks']);
    expect(names([app('b')], { release: 'mine' })).to.eql(['mine.pre-hooks', 'mine.post-hooks']);
  });

  it('never delete a claim by policy', async () => {
    const { of, path } = await setUp();
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const metadata = asHook('data', 'pre-install,pre-upgrade', {
      policy: 'before-hook-creation,hook-succeeded',
    });
    const chart = (version) =>
      of([settings(version), core('PersistentVolumeClaim', metadata, { spec })]);
    const uid = async () => (await get(path('persistentvolumeclaims/data'))).metadata.uid;
    await apply(chart('1'));
    const first = await uid();
    await apply(chart('2'));
    await destroy(chart('2'));
    expect(await uid()).to.equal(first);
  });

  it('of two releases in one input are told apart by label', async () => {
    const { of, ran } = await setUp();
    const blog = (object) => ({
      ...object,
      metadata: { ...object.metadata, labels: { release: 'blog' } },
    });
    const shop = [settings('1'), job('shop', 'pre-upgrade')];
    await apply(of(shop));
    const both = (version) =>
      of([
        ...shop,
        ...[settings(version, 'posts'), job('new', 'pre-install'), job('blog', 'pre-upgrade')].map(
          blog,
        ),
      ]);
    await apply(both('1'));
    await apply(both('2'));
    expect(ran()).to.eql(['new 1', 'blog 1']);
  });
});
