import { expect } from 'chai';
import { reachable } from '../../../src/graph/cycles.js';
import { buildGraph } from '../../../src/graph/graph.js';
import { Stack } from '../../../src/index.js';
import { manifest } from '../../../tasks/kubernetes/index.js';
import { account, configMap, definition, job, object, webhook, workload } from '../objects.js';

/** How the first object is ordered relative to the second, in a stack with the rest. */
function relation(first: any, second: any, ...rest: any[]) {
  const stack = new Stack('order');
  const tasks = [first, second, ...rest].map(manifest);
  stack.addAll(tasks);
  const graph = buildGraph(stack);
  const [a, b] = tasks.map((task) => graph.nodeOf(task)!);
  const waits = (one, other) => reachable([one], (node) => node.prerequisites).has(other);
  return waits(a, b) ? 'after' : waits(b, a) ? 'before' : 'neither';
}

const ADMISSION = ['admissionregistration.k8s.io'];
const widget = object('a.test/v1', 'Widget', 'w');
const crd = definition('a.test');
const runs = (name: string, pod = {}) => workload(name, { serviceAccountName: name, ...pod });
const mounts = (secretName: string) => ({ volumes: [{ name: 'v', secret: { secretName } }] });
const rights = account('op', ['a.test'], ['widgets']);
const certificate = (group: string) =>
  object(`${group}/v1`, 'Certificate', 'c', { spec: { secretName: 'tls' } });
const forWidgets = webhook('ns', { apiGroups: ['a.test'], resources: ['*'] });
const forAll = webhook('ns', { apiGroups: ['*'], resources: ['*'] });
const forPods = (more = {}) => webhook('ns', { resources: ['pods'] }, more, 'Mutating');
const injector = (name: string, rule = {}) =>
  account(name, ADMISSION, ['validatingwebhookconfigurations'], rule);
const beside = ([first, ...rest]: any[], other: any, ...more: any[]) => [
  first,
  other,
  ...rest,
  ...more,
];

