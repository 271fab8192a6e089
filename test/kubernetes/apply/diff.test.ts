import { expect } from 'chai';
import { ABSENT, apply, formatPlan, plan, secret } from '../../../src/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { eventually, get, kubectl, sandbox, send, useCluster } from '../cluster.js';
import { changes, configMap, deployment, job, NO_WAIT, object, template } from '../objects.js';

const APP = 'spec.template.spec.containers[0]';
const REPLACE = { replace: 'deleteFirst' } as const;
const env = (...names: string[]) => ({ env: names.map((name) => ({ name, value: 'x' })) });

describe('Kubernetes plans', () => {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;
  let web: string;
  beforeEach(async () => {
    box = await sandbox();
    web = box.path('deployments/web', 'apps/v1');
  });

  /** Applies a reviewed plan, sees that the next is empty, and returns the first. */
  async function converge(items: any[], options?) {
    const preview = await plan(box.stack(items, options));
    await apply(preview, NO_WAIT);
    expect(changes(await plan(box.stack(items, options)))).to.deep.equal([]);
    return preview;
  }

  it('sees no change in defaults, respelt quantities and dropped empty values', async () => {
    const container = {
      args: [],
      env: [{ name: 'A', value: '' }],
      ports: [{ containerPort: 80 }],
      resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
    };
    const wanted = deployment({
      container,
      spec: { paused: false },
      metadata: { annotations: {} },
    });
    wanted.spec.template.metadata.annotations = {};
    await converge([wanted]);
    expect(messages(await plan(box.stack([wanted])))).to.equal('');
    wanted.spec.template.spec.containers[0].image = 'app:2';
    expect(changes(await converge([wanted]))).to.deep.equal([`${APP}.image: "app:1" → "app:2"`]);
    const [live] = (await get(web)).spec.template.spec.containers;
    expect(live.resources.limits).to.deep.equal({ cpu: '500m', memory: '1Gi' });
  });

  it('shows and removes an env var, a label and a nodeSelector that leave', async () => {
    const [pod, metadata] = [{ nodeSelector: { disk: 'ssd' } }, { labels: { team: 'a' } }];
    await converge([deployment({ container: env('A', 'B', 'C'), pod, metadata })]);
    const preview = await converge([deployment({ container: env('A', 'C') })]);
    expect(changes(preview)).to.have.members([
      'labels.team: "a" → absent',
      `${APP}.env[2]: {"name":"B","value":"x"} → absent`,
      'spec.template.spec.nodeSelector: {"disk":"ssd"} → absent',
    ]);
    expect(messages(preview)).to.equal('');
    const live = await get(web);
    expect([live.metadata.labels, live.spec.template.spec.nodeSelector]).to.eql([
      undefined,
      undefined,
    ]);
    expect(live.spec.template.spec.containers[0].env).to.deep.equal(env('A', 'C').env);
  });

  it('sees items that are inserted or reordered', async () => {
    await converge([deployment({ container: env('A', 'B') })]);
    for (const names of [['B', 'A'], ['B', 'N', 'A'], ['N']]) {
      expect((await converge([deployment({ container: env(...names) })])).hasChanges).to.equal(
        true,
      );
      expect((await get(web)).spec.template.spec.containers[0].env).to.eql(env(...names).env);
    }
  });

  it('tells an empty selector from none, in a list that is replaced whole', async () => {
    const policy = (peer: object) =>
      object('networking.k8s.io/v1', 'NetworkPolicy', 'p', {
        spec: {
          podSelector: {},
          ingress: [{ ports: [{ port: 80 }], from: [{ podSelector: {}, ...peer }] }],
        },
      });
    const path = 'spec.ingress[0].from[0].namespaceSelector';
    await converge([policy({})]);
    expect(changes(await converge([policy({ namespaceSelector: {} })]))).to.eql([
      `${path}: null → {}`,
    ]);
    expect(changes(await converge([policy({})]))).to.eql([`${path}: {} → absent`]);
  });

  it('compares stringData with data, removes a dropped key, and shows no value', async () => {
    const of = (rest: object) => [object('v1', 'Secret', 's', rest)];
    const first = await converge(of({ stringData: { k: 'a', gone: 'hunter2-hunter2' } }));
    const second = await converge(of({ stringData: { k: 'a' } }));
    expect(changes(second)).to.deep.equal(['stringData.gone: secret → absent']);
    expect((await converge(of({ data: { k: 'YQ==' } }))).hasChanges).to.equal(false);
    const live = await get(box.path('secrets/s'));
    expect(live.data).to.deep.equal({ k: 'YQ==' });
    expect(live.metadata.annotations).to.have.all.keys('trueup/created-by');
    const shown = [first, second].map((one) => formatPlan(one) + one.serialize()).join();
    expect(shown)
      .to.include('stringData.gone')
      .and.not.match(/hunter2|aHVudGVy/);
  });

  it('masks a secret in any object, also when it is removed', async () => {
    const container = { env: [{ name: 'PASSWORD', value: secret('hunter2-hunter2') }] };
    const plans = [await converge([deployment({ container })]), await converge([deployment()])];
    expect(plans[1].hasChanges).to.equal(true);
    expect(plans.map((one) => one.serialize()).join()).not.to.include('hunter2');
    expect((await get(web)).spec.template.spec.containers[0].env).to.equal(undefined);
  });

  it('names who edited a value by hand, and puts it back', async () => {
    const wanted = [deployment({ spec: { replicas: 2 } })];
    await converge(wanted);
    kubectl(`-n ${box.namespace} scale deployment web --replicas=3`);
    kubectl(`-n ${box.namespace} set image deployment/web app=app:hotfix`);
    const text = formatPlan(await converge(wanted));
    expect(text).to.match(/3 → 2 +\(drift: set by kubectl scale\)/);
    expect(text).to.match(/app:hotfix → app:1 +\(drift: set by kubectl-set\)/);
    expect((await get(web)).spec.replicas).to.equal(2);
  });

  it('leaves replicas to an autoscaler, also while it writes other fields', async () => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef, maxReplicas: 9 },
    });
    const spec = { replicas: 2 };
    await converge([hpa, deployment({ spec })]);
    const by = { fieldManager: 'kube-controller-manager' };
    await send('PATCH', `${web}/scale`, { spec: { replicas: 5 } }, by);
    const preview = await converge([hpa, deployment({ spec, container: { image: 'app:2' } })]);
    expect(changes(preview)).to.deep.equal([`${APP}.image: "app:1" → "app:2"`]);
    expect((await get(web)).spec.replicas).to.equal(5);
  });

  it('says that an autoscaler leaves a workload at 0 replicas off, and how to start it', async () => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 9 },
    });
    const notices = async (spec: object) =>
      messages(await plan(box.stack([hpa, deployment({ spec })])));
    await converge([hpa, deployment({ spec: { replicas: 0 } })]);
    expect(await notices({ replicas: 0 })).to.equal('');
    expect(await notices({})).to.include('stays off');
    kubectl(/stays off.*: kubectl (.*)$/.exec(await notices({ replicas: 3 }))![1]!);
    expect([(await get(web)).spec.replicas, await notices({ replicas: 3 })]).to.eql([2, '']);
  });

  it("gives the server's warnings about an update as notices of the plan", async () => {
    await converge([deployment()]);
    const pod = { nodeSelector: { 'beta.kubernetes.io/os': 'linux' } };
    expect(messages(await plan(box.stack([deployment({ pod })])))).to.match(
      /^The cluster warns: .*deprecated/,
    );
  });

  it('masks a secret in a dropped item that others come after', async () => {
    const kept = env('A', 'B').env;
    await converge([
      deployment({
        container: { env: [{ name: 'P', value: secret('hunter3-hunter3') }, ...kept] },
      }),
    ]);
    // This process knows the declared value to be secret, and would mask it anywhere.
    const rotated = template({ env: [{ name: 'P', value: 'hunter4-hunter4' }] });
    await send('PATCH', web, { spec: { template: rotated } });
    const preview = await converge([deployment({ container: { env: kept } })]);
    expect(changes(preview)).to.have.length(1);
    expect(preview.serialize()).not.to.include('hunter4');
  });

  it('does not scale to 1 when replicas leave the manifest', async () => {
    await converge([deployment({ spec: { replicas: 3 } })]);
    expect((await converge([deployment()])).hasChanges).to.equal(false);
    await converge([deployment({ container: { image: 'app:2' } })]);
    expect((await get(web)).spec.replicas).to.equal(3);
  });

  it("leaves another manager's sidecar and labels alone", async () => {
    await converge([deployment()]);
    const sidecar = template({ name: 'proxy', image: 'proxy:1' });
    const patch = { metadata: { labels: { mesh: 'on' } }, spec: { template: sidecar } };
    await send('PATCH', web, patch, { fieldManager: 'injector' });
    expect(actions(await apply(box.stack([deployment()]), NO_WAIT))).to.deep.equal([]);
    await converge([deployment({ container: { image: 'app:2' } })]);
    const { containers } = (await get(web)).spec.template.spec;
    expect(containers.map(({ image }) => image)).to.have.members(['proxy:1', 'app:2']);
  });

  it('says so when ABSENT names what another manager holds', async () => {
    await send('POST', box.path('configmaps'), configMap('c'));
    expect(messages(await converge([configMap('c', { a: ABSENT })]))).to.include(
      'overrules data.a',
    );
  });

  it('neither resets nor removes an ignored value', async () => {
    const options = { ignore: ['data.a'] };
    await converge([configMap('c', { a: '1', b: '1' })], options);
    await converge([configMap('c', { a: '2', b: '2' })], options);
    expect((await get(box.path('configmaps/c'))).data).to.deep.equal({ a: '1', b: '2' });
  });

  it('writes any text and any key faithfully', async () => {
    const data = { 'a.b': 'x\u0085\u2028\u007f😀\r\n', constructor: '1', '1': '' };
    await converge([configMap('c', data)]);
    expect((await get(box.path('configmaps/c'))).data).to.deep.equal(data);
    expect(changes(await converge([configMap('c', {})]))).to.have.length(3);
  });

  for (const how of ['apply', 'apply --server-side', 'create --save-config']) {
    it(`takes over from kubectl ${how} in place`, async () => {
      const hidden = (stringData: object) => object('v1', 'Secret', 's', { stringData });
      const before = deployment({ container: env('A', 'B'), spec: { replicas: 2 } });
      const data = { k: btoa('hunter2-hunter2'), old: btoa('hunter2-old') };
      const items = [before, object('v1', 'Secret', 's', { data })];
      kubectl(`-n ${box.namespace} ${how} -f -`, { apiVersion: 'v1', kind: 'List', items });
      const { uid } = (await get(web)).metadata;
      const kept = hidden({ k: 'hunter2-hunter2' });
      const preview = await converge([deployment({ container: env('A') }), kept]);
      expect(changes(preview).filter((line) => !line.startsWith('manager'))).to.deep.equal([
        `${APP}.env[1]: {"name":"B","value":"x"} → absent`,
        'data.old: secret → absent',
      ]);
      const [live, stored] = [await get(web), await get(box.path('secrets/s'))];
      expect([live.metadata.uid, live.spec.replicas]).to.deep.equal([uid, 2]);
      expect(live.spec.template.spec.containers[0].env).to.have.length(1);
      expect([stored.metadata.annotations, stored.data]).to.deep.equal([undefined, { k: data.k }]);
      expect(preview.serialize()).not.to.match(/hunter2|aHVudGVy/);
      await converge([deployment(), kept]);
      expect((await get(web)).spec.template.spec.containers[0].env).to.equal(undefined);
    });
  }

  it('replaces a Job whose image changes, and only with consent', async () => {
    const path = box.path('jobs/once', 'batch/v1');
    await converge([job('job:1')]);
    const { uid } = (await get(path)).metadata;
    await failure(
      plan(box.stack([job('job:2')])),
      'IMMUTABLE_FIELD',
      `${APP}.image`,
      'deleteFirst',
    );
    const preview = await converge([job('job:2')], { replace: 'deleteFirst' });
    expect(actions(preview)).to.deep.equal(['replace kubernetes.Object/Job/once']);
    expect((await get(path)).metadata.uid).not.to.equal(uid);
  });

  it('knows an immutable field however the server words its refusal', async () => {
    const storage = (type: string) =>
      object('storage.k8s.io/v1', 'StorageClass', 'fixed', {
        provisioner: 'a.test/b',
        parameters: { type },
      });
    const binding = (name: string) =>
      object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'b', {
        roleRef: { kind: 'Role', name },
      });
    const frozen = (a: string) => ({ ...configMap('c', { a }), immutable: true });
    const pod = (a: string) => object('v1', 'Pod', 'p', { spec: template({ args: [a] }).spec });
    const makers = [storage, binding, frozen, pod];
    await converge(makers.map((make) => make('a')));
    const { errors } = await failure(
      plan(box.stack(makers.map((make) => make('b')))),
      'IMMUTABLE_FIELD',
    );
    expect(errors).to.have.length(makers.length);
  });

  it("reports the cluster's refusal of an update in the plan, and a misspelt field", async () => {
    await converge([deployment()]);
    const faulty = (spec: object) => plan(box.stack([deployment({ spec })]));
    await failure(faulty({ replicas: -1 }), 'INVALID_VALUE', 'spec.replicas');
    await failure(faulty({ replica: 2 }), 'INVALID_VALUE', 'spec.replica');
  });

  it('does not take a refused value that says "immutable" for a reason to replace', async () => {
    await converge([configMap('c')]);
    const faulty = configMap('c', {}, { labels: { cache: 'public, immutable' } });
    await failure(plan(box.stack([faulty], REPLACE)), 'INVALID_VALUE', 'refuses it: ');
  });

  it('deletes nothing for a replacement that admission would refuse', async () => {
    const pod = (arg: string) => object('v1', 'Pod', 'p', { spec: template({ args: [arg] }).spec });
    await converge([pod('a')]);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await send('PATCH', `/api/v1/namespaces/${box.namespace}`, { metadata: { labels } });
    await eventually('the policy', () =>
      send('POST', box.path('pods'), pod('a'), { dryRun: 'All' }).catch(
        ({ status }) => status === 403,
      ),
    );
    await failure(apply(box.stack([pod('b')], REPLACE), NO_WAIT), 'INVALID_VALUE', 'PodSecurity');
    expect((await get(box.path('pods/p'))).spec.containers[0].args).to.eql(['a']);
  });

  it('replaces a Service whose successor wants the node port that it holds', async () => {
    const service = (clusterIP: string) =>
      object('v1', 'Service', 's', {
        spec: { type: 'NodePort', clusterIP, ports: [{ port: 80, nodePort: 30007 }] },
      });
    await converge([service('10.96.0.21')]);
    expect((await converge([service('10.96.0.22')], REPLACE)).summary.replace).to.equal(1);
  });

  it('fails at once on an object that is too large to store', async () => {
    for (const size of [1.7e6, 2.5e6, 3.2e6]) {
      const large = deployment({ container: { args: ['x'.repeat(size)] } });
      await failure(apply(box.stack([large], { timeout: '10s' })), 'INVALID_VALUE', /large/);
    }
  });

  it('refuses a new object in a namespace that is being deleted', async () => {
    const path = `/api/v1/namespaces/${box.namespace}`;
    await send('PATCH', path, { metadata: { finalizers: ['trueup.test/hold'] } });
    await send('DELETE', path);
    const items = [configMap('c', {}, { namespace: box.namespace })];
    await failure(plan(box.stack(items)), 'NOT_FOUND', 'is being deleted');
  });
});
