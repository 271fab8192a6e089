import { expect } from 'chai';
import { apply, plan, Stack } from '../../../src/index.js';
import { Kubernetes, manifest } from '../../../tasks/kubernetes/index.js';
import { messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { cluster, eventually, kubeconfigFor, sandbox, send, useCluster } from '../cluster.js';
import { changes, configMap, deployment, NO_WAIT, object } from '../objects.js';

const APP = 'spec.template.spec.containers[0]';
const RBAC = 'rbac.authorization.k8s.io/v1';

const web = (container = {}, pod = {}) =>
  deployment({
    container: {
      args: [],
      imagePullPolicy: '',
      env: [
        { name: 'EMPTY', value: '' },
        { name: 'RATIO', value: '0.5' },
      ],
      resources: { limits: { cpu: 0.5, memory: '1024Mi' }, requests: {} },
      securityContext: { allowPrivilegeEscalation: false },
      volumeMounts: [{ name: 'v', mountPath: '/v', readOnly: false }],
      ...container,
    },
    pod: {
      hostNetwork: false,
      nodeSelector: {},
      tolerations: [{ key: 'a', operator: 'Exists', value: '' }],
      volumes: [{ name: 'v', emptyDir: { sizeLimit: '0.5Gi', medium: '' } }],
      ...pod,
    },
    spec: { minReadySeconds: 0 },
    metadata: { annotations: {} },
  });
const service = (selector: object = { a: '1', b: '2' }) =>
  object('v1', 'Service', 's', { spec: { clusterIP: '', selector, ports: [{ port: 80 }] } });
const policy = (peer = {}) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', 'p', {
    spec: {
      podSelector: {},
      ingress: [{ ports: [{ port: 80 }], from: [{ podSelector: {}, ...peer }] }],
    },
  });

describe('kubernetes: a plan by a user who may only read', () => {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;

  function planAsGuest(...items: any[]) {
    const { namespace } = box;
    const guest = new Kubernetes({
      kubeconfig: kubeconfigFor({ token: 'guest-token' }),
      namespace,
    });
    const stack = new Stack(namespace, { connections: [guest], inventory: new MemoryStore() });
    stack.addAll(items.map(manifest));
    return plan(stack);
  }
  const edit = (path: string, body: object[]) =>
    cluster.api.request({
      method: 'PATCH',
      path,
      contentType: 'application/json-patch+json',
      body,
    });
  const all = () => [web(), service(), policy(), configMap('c', { size: '1.0' })];

  beforeEach(async () => {
    box = await sandbox();
    const metadata = { name: 'reader' };
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
    await send('POST', box.path('roles', RBAC), { metadata, rules });
    const [roleRef, subjects] = [{ kind: 'Role', ...metadata }, [{ kind: 'User', name: 'guest' }]];
    await send('POST', box.path('rolebindings', RBAC), { metadata, roleRef, subjects });
    await apply(box.stack(all()), NO_WAIT);
    await eventually('the role', () => planAsGuest(configMap('c')).catch(() => false));
  });

  it('sees no change in what the server respells, drops or defaults', async () => {
    const preview = await planAsGuest(...all());
    expect([changes(preview), messages(preview)]).to.eql([[], '']);
  });

  it('agrees with a dry run on declarations that were never applied', async () => {
    await apply(box.stack([web({ terminationMessagePolicy: 'File', workingDir: '/a' })]), NO_WAIT);
    const items = [
      web({ tty: false, command: [] }, { hostPID: false, automountServiceAccountToken: false }),
      service({ a: '1' }),
      policy({ namespaceSelector: {} }),
    ];
    const preview = await planAsGuest(...items);
    expect(changes(preview))
      .to.have.length(4)
      .and.eql(changes(await plan(box.stack(items))));
    expect(messages(preview)).to.include('not confirmed');
  });

  it('shows real drift, also where it looks like another spelling', async () => {
    const app = '/spec/template/spec/containers/0';
    await edit(box.path('deployments/web', 'apps/v1'), [
      { op: 'add', path: '/spec/template/spec/hostNetwork', value: true },
      { op: 'replace', path: `${app}/resources/limits/cpu`, value: '2' },
      { op: 'replace', path: `${app}/env/1/value`, value: '500m' },
      { op: 'remove', path: `${app}/securityContext/allowPrivilegeEscalation` },
    ]);
    await edit(box.path('configmaps/c'), [{ op: 'replace', path: '/data/size', value: '1' }]);
    await edit(box.path('networkpolicies/p', 'networking.k8s.io/v1'), [
      { op: 'add', path: '/spec/ingress/0/from/0/namespaceSelector', value: {} },
    ]);
    expect(changes(await planAsGuest(...all()))).to.have.members([
      'spec.template.spec.hostNetwork: true → false',
      `${APP}.resources.limits.cpu: "2" → 0.5`,
      `${APP}.env[1].value: "500m" → "0.5"`,
      `${APP}.securityContext.allowPrivilegeEscalation: null → false`,
      'data.size: "1" → "1.0"',
      'spec.ingress[0].from[0].namespaceSelector: {} → absent',
    ]);
  });
});
