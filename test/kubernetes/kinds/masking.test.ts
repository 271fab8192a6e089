import { expect } from 'chai';
import { apply, formatPlan, plan, secret } from '../../../src/index.js';
import { manifest, manifests, Namespace } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { get, kubectl, recorder, sandbox, useCluster } from '../cluster.js';
import { changes, deployment, object } from '../objects.js';

describe('what Kubernetes tasks keep out of sight', () => {
  useCluster();

  for (const item of [object('v1', 'Secret', 's', { stringData: { k: 'v' } }), deployment()]) {
    it(`reads kubectl's copy of a ${item.kind}'s manifest into no field`, async () => {
      const { namespace, connection } = await sandbox();
      kubectl(`-n ${namespace} apply -f -`, item);
      const ctx: any = { stack: 's', use: () => connection, share: (_, read) => read() };
      expect(JSON.stringify(await manifest(item).find(ctx)))
        .to.include(namespace)
        .and.not.include('last-applied');
    });
  }

  it("shows the keys of a Secret's data, and no value", async () => {
    const { stack } = await sandbox();
    const preview = await plan(
      stack([object('v1', 'Secret', 's', { data: { pin: btoa('hunter2') } })]),
    );
    expect(formatPlan(preview) + preview.serialize())
      .to.include('pin')
      .and.not.match(/hunter2|aHVudGVy/);
  });

  it("removes kubectl's copy from a Secret that keeps other annotations", async () => {
    const { namespace, stack, path } = await sandbox();
    const metadata = { annotations: { team: 'a' } };
    const item = object('v1', 'Secret', 's', { metadata, stringData: { k: 'hunter2' } });
    kubectl(`-n ${namespace} apply -f -`, item);
    await apply(stack([item]));
    expect((await get(path('secrets/s'))).metadata.annotations).to.eql({ team: 'a' });
  });

  it('shows no key of a Secret that a missing space has joined to its value', async () => {
    const text = '{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin:hunter2}}';
    const { message } = await failure(() => manifests(text), 'INVALID_VALUE', 'colon and a space');
    expect(message).not.to.include('hunter2');
  });

  it('still tells of a new image in a container that holds a secret', async () => {
    const { stack } = await sandbox();
    const env = [{ name: 'PW', value: secret('hunter2-hunter2') }];
    const running = (image) => stack([deployment({ container: { image, env } })]);
    await apply(running('app:1'), { wait: false });
    expect(formatPlan(await plan(running('app:2')))).to.include('The new image of app is app:2');
    expect(formatPlan(await plan(running(secret('app:3'))))).not.to.match(/app:|hunter2/);
  });

  it('shows no value for a removal that no field of the task covers', async () => {
    // A dry run would tell that the server keeps these finalizers.
    const refusal = JSON.stringify({ kind: 'Status', message: 'it does not support dry run' });
    const { kubeconfig } = await recorder(
      ({ url }, response) => url.includes('dryRun') && response.writeHead(400).end(refusal),
    );
    const { namespace, stack } = await sandbox(kubeconfig);
    const name = `${namespace}-own`;
    const spec = { finalizers: ['trueup.test/hunter2'] };
    kubectl('apply --server-side -f -', object('v1', 'Namespace', name, { spec }));
    expect(changes(await plan(stack([Namespace.of(name)]))).join())
      .to.include('spec.finalizers')
      .and.not.include('hunter2');
  });
});
