import { CRD, groupKind, type Kind } from '../../client/discovery.js';
import { isRecord, listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';

/** A declared object. Any part of `content` may be an unresolved output, which ordering ignores. */
export interface DeclaredObject<T> {
  readonly task: T;
  /** As `groupKind` spells it. */
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly content: Json;
}

/** How one object names another. */
export interface Reference {
  /** As `groupKind` spells it. */
  readonly kind: string;
  readonly name: string | undefined;
  /** Set only if the reference itself gives one. */
  readonly namespace?: string | undefined;
  /** The object works without the other. */
  readonly optional?: boolean;
}

/** How a pod's spec names other objects: by key, the kind, and where below it the name is. */
const POD_REFERENCES = new Map<string, readonly [kind: string, ...keys: string[]]>([
  ['configMap', ['ConfigMap', 'name']],
  ['configMapRef', ['ConfigMap', 'name']],
  ['configMapKeyRef', ['ConfigMap', 'name']],
  ['secret', ['Secret', 'secretName', 'name']],
  ['secretRef', ['Secret', 'name']],
  ['secretKeyRef', ['Secret', 'name']],
  ['persistentVolumeClaim', ['PersistentVolumeClaim', 'claimName']],
]);

function podReferences(pod: unknown): Reference[] {
  const references: Reference[] = [
    { kind: 'PriorityClass.scheduling.k8s.io', name: textAt(pod, 'priorityClassName') },
    { kind: 'RuntimeClass.node.k8s.io', name: textAt(pod, 'runtimeClassName') },
    { kind: 'ServiceAccount', name: textAt(pod, 'serviceAccountName') },
    ...listAt(pod, 'imagePullSecrets').map((one) => ({
      kind: 'Secret',
      name: textAt(one, 'name'),
    })),
  ];
  const visit = (value: unknown): void => {
    if (!isRecord(value) && !Array.isArray(value)) return;
    for (const [key, part] of Object.entries(value)) {
      const [kind, ...keys] = POD_REFERENCES.get(key) ?? [];
      const optional = valueAt(part, 'optional') === true;
      if (kind) references.push(...keys.map((at) => ({ kind, name: textAt(part, at), optional })));
      else visit(part);
    }
  };
  visit(pod);
  return references;
}

/** The `metadata` and `spec` of an object's pods, if it has any. */
export const podTemplateOf = ({ kind, content }: DeclaredObject<unknown>): unknown =>
  kind === 'Pod'
    ? content
    : (valueAt(content, 'spec', 'template') ??
      valueAt(content, 'spec', 'jobTemplate', 'spec', 'template'));

export const API_SERVICE = 'APIService.apiregistration.k8s.io';

/** A webhook or an aggregated API is created after its Service, and deleted before it. */
export function backends({ kind, content }: DeclaredObject<unknown>): Reference[] {
  const services =
    kind === API_SERVICE
      ? [valueAt(content, 'spec', 'service')]
      : listAt(content, 'webhooks').map((hook) => valueAt(hook, 'clientConfig', 'service'));
  return services.map((one) => ({
    kind: 'Service',
    name: textAt(one, 'name'),
    namespace: textAt(one, 'namespace') ?? 'default',
  }));
}

/** The objects that one names, apart from its namespace, its definition and its owners. */
export function referencesOf(object: DeclaredObject<unknown>): Reference[] {
  const { kind, content } = object;
  const target = valueAt(content, 'spec', 'scaleTargetRef');
  const role = `${textAt(content, 'roleRef', 'kind')}.rbac.authorization.k8s.io`;
  const references = [
    ...podReferences(valueAt(podTemplateOf(object), 'spec')),
    { kind: role, name: textAt(content, 'roleRef', 'name') },
  ];
  if (textAt(target, 'apiVersion'))
    references.push({ kind: groupKind(target as Kind), name: textAt(target, 'name') });
  if (kind === 'Secret') {
    const name = textAt(content, 'metadata', 'annotations', 'kubernetes.io/service-account.name');
    references.push({ kind: 'ServiceAccount', name });
  }
  return [...references, ...backends(object)];
}

/** The declared objects of one cluster, and which of them each needs first. */
export class Ordering<T> {
  readonly #byTask = new Map<T, DeclaredObject<T>>();
  readonly #byName = new Map<string, DeclaredObject<T>>();
  readonly #definitions = new Map<string, DeclaredObject<T>>();

  constructor(readonly objects: readonly DeclaredObject<T>[]) {
    for (const object of objects) {
      const { task, kind, namespace = '', name, content } = object;
      this.#byTask.set(task, object);
      this.#byName.set(`${kind}/${namespace}/${name}`, object);
      if (kind !== CRD) continue;
      const defined = [textAt(content, 'spec', 'names', 'kind'), textAt(content, 'spec', 'group')];
      this.#definitions.set(defined.join('.'), object);
    }
  }

  dependenciesOf(task: T): T[] {
    const object = this.#byTask.get(task);
    if (!object || object.kind === 'Namespace') return [];
    const { kind, namespace } = object;
    return [
      this.definitionOf(kind),
      this.find({ kind: 'Namespace', name: namespace }),
      ...referencesOf(object).map((one) => this.find(one, one.namespace ?? namespace)),
    ].flatMap((dependency) => dependency?.task ?? []);
  }

  definitionOf(kind: string): DeclaredObject<T> | undefined {
    return this.#definitions.get(kind);
  }

  /** An object with no namespace also matches: it is cluster-wide, or may default to this one. */
  find({ kind, name }: Reference, namespace = 'default'): DeclaredObject<T> | undefined {
    if (name === undefined) return undefined;
    return this.#byName.get(`${kind}/${namespace}/${name}`) ?? this.#byName.get(`${kind}//${name}`);
  }
}
