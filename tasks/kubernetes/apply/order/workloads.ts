import { isRecord, valueAt } from '../../client/plain-data.js';
import { ByNamespace } from './by-namespace.js';
import {
  podTemplateOf,
  referencesOf,
  type DeclaredObject,
  type Ordering,
  type Reference,
} from './ordering.js';
import { isCustom, resourceOf } from './resources.js';
import { Rights, type Grant } from './rights.js';
import { matches } from './selectors.js';

/** The kinds whose pods keep running, and so can serve other objects. */
const SERVERS = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Pod'];
const BATCH = ['Job.batch', 'CronJob.batch'];
const MOUNTED = ['Secret', 'ConfigMap', 'PersistentVolumeClaim'];

export const hasPods = ({ kind }: DeclaredObject<unknown>): boolean =>
  SERVERS.includes(kind) || BATCH.includes(kind);

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return isRecord(value) || Array.isArray(value) ? Object.values(value).flatMap(stringsIn) : [];
}

/** `db-app-key`, `db-app` and `db`: an operator names what it makes after the object that asks. */
const stemsOf = (name: string): string[] =>
  name.split('-').map((_, end, words) => words.slice(0, end + 1).join('-'));

/** What the declared workloads serve, and what they may have to wait for, by the manifests alone. */
export class Workloads<T> {
  readonly rights: Rights<T>;
  readonly servers: readonly DeclaredObject<T>[];
  readonly #byNamespace = new ByNamespace<DeclaredObject<T>>();
  #customGroups: Map<string, Set<string>> | undefined;
  readonly #suppliers = new Map<DeclaredObject<T>, ReadonlySet<string>>();

  constructor(private readonly ordering: Ordering<T>) {
    this.rights = new Rights(ordering);
    this.servers = ordering.objects.filter(({ kind }) => SERVERS.includes(kind));
    for (const server of this.servers) this.#byNamespace.add(server.namespace, server);
  }

  /** Those whose pods a declared Service selects. */
  behind(reference: Reference): DeclaredObject<T>[] {
    const service = this.ordering.find(reference, reference.namespace);
    const matchLabels = valueAt(service?.content, 'spec', 'selector');
    if (!isRecord(matchLabels) || Object.keys(matchLabels).length === 0) return [];
    return this.#byNamespace
      .mayBeIn(reference.namespace)
      .filter((one) => matches({ matchLabels }, valueAt(podTemplateOf(one), 'metadata', 'labels')));
  }

  /**
   * Those that may write the objects of a custom kind, by where they may. A right to write everything
   * is weak evidence, so it counts only for a kind that the stack defines and no other workload writes.
   */
  operatorsOf(kind: string): ByNamespace<DeclaredObject<T>> {
    const { rights, servers } = this;
    const resource = resourceOf(this.ordering, kind);
    const isNamed = servers.some((one) => rights.namedGrantsToWrite(one, resource).length > 0);
    const grantsOf = (one: DeclaredObject<T>): Grant[] => {
      if (isNamed || !this.ordering.definitionOf(kind))
        return rights.namedGrantsToWrite(one, resource);
      return this.lacksSomething(one) ? [] : rights.grantsToWrite(one, resource);
    };
    const operators = new ByNamespace<DeclaredObject<T>>();
    for (const server of servers)
      for (const { namespace } of grantsOf(server)) operators.add(namespace, server);
    return operators;
  }

  /** Whether its pods cannot start without something that the stack does not declare. */
  lacksSomething(workload: DeclaredObject<T>): boolean {
    return this.#undeclared(workload).some(({ optional }) => !optional);
  }

  /**
   * The groups of the custom objects that seem to provide what its pods mount, as a Certificate
   * does a Secret. The whole group counts, since a Certificate in turn needs its Issuer.
   */
  suppliersOf(workload: DeclaredObject<T>): ReadonlySet<string> {
    let groups = this.#suppliers.get(workload);
    if (!groups) {
      const stems = this.#undeclared(workload).flatMap(({ name }) => stemsOf(name!));
      const keys = this.#undeclared(workload).map(({ name }) => `mentions ${name}`);
      keys.push(...stems.map((stem) => `named ${stem}`));
      groups = new Set(keys.flatMap((key) => [...(this.#groupsByWord().get(key) ?? [])]));
      this.#suppliers.set(workload, groups);
    }
    return groups;
  }

  #undeclared(workload: DeclaredObject<T>): Reference[] {
    return referencesOf(workload).filter(
      (one) =>
        MOUNTED.includes(one.kind) &&
        one.name !== undefined &&
        one.name !== 'kube-root-ca.crt' &&
        !this.ordering.find(one, workload.namespace),
    );
  }

  #groupsByWord(): ReadonlyMap<string, ReadonlySet<string>> {
    if (this.#customGroups) return this.#customGroups;
    const groups = (this.#customGroups = new Map<string, Set<string>>());
    for (const { kind, name, content } of this.ordering.objects) {
      if (!isCustom(kind)) continue;
      const { group } = resourceOf(this.ordering, kind);
      for (const key of [`named ${name}`, ...stringsIn(content.spec).map((s) => `mentions ${s}`)])
        groups.set(key, (groups.get(key) ?? new Set<string>()).add(group));
    }
    return groups;
  }
}
