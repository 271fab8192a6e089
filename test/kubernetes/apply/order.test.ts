import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { Namespace } from '../../../tasks/kubernetes/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { cluster, eventually, get, sandbox, send, useCluster } from '../cluster.js';
import { configMap, definition, deployment, job, NO_WAIT, object, template } from '../objects.js';

const HOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';

describe('Kubernetes order and readiness', () => {
  useCluster();

  it('plans and applies a custom object, its definition and their namespace at once', async () => {
    const { stack } = await sandbox();
    const metadata = { namespace: 'ordered' };
    const widget = (spec: object) => object('order.test/v1', 'Widget', 'w', { metadata, spec });
    const rest = [definition('order.test'), object('v1', 'Namespace', 'ordered')];
    const preview = await plan(stack([widget({ a: 1, b: [{ c: 1, d: 2 }] }), ...rest]));
    expect([preview.summary.create, messages(preview)]).to.deep.equal([3, '']);
    await apply(preview, NO_WAIT);
    expect((await apply(stack([widget({ b: [{ c: 1 }] }), ...rest]))).summary.update).to.equal(1);
    const live = await get('/apis/order.test/v1/namespaces/ordered/widgets/w');
    expect(live.spec).to.deep.equal({ b: [{ c: 1 }] });
  });

  it('writes what a pod names before the pod', async () => {
    const { stack } = await sandbox();
    const spec = template(
      { envFrom: [{ configMapRef: { name: 'c' } }] },
      { serviceAccountName: 'sa' },
    ).spec;
    const items = [
      object('v1', 'Pod', 'p', { spec }),
      configMap('c'),
      object('v1', 'ServiceAccount', 'sa'),
    ];
    const events: string[] = [];
    const onEvent = (event) =>
      /start|done/.test(event.type) && events.push(`${event.type} ${event.task}`);
    await apply(stack(items), { ...NO_WAIT, onEvent });
    expect(events.indexOf('start kubernetes.Object/Pod/p')).to.equal(4);
  });

  it("lets a stack create its connection's own namespace", async () => {
    const { stack } = await sandbox(cluster.kubeconfig, 'own-default');
    const result = await apply(stack([configMap('c'), Namespace.of('own-default')]), {
      concurrency: 1,
    });
    expect(result.summary.create).to.equal(2);
  });

  it('refuses a kind, a version or a namespace that is not there, before any write', async () => {
    const { stack, path } = await sandbox();
    const run = (item: object) => apply(stack([configMap('c'), item]));
    await failure(
      run(object('none.test/v1', 'Widget', 'w')),
      'NOT_FOUND',
      'CustomResourceDefinition',
    );
    await failure(
      run(object('batch/v1beta1', 'CronJob', 'w')),
      'NOT_FOUND',
      'Write it as batch/v1',
    );
    await failure(run(configMap('d', {}, { namespace: 'none' })), 'NOT_FOUND', 'namespace, none');
    expect(await get(path('configmaps/c'))).to.equal(undefined);
  });

  it('goes on while an aggregated API is down', async () => {
    const { stack, namespace } = await sandbox();
    const spec = { group: 'down.test', version: 'v1', service: { namespace, name: 'none' } };
    const api = object('apiregistration.k8s.io/v1', 'APIService', 'v1.down.test', {
      spec: { ...spec, insecureSkipTLSVerify: true, groupPriorityMinimum: 1, versionPriority: 1 },
    });
    await apply(stack([api]));
    try {
      await eventually('it to be down', () =>
        get('/apis/down.test/v1').then(
          () => false,
          ({ status }) => status === 503,
        ),
      );
      expect(
        (await apply(stack([api, configMap('c'), Namespace.of('blind')]))).summary.create,
      ).to.equal(2);
      const own = object('down.test/v1', 'Widget', 'w');
      await failure(plan(stack([api, own])), 'CONNECTION_FAILED', 'down.test/v1 is down');
      const { undeclared, summary } = await apply(stack([api]), { prune: true });
      expect([summary.delete, undeclared[0].reason]).to.eql([
        1,
        'it may hold objects of down.test/v1, which is down',
      ]);
    } finally {
      await send('DELETE', '/apis/apiregistration.k8s.io/v1/apiservices/v1.down.test');
    }
  });

  it('warns once of a value that admission rewrites, and does not loop', async () => {
    const { stack, namespace, path } = await sandbox();
    const [cert, key] = [cluster.ca, cluster.ca.replace(/crt$/, 'key')].map((file) =>
      readFileSync(file),
    );
    const server = createServer({ cert, key }, async (request, response) => {
      const review: any = await json(request);
      const patch = btoa(JSON.stringify([{ op: 'add', path: '/data/a', value: 'rewritten' }]));
      const answer = { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', patch };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ ...review, request: undefined, response: answer }));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const hook = {
      name: 'rewrite.trueup.test',
      clientConfig: { url, caBundle: cert.toString('base64') },
      rules: [
        { apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] },
      ],
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    await send('POST', HOOKS, { metadata: { name: 'rewrite' }, webhooks: [hook] });
    try {
      const probe = () => send('POST', path('configmaps'), configMap('probe'), { dryRun: 'All' });
      await eventually('the webhook', async () => (await probe()).data.a === 'rewritten');
      for (const written of [1, 0]) {
        const { steps, notices } = await apply(stack([configMap('c')]));
        expect([steps.length, notices.length]).to.deep.equal([written, 1]);
        expect(notices[0].message).to.include('overrules data.a');
      }
    } finally {
      await send('DELETE', `${HOOKS}/rewrite`);
      server.close().closeAllConnections();
    }
  });

  it('tells why a workload is not ready, and goes on once its pods are', async () => {
    const { stack, path } = await sandbox();
    await apply(stack([deployment()]), NO_WAIT);
    const [pod] = await eventually('a pod', async () => {
      const { items } = await get(path('pods'));
      const { status } = await get(path('deployments/web', 'apps/v1'));
      return status.updatedReplicas === 1 && items.length > 0 && items;
    });
    await failure(
      apply(stack([deployment()], { timeout: '1s' })),
      'TIMEOUT',
      '0 of 1 pods are available',
    );
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const running = apply(stack([deployment()]));
    await send('PATCH', path(`pods/${pod.metadata.name}/status`), { status });
    await running;
    expect((await get(path('deployments/web', 'apps/v1'))).status.availableReplicas).to.equal(1);
  });

  for (const phase of ['Succeeded', 'Failed']) {
    it(`waits for a Job whose pod has ${phase}`, async () => {
      const { stack, path } = await sandbox();
      const wanted = job('job:1');
      wanted.spec.backoffLimit = 0;
      const running = apply(stack([wanted]));
      const pod = await eventually('a pod', async () => (await get(path('pods'))).items[0]);
      await send('PATCH', path(`pods/${pod.metadata.name}/status`), { status: { phase } });
      if (phase === 'Failed')
        return void (await failure(running, 'TASK_FAILED', 'BackoffLimitExceeded'));
      await running;
      expect((await get(path('jobs/once', 'batch/v1'))).status.succeeded).to.equal(1);
    });
  }

  it('waits for a Ready condition', async () => {
    const { stack, path } = await sandbox();
    const items = [definition('ready.test'), object('ready.test/v1', 'Widget', 'w')];
    await apply(stack(items));
    const report = (status: string) =>
      cluster.api.request({
        method: 'PATCH',
        path: path('widgets/w', 'ready.test/v1'),
        contentType: 'application/merge-patch+json',
        body: { status: { conditions: [{ type: 'Ready', status, reason: 'NoCertificate' }] } },
      });
    await report('False');
    await failure(
      apply(stack(items, { timeout: '1s' })),
      'TIMEOUT',
      'Ready is False (NoCertificate)',
    );
    await report('True');
    expect(actions(await apply(stack(items)))).to.deep.equal([]);
    expect((await destroy(stack(items))).summary.delete).to.equal(2);
  });
});
