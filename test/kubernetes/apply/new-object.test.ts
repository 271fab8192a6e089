import { expect } from 'chai';
import { apply, plan, secret } from '../../../src/index.js';
import { checkNewObject } from '../../../tasks/kubernetes/apply/checks/new-object.js';
import { ConfigMap, manifest } from '../../../tasks/kubernetes/index.js';
import { failure, messages } from '../../support/expect.js';
import {
  eventually,
  get,
  kubeconfigFor,
  kubectl,
  recorder,
  sandbox,
  send,
  useCluster,
} from '../cluster.js';
import { configMap, definition, deployment, job, NO_WAIT, object, template } from '../objects.js';

const service = (name: string, spec: object) => object('v1', 'Service', name, { spec });
const pod = (spec = {}) => object('v1', 'Pod', 'p', { spec: template({}, spec).spec });
const namespaceOf = (name: string) => object('v1', 'Namespace', name);
const RBAC = 'rbac.authorization.k8s.io/v1';

function definitionWith(group: string, spec: object) {
  const made = definition(group);
  made.spec.versions[0].schema.openAPIV3Schema = {
    type: 'object',
    properties: { spec: { type: 'object', ...spec } },
  };
  return made;
}

describe('a new Kubernetes object in a plan', () => {
  useCluster();

  const faulty = (metadata = {}) =>
    deployment({
      metadata,
      spec: { replcias: 3, selector: undefined },
      container: { imagePullPolcy: 'Always', env: [{ name: 'A', value: 1 }], tty: 'yes' },
    });
  const FAULTS = [
    'spec.replcias is not a field. Did you mean replicas?',
    'spec.template.spec.containers[0].imagePullPolcy is not a field. Did you mean imagePullPolicy?',
    'containers[0].env[0].value must be text, but is a number. Put it in quotes.',
    'containers[0].tty must be true or false, but is text.',
    'spec.selector is required.',
  ];

  /** A user with these rules in the whole cluster. */
  async function restricted(name: string, rules: object[]) {
    kubectl('apply --validate=false -f -', {
      apiVersion: 'v1',
      kind: 'List',
      items: [
        object(RBAC, 'ClusterRole', name, { rules }),
        object(RBAC, 'ClusterRoleBinding', name, {
          roleRef: { kind: 'ClusterRole', name },
          subjects: [{ kind: 'User', name }],
        }),
      ],
    });
    return kubeconfigFor({ token: 'admin-token', as: name });
  }
  const READ = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] };

  describe('is refused', () => {
    it('with all its faults at once, before anything is written', async () => {
      const { stack, path } = await sandbox();
      await failure(apply(stack([configMap('c'), faulty()])), 'INVALID_VALUE', ...FAULTS);
      expect(await get(path('configmaps/c'))).to.equal(undefined);
    });

    it('in a namespace that is still to come, also for what only validation knows', async () => {
      const { stack } = await sandbox();
      const metadata = { namespace: 'to-come' };
      const planned = (item: object) => plan(stack([namespaceOf('to-come'), item]));
      await failure(planned(faulty(metadata)), 'INVALID_VALUE', ...FAULTS);
      const unselected = deployment({ metadata, spec: { selector: { matchLabels: { a: 'b' } } } });
      await failure(planned(unselected), 'INVALID_VALUE', 'does not match template');
    });

    it('by its schema if a value is known only after apply', async () => {
      const { stack } = await sandbox();
      const first = manifest(configMap('c'));
      const env = [{ name: 'UID', value: first.uid }];
      const made = (spec = {}) => stack([first, deployment({ container: { env }, spec })]);
      await failure(plan(made({ replcias: 3 })), 'INVALID_VALUE', FAULTS[0]);
      expect((await plan(made())).summary.create).to.equal(2);
    });

    it('by its schema for a user who may only read, who is told so', async () => {
      const { stack } = await sandbox(await restricted('new-object-reader', [READ]));
      await failure(plan(stack([faulty()])), 'INVALID_VALUE', ...FAULTS);
      // The schema calls apiGroup required, and the server fills it in.
      const binding = object(RBAC, 'RoleBinding', 'b', { roleRef: { kind: 'Role', name: 'r' } });
      const sound = deployment({ container: { resources: { limits: { cpu: 0.5 } } } });
      expect(messages(await plan(stack([binding, sound])))).to.include('allows no dry run');
    });

    it('by a definition that the run creates, and then by one that it changes', async () => {
      const { stack } = await sandbox();
      const size = { type: 'integer', minimum: 1 };
      const mode = { type: 'string', enum: ['fast', 'safe'], default: 'safe' };
      const first = { required: ['size', 'mode'], properties: { size, mode } };
      const second = { ...first, properties: { size, mode, colour: { type: 'string' } } };
      const made = (schema: object, spec: object, metadata = {}) =>
        stack([
          definitionWith('checked.test', schema),
          object('checked.test/v1', 'Widget', 'w', { spec, metadata }),
        ]);
      await failure(
        plan(made(first, { mode: 'slow', colour: 'red' }, { lables: {} })),
        'INVALID_VALUE',
        'spec.mode must be one of fast, safe.',
        'spec.colour is not a field.',
        'spec.size is required.',
        'metadata.lables is not a field. Did you mean labels?',
      );
      await failure(plan(made(first, { size: 0 })), 'INVALID_VALUE', 'size must be at least 1');
      await apply(stack([definitionWith('checked.test', first)]));
      await failure(plan(made(first, { szie: 1 })), 'INVALID_VALUE', 'Did you mean size?');
      await failure(plan(made(second, { size: 1, color: 'red' })), 'INVALID_VALUE', 'colour?');
      expect(messages(await plan(made(second, { size: 1, colour: 'red' })))).to.equal('');
    });

    it('by admission, if nothing comes before it', async () => {
      const { stack } = await sandbox();
      const classless = pod({ priorityClassName: 'none' });
      await failure(plan(stack([classless])), 'INVALID_VALUE', 'no PriorityClass with name none');
    });

    it('without quoting a secret', async () => {
      const { stack } = await sandbox();
      const value = secret('hunter2 "and"\n<more>');
      for (const container of [{ imagePullPolicy: value }, { tty: value }, { name: value }]) {
        const { message } = await failure(
          plan(stack([deployment({ container })])),
          'INVALID_VALUE',
        );
        expect(message)
          .to.include(Object.keys(container)[0])
          .and.not.match(/hunter2|more/);
      }
    });

    it('like a misspelt change to an existing one whose dependency changes too', async () => {
      const { stack } = await sandbox();
      const container = { envFrom: [{ configMapRef: { name: 'c' } }] };
      await apply(stack([configMap('c'), deployment({ container })]), NO_WAIT);
      const next = [configMap('c', { a: '2' }), deployment({ container, spec: { replcias: 3 } })];
      await failure(plan(stack(next)), 'INVALID_VALUE', 'replcias');
    });
  });

  describe('is not refused', () => {
    it('for an account, a class or a role that is still to come', async () => {
      const write = { apiGroups: ['*'], resources: ['*'], verbs: ['create', 'patch'] };
      const { stack } = await sandbox(await restricted('new-object-writer', [READ, write]));
      const preview = await plan(
        stack([
          object('v1', 'ServiceAccount', 'a'),
          object('scheduling.k8s.io/v1', 'PriorityClass', 'to-come', { value: 1 }),
          pod({ serviceAccountName: 'a', priorityClassName: 'to-come' }),
          object(RBAC, 'Role', 'r', { rules: [{ ...READ, resources: ['pods'] }] }),
          object(RBAC, 'RoleBinding', 'b', { roleRef: { kind: 'Role', name: 'r' } }),
        ]),
      );
      expect(preview.summary.create).to.equal(5);
      expect(messages(preview)).to.equal('');
    });

    it('for a webhook that is not up, while a typo still is', async () => {
      const { stack, namespace } = await sandbox();
      const hooks = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
      const webhook = {
        name: 'down.new-object.test',
        clientConfig: { service: { namespace, name: 'none' } },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [
          { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['*'], operations: ['CREATE'] },
        ],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      };
      await send('POST', hooks, { metadata: { name: namespace }, webhooks: [webhook] });
      try {
        await eventually('the webhook to count', async () =>
          messages(await plan(stack([deployment()]))).includes('failed calling webhook'),
        );
        await failure(plan(stack([faulty()])), 'INVALID_VALUE', ...FAULTS);
      } finally {
        await send('DELETE', `${hooks}/${namespace}`);
      }
    });

    it('for a port or quota that the stack holds, unlike one that another does', async () => {
      const [own, other] = [await sandbox(), await sandbox()];
      const at = (name: string) =>
        service(name, { type: 'NodePort', ports: [{ port: 80, nodePort: 30071 }] });
      await apply(own.stack([at('old')]));
      const moved = await plan(own.stack([at('new')]), { prune: true });
      expect(moved.summary.create).to.equal(1);
      await failure(plan(other.stack([at('new')])), 'INVALID_VALUE', 'already allocated');

      const hard = { 'count/secrets': '1' };
      await apply(own.stack([object('v1', 'Secret', 'old')]), { prune: true });
      await send('POST', other.path('secrets'), { metadata: { name: 'foreign' } });
      for (const { path } of [other, own]) {
        await send('POST', path('resourcequotas'), { metadata: { name: 'q' }, spec: { hard } });
        await send('PATCH', path('resourcequotas/q/status'), { status: { hard, used: hard } });
      }
      const next = [object('v1', 'Secret', 'new')];
      await eventually('the quota to count', async () =>
        messages(await plan(own.stack(next), { prune: true })).includes('exceeded quota'),
      );
      await failure(plan(other.stack(next)), 'INVALID_VALUE', 'exceeded quota');
    });

    it('as incomplete if it is only validated, or if a task in after may create it', async () => {
      const { stack } = await sandbox();
      const patch = () => manifest(service('s', { sessionAffinity: 'ClientIP' }));
      await failure(plan(stack([patch()], { lifecycle: 'ExistsAndValidates' })), 'NOT_FOUND');
      await failure(plan(stack([patch()])), 'INVALID_VALUE', 'spec.ports: Required');
      const operator = manifest(deployment());
      const made = stack([operator]);
      made.add(patch(), { after: operator });
      expect(messages(await plan(made))).to.include('It is incomplete');
    });
  });

  it('shows the warnings of the server, also if its namespace is still to come', async () => {
    const { stack } = await sandbox();
    const pod = { nodeSelector: { 'beta.kubernetes.io/os': 'linux' } };
    for (const items of [
      [deployment({ pod })],
      [namespaceOf('to-come'), deployment({ pod, metadata: { namespace: 'to-come' } })],
    ])
      expect(messages(await plan(stack(items)))).to.match(/The cluster warns: .*deprecated/);
  });

  it('gets one dry run in an apply, and a Secret gets none in another namespace', async () => {
    const { kubeconfig, seen } = await recorder();
    const { stack } = await sandbox(kubeconfig);
    const metadata = { namespace: 'dry-once' };
    const login = object('v1', 'Secret', 's', { metadata });
    await apply(stack([namespaceOf('dry-once'), login, configMap('c', {}, metadata)]));
    const dryRuns = seen.requests.filter((one) => one.includes('dryRun'));
    expect(dryRuns.map((one) => /namespaces\/(.*)\?/.exec(one)![1]).sort()).to.deep.equal([
      'default/configmaps/c',
      'dry-once',
      'dry-once/configmaps/c',
      'dry-once/secrets/s',
    ]);
  });

  it('is judged as new although an object of its name exists', async () => {
    const { stack, namespace } = await sandbox();
    await apply(stack([job('app:1')]), NO_WAIT);
    const checking = (candidate: any) => {
      const task = ConfigMap.of('c');
      task.checkChanges = (ctx) => checkNewObject(ctx, candidate, namespace, 'once', candidate);
      return plan(stack([task]));
    };
    expect((await checking(job('app:2'))).summary.create).to.equal(1);
    await failure(checking(job('')), 'INVALID_VALUE', 'image: Required value');
  });
});
