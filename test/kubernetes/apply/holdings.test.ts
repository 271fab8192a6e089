import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { Service } from '../../../tasks/kubernetes/index.js';
import { actions, failure } from '../../support/expect.js';
import { sandbox, useCluster } from '../cluster.js';
import { definition, object, workload } from '../objects.js';

const service = (name: string, spec: object) =>
  object('v1', 'Service', name, { spec: { ports: [{ port: 80 }], ...spec } });
const onPort = (name: string, nodePort: number) =>
  service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
const agent = (name: string, nodeSelector = { pool: 'none' }) => {
  const containers = [{ name: 'a', image: 'a', ports: [{ containerPort: 80, hostPort: 9100 }] }];
  return workload(name, { containers, nodeSelector }, {}, 'DaemonSet');
};

describe('what only one Kubernetes object can hold', () => {
  useCluster();

  // These numbers are in the parts of their ranges that the cluster does not assign by itself.
  const rows: Record<string, (name: string) => any> = {
    'the node port 30011': (name) => onPort(name, 30011),
    'the node port 30012': (name) =>
      Service.of(name, { type: 'NodePort', ports: [{ port: 80, nodePort: 30012 }] }),
    'the node port 30013': (name) =>
      service(name, {
        type: 'LoadBalancer',
        externalTrafficPolicy: 'Local',
        healthCheckNodePort: 30013,
      }),
    'the cluster IP 10.96.0.77': (name) => service(name, { clusterIP: '10.96.0.77' }),
    'the host port 9100': agent,
    'the global default': (name) =>
      object('scheduling.k8s.io/v1', 'PriorityClass', name, { value: 0, globalDefault: true }),
    'the kind Widget': (name) => {
      const crd = definition('held.test');
      crd.spec.names.plural = name;
      return { ...crd, metadata: { name: `${name}.held.test` } };
    },
  };
  for (const [held, make] of Object.entries(rows)) {
    it(`lets a renamed one have ${held}, with a prune only`, async () => {
      const { stack } = await sandbox();
      await apply(stack([make('old')]));
      try {
        await failure(plan(stack([make('new')])), 'OCCUPIED', held, '--prune');
        const { steps } = await apply(stack([make('new')]), { prune: true });
        expect(steps.find(({ action }) => action === 'delete')!.reason).to.include(held);
        expect(actions(await plan(stack([make('new')]), { prune: true }))).to.eql([]);
      } finally {
        await destroy(stack([]));
      }
    });
  }

  it('moves a node port to a Service that exists, from one that is pruned or gives it up', async () => {
    const { stack } = await sandbox();
    await apply(stack([onPort('a', 30021), onPort('b', 30022), onPort('c', 30023)]));
    const next = () => stack([onPort('c', 30022), onPort('b', 30021)]);
    await failure(plan(next()), 'OCCUPIED', 'the node port 30021');
    await apply(next(), { prune: true });
    expect(actions(await plan(next(), { prune: true }))).to.eql([]);
  });

  it('sees no clash between headless Services, or DaemonSets for other nodes', async () => {
    const { stack } = await sandbox();
    await apply(stack([service('old', { clusterIP: 'None' }), agent('old')]));
    const next = [service('new', { clusterIP: 'None' }), agent('new', { pool: 'other' })];
    expect((await apply(stack(next))).summary.create).to.equal(2);
  });
});
