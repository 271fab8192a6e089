import { expect } from 'chai';
import { manifest } from '../../../tasks/kubernetes/index.js';
import { configMap, definition, deployment, object, template } from '../objects.js';

/** The names of the tasks that the first object depends on. */
function dependenciesOf(...objects: any[]) {
  const tasks = objects.map(manifest);
  return tasks[0].findDependencies({ all: () => tasks } as any).map(({ name }) => name);
}

const RBAC = 'rbac.authorization.k8s.io/v1';
const x = { name: 'x' };
const core = (kind: string, metadata = {}) => object('v1', kind, 'x', { metadata });
const pod = (spec: object, metadata = {}) => object('v1', 'Pod', 'p', { metadata, spec });
const volume = (source: object) => ({ volumes: [{ name: 'v', ...source }] });
const container = (fields: object) => pod(template(fields).spec);
const mounted = volume({ configMap: x });

describe('the order of Kubernetes objects', () => {
  const service = { name: 'x', namespace: 'other' };
  const rows: Record<string, [later: object, earlier: object]> = {
    'a pod after the ConfigMap of a volume': [pod(mounted), core('ConfigMap')],
    'a pod after the ConfigMap of envFrom': [
      container({ envFrom: [{ configMapRef: x }] }),
      core('ConfigMap'),
    ],
    'a pod after the ConfigMap of a variable': [
      container({ env: [{ valueFrom: { configMapKeyRef: x } }] }),
      core('ConfigMap'),
    ],
    'a pod after the Secret of a volume': [
      pod(volume({ secret: { secretName: 'x' } })),
      core('Secret'),
    ],
    'a pod after the Secret of a projected volume': [
      pod(volume({ projected: { sources: [{ secret: x }] } })),
      core('Secret'),
    ],
    'a pod after the Secret of envFrom': [
      container({ envFrom: [{ secretRef: x }] }),
      core('Secret'),
    ],
    'a pod after the Secret of a variable': [
      container({ env: [{ valueFrom: { secretKeyRef: x } }] }),
      core('Secret'),
    ],
    'a pod after its pull secret': [pod({ imagePullSecrets: [x] }), core('Secret')],
    'a pod after its claim': [
      pod(volume({ persistentVolumeClaim: { claimName: 'x' } })),
      core('PersistentVolumeClaim'),
    ],
    'a pod after its account': [pod({ serviceAccountName: 'x' }), core('ServiceAccount')],
    'a pod after its PriorityClass': [
      pod({ priorityClassName: 'x' }),
      object('scheduling.k8s.io/v1', 'PriorityClass', 'x'),
    ],
    'a pod after its RuntimeClass': [
      pod({ runtimeClassName: 'x' }),
      object('node.k8s.io/v1', 'RuntimeClass', 'x'),
    ],
    'a Deployment after what its pods name': [deployment({ pod: mounted }), core('ConfigMap')],
    'a CronJob after what its pods name': [
      object('batch/v1', 'CronJob', 'c', {
        spec: { jobTemplate: { spec: { template: template({}, mounted) } } },
      }),
      core('ConfigMap'),
    ],
    'a binding after its role': [
      object(RBAC, 'RoleBinding', 'b', { roleRef: { kind: 'ClusterRole', name: 'x' } }),
      object(RBAC, 'ClusterRole', 'x'),
    ],
    'an autoscaler after its target': [
      object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', {
        spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
      }),
      deployment(),
    ],
    'a token Secret after its account': [
      core('Secret', { annotations: { 'kubernetes.io/service-account.name': 'x' } }),
      core('ServiceAccount'),
    ],
    'an APIService after its Service': [
      object('apiregistration.k8s.io/v1', 'APIService', 'v1.a.test', { spec: { service } }),
      core('Service', { namespace: 'other' }),
    ],
    'a webhook after its Service': [
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'w', {
        webhooks: [{ clientConfig: { service } }],
      }),
      core('Service', { namespace: 'other' }),
    ],
    'a custom object after its definition': [
      object('a.test/v1', 'Widget', 'w'),
      definition('a.test'),
    ],
    'an object after its Namespace': [configMap('c', {}, { namespace: 'x' }), core('Namespace')],
    'a pod after a ConfigMap that names no namespace': [
      pod(mounted, { namespace: 'other' }),
      core('ConfigMap'),
    ],
    'a pod that names no namespace after a ConfigMap in default': [
      pod(mounted),
      core('ConfigMap', { namespace: 'default' }),
    ],
  };
  for (const [rule, [later, earlier]] of Object.entries(rows)) {
    it(`puts ${rule}`, () => {
      const unrelated = configMap('unrelated');
      expect(dependenciesOf(later, unrelated, earlier)).to.eql([manifest(earlier as any).name]);
    });
  }

  it('does not put a pod after an object of that name in another namespace', () => {
    const elsewhere = core('ConfigMap', { namespace: 'b' });
    expect(dependenciesOf(pod(mounted, { namespace: 'a' }), elsewhere)).to.eql([]);
  });

  it('puts a Namespace after nothing, even if its manifest names a namespace', () => {
    const named = core('Namespace', { namespace: 'y' });
    expect(dependenciesOf(named, object('v1', 'Namespace', 'y'))).to.eql([]);
  });
});
