import { CRD, groupKind, type Kind } from '../client/discovery.js';
import { at, isRecord, listAt, textAt, type Json } from '../client/plain-data.js';

/** A declared object. Any part of `content` may still be an output, and is then passed over. */
export interface Outline<T> {
  readonly task: T;
  /** As `groupKind` spells it. */
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly content: Json;
}

type Need = readonly [kind: string, name: string | undefined];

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

function podNeeds(pod: unknown): Need[] {
  const needs: Need[] = [
    ['ServiceAccount', textAt(pod, 'serviceAccountName')],
    ...listAt(pod, 'imagePullSecrets').map((one): Need => ['Secret', textAt(one, 'name')]),
  ];
  const visit = (value: unknown): void => {
    if (!isRecord(value) && !Array.isArray(value)) return;
    for (const [key, part] of Object.entries(value)) {
      const [kind, ...keys] = POD_REFERENCES.get(key) ?? [];
      if (kind) needs.push(...keys.map((name): Need => [kind, textAt(part, name)]));
      else visit(part);
    }
  };
  visit(pod);
  return needs;
}

const podOf = ({ kind, content }: Outline<unknown>): unknown =>
  kind === 'Pod'
    ? content.spec
    : (at(content, 'spec', 'template', 'spec') ??
      at(content, 'spec', 'jobTemplate', 'spec', 'template', 'spec'));

/** The declared objects of one cluster, and which of them each needs first. */
export class Ordering<T> {
  readonly #outlines = new Map<T, Outline<T>>();
  readonly #byName = new Map<string, Outline<T>>();
  readonly #definitions = new Map<string, Outline<T>>();

  constructor(outlines: readonly Outline<T>[]) {
    for (const outline of outlines) {
      const { task, kind, namespace = '', name, content } = outline;
      this.#outlines.set(task, outline);
      this.#byName.set(`${kind}/${namespace}/${name}`, outline);
      if (kind !== CRD) continue;
      const defined = [textAt(content, 'spec', 'names', 'kind'), textAt(content, 'spec', 'group')];
      this.#definitions.set(defined.join('.'), outline);
    }
  }

  needsOf(task: T): T[] {
    const outline = this.#outlines.get(task);
    if (!outline || outline.kind === 'Namespace') return [];
    const { kind, namespace, content } = outline;
    const pod = podOf(outline);
    const target = at(content, 'spec', 'scaleTargetRef');
    const role = `${textAt(content, 'roleRef', 'kind')}.rbac.authorization.k8s.io`;
    const nearby: Need[] = [
      ...podNeeds(pod),
      [role, textAt(content, 'roleRef', 'name')],
      [textAt(target, 'apiVersion') ? groupKind(target as Kind) : '', textAt(target, 'name')],
    ];
    if (kind === 'Secret') {
      const account = 'kubernetes.io/service-account.name';
      nearby.push(['ServiceAccount', textAt(content, 'metadata', 'annotations', account)]);
    }
    return [
      this.#definitions.get(kind),
      this.#find(['Namespace', namespace]),
      this.#find(['PriorityClass.scheduling.k8s.io', textAt(pod, 'priorityClassName')]),
      this.#find(['RuntimeClass.node.k8s.io', textAt(pod, 'runtimeClassName')]),
      ...nearby.map((need) => this.#find(need, namespace)),
      ...this.#backends(outline),
    ].flatMap((needed) => needed?.task ?? []);
  }

  /** A webhook or an aggregated API comes after its Service, and so goes before it. */
  #backends({ kind, content }: Outline<T>): (Outline<T> | undefined)[] {
    const services =
      kind === 'APIService.apiregistration.k8s.io'
        ? [at(content, 'spec', 'service')]
        : listAt(content, 'webhooks').map((hook) => at(hook, 'clientConfig', 'service'));
    return services.map((one) =>
      this.#find(['Service', textAt(one, 'name')], textAt(one, 'namespace')),
    );
  }

  /** One that names no namespace is cluster-wide, or may turn out to be in this one. */
  #find([kind, name]: Need, namespace = 'default'): Outline<T> | undefined {
    if (name === undefined) return undefined;
    return this.#byName.get(`${kind}/${namespace}/${name}`) ?? this.#byName.get(`${kind}//${name}`);
  }
}
