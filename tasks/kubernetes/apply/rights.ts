import { listAt, textAt, valueAt } from '../client/plain-data.js';
import { podTemplateOf, type DeclaredObject, type Ordering } from './ordering.js';
import { appliesTo, mayBeIn, type Resource } from './resources.js';
import { matches } from './selectors.js';

const RBAC = 'rbac.authorization.k8s.io';
const CLUSTER_ADMIN = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
const WRITING = new Set<unknown>(['update', 'patch', '*']);

/** What the declared roles and bindings allow the pods of each declared workload. */
export class Rights<T> {
  /** By the name of a ServiceAccount, the bindings that name one so called, and its namespace. */
  readonly #bindings = new Map<string | undefined, [DeclaredObject<T>, string | undefined][]>();
  readonly #clusterRoles: DeclaredObject<T>[];

  constructor(private readonly ordering: Ordering<T>) {
    this.#clusterRoles = ordering.objects.filter(({ kind }) => kind === `ClusterRole.${RBAC}`);
    for (const binding of ordering.objects) {
      if (!binding.kind.endsWith(`RoleBinding.${RBAC}`)) continue;
      for (const subject of listAt(binding.content, 'subjects')) {
        if (valueAt(subject, 'kind') !== 'ServiceAccount') continue;
        const name = textAt(subject, 'name');
        if (!this.#bindings.has(name)) this.#bindings.set(name, []);
        this.#bindings
          .get(name)!
          .push([binding, textAt(subject, 'namespace') ?? binding.namespace]);
      }
    }
  }

  bindingsOf(workload: DeclaredObject<T>): DeclaredObject<T>[] {
    const account = textAt(podTemplateOf(workload), 'spec', 'serviceAccountName') ?? 'default';
    return (this.#bindings.get(account) ?? []).flatMap(([binding, namespace]) =>
      mayBeIn(workload, namespace) ? binding : [],
    );
  }

  /** The rules that let the workload change objects of a resource, or the one of that name. */
  rulesToWrite(workload: DeclaredObject<T>, resource: Resource, name?: string): unknown[] {
    return this.bindingsOf(workload)
      .flatMap((binding) => this.#rulesOf(binding))
      .filter((rule) => {
        const names = listAt(rule, 'resourceNames');
        return (
          appliesTo(rule, resource, ['', '/status', '/finalizers']) &&
          listAt(rule, 'verbs').some((verb) => WRITING.has(verb)) &&
          (name === undefined || names.length === 0 || names.includes(name))
        );
      });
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
