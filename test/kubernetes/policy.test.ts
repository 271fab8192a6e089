import { expect } from 'chai';
import { apply, destroy, plan } from '../../src/index.js';
import { Deployment } from '../../tasks/kubernetes/index.js';
import { actions, failure } from '../support/expect.js';
import { get, sandbox, send, useCluster } from './cluster.js';

const config = (name, annotations = {}, more = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations },
  data: { a: '1' },
  ...more,
});
const frozen = (value, annotations = {}) =>
  config('frozen', annotations, { immutable: true, data: { value } });
const web = (annotations, image = 'web:1', replicas = 1) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', annotations },
  spec: {
    replicas,
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' } },
      spec: {
        containers: [
          { name: 'side', image: 'side:1' },
          { name: 'app', image },
        ],
      },
    },
  },
});

describe('Kubernetes: policy by annotation', () => {
  useCluster();

  it('protects an object, also once it is no longer declared, until it says "false"', async () => {
    const { stack, path } = await sandbox();
    await apply(
      stack([config('a', { 'trueup/protect': 'true' }), config('b')], { protect: false }),
    );
    await failure(apply(stack([config('b')]), { prune: true }), 'PROTECTED');
    await apply(stack([config('a', { 'trueup/protect': 'false' }), config('b')]));
    await apply(stack([config('b')]), { prune: true });
    expect(await get(path('configmaps/a'))).to.equal(undefined);
  });

  it('protects an object that was annotated by hand', async () => {
    const { stack, path } = await sandbox();
    await apply(stack([config('a')]));
    await send('PATCH', path('configmaps/a'), {
      metadata: { annotations: { 'trueup/protect': 'true' } },
    });
    await failure(destroy(stack([config('a')])), 'PROTECTED');
  });

  it('tells of an ignored path that matches nothing', async () => {
    const { stack } = await sandbox();
    const { notices } = await plan(
      stack([web({ 'trueup/ignore': 'spec.replcias, spec.replicas' })]),
    );
    expect(notices.map(({ message }) => message)).to.eql([
      'trueup/ignore names spec.replcias, which the object does not declare.',
    ]);
  });

  it('cannot lift the protection that stack.add gives', async () => {
    const { stack } = await sandbox();
    const guarded = () => stack([config('a', { 'trueup/protect': 'false' })], { protect: true });
    await apply(guarded());
    await failure(destroy(guarded()), 'PROTECTED');
  });

  it("keeps what trueup's, Helm's, Argo CD's and Flux's marks ask to, with the reason", async () => {
    const { stack, path } = await sandbox();
    const argo = 'argocd.argoproj.io/sync-options';
    const marked = [
      config('argo-delete', { [argo]: 'ServerSideApply=true, Delete=false' }),
      config('argo-prune', { [argo]: 'Prune=false' }),
      config('flux', { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' }),
      config(
        'flux-label',
        {},
        {
          metadata: {
            name: 'flux-label',
            labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' },
          },
        },
      ),
      config('helm', { 'helm.sh/resource-policy': 'keep' }),
      config('own', { 'trueup/keep': 'true' }),
    ];
    const unmarked = [
      config('other-option', { [argo]: 'Replace=true' }),
      config('overruled', { 'helm.sh/resource-policy': 'keep', 'trueup/keep': 'false' }),
    ];
    await apply(stack([...marked, ...unmarked, config('rest')]));
    const pruned = await apply(stack([config('rest')]), { prune: true });
    expect(actions(pruned)).to.eql([
      'delete kubernetes.ConfigMap/other-option',
      'delete kubernetes.ConfigMap/overruled',
    ]);
    expect(pruned.undeclared.map(({ reason }) => reason)).to.eql([
      `it is marked ${argo}: Delete=false`,
      `it is marked ${argo}: Prune=false`,
      'it is marked kustomize.toolkit.fluxcd.io/prune: disabled',
      'it is marked kustomize.toolkit.fluxcd.io/prune: disabled',
      'it is marked helm.sh/resource-policy: keep',
      'it is marked trueup/keep: true',
    ]);
    expect(actions(await destroy(stack(marked)))).to.eql(['delete kubernetes.ConfigMap/rest']);
    for (const { metadata } of marked)
      expect(await get(path(`configmaps/${metadata.name}`))).to.be.an('object');
  });

  it('counts a mark that is only declared, and one that was only set by hand', async () => {
    const { stack, path } = await sandbox();
    const annotations = { 'helm.sh/resource-policy': 'keep' };
    await apply(stack([config('declared'), config('live')]));
    await send('PATCH', path('configmaps/live'), { metadata: { annotations } });
    expect(actions(await destroy(stack([config('declared', annotations), config('live')])))).to.eql(
      [],
    );
    await failure(
      plan(stack([config('live')], { absent: true })),
      'DELETE_REFUSED',
      'resource-policy',
    );
  });

  it('allows or forbids the replacement of one object', async () => {
    const { stack, path } = await sandbox();
    await apply(stack([frozen('1')]));
    await failure(plan(stack([frozen('2')])), 'IMMUTABLE_FIELD');
    const never = frozen('2', { 'trueup/replace': 'false' });
    await failure(plan(stack([never], { replace: 'deleteFirst' })), 'IMMUTABLE_FIELD');
    await apply(stack([frozen('2', { 'trueup/replace': 'true' })]));
    expect((await get(path('configmaps/frozen'))).data).to.eql({ value: '2' });
  });

  it('replaces what is marked to be kept only on its own annotation, and still never destroys it', async () => {
    const { stack } = await sandbox();
    const keep = { 'trueup/keep': 'true' };
    await apply(stack([frozen('1', keep)]));
    const blanket = stack([frozen('2', keep)], { replace: 'deleteFirst' });
    await failure(plan(blanket), 'DELETE_REFUSED', 'trueup/replace');
    const both = () => stack([frozen('2', { ...keep, 'trueup/replace': 'true' })]);
    expect(actions(await apply(both()))).to.eql(['replace kubernetes.ConfigMap/frozen']);
    expect(actions(await destroy(both()))).to.eql([]);
  });

  it('ignores paths of the object, with list items by name', async () => {
    const { stack, path } = await sandbox();
    const ignore = {
      'trueup/ignore':
        'spec.replicas, spec.template.spec.containers[app].image\nmetadata.annotations["a.b/c,d"]',
    };
    const noWait = { wait: false };
    const data = (a, b) => config('c', { 'trueup/ignore': 'data.a' }, { data: { a, b } });
    await apply(stack([web(ignore), data('1', '1')]), noWait);
    const changed = await apply(stack([web(ignore, 'web:2', 3), data('2', '2')]), noWait);
    expect(actions(changed)).to.eql(['update kubernetes.ConfigMap/c']);
    expect((await get(path('configmaps/c'))).data).to.eql({ a: '1', b: '2' });

    const { selector, template } = web({}, 'web:3').spec;
    const typed = Deployment.of('web', { annotations: ignore, replicas: 5, selector, template });
    expect(actions(await plan(stack([typed])))).to.eql([]);
  });

  it('writes an ignored key that a Secret lacks, and restarts pods whose checksum is ignored', async () => {
    const { stack, path } = await sandbox();
    const annotations = { 'trueup/ignore': 'stringData.a, stringData.b' };
    const login = (stringData) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login', annotations },
      stringData,
    });
    const user: any = web({
      'trueup/ignore': 'spec.template.metadata.annotations["checksum/secret"]',
    });
    user.spec.template.metadata.annotations = { 'checksum/secret': 'random' };
    user.spec.template.spec.containers[0].envFrom = [{ secretRef: { name: 'login' } }];
    await apply(stack([login({ a: 'first-a' }), user]), { wait: false });
    const next = [login({ a: 'second-a', b: 'second-b' }), user];
    expect(actions(await plan(stack(next, { adopt: true })))).to.eql([
      'update kubernetes.Secret/login',
    ]);
    const result = await apply(stack(next), { wait: false });
    expect(actions(result)).to.include('refresh kubernetes.Object/Deployment/web');
    expect(JSON.stringify(result.steps)).not.to.match(/second-b|c2Vjb25kLWI/);
    expect((await get(path('secrets/login'))).data).to.eql({
      a: btoa('first-a'),
      b: btoa('second-b'),
    });
    expect(actions(await plan(stack([login({ a: 'third-a', b: 'third-b' }), user])))).to.eql([]);
  });

  it('orders an object after those that it names', async () => {
    const { stack } = await sandbox();
    const events: string[] = [];
    const onEvent = (one) =>
      ['start', 'done'].includes(one.type) &&
      events.push(`${one.type} ${one.task.split('/').at(-1)}`);
    const objects = [
      config('a', { 'trueup/after': 'ConfigMap/b' }),
      config('b', { 'trueup/after': 'configmap/c' }),
      config('c'),
    ];
    await apply(stack(objects), { onEvent });
    expect(events).to.eql(['start c', 'done c', 'start b', 'done b', 'start a', 'done a']);
  });

  for (const [annotations, code, words] of [
    [{ 'trueup/protected': 'true' }, 'INVALID_OPTION', 'no annotation trueup/protected'],
    [{ 'trueup/protect': 'yes' }, 'INVALID_OPTION', '"true" or "false"'],
    [{ 'trueup/keep': 'always' }, 'INVALID_OPTION', '"true" or "false"'],
    [{ 'trueup/after': 'ConfigMap/none' }, 'NOT_IN_STACK', 'ConfigMap/none'],
    [{ 'trueup/ignore': 'replicas' }, 'INVALID_OPTION', 'has no replicas'],
    [
      { 'trueup/ignore': 'spec.template.spec.containers[ap].image' },
      'INVALID_OPTION',
      'no item named ap',
    ],
  ] as const) {
    it(`refuses ${JSON.stringify(annotations)}`, async () => {
      const { stack } = await sandbox();
      await failure(plan(stack([web(annotations)])), code, words);
    });
  }
});
