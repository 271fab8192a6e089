import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { Deployment } from '../../../tasks/kubernetes/index.js';
import { failure, messages } from '../../support/expect.js';
import { get, kubectl, sandbox, useCluster } from '../cluster.js';
import { changes, deployment, NO_WAIT, selector, template } from '../objects.js';

const env = (...pairs: string[]) =>
  pairs.map((pair) => ({ name: pair.split('=')[0], value: pair.split('=')[1] }));

describe('a key that a Kubernetes list repeats', () => {
  useCluster();

  const container = {
    env: env('A=1', 'B=2', 'A=3', 'C=$(A)', 'B=2'),
    ports: [{ containerPort: 80 }, { containerPort: 80, protocol: 'TCP', name: 'http' }],
  };
  const pod = {
    imagePullSecrets: [{ name: 's' }, { name: 's' }],
    hostAliases: ['a', 'b'].map((name) => ({ ip: '10.0.0.1', hostnames: [name] })),
  };

  for (const [how, declare, existing] of [
    ['in a new object', () => deployment({ container, pod }), undefined],
    [
      'in a typed task',
      () => Deployment.of('web', { selector, template: template(container, pod) }),
    ],
    ['in an object that kubectl applied', () => deployment({ container, pod }), 'apply'],
  ] as const) {
    it(`converges on what it means ${how}`, async () => {
      const { stack, path, namespace } = await sandbox();
      if (existing) kubectl(`${existing} -n ${namespace} -f -`, deployment({ container, pod }));
      expect(messages(await plan(stack([declare()]))))
        .to.include('containers[0].env lists A more than once. The last one counts')
        .and.include('ports lists 80/TCP more than once');
      await apply(stack([declare()]), NO_WAIT);
      const { spec } = (await get(path('deployments/web', 'apps/v1'))).spec.template;
      expect(spec.containers[0].env).to.have.deep.members(env('A=3', 'C=$(A)', 'B=2'));
      expect(spec.containers[0].ports).to.deep.equal([container.ports[1]]);
      expect(spec.imagePullSecrets).to.deep.equal([{ name: 's' }]);
      expect(spec.hostAliases).to.deep.equal([{ ip: '10.0.0.1', hostnames: ['a', 'b'] }]);
      const again = await plan(stack([declare()]));
      expect([changes(again), messages(again)]).to.deep.equal([[], '']);
    });
  }

  it('is refused where leaving one out would change the meaning, new or not', async () => {
    const { stack } = await sandbox();
    const ports = ['http', 'metrics'].map((name) => ({ name, containerPort: 80 }));
    const made = stack([deployment({ container: { ports, env: env('P=/a', 'P=$(P):/b') } })]);
    const words = ['env lists P more than once. A value uses the earlier', 'The two differ'];
    await failure(plan(made), 'INVALID_VALUE', ...words);
    await apply(stack([deployment()]), NO_WAIT);
    await failure(plan(made), 'INVALID_VALUE', ...words);
  });

  it('keeps the first of two equal variables if a value between them uses it', () => {
    const task = Deployment.of('web', { template: template({ env: env('A=1', 'B=$(A)', 'A=1') }) });
    expect(task.template).to.deep.equal(template({ env: env('A=1', 'B=$(A)') }));
  });

  it('is refused where Kubernetes itself allows none', async () => {
    const { stack } = await sandbox();
    const made = stack([deployment({ pod: { volumes: [{ name: 'v' }, { name: 'v' }] } })]);
    await failure(
      plan(made),
      'INVALID_VALUE',
      /volumes\[0\] and .*volumes\[1\] have the same name/,
    );
  });
});
