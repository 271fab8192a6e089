import { CRD, groupKind, type Kind } from '../client/discovery.js';
import { isRecord, listAt, textAt, valueAt, type Json } from '../client/plain-data.js';

/** A declared object. Any part of `content` may be an unresolved output, which ordering ignores. */
export interface DeclaredObject<T> {
  readonly task: T;
  /** As `groupKind` spells it. */
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly content: Json;
}

type KindAndName = readonly [kind: string, name: string | undefined];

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

function podReferences(pod: unknown): KindAndName[] {
  const references: KindAndName[] = [
    ['ServiceAccount', textAt(pod, 'serviceAccountName')],
    ...listAt(pod, 'imagePullSecrets').map((one): KindAndName => ['Secret', textAt(one, 'name')]),
  ];
  const visit = (value: unknown): void => {
    if (!isRecord(value) && !Array.isArray(value)) return;
    for (const [key, part] of Object.entries(value)) {
      const [kind, ...keys] = POD_REFERENCES.get(key) ?? [];
      if (kind) references.push(...keys.map((name): KindAndName => [kind, textAt(part, name)]));
      else visit(part);
    }
  };
  visit(pod);
  return references;
}

const podOf = ({ kind, content }: DeclaredObject<unknown>): unknown =>
  kind === 'Pod'
    ? content.spec
    : (valueAt(content, 'spec', 'template', 'spec') ??
      valueAt(content, 'spec', 'jobTemplate', 'spec', 'template', 'spec'));

/** The declared objects of one cluster, and which of them each needs first. */
export class Ordering<T> {
  readonly #byTask = new Map<T, DeclaredObject<T>>();
  readonly #byName = new Map<string, DeclaredObject<T>>();
  readonly #definitions = new Map<string, DeclaredObject<T>>();

  constructor(objects: readonly DeclaredObject<T>[]) {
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
    const { kind, namespace, content } = object;
    const pod = podOf(object);
    const target = valueAt(content, 'spec', 'scaleTargetRef');
    const role = `${textAt(content, 'roleRef', 'kind')}.rbac.authorization.k8s.io`;
    const inNamespace: KindAndName[] = [
      ...podReferences(pod),
      [role, textAt(content, 'roleRef', 'name')],
      [textAt(target, 'apiVersion') ? groupKind(target as Kind) : '', textAt(target, 'name')],
    ];
    if (kind === 'Secret') {
      const account = 'kubernetes.io/service-account.name';
      inNamespace.push(['ServiceAccount', textAt(content, 'metadata', 'annotations', account)]);
    }
    return [
      this.#definitions.get(kind),
      this.#find(['Namespace', namespace]),
      this.#find(['PriorityClass.scheduling.k8s.io', textAt(pod, 'priorityClassName')]),
      this.#find(['RuntimeClass.node.k8s.io', textAt(pod, 'runtimeClassName')]),
      ...inNamespace.map((reference) => this.#find(reference, namespace)),
      ...this.#backends(object),
    ].flatMap((dependency) => dependency?.task ?? []);
  }

  /** A webhook or an aggregated API is created after its Service, and deleted before it. */
  #backends({ kind, content }: DeclaredObject<T>): (DeclaredObject<T> | undefined)[] {
    const services =
      kind === 'APIService.apiregistration.k8s.io'
        ? [valueAt(content, 'spec', 'service')]
        : listAt(content, 'webhooks').map((hook) => valueAt(hook, 'clientConfig', 'service'));
    return services.map((one) =>
      this.#find(['Service', textAt(one, 'name')], textAt(one, 'namespace')),
    );
  }

  /** An object with no namespace also matches: it is cluster-wide, or may default to this one. */
  #find([kind, name]: KindAndName, namespace = 'default'): DeclaredObject<T> | undefined {
    if (name === undefined) return undefined;
    return this.#byName.get(`${kind}/${namespace}/${name}`) ?? this.#byName.get(`${kind}//${name}`);
  }
}
