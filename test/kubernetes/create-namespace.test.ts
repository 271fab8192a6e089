import { expect } from 'chai';
import type { Flags } from '../../src/cli/flags.js';
import { loadManifests, withFlagHint } from '../../src/cli/load-manifests.js';
import { apply, destroy, loadPlan, plan, TrueupError } from '../../src/index.js';
import { saved } from '../stackfile/support.js';
import { actions, failure, messages } from '../support/expect.js';
import { project } from '../support/project.js';
import { cluster, get, kubeconfigFor, kubectl, sandbox, useCluster } from './cluster.js';
import { configMap, object } from './objects.js';

const load = (objects: object[], flags: Flags) =>
  loadManifests({
    filename: [saved(objects.map((one) => JSON.stringify(one)).join('\n---\n'))],
    stack: 's',
    kubeconfig: cluster.kubeconfig,
    createNamespace: true,
    ...flags,
  });

const phaseOf = async (name: string) => (await get(`/api/v1/namespaces/${name}`))?.status.phase;

describe('--create-namespace', () => {
  useCluster();

  it('is planned without a write, applied from a saved plan, and never undone', async () => {
    const files = { 'a.json': JSON.stringify(configMap('a', {}, { namespace: 'made' })) };
    const { trueup } = project(files);
    const run = async (command: string) => {
      const args = `${command} --stack s -n made --inventory-namespace made-records`;
      const { code, stdout, stderr } = await trueup(args, { KUBECONFIG: cluster.kubeconfig });
      expect(code, stdout + stderr).to.equal(0);
      return stdout;
    };
    const phases = () => Promise.all(['made', 'made-records'].map(phaseOf));

    expect(await run('plan -f a.json --create-namespace --out plan.json'))
      .to.include('namespace made will be created')
      .and.include('namespace made-records will be created');
    expect(await phases()).to.eql([undefined, undefined]);
    expect(await run('apply -f a.json --create-namespace --plan plan.json')).to.include(
      '1 created',
    );
    expect(await run('plan -f a.json --detailed-exitcode')).not.to.include('will be created');
    expect(await run('destroy --yes')).to.include('1 deleted');
    expect(await phases()).to.eql(['Active', 'Active']);
  });

  for (const [namespace, flags] of Object.entries({
    declared: {},
    'declared-adopted': { adopt: true, inventoryNamespace: 'declared-records' },
  })) {
    it(`keeps a Namespace that the manifests declare, with ${JSON.stringify(flags)}`, async () => {
      const declared = object('v1', 'Namespace', namespace, { metadata: { labels: { a: 'b' } } });
      const objects = [declared, configMap('a', {}, { namespace })];
      const stack = (more = {}) => load(objects, { namespace, ...flags, ...more });
      await apply(loadPlan(await stack(), (await plan(await stack())).serialize()));
      expect((await get(`/api/v1/namespaces/${namespace}`)).metadata.labels.a).to.equal('b');
      for (const more of [{}, { createNamespace: false, adopt: false }]) {
        const again = await plan(await stack(more));
        expect([again.hasChanges, messages(again)]).to.eql([false, '']);
      }
      expect(actions(await destroy(await stack()))).to.eql([
        `delete kubernetes.ConfigMap/${namespace}/a`,
      ]);
      expect(await phaseOf(namespace)).to.equal('Active');
    });
  }

  it('still refuses an object in another missing namespace', async () => {
    const stack = await load([configMap('a', {}, { namespace: 'typo' })], { namespace: 'meant' });
    await failure(plan(stack), 'NOT_FOUND', 'typo');
  });

  it('works in an existing namespace for a user who may not create or get one', async () => {
    const { namespace, path } = await sandbox();
    kubectl(`-n ${namespace} create role own --verb=* --resource=configmaps,leases`);
    kubectl(`-n ${namespace} create rolebinding own --role=own --user=guest`);
    const kubeconfig = kubeconfigFor({ token: 'guest-token' }, {}, { namespace });
    await apply(await load([configMap('a')], { kubeconfig }));
    expect((await get(path('configmaps/a'))).data).to.eql({ a: '1' });
  });
});

describe('the hints under -f', () => {
  it('name the annotations', () => {
    const hintFor = (code: any) =>
      (withFlagHint(new TrueupError(code, '', { hint: 'Run forget.' })) as TrueupError).hint;
    expect(hintFor('IMMUTABLE_FIELD')).to.match(/--replace.*trueup\/replace: "true"/);
    expect(hintFor('PROTECTED')).to.match(/Run forget.*trueup\/protect: "false"/);
  });
});
