import { fileURLToPath } from 'node:url';
import { ObjectSerializer } from '@kubernetes/client-node/dist/gen/models/ObjectSerializer.js';
import { expect } from 'chai';
import { siteOfTask } from '../../../src/model/declare.js';
import { Deployment, KubernetesObject, manifest } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { definition, object, template } from '../objects.js';

/** What the official client makes of an answer of the server. */
const asModel = (data: object, type: string) => ObjectSerializer.deserialize(data, type, '');
const specOf = (task: object) => JSON.parse(JSON.stringify(task)).spec;

describe('values of the official client', () => {
  const crd = definition('models.test');
  crd.spec.versions[0].schema.openAPIV3Schema = {
    type: 'object',
    'x-kubernetes-validations': [{ rule: 'true' }],
    properties: {
      ref: { type: 'string', enum: ['a'], default: 'a' },
      _default: { type: 'object', default: { _enum: 1 } },
    },
  };
  const policy = { podSelector: {}, ingress: [{ from: [{ podSelector: {} }] }] };
  const limits = [{ type: 'Container', default: { cpu: '1' } }];

  for (const data of [
    crd,
    object('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec: policy }),
    object('v1', 'LimitRange', 'l', { spec: { limits } }),
  ]) {
    it(`get the names of the API back in a ${data.kind}`, () => {
      const model = asModel(data, `V1${data.kind}`);
      const { apiVersion, kind } = data;
      const literal = JSON.parse(JSON.stringify(model));
      const typed = KubernetesObject.of('a', { spec: model.spec, apiVersion, kind });
      for (const task of [manifest(model), manifest(literal), typed])
        expect(specOf(task)).to.deep.equal(data.spec);
    });
  }

  it('become plain data, with dates as the server writes them', () => {
    const data: any = template();
    data.metadata.creationTimestamp = '2026-01-02T03:04:05Z';
    const task = Deployment.of('web', { template: asModel(data, 'V1PodTemplateSpec') });
    expect(JSON.parse(JSON.stringify(task.template))).to.deep.equal(data);
  });

  it('are not renamed in a custom resource', () => {
    const spec = { _from: 1, _default: 2 };
    expect(specOf(manifest(object('a.test/v1', 'LimitRange', 'l', { spec })))).to.deep.equal(spec);
  });

  it('are refused if they contain themselves, at the line that calls manifest', async () => {
    const spec: any = {};
    spec.self = spec;
    const declare = () => manifest(object('v1', 'Pod', 'p', { spec }));
    const { site } = await failure(declare, 'INVALID_VALUE', 'contains itself');
    expect(site.file).to.equal(fileURLToPath(import.meta.url));
    expect(siteOfTask(manifest(object('v1', 'Pod', 'p', {})))?.file).to.equal(site.file);
  });
});
