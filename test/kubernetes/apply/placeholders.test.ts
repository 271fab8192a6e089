import { expect } from 'chai';
import { readFileSync } from 'node:fs';
import { plan } from '../../../src/index.js';
import { messages } from '../../support/expect.js';
import { cluster, get, sandbox, useCluster } from '../cluster.js';
import { changes, configMap, definition, object, template } from '../objects.js';
import { converge } from './converge.js';

const PEM = btoa('-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n');
const service = { name: 'none', namespace: 'none' };

/** It has no rules, so it is never called. */
const webhook = (name: string, caBundle: string) =>
  object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
    webhooks: [
      {
        name: 'a.trueup.test',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service, caBundle },
      },
    ],
  });
const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
const BUNDLE = '/webhooks/0/clientConfig/caBundle';

describe('kubernetes: a value that the cluster fills in', () => {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;
  let made: string | undefined;
  beforeEach(async () => (box = await sandbox()));
  afterEach(() => made && cluster.api.request({ method: 'DELETE', path: made }));

  const fill = (path: string, pointer: string, value: unknown) =>
    cluster.api.request({
      method: 'PATCH',
      path: (made = path),
      contentType: 'application/json-patch+json',
      query: { fieldManager: 'filler' },
      body: [{ op: 'add', path: pointer, value }],
    });
  const read = async (path: string, pointer: string) =>
    pointer
      .split('/')
      .slice(1)
      .reduce((value, key) => value?.[key], await get(path));
  const ca = () => readFileSync(cluster.ca, 'base64');

  const rows: Record<string, () => [item: any, path: string, pointer: string, value: unknown]> = {
    "a claim's volume": () => [
      object('v1', 'PersistentVolumeClaim', 'c', {
        spec: {
          volumeName: '',
          accessModes: ['ReadWriteOnce'],
          resources: { requests: { storage: '1Gi' } },
        },
      }),
      box.path('persistentvolumeclaims/c'),
      '/spec/volumeName',
      'chosen',
    ],
    ...Object.fromEntries(
      ['Cg==', '', btoa('placeholder')].map((dummy) => [
        `a webhook's bundle "${dummy}"`,
        () => [webhook(box.namespace, dummy), `${WEBHOOKS}/${box.namespace}`, BUNDLE, PEM],
      ]),
    ),
    "a conversion's bundle": () => {
      const crd = definition('filled.trueup.test');
      const hook = {
        conversionReviewVersions: ['v1'],
        clientConfig: { service, caBundle: 'Cg==' },
      };
      crd.spec.conversion = { strategy: 'Webhook', webhook: hook };
      const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
      return [crd, path, '/spec/conversion/webhook/clientConfig/caBundle', ca()];
    },
    "a TLS Secret's certificate": () => [
      object('v1', 'Secret', 's', {
        type: 'kubernetes.io/tls',
        stringData: { 'tls.crt': '', 'tls.key': '' },
      }),
      box.path('secrets/s'),
      '/data/tls.crt',
      PEM,
    ],
    "an account's token": () => [
      object('v1', 'Secret', 's', { stringData: { token: '' } }),
      box.path('secrets/s'),
      '/data/token',
      PEM,
    ],
  };
  for (const [title, row] of Object.entries(rows)) {
    it(`is no change, and outlasts an update: ${title}`, async () => {
      const [item, path, pointer, value] = row();
      await converge(() => box.stack([item], { timeout: '30s' }));
      await fill(path, pointer, value);
      const preview = await plan(box.stack([item]));
      expect([changes(preview), messages(preview)]).to.eql([[], '']);
      item.metadata.labels = { a: 'b' };
      expect(changes(await converge(() => box.stack([item])))).to.have.length(1);
      expect(await read(path, pointer)).to.equal(value);
    });
  }

  it("is no change in a Service's address and node port, or a pod's account", async () => {
    made = undefined;
    const spec = { type: 'NodePort', clusterIP: '', ports: [{ port: 80, nodePort: 0 }] };
    const pod = template({}, { serviceAccountName: '' }).spec;
    const items = (labels: object) => [
      object('v1', 'Service', 's', { spec, metadata: { labels } }),
      object('v1', 'Pod', 'p', { spec: pod, metadata: { labels } }),
    ];
    await converge(() => box.stack(items({ a: '1' })));
    const before = await get(box.path('services/s'));
    expect((await converge(() => box.stack(items({ a: '2' })))).summary.update).to.equal(2);
    expect((await get(box.path('services/s'))).spec).to.eql(before.spec);
  });

  it('does not stand in the way of a real bundle, or of taking that back', async () => {
    const path = `${WEBHOOKS}/${box.namespace}`;
    const declare = (bundle: string) => converge(() => box.stack([webhook(box.namespace, bundle)]));
    await declare(ca());
    await fill(path, BUNDLE, PEM);
    await declare(ca());
    expect(await read(path, BUNDLE)).to.equal(ca());
    await declare('');
    expect(await read(path, BUNDLE)).to.equal(undefined);
  });

  it('is not just any empty value', async () => {
    const stack = () => box.stack([configMap('c', { a: '' })]);
    await converge(stack);
    await fill(box.path('configmaps/c'), '/data/a', 'edited');
    expect(changes(await converge(stack))).to.eql(['data.a: "edited" → ""']);
  });
});
