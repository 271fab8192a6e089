import { listAt, textAt, valueAt } from '../../client/plain-data.js';
import { ByNamespace } from './by-namespace.js';
import { podTemplateOf, type DeclaredObject, type Ordering } from './ordering.js';
import { appliesTo, namesGroup, type Resource } from './resources.js';
import { matches } from './selectors.js';

const RBAC = 'rbac.authorization.k8s.io';
const CLUSTER_ADMIN = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
const WRITING = new Set<unknown>(['update', 'patch', '*']);

/** A rule, and the namespace in which it holds. That is undefined if it may hold in any. */
export interface Grant {
  readonly rule: unknown;
  readonly namespace: string | undefined;
}

/** What the declared roles and bindings allow the pods of each declared workload. */
export class Rights<T> {
  /** By the name of the ServiceAccount that they name. */
  readonly #bindings = new Map<string | undefined, ByNamespace<DeclaredObject<T>>>();
  readonly #clusterRoles: DeclaredObject<T>[];

  constructor(private readonly ordering: Ordering<T>) {
    this.#clusterRoles = ordering.objects.filter(({ kind }) => kind === `ClusterRole.${RBAC}`);
    for (const binding of ordering.objects) {
      if (!binding.kind.endsWith(`RoleBinding.${RBAC}`)) continue;
      for (const subject of listAt(binding.content, 'subjects')) {
        if (valueAt(subject, 'kind') !== 'ServiceAccount') continue;
        const name = textAt(subject, 'name');
        if (!this.#bindings.has(name)) this.#bindings.set(name, new ByNamespace());
        this.#bindings.get(name)!.add(textAt(subject, 'namespace') ?? binding.namespace, binding);
      }
    }
  }

  bindingsOf(workload: DeclaredObject<T>): DeclaredObject<T>[] {
    const account = textAt(podTemplateOf(workload), 'spec', 'serviceAccountName') ?? 'default';
    return this.#bindings.get(account)?.mayBeIn(workload.namespace) ?? [];
  }

  /** What lets the workload change objects of a resource, or the one of that name. */
  grantsToWrite(workload: DeclaredObject<T>, resource: Resource, name?: string): Grant[] {
    return this.bindingsOf(workload)
      .flatMap((binding) => {
        // A chart may give a ClusterRoleBinding a namespace, which the cluster ignores.
        const namespace = binding.kind.startsWith('Cluster') ? undefined : binding.namespace;
        return this.#rulesOf(binding).map((rule) => ({ rule, namespace }));
      })
      .filter(({ rule }) => {
        const names = listAt(rule, 'resourceNames');
        return (
          appliesTo(rule, resource, ['', '/status', '/finalizers']) &&
          listAt(rule, 'verbs').some((verb) => WRITING.has(verb)) &&
          (name === undefined || names.length === 0 || names.includes(name))
        );
      });
  }

  /** As `grantsToWrite`, less those that only cover every group. */
  namedGrantsToWrite(workload: DeclaredObject<T>, resource: Resource, name?: string): Grant[] {
    return this.grantsToWrite(workload, resource, name).filter(({ rule }) =>
      namesGroup(rule, resource),
    );
  }

  #rulesOf({ content, namespace }: DeclaredObject<T>): unknown[] {
    const [kind, name] = [textAt(content, 'roleRef', 'kind'), textAt(content, 'roleRef', 'name')];
    if (kind === 'ClusterRole' && name === 'cluster-admin') return CLUSTER_ADMIN;
    const role = this.ordering.find({ kind: `${kind}.${RBAC}`, name }, namespace)?.content;
    const aggregated = listAt(role, 'aggregationRule', 'clusterRoleSelectors').flatMap((selector) =>
      this.#clusterRoles.filter((one) =>
        matches(selector, valueAt(one.content, 'metadata', 'labels')),
      ),
    );
    return [role, ...aggregated.map((one) => one.content)].flatMap((one) => listAt(one, 'rules'));
  }
}
