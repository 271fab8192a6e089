import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { KubernetesObject, manifest } from '../../../tasks/kubernetes/index.js';
import { failure, messages } from '../../support/expect.js';
import { kubectl, sandbox, useCluster } from '../cluster.js';
import { changes, definition, deployment, NO_WAIT, object, template } from '../objects.js';

const policy = (spec: object) => object('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec });
const trusting = (matchLabels: object) =>
  policy({ podSelector: {}, ingress: [{ from: [{ namespaceSelector: { matchLabels } }] }] });

describe('a null in a manifest', () => {
  useCluster();

  const list = (items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });
  const contents = (json: string) =>
    JSON.parse(json).items.map((item) => ({
      ...item,
      metadata: item.metadata.labels,
      status: undefined,
    }));

  /** Applies each set in turn, and expects what kubectl would store, and then an empty plan. */
  async function expectAsKubectl(...sets: object[][]) {
    const [{ stack, namespace }, other] = [await sandbox(), await sandbox()];
    for (const items of sets) {
      await apply(stack(items), NO_WAIT);
      const theirs = kubectl(
        `apply --server-side --validate=false -n ${other.namespace} -o json -f -`,
        list(items),
      );
      const ours = kubectl(`get -n ${namespace} -o json -f -`, list(items));
      expect(contents(ours)).to.deep.equal(contents(theirs));
      const again = await plan(stack(items));
      expect([changes(again), messages(again)]).to.deep.equal([[], '']);
    }
  }

  it('is stored as kubectl stores it, in a new object and in an existing one', async () => {
    const objects = (empty: object, item: unknown[]) => [
      trusting(empty),
      object('v1', 'Service', 's', {
        spec: { clusterIP: 'None', selector: { app: 'web', ...empty }, ports: null },
      }),
      object('rbac.authorization.k8s.io/v1', 'Role', 'r', {
        rules: [{ apiGroups: ['apps', ...item], resources: ['pods'], verbs: ['get'] }],
      }),
      deployment({
        metadata: { annotations: null, labels: empty, creationTimestamp: null },
        spec: {
          template: {
            metadata: { labels: { app: 'web', ...empty }, annotations: null },
            spec: template(
              { args: [...item, 'a'], resources: null, env: [{ name: 'A', value: null }] },
              { nodeSelector: empty, volumes: [{ name: 'v', emptyDir: {} }], tolerations: null },
            ).spec,
          },
        },
      }),
    ];
    const withNulls = objects({ trusted: null }, [null]);
    await expectAsKubectl(withNulls, objects({ other: 'x' }, []), withNulls);
  });

  it('is a quantity of zero, and leaves empty maps as they are', async () => {
    await expectAsKubectl([
      deployment({ container: { resources: { limits: { cpu: null } } } }),
      policy({ podSelector: {}, ingress: [{}], egress: [{ to: [{ podSelector: {} }] }] }),
    ]);
  });

  it('is refused as an item of a list of maps, where it would match everything', async () => {
    const declare = () => manifest(policy({ ingress: [null] }));
    await failure(declare, 'INVALID_VALUE', 'spec.ingress[0] has no value');
  });

  it('means "don\'t care" in the fields of a task', async () => {
    const { stack } = await sandbox();
    await apply(stack([trusting({ trusted: 'yes' })]));
    const { apiVersion, kind, spec } = trusting({ trusted: null });
    const task = KubernetesObject.of('NetworkPolicy/p', { apiVersion, kind, spec });
    const { steps } = await plan(stack([task]));
    expect(steps.flatMap((step) => step.changes).filter((one) => one.expected === '')).to.eql([]);
    expect(changes(await plan(stack([trusting({ trusted: null })])))).to.deep.equal([
      'spec.ingress[0].from[0].namespaceSelector.matchLabels.trusted: "yes" → ""',
    ]);
  });

  describe('of a custom resource', () => {
    const text = { type: 'string' };
    const properties = {
      note: text,
      mode: { ...text, nullable: true, default: 'auto' },
      values: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      names: { type: 'array', items: text },
      selector: {
        type: 'object',
        properties: { matchLabels: { type: 'object', additionalProperties: text } },
      },
    };
    const defined = (group: string) => {
      const made = definition(group);
      const spec = { type: 'object', properties };
      made.spec.versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec } };
      return made;
    };
    const widget = (spec: object, name = 'w', group = 'nulls.test') =>
      object(`${group}/v1`, 'Widget', name, { spec });
    before(async () => void (await apply((await sandbox()).stack([defined('nulls.test')]))));

    it('is stored where its schema allows one', async () => {
      const other = widget({ note: 'a' }, 'other');
      const nested = [null, { c: null }, 1];
      const specs = [
        { mode: null, values: { a: null, d: 1 } },
        { mode: null, values: { d: 1 } },
        { mode: null, values: { a: null, d: 1 } },
        { values: { b: nested, d: null } },
      ];
      await expectAsKubectl(...specs.map((spec) => [widget(spec), other]));
    });

    it('is left out as a field, with a notice in a selector', async () => {
      const { stack } = await sandbox();
      const made = stack([widget({ note: null, selector: { matchLabels: null } })]);
      expect(messages(await plan(made))).to.equal(
        'spec.selector.matchLabels has no value, so it does not narrow its selector.',
      );
      await apply(made);
      expect(changes(await plan(made))).to.deep.equal([]);
    });

    it('is refused in a map or a list, also before its definition exists', async () => {
      const { stack } = await sandbox();
      const spec = { selector: { matchLabels: { trusted: null } }, names: ['a', null] };
      for (const items of [[widget(spec)], [defined('new.test'), widget(spec, 'w', 'new.test')]])
        await failure(
          plan(stack(items)),
          'INVALID_VALUE',
          'spec.selector.matchLabels.trusted has no value.',
          'spec.names[1] has no value.',
        );
    });
  });
});
