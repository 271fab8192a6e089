/** Small manifests, and views of plans. */

export const object = (apiVersion: string, kind: string, name: string, rest: any = {}): any => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, ...rest.metadata },
});

export const configMap = (name: string, data: object = { a: '1' }, metadata = {}) =>
  object('v1', 'ConfigMap', name, { data, metadata });

export const template = (container = {}, pod = {}) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image: 'app:1', ...container }], ...pod },
});

export const selector = { matchLabels: { app: 'web' } };

export const deployment = ({ container = {}, pod = {}, spec = {}, metadata = {} } = {}) =>
  object('apps/v1', 'Deployment', 'web', {
    metadata,
    spec: { selector, template: template(container, pod), ...spec },
  });

export const job = (image: string) =>
  object('batch/v1', 'Job', 'once', {
    spec: { template: template({ image }, { restartPolicy: 'Never' }) },
  });

export const definition = (group: string, scope = 'Namespaced') =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: {
      group,
      scope,
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: {
            openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
          },
        },
      ],
    },
  });

export const NO_WAIT = { wait: false };

/** `['spec.replicas: 1 → 2', …]` for a plan. */
export function changes({ steps }): string[] {
  const show = (value) => value?.$ ?? JSON.stringify(value);
  return steps.flatMap((step) =>
    step.changes.map(
      ({ path, actual, expected }) => `${path}: ${show(actual)} → ${show(expected)}`,
    ),
  );
}

/** A Deployment whose pods have the label `app: NAME`. */
export const workload = (name: string, pod = {}, metadata = {}, kind = 'Deployment') =>
  object('apps/v1', kind, name, {
    metadata,
    spec: {
      selector: { matchLabels: { app: name } },
      template: { ...template({}, pod), metadata: { labels: { app: name } } },
    },
  });

/** A ServiceAccount, and a Role with one rule that is bound to it, all of one name. */
export function account(name: string, apiGroups: string[], resources: string[], rule = {}) {
  const rbac = 'rbac.authorization.k8s.io';
  return [
    object('v1', 'ServiceAccount', name),
    object(`${rbac}/v1`, 'Role', name, {
      rules: [{ apiGroups, resources, verbs: ['get', 'update'], ...rule }],
    }),
    object(`${rbac}/v1`, 'RoleBinding', name, {
      roleRef: { apiGroup: rbac, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name }],
    }),
  ];
}

/** A configuration named after `namespace` and limited to it, and its Service for the pods `hook`. */
export const webhook = (namespace: string, rule: object, more = {}, kind = 'Validating') => [
  object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, namespace, {
    webhooks: [
      {
        name: 'hook.trueup.test',
        clientConfig: { service: { namespace, name: 'hook' } },
        rules: [{ apiGroups: [''], apiVersions: ['*'], operations: ['*'], ...rule }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
        ...more,
      },
    ],
  }),
  object('v1', 'Service', 'hook', { spec: { selector: { app: 'hook' }, ports: [{ port: 443 }] } }),
];
