import { expect } from 'chai';
import { project } from '../support/project.js';
import { cluster, eventually, get, recorder, sandbox, send, useCluster } from './cluster.js';
import { startKubelet, type Kubelet } from './kubelet.js';
import { configMap, deployment, job, object } from './objects.js';

describe('kubernetes: trueup status and trueup list', () => {
  useCluster();
  let kubelet: Kubelet | undefined;
  after(() => kubelet?.());

  it('says why each object is not well, with manifests or without, and only reads', async () => {
    const { namespace, path } = await sandbox();
    kubelet = startKubelet(cluster.api, {
      namespace,
      outcome: (pod) => (pod.spec.restartPolicy === 'Never' ? 'failed' : 'unready'),
    });
    const once = job('job:1');
    once.spec.backoffLimit = 0;
    const frozen = (a) => ({ ...configMap('frozen', { a }), immutable: true });
    const login = object('v1', 'Secret', 'login', { stringData: { password: 'hunter2' } });
    const objects = [deployment(), once, login, configMap('fine'), configMap('lost')];
    const app = project({ 'k8s/frozen.json': JSON.stringify(frozen('1')) });
    app.write('k8s/rest.yaml', objects.map((one) => JSON.stringify(one)).join('\n---\n'));
    const { kubeconfig, seen } = await recorder();
    const run = (args: string) =>
      app.trueup(`${args} --stack s -n ${namespace} --kubeconfig ${kubeconfig}`);
    expect(await run('apply -f k8s --yes --no-wait')).to.include({ code: 0 });

    app.write('k8s/frozen.json', JSON.stringify(frozen('2')));
    await send('DELETE', path('configmaps/lost'));
    await send('PATCH', path('secrets/login'), { stringData: { password: 'hunter3' } });
    await eventually('the Job to fail', async () =>
      (await get(path('jobs/once', 'batch/v1'))).status.conditions?.some(
        (c) => c.type === 'Failed',
      ),
    );
    seen.requests.length = 0;
    const [compared, text, recorded] = await Promise.all(
      ['-f k8s --json', '-f k8s', '--json'].map((a) => run(`status ${a} --detailed-exitcode`)),
    );
    const states = ({ stdout }) =>
      JSON.parse(stdout).objects.map(({ task, state }) => `${task.split('/').at(-1)} ${state}`);
    const inBoth = ['fine ok', 'lost missing', 'web notReady', 'once notReady'];
    expect(states(compared!)).to.have.members([...inBoth, 'frozen drifted', 'login drifted']);
    expect(states(recorded!)).to.have.members([...inBoth, 'frozen ok', 'login ok']);
    expect([compared!.code, recorded!.code]).to.eql([2, 2]);
    expect(text!.stdout).to.match(/IMMUTABLE_FIELD[^]*--replace[^]*0 of 1 pods[^]*Job has failed/);
    expect(compared!.stdout + text!.stdout).not.to.match(/hunter|aHVudGVy/);
    const isRead = (request: string) => /^GET |dryRun=|selfsubject/.test(request);
    expect(seen.requests.filter((one) => !isRead(one) || one.includes('/leases'))).to.eql([]);
  });

  it('lists the stacks of one namespace, or of all', async () => {
    const [one, two] = [(await sandbox()).namespace, (await sandbox()).namespace];
    const app = project({ 'c.json': JSON.stringify(configMap('c')) });
    const run = (args: string) => app.trueup(args, { KUBECONFIG: cluster.kubeconfig });
    await Promise.all([one, two].map((n) => run(`apply -f c.json --stack listed -n ${n} --yes`)));
    const [narrow, all, mistyped] = await Promise.all(
      [`list -n ${one} --json`, 'list -A', `status --stack listd -n ${one}`].map(run),
    );
    expect(JSON.parse(narrow!.stdout).stacks).to.eql([
      { stack: 'listed', where: `namespace ${one}`, objects: 1, owned: 1 },
    ]);
    expect(all!.stdout.match(/(?<=^listed .* namespace ).*/gm)).to.have.members([one, two]);
    expect([mistyped!.code, mistyped!.stderr.includes('Nothing is recorded')]).to.eql([1, true]);
  });
});
