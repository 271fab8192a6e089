import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { manifest } from '../../../tasks/kubernetes/index.js';
import { failure, messages } from '../../support/expect.js';
import { eventually, get, recorder, sandbox, send, useCluster } from '../cluster.js';
import { configMap, definition, NO_WAIT, object, selector, template } from '../objects.js';

const REPLACE = { replace: 'deleteFirst' } as const;
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';

const claimSpec = (storage: string, rest = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
  ...rest,
});
const claim = (storage: string, { name = 'data', labels = {}, spec = {} } = {}) =>
  object('v1', 'PersistentVolumeClaim', name, {
    spec: claimSpec(storage, spec),
    metadata: { labels },
  });

describe('kubernetes: a replacement', () => {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;
  const toRemove: string[] = [];
  beforeEach(async () => (box = await sandbox()));
  after(() => Promise.all(toRemove.map((path) => send('DELETE', path))));

  const run = (...items: object[]) => apply(box.stack(items, REPLACE), NO_WAIT);

  /** Sees that the apply is refused in these words, and that the object at `path` is untouched. */
  async function refused(items: object[], path: string, ...words: string[]) {
    const { uid } = (await get(box.path(path))).metadata;
    await failure(run(...items), 'INVALID_VALUE', ...words);
    const { metadata } = await get(box.path(path));
    expect([metadata.uid, metadata.deletionTimestamp]).to.eql([uid, undefined]);
  }

  async function quota(name: string, hard: object) {
    await send('POST', box.path('resourcequotas'), { metadata: { name }, spec: { hard } });
    await eventually(
      'the quota',
      async () => (await get(box.path(`resourcequotas/${name}`))).status.used,
    );
  }

  it("is not the answer to a policy's refusal", async () => {
    await run(claim('1Gi', { labels: { a: '1' } }));
    const [metadata, message] = [
      { name: box.namespace },
      'labels cannot be changed during the freeze',
    ];
    const resourceRules = [
      {
        apiGroups: [''],
        apiVersions: ['v1'],
        operations: ['UPDATE'],
        resources: ['persistentvolumeclaims'],
      },
    ];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': box.namespace } };
    const validations = [
      { expression: 'object.metadata.labels == oldObject.metadata.labels', message },
    ];
    await send('POST', `${POLICIES}ies`, {
      metadata,
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
    });
    await send('POST', `${POLICIES}ybindings`, {
      metadata,
      spec: { policyName: box.namespace, validationActions: ['Deny'] },
    });
    toRemove.push(`${POLICIES}ies/${box.namespace}`, `${POLICIES}ybindings/${box.namespace}`);
    const path = 'persistentvolumeclaims/data';
    await eventually('the policy', () =>
      send('PATCH', box.path(path), { metadata: { labels: { a: '2' } } }, { dryRun: 'All' }).then(
        () => false,
        () => true,
      ),
    );
    await refused([claim('1Gi', { labels: { a: '2' } })], path, message);
  });

  it("is not the answer to a webhook's refusal, even one that names a field", async () => {
    const status = {
      kind: 'Status',
      message:
        'admission webhook "a.test" denied the request: PersistentVolumeClaim "data" is invalid: metadata.labels: field is immutable',
      details: { causes: [{ field: 'metadata.labels', message: 'field is immutable' }] },
    };
    let isFrozen = false;
    const { kubeconfig } = await recorder(
      ({ method }, response) =>
        isFrozen && method === 'PATCH' && response.writeHead(422).end(JSON.stringify(status)),
    );
    box = await sandbox(kubeconfig);
    await run(claim('1Gi'));
    isFrozen = true;
    await refused([claim('1Gi', { labels: { a: '2' } })], 'persistentvolumeclaims/data', 'a.test');
  });

  it("is the answer to a definition's self == oldSelf however that is worded, and to no other rule", async () => {
    const crd = definition('fixed.trueup.test');
    const ruled = (rule: string, message?: string) => ({
      type: 'integer',
      'x-kubernetes-validations': [{ rule, message }],
    });
    const properties = {
      bare: ruled('self == oldSelf'),
      worded: ruled('oldSelf == self', 'set once, at creation'),
      growing: ruled('self >= oldSelf', 'only grows'),
    };
    crd.spec.versions[0].schema.openAPIV3Schema = {
      type: 'object',
      properties: { spec: { type: 'object', properties } },
    };
    const items = (spec: object) => [
      crd,
      object('fixed.trueup.test/v1', 'Widget', 'w', {
        spec: { bare: 1, worded: 1, growing: 1, ...spec },
      }),
    ];
    await run(...items({}));
    for (const spec of [{ bare: 2 }, { worded: 2 }])
      expect((await plan(box.stack(items(spec), REPLACE))).summary.replace).to.equal(1);
    await failure(plan(box.stack(items({ growing: 0 }), REPLACE)), 'INVALID_VALUE', 'only grows');
  });

  it('deletes nothing unless every quota has room once the old object is gone', async () => {
    const path = 'persistentvolumeclaims/data';
    await run(claim('6Gi'));
    await quota('a-count', { persistentvolumeclaims: 1 });
    await quota('b-size', { 'requests.storage': '10Gi' });
    await refused([claim('100Gi')], path, 'quota: b-size', '100Gi', '10Gi would be left');
    expect((await run(claim('10Gi'))).summary.replace).to.equal(1);
    expect((await get(box.path(path))).spec.resources.requests.storage).to.equal('10Gi');
  });

  it('is checked again before the deletion, if a dependency had yet to be written', async () => {
    await run(claim('1Gi'));
    await quota('size', { 'requests.storage': '10Gi' });
    const first = manifest(configMap('c'));
    const stack = box.stack([first]);
    stack.add(manifest(claim('100Gi')), { ...REPLACE, after: first });
    expect(messages(await plan(stack))).to.include('refuse its successor');
    await failure(apply(stack, NO_WAIT), 'INVALID_VALUE', 'quota: size');
    const { metadata, spec } = await get(box.path('persistentvolumeclaims/data'));
    expect([metadata.deletionTimestamp, spec.resources.requests.storage]).to.eql([
      undefined,
      '1Gi',
    ]);
  });

  it('shares a quota with the other replacements of the run', async () => {
    const both = (size: string) => [claim(size), claim(size, { name: 'logs' })];
    await run(...both('1Gi'));
    await quota('size', { 'requests.storage': '10Gi' });
    await refused(both('6Gi'), 'persistentvolumeclaims/data', 'the other replacements');
  });

  it("goes by a pod's requests", async () => {
    const pod = (cpu: string, arg: string) =>
      object('v1', 'Pod', 'p', {
        spec: template({ args: [arg], resources: { requests: { cpu } } }).spec,
      });
    await run(pod('600m', 'a'));
    await quota('cpu', { 'requests.cpu': '1' });
    await refused([pod('1100m', 'b')], 'pods/p', 'requests.cpu');
    expect((await plan(box.stack([pod('1', 'b')], REPLACE))).summary.replace).to.equal(1);
  });

  it('waits for a quota to let go of the old object', async () => {
    const message =
      'persistentvolumeclaims "data" is forbidden: exceeded quota: q, requested: a=1, used: a=1, limited: a=1';
    let refusals = 0;
    const { kubeconfig } = await recorder(({ method, url }, response) => {
      if (method === 'DELETE') refusals = 1;
      if (method !== 'PATCH' || url.includes('dryRun') || refusals-- <= 0) return false;
      return response.writeHead(403).end(JSON.stringify({ kind: 'Status', message }));
    });
    box = await sandbox(kubeconfig);
    await run(claim('1Gi'));
    expect((await run(claim('2Gi'))).summary.replace).to.equal(1);
  });

  it('deletes nothing if a LimitRange refuses the successor', async () => {
    await run(claim('1Gi'));
    const limits = [{ type: 'PersistentVolumeClaim', max: { storage: '5Gi' } }];
    await send('POST', box.path('limitranges'), { metadata: { name: 'l' }, spec: { limits } });
    await eventually('the limit', () =>
      send('POST', box.path('persistentvolumeclaims'), claim('9Gi'), { dryRun: 'All' }).catch(
        ({ status }) => status === 403,
      ),
    );
    await refused([claim('9Gi')], 'persistentvolumeclaims/data', 'maximum storage');
  });

  it('deletes nothing if the successor wants an address that another Service has', async () => {
    const service = (name: string, clusterIP: string) =>
      object('v1', 'Service', name, { spec: { clusterIP, ports: [{ port: 80 }] } });
    await send('POST', box.path('services'), service('other', '10.96.0.31'));
    await run(service('s', '10.96.0.32'));
    await refused([service('s', '10.96.0.31')], 'services/s', 'already allocated');
  });

  describe('of what holds data', () => {
    const volume = (policy: string, path = '/a') =>
      object('v1', 'PersistentVolume', box.namespace, {
        spec: {
          capacity: { storage: '5Gi' },
          accessModes: ['ReadWriteOnce'],
          persistentVolumeReclaimPolicy: policy,
          storageClassName: box.namespace,
          csi: { driver: 'none.trueup.test', volumeHandle: path },
        },
      });
    /** A claim that the controller sees before its volume is bound only at the next resync. */
    async function offer(policy: string) {
      const volumes = '/api/v1/persistentvolumes';
      await send('POST', volumes, volume(policy));
      await eventually(
        'the volume',
        async () => (await get(`${volumes}/${box.namespace}`)).status.phase === 'Available',
      );
    }
    const ofClass = () => ({ storageClassName: box.namespace });
    const bound = (name: string) =>
      eventually(
        'the binding',
        async () =>
          (await get(box.path(`persistentvolumeclaims/${name}`)))?.status.phase === 'Bound',
      );
    const warnings = async (...items: object[]) => messages(await plan(box.stack(items, REPLACE)));

    for (const [policy, fate] of [
      ['Delete', 'all its data will be lost'],
      ['Retain', 'the data stays'],
    ]) {
      it(`warns of a bound claim's volume, whose policy is ${policy}`, async () => {
        await offer(policy!);
        await run(claim('1Gi', { spec: ofClass() }));
        await bound('data');
        expect(await warnings(claim('1Gi', { spec: { storageClassName: 'other' } }))).to.match(
          new RegExp(`^Warning: .* ${box.namespace} \\(5Gi\\).* ${policy}: ${fate}`),
        );
      });
    }

    it('warns of a volume, and not of a claim that has none', async () => {
      await run(volume('Retain'), claim('1Gi'));
      expect(await warnings(volume('Retain', '/b'), claim('2Gi'))).to.match(
        /^Warning: .*\(5Gi\).* Retain: [^\n]*$/,
      );
    });

    it("warns of a StatefulSet's claims only if they go with it", async () => {
      const set = (whenDeleted: string, serviceName: string) =>
        object('apps/v1', 'StatefulSet', 'db', {
          spec: {
            selector,
            serviceName,
            template: template(),
            persistentVolumeClaimRetentionPolicy: { whenDeleted },
            volumeClaimTemplates: [
              {
                metadata: { name: 'data' },
                spec: claimSpec('1Gi', ofClass()),
              },
            ],
          },
        });
      await offer('Delete');
      await run(set('Retain', 'a'));
      await bound('data-db-0');
      expect(await warnings(set('Retain', 'b'))).to.equal('');
      await run(set('Delete', 'a'));
      expect(await warnings(set('Delete', 'b'))).to.match(
        /^Warning: .*data-db-0.*\(5Gi\).*will be lost/,
      );
    });
  });
});
