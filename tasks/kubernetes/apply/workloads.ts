import { isRecord, valueAt } from '../client/plain-data.js';
import {
  podTemplateOf,
  referencesOf,
  type DeclaredObject,
  type Ordering,
  type Reference,
} from './ordering.js';
import { isCustom, mayBeIn, namesGroup, resourceOf } from './resources.js';
import { Rights } from './rights.js';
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
  #customGroups: Map<string, Set<string>> | undefined;
  readonly #suppliers = new Map<DeclaredObject<T>, ReadonlySet<string>>();

  constructor(private readonly ordering: Ordering<T>) {
    this.rights = new Rights(ordering);
    this.servers = ordering.objects.filter(({ kind }) => SERVERS.includes(kind));
  }

  /** Those whose pods a declared Service selects. */
  behind(reference: Reference): DeclaredObject<T>[] {
    const service = this.ordering.find(reference, reference.namespace);
    const matchLabels = valueAt(service?.content, 'spec', 'selector');
    if (!isRecord(matchLabels) || Object.keys(matchLabels).length === 0) return [];
    return this.servers.filter(
      (one) =>
        mayBeIn(one, reference.namespace) &&
        matches({ matchLabels }, valueAt(podTemplateOf(one), 'metadata', 'labels')),
    );
  }

  /**
   * Those that may write the objects of a custom kind. A right to write everything is weak evidence,
   * so it counts only for a kind that the stack defines, and that has no other operator.
   */
  operatorsOf(kind: string): DeclaredObject<T>[] {
    const resource = resourceOf(this.ordering, kind);
    const rules = (one: DeclaredObject<T>): unknown[] => this.rights.rulesToWrite(one, resource);
    const writers = this.servers.filter((one) => rules(one).length > 0);
    const named = writers.filter((one) => rules(one).some((rule) => namesGroup(rule, resource)));
    if (named.length > 0 || !this.ordering.definitionOf(kind)) return named;
    return writers.filter((one) => !this.lacksSomething(one));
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
