import { expect } from 'chai';
import { apply, output, plan } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import {
  ConfigMap,
  Deployment,
  HorizontalPodAutoscaler,
  KubernetesObject,
  Namespace,
  Secret,
  Service,
} from '../../../tasks/kubernetes/index.js';
import { actions, failure } from '../../support/expect.js';
import { get, sandbox, send, useCluster } from '../cluster.js';
import { NO_WAIT, selector, template } from '../objects.js';

const common = {
  labels: { team: 'a' },
  annotations: { note: 'b' },
  metadata: { ownerReferences: [] as object[] },
};
const web = (name: string, app = 'web') =>
  Deployment.of(name, {
    selector: { matchLabels: { app } },
    template: { ...template(), metadata: { labels: { app } } },
  });

describe('Kubernetes task types', function () {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;
  beforeEach(async () => {
    box = await sandbox();
    const { uid } = (await get('/api/v1/namespaces/default')).metadata;
    common.metadata.ownerReferences = [
      { apiVersion: 'v1', kind: 'Namespace', name: 'default', uid },
    ];
  });

  const check = (Class: any, { props = {}, changes = {}, ...rest }: any) =>
    checkTask(
      Class,
      {
        name: 'subject',
        props: { namespace: box.namespace, ...props },
        changes: { ...common, ...changes },
        ...rest,
      },
      { connections: [box.connection], wait: false },
    );

  it('Namespace passes checkTask', () =>
    checkTask(
      Namespace,
      { name: 'checked', changes: common },
      { connections: [box.connection], uncovered: ['namespace'] },
    ));

  it('ConfigMap passes checkTask', () =>
    check(ConfigMap, {
      props: { data: { a: '1' } },
      changes: { data: { b: '2' }, binaryData: { c: 'AP8=' }, immutable: true },
      drift: () => send('PATCH', box.path('configmaps/subject'), { data: { a: 'edited' } }),
    }));

  it('Secret passes checkTask', () =>
    check(Secret, {
      props: { stringData: { a: 'first-value' }, type: 'Opaque' },
      changes: {
        stringData: { a: 'second-value' },
        data: { c: 'AP8=' },
        type: 'a/b',
        immutable: true,
      },
    }));

  it('Deployment passes checkTask', () =>
    check(Deployment, {
      props: { replicas: 0, selector, template: template() },
      changes: {
        replicas: 1,
        template: template({ image: 'app:2' }),
        spec: { minReadySeconds: 3 },
      },
      refused: [
        {
          selector: { matchLabels: { app: 'b' } },
          template: { ...template(), metadata: { labels: { app: 'b' } } },
        },
      ],
    }));

  it('Service passes checkTask', () =>
    check(Service, {
      props: { selects: web('a', 'a'), ports: [{ port: 80 }], type: 'ClusterIP' },
      changes: {
        selects: web('b', 'b'),
        ports: [{ port: 81 }],
        type: 'NodePort',
        spec: { sessionAffinity: 'ClientIP' },
      },
    }));

  it('HorizontalPodAutoscaler passes checkTask', () => {
    const target = { type: 'AverageValue', averageValue: 0.5 };
    return check(HorizontalPodAutoscaler, {
      props: { target: web('a', 'a'), maxReplicas: 3 },
      changes: {
        target: web('b', 'b'),
        minReplicas: 2,
        maxReplicas: 4,
        metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }],
        spec: { behavior: { scaleDown: { stabilizationWindowSeconds: 5 } } },
      },
    });
  });

  it('KubernetesObject passes checkTask', async () => {
    const rules = (...verbs: string[]) => ({
      rules: [{ apiGroups: [''], resources: ['pods'], verbs }],
    });
    const { namespace, connection } = box;
    const role = {
      namespace,
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      body: rules('get'),
    };
    const quota = {
      namespace,
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      spec: { hard: { cpu: 1 } },
    };
    await checkTask(
      KubernetesObject,
      [
        { name: 'Role/r', props: role, changes: { ...common, body: rules('get', 'list') } },
        { name: 'q', props: quota, changes: { spec: { hard: { memory: '1Gi' } } } },
      ],
      { connections: [connection] },
    );
  });

  it("takes a scale target's group, version and kind from the task", async () => {
    const spec = { selector: selector.matchLabels, template: template() };
    const target = KubernetesObject.of('old', {
      apiVersion: 'v1',
      kind: 'ReplicationController',
      spec,
    });
    await apply(
      box.stack([HorizontalPodAutoscaler.of('h', { target, maxReplicas: 2 }), target]),
      NO_WAIT,
    );
    const { scaleTargetRef } = (await get(box.path('horizontalpodautoscalers/h', 'autoscaling/v2')))
      .spec;
    expect(scaleTargetRef).to.eql({ apiVersion: 'v1', kind: 'ReplicationController', name: 'old' });
  });

  it('follows references and outputs in one reviewed plan', async () => {
    const namespace = Namespace.of('referred');
    const service = Service.of('db', { namespace, ports: [{ port: 5432 }] });
    const host = output(service, 'spec').map((spec) => spec.clusterIP as string);
    const config = (data) => ConfigMap.of('c', { namespace, data });
    await apply(box.stack([config({ host: 'none', old: '1' }), namespace]));
    const stack = box.stack([config({ host }), service, namespace]);
    await apply(await plan(stack));
    const { data } = await get('/api/v1/namespaces/referred/configmaps/c');
    expect(data).to.eql({
      host: (await get('/api/v1/namespaces/referred/services/db')).spec.clusterIP,
    });
    expect((await plan(stack)).hasChanges).to.equal(false);
  });

  it('rolls a Deployment once when its ConfigMap or Secret changes', async () => {
    const run = async (setting: string, password: string) => {
      const refreshOn = [
        ConfigMap.of('c', { data: { setting } }),
        Secret.of('s', { stringData: { password } }),
      ];
      const stack = box.stack(refreshOn);
      stack.add(web('web'), { refreshOn });
      await apply(stack, NO_WAIT);
      expect(actions(await plan(stack))).to.deep.equal([]);
      return JSON.stringify((await get(box.path('deployments/web', 'apps/v1'))).spec.template);
    };
    const templates = [
      await run('a', 'pw-one'),
      await run('b', 'pw-one'),
      await run('b', 'pw-two'),
    ];
    expect(new Set(templates).size).to.equal(3);
    expect(await run('b', 'pw-two')).to.equal(templates[2]);
  });

  it('refuses what would leak a Secret or name another object', async () => {
    const refused = (task, ...words) =>
      failure(() => plan(box.stack([task])), 'INVALID_VALUE', ...words);
    await refused(KubernetesObject.of('s', { apiVersion: 'v1', kind: 'Secret' }), 'Secret task');
    await refused(ConfigMap.of('a/c', { namespace: 'b' }), 'puts it in a');
    await refused(ConfigMap.of('c', { namespace: '' }), 'namespace');
    await refused(ConfigMap.of('..'), 'name');
  });
});
