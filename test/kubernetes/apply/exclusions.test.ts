import { expect } from 'chai';
import { dirname } from 'node:path';
import { apply, formatPlan, plan } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { cluster, get, kubectl, sandbox, send, useCluster } from '../cluster.js';
import {
  changes,
  definition,
  deployment,
  NO_WAIT,
  object,
  selector,
  template,
} from '../objects.js';
import { converge } from './converge.js';

const POD = '/spec/template/spec';
const APP = `${POD}/containers/0`;
const service = (spec: object) => object('v1', 'Service', 'web', { spec });
const statefulSet = (spec: object) =>
  object('apps/v1', 'StatefulSet', 'web', { spec: { selector, template: template(), ...spec } });
const app = (container: object, pod = {}) => deployment({ container, pod });
const volume = (source: object) => app({}, { volumes: [{ name: 'v', ...source }] });
const http = { livenessProbe: { httpGet: { port: 80 } } };
const fromSecret = { env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }] };
const ports = [{ name: 'http', port: 80 }];
const set = (path: string, value: unknown) => ({ op: 'add', path, value });
const put = (path: string, value: unknown) => ({ op: 'replace', path, value });

describe('kubernetes: a field that is in the way of a declared one', () => {
  useCluster();
  let box: Awaited<ReturnType<typeof sandbox>>;
  beforeEach(async () => (box = await sandbox()));

  const pathOf = ({ apiVersion, kind, metadata }) =>
    box.path(`${kind.toLowerCase()}s/${metadata.name}`, apiVersion);
  const edit = (item: any, body: object[]) =>
    cluster.api.request({
      method: 'PATCH',
      path: pathOf(item),
      contentType: 'application/json-patch+json',
      query: { fieldManager: 'kubectl-edit' },
      body,
    });
  const specOf = ({ spec: { clusterIP, clusterIPs, ...spec } }) => ({
    ...spec,
    addresses: [Boolean(clusterIP), clusterIPs?.length],
  });

  const rows: [title: string, before: any, edits: object[], after?: any][] = [
    [
      'the default strategy',
      deployment(),
      [],
      deployment({ spec: { strategy: { type: 'Recreate' } } }),
    ],
    [
      'the default update strategy',
      statefulSet({}),
      [],
      statefulSet({ updateStrategy: { type: 'OnDelete' } }),
    ],
    ["a volume's default source", volume({}), [], volume({ configMap: { name: 'c' } })],
    ['the mirror of a dropped account', app({}, { serviceAccountName: 'a' }), [], app({})],
    [
      'the mirror of an emptied account',
      app({}, { serviceAccountName: 'a' }),
      [],
      app({}, { serviceAccountName: '' }),
    ],
    [
      "the mirror of an account's old spelling",
      app({}, { serviceAccount: 'a' }),
      [],
      app({}, { serviceAccount: 'b' }),
    ],
    ['a value over a reference', app(fromSecret), [put(`${APP}/env/0`, { name: 'A', value: 'x' })]],
    [
      'a reference over a value',
      app({ env: [{ name: 'A', value: 'x' }] }),
      [put(`${APP}/env`, fromSecret.env)],
    ],
    [
      'a reference over an empty value',
      app({ env: [{ name: 'A', value: '' }] }),
      [put(`${APP}/env`, fromSecret.env)],
    ],
    [
      'another kind of reference',
      app(fromSecret),
      [put(`${APP}/env/0/valueFrom`, { fieldRef: { fieldPath: 'metadata.name' } })],
    ],
    [
      "another probe's handler",
      app(http),
      [put(`${APP}/livenessProbe`, { exec: { command: ['true'] } })],
    ],
    [
      'the edited part of a dropped probe',
      app(http),
      [put(`${APP}/livenessProbe/timeoutSeconds`, 9)],
      app({}),
    ],
    [
      'another source of a volume',
      volume({ secret: { secretName: 's' } }),
      [put(`${POD}/volumes/0`, { name: 'v', emptyDir: {} })],
    ],
    [
      'another type of strategy',
      deployment({ spec: { strategy: { rollingUpdate: { maxSurge: 2 } } } }),
      [put('/spec/strategy', { type: 'Recreate' })],
    ],
    [
      "a container's renumbered port",
      app({ ports: [{ name: 'http', containerPort: 80 }] }),
      [put(`${APP}/ports/0/containerPort`, 81)],
    ],
    [
      "a Service's renumbered port",
      service({ ports: [{ port: 80 }] }),
      [put('/spec/ports/0/port', 81)],
    ],
    [
      "a load balancer's settings",
      service({ type: 'LoadBalancer', ports }),
      [
        set('/spec/loadBalancerSourceRanges', ['10.0.0.0/8']),
        put('/spec/externalTrafficPolicy', 'Local'),
      ],
      service({ ports }),
    ],
    [
      "a Service's addresses and node ports",
      service({ type: 'NodePort', ports }),
      [],
      service({ type: 'ExternalName', externalName: 'a.test', ports }),
    ],
    [
      "a Service's external name",
      service({ type: 'ClusterIP', ports }),
      [put('/spec/type', 'ExternalName'), set('/spec/externalName', 'a.test')],
    ],
  ];
  it('is removed, so that the object is as if new', async () => {
    const named = (item: any, i: number) => ({ ...item, metadata: { name: `row-${i}` } });
    const firsts = rows.map(([, before], i) => named(before, i));
    const seconds = rows.map(([, before, , after = before], i) => named(after, i));
    await apply(box.stack(firsts), NO_WAIT);
    for (const [i, [, , edits]] of rows.entries())
      if (edits.length > 0) await edit(firsts[i], edits);
    expect((await converge(() => box.stack(seconds))).summary.update).to.equal(rows.length);
    for (const [i, item] of seconds.entries()) {
      const [collection, copy] = [dirname(pathOf(item)), { ...item, metadata: { name: 'new' } }];
      const fresh = await send('POST', collection, copy, { dryRun: 'All' });
      expect(specOf(await get(pathOf(item))), rows[i]![0]).to.eql(specOf(fresh));
    }
  });

  it('shows as drift, without what was put in the place of a secret', async () => {
    const wanted = app(fromSecret);
    await apply(box.stack([wanted]), NO_WAIT);
    kubectl(`-n ${box.namespace} set env deployment/web A=hunter2-hunter2 B=theirs`);
    const preview = await converge(() => box.stack([wanted]));
    expect(formatPlan(preview)).to.match(/\.value .*drift: set by kubectl-set/);
    expect(preview.serialize()).not.to.include('hunter2');
    const live = await get(pathOf(wanted));
    expect(live.spec.template.spec.containers[0].env).to.eql([
      ...fromSecret.env,
      { name: 'B', value: 'theirs' },
    ]);
  });

  it('is not the mirror of an account that is only renamed', async () => {
    await converge(() => box.stack([app({}, { serviceAccountName: 'a' })]));
    expect(changes(await plan(box.stack([app({}, { serviceAccountName: 'b' })])))).to.eql([
      'spec.template.spec.serviceAccountName: "a" → "b"',
    ]);
  });

  it('does not excuse a declaration that has both', async () => {
    await apply(box.stack([deployment()]), NO_WAIT);
    const strategy = { type: 'Recreate', rollingUpdate: { maxSurge: 1 } };
    await failure(
      plan(box.stack([deployment({ spec: { strategy } })])),
      'INVALID_VALUE',
      'rollingUpdate',
    );
  });

  it('is found by trial in a custom object, whose other fields stay', async () => {
    const crd = definition('unions.trueup.test');
    const text = { type: 'string' };
    const spec = {
      type: 'object',
      properties: { git: text, image: text, note: text },
      oneOf: [{ required: ['git'] }, { required: ['image'] }],
    };
    crd.spec.versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec } };
    const widget = object('unions.trueup.test/v1', 'Widget', 'w', { spec: { image: 'a' } });
    await converge(() => box.stack([crd, widget]));
    await edit(widget, [put('/spec', { git: 'b', note: 'theirs' })]);
    expect(changes(await converge(() => box.stack([crd, widget])))).to.have.members([
      'spec.image: null → "a"',
      'spec.git: "b" → absent',
    ]);
    expect((await get(pathOf(widget))).spec).to.eql({ image: 'a', note: 'theirs' });
  });
});
