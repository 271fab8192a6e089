import { readdirSync } from 'node:fs';
import { expect } from 'chai';
import { example, project } from '../support/project.js';
import { cluster, get, kubectl, sandbox, useCluster } from './cluster.js';
import { configMap, deployment, job } from './objects.js';

describe('trueup -f', () => {
  useCluster();

  it('applies, plans, prunes and destroys a folder, with its inventory in the cluster', async () => {
    const { namespace, path } = await sandbox();
    const volumes = [{ name: 'c', configMap: { name: 'c', defaultMode: 'MODE' } }];
    const web = JSON.stringify(deployment({ pod: { volumes } })).replace('"MODE"', '0644');
    const { trueup, launch, dir } = project({
      'k8s/app/web.yaml': web,
      'k8s/c.json': JSON.stringify(configMap('c')),
      'k8s/unused.json': JSON.stringify(configMap('unused')),
    });
    const [flags, env] = [`--stack shop -n ${namespace}`, { KUBECONFIG: cluster.kubeconfig }];

    const applied = await trueup(`apply -f k8s ${flags} --yes --no-wait`, env);
    expect(applied.code, applied.stderr).to.equal(0);
    expect(kubectl(`diff --server-side -R -n ${namespace} -f ${dir}/k8s`)).to.equal('');
    expect((await trueup(`plan -f k8s ${flags} --detailed-exitcode`, env)).code).to.equal(0);

    const piped = launch(`apply -f - ${flags} --yes --no-wait --prune`, env);
    piped.child.stdin.end(web.replace('app:1', 'app:2'));
    expect((await piped.done).stdout)
      .to.include('<stdin>:1')
      .and.include('1 to update, 1 to delete')
      .and.include('needs it');

    expect((await trueup(`destroy ${flags} --yes`, env)).code).to.equal(0);
    expect(await get(path('deployments/web', 'apps/v1'))).to.equal(undefined);
    expect((await get(path('configmaps'))).items.map((one) => one.metadata.name)).to.eql([
      'kube-root-ca.crt',
    ]);
    expect((await get(path('leases', 'coordination.k8s.io/v1'))).items).to.eql([]);
    expect(readdirSync(dir)).not.to.include('.trueup');
  });

  it('runs the example of the manual, and shows no password', async () => {
    const { trueup } = project({ 'stack.ts': example('kubernetes.ts') });
    const run = async (command: string, password = 'hunter2') => {
      const args = `${command} stack.ts --var context=test --var password=${password}`;
      const { code, stdout, stderr } = await trueup(args, { KUBECONFIG: cluster.kubeconfig });
      expect(code, stderr).to.equal(0);
      expect(stdout + stderr).not.to.include('hunter');
      return stdout;
    };
    expect(await run('apply --yes --no-wait')).to.include('6 created');
    expect(await run('plan')).to.include('No changes');
    expect(await run('plan', 'hunter3')).to.include('1 to update, 1 to refresh');
  });

  it('replaces an object that kubectl made only with --adopt and --replace', async () => {
    const { namespace } = await sandbox();
    kubectl(`-n ${namespace} apply -f -`, job('job:1'));
    const { trueup } = project({ 'job.json': JSON.stringify(job('job:2')) });
    const run = (more: string) =>
      trueup(
        `apply -f job.json --stack s -n ${namespace} --kubeconfig ${cluster.kubeconfig} -y --no-wait ${more}`,
      );
    expect((await run('--adopt')).stderr).to.match(/IMMUTABLE_FIELD.*job.json:1[^]*--replace/);
    expect((await run('--replace')).stderr).to.match(/NOT_OWNED[^]*--adopt/);
    const { code, stdout } = await run('--adopt --replace');
    expect([code, stdout.includes('1 to replace')]).to.eql([0, true]);
  });

  const misuses = {
    'plan -f k8s': '-f needs --stack',
    'apply --stack s -y': '--stack needs -f',
    'plan -f a.yaml b.yaml --stack s': 'repeat -f',
    'plan stack.ts --context prod': '--context goes with -f',
    'plan -f  --stack s': 'no objects',
  };
  for (const [args, words] of Object.entries(misuses)) {
    it(`refuses ${args}`, async () => {
      const { code, stderr } = await project({}).trueup(args, { KUBECONFIG: cluster.kubeconfig });
      expect([code, stderr.includes(words)], stderr).to.eql([1, true]);
    });
  }
});