describe('the order of Kubernetes controllers and what they serve', () => {
  const api = object('apiregistration.k8s.io/v1', 'APIService', 'v1.a.test', {
    spec: { group: 'a.test', service: { namespace: 'ns', name: 'hook' } },
  });
  const converted = definition('a.test');
  converted.spec.conversion = { webhook: { clientConfig: { service: api.spec.service } } };
  const [hook, service] = [workload('hook'), forAll[1]];

  const rows: Record<string, Record<string, any[]>> = {
    after: {
      'a workload, and the binding of its account': [runs('op'), rights[2], ...rights.slice(0, 2)],
      'a custom object, and a workload that may write it': [widget, runs('op'), ...rights],
      'a custom object, and one that may write its status': [
        ...[widget, runs('op')],
        ...account('op', ['a.test'], ['widgets/status']),
      ],
      'a kind that the stack defines, and a workload that may write anything': [
        ...[widget, runs('op'), crd],
        ...account('op', ['*'], ['*']),
      ],
      "a custom object, and an operator that mounts another group's Secret": [
        ...[widget, runs('op', mounts('tls')), certificate('b.test'), ...rights],
      ],
      'an operator, and its definition': [runs('op'), crd, widget, ...rights],
      'a custom object, and its conversion webhook': [widget, hook, converted, service],
      'a custom object, and its APIService': [widget, api],
      'a custom object, and a webhook for its group': [widget, ...forWidgets, hook],
      'an APIService, and its pods': [api, hook, service],
      'a webhook, and its pods': beside(forWidgets, hook),
      'a webhook, and its pods whose Secret a Job makes': beside(
        forWidgets,
        workload('hook', mounts('tls')),
        { ...job('certgen'), spec: runs('gen').spec },
        ...injector('gen'),
      ),
      'a webhook, and its pods that may write only another one': beside(
        forWidgets,
        runs('hook'),
        ...injector('hook', { resourceNames: ['other'] }),
      ),
      'a webhook, and its pods that may write it but that it would block': beside(
        forAll,
        runs('hook'),
        ...injector('hook'),
      ),
      'a webhook that gets its CA from a Job, and a custom object that it covers': beside(
        forWidgets,
        widget,
        hook,
        { ...job('certgen'), spec: runs('gen').spec },
        ...injector('gen'),
      ),
      'a validating webhook, and a ConfigMap that it covers': beside(forAll, configMap('c'), hook),
      'a workload, and a mutating webhook that it opts in to': [
        workload('app'),
        ...forPods({ objectSelector: { matchLabels: { app: 'app' } } }),
        hook,
      ],
      'a workload, and a mutating webhook of another namespace': [
        workload('app', {}, { namespace: 'apps' }),
        ...forPods({ namespaceSelector: {} }),
        hook,
      ],
    },
    neither: {
      'a custom object, and a workload that only reads it': [
        ...[widget, runs('op')],
        ...account('op', ['a.test'], ['widgets'], { verbs: ['get'] }),
      ],
      'a kind from elsewhere, and a workload that may write anything': [
        ...[widget, runs('op')],
        ...account('op', ['*'], ['*']),
      ],
      'a Certificate, and its operator that mounts its Secret': [
        ...[certificate('a.test'), runs('op', mounts('tls'))],
        ...account('op', ['a.test'], ['*']),
      ],
      'another object of that group, and that operator': [
        ...[widget, runs('op', mounts('tls')), certificate('a.test'), ...rights],
      ],
      'a custom object, and an operator that mounts a Secret named after it': [
        ...[widget, runs('op', mounts('w-key')), ...rights],
      ],
      'a Certificate, and a webhook for it whose pods mount its Secret': [
        ...[certificate('a.test'), ...forWidgets, workload('hook', mounts('tls'))],
      ],
      'a webhook, and its pods that write their CA into it': beside(
        forWidgets,
        runs('hook'),
        ...injector('hook'),
      ),
      'a webhook, and its pods whose Secret comes from a controller that writes it': beside(
        forWidgets,
        workload('hook', mounts('tls')),
        runs('op'),
        ...injector('op'),
      ),
      'a webhook, and a covered workload that lacks a Secret': beside(
        forAll,
        workload('app', mounts('tls')),
        hook,
      ),
      'a webhook, and pods that its Service does not select': beside(forWidgets, workload('app')),
      'a webhook, and an object in a namespace that it does not select': beside(
        forAll,
        configMap('c', {}, { namespace: 'other' }),
        hook,
      ),
    },
  };
  for (const [expected, cases] of Object.entries(rows)) {
    for (const [what, [first, second, ...rest]] of Object.entries(cases))
      it(`is ${expected} for ${what}`, () =>
        expect(relation(first, second, ...rest)).to.equal(expected));
  }

  it('ties an object only to the operator of its own namespace', () => {
    const stack = new Stack('order');
    for (const namespace of ['a', 'b', 'c']) {
      const items = [widget, runs('op'), ...rights];
      stack.addAll(
        items.map((one) => manifest({ ...one, metadata: { ...one.metadata, namespace } })),
      );
    }
    const [{ prerequisites }] = buildGraph(stack).nodes;
    expect(prerequisites.map(({ key }) => key)).to.eql(['kubernetes.Object/Deployment/a/op']);
  });

  it('gives way to an after the other way', () => {
    const stack = new Stack('order');
    const [custom, configuration] = [manifest(widget), manifest(forWidgets[0])];
    stack.addAll([custom, configuration, ...[service, ...rights].map(manifest)]);
    const pods = [manifest(runs('op')), manifest(hook)];
    stack.addAll(pods, { after: [custom, configuration] });
    const graph = buildGraph(stack);
    for (const task of [custom, configuration])
      for (const one of pods)
        expect(graph.nodeOf(task)!.prerequisites).not.to.include(graph.nodeOf(one));
  });
});
