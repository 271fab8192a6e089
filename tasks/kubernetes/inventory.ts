import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import {
  checkOptions,
  milliseconds,
  TrueupError,
  type Duration,
  type InventoryStore,
  type OtherInventory,
  type StoredLock,
} from '../../src/index.js';
import { ignoreStatus } from './client/api-error.js';
import { pathOf } from './client/discovery.js';
import { expectNamespaces } from './apply/checks/new-namespaces.js';
import { Kubernetes } from './client/kubernetes.js';
import { checkName } from './client/names.js';
import { textAt, valueAt, type Json } from './client/plain-data.js';
import { CONFIG_MAPS, InventoryObjects, LEASES } from './inventory-objects.js';
import {
  byName,
  inventoriesIn,
  nameOf,
  partName,
  partsOf,
  placeOf,
  textOf,
} from './inventory-parts.js';

/** Where a `KubernetesInventory` keeps its objects. */
export interface KubernetesInventoryOptions {
  /** The cluster that holds it. The default is `new Kubernetes()`. */
  readonly connection?: Kubernetes;
  /** The default is the connection's. It has to exist, unless `createNamespace` is set. */
  readonly namespace?: string;
  /** Creates a missing namespace at the first write. The stack does not own it, so it stays. */
  readonly createNamespace?: boolean;
  /** How long the lock outlasts a holder that has gone silent. The default is one minute. */
  readonly lockExpiry?: Duration;
}

const ACCESS_REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
};
const LABEL = 'trueup/inventory';
const HOLDER = 'trueup/holder';
const UNLOCKED = 'none';

/** Text of this size fits in an object even if it does not compress. */
const PART = 900_000;
/** An append rewrites the last part, so the parts that it makes are kept small. */
const APPENDED_PART = 64_000;

/** The end of an inventory, where the next append goes. */
interface Tail {
  readonly generation: string;
  readonly index: number;
  readonly bytes: Buffer;
  /** Undefined while that part does not exist. */
  readonly version?: string | undefined;
}

const versionOf = (object: unknown): string | undefined =>
  textAt(object, 'metadata', 'resourceVersion');

/** The spec is only for display by `kubectl get lease`. The annotation holds the lock. */
function leaseSpec(lock: string): Json {
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  try {
    const { host, pid, expires } = JSON.parse(lock) as Record<string, string>;
    const seconds = Math.max(1, Math.round((Date.parse(expires!) - Date.now()) / 1000));
    return { holderIdentity: `${host}_${pid}`, leaseDurationSeconds: seconds, renewTime };
  } catch {
    return { renewTime };
  }
}

/**
 * Keeps inventories in ConfigMaps, and locks in Leases. The text is cut into compressed parts. The
 * head holds the first and names the generation of the others, so one write switches to a new text.
 */
export class KubernetesInventory implements InventoryStore {
  /** As given in the options. */
  readonly lockExpiry: Duration | undefined;
  readonly #cluster: Kubernetes;
  readonly #objects: InventoryObjects;
  readonly #tails = new Map<string, Tail>();

  constructor(options: KubernetesInventoryOptions = {}) {
    if (options instanceof Kubernetes || ('connection' in options && !options.connection)) {
      throw new TrueupError(
        'INVALID_OPTION',
        'KubernetesInventory takes a connection as an option.',
        {
          hint: 'Write new KubernetesInventory({ connection: new Kubernetes({ context }), namespace }).',
        },
      );
    }
    const others = ['connection', 'createNamespace', 'lockExpiry'];
    checkOptions('KubernetesInventory', options, ['namespace'], others);
    const { createNamespace = false } = options;
    if (typeof createNamespace !== 'boolean') {
      throw new TrueupError(
        'INVALID_OPTION',
        'The createNamespace of KubernetesInventory must be true or false.',
        { hint: 'Name the namespace with the namespace option.' },
      );
    }
    if (options.lockExpiry !== undefined) milliseconds(options.lockExpiry, 'lockExpiry');
    this.lockExpiry = options.lockExpiry;
    this.#cluster = options.connection ?? new Kubernetes();
    const namespace =
      'namespace' in options ? checkName('namespace', options.namespace) : undefined;
    this.#objects = new InventoryObjects(this.#cluster, namespace, createNamespace);
    if (createNamespace) expectNamespaces(this.#cluster, () => this.#objects.missingNamespaces());
  }

  describe(stack: string): string {
    const namespace = this.#objects.knownNamespace;
    return `ConfigMap ${namespace ? `${namespace}/` : ''}${nameOf(stack)}`;
  }

  async read(stack: string): Promise<string | undefined> {
    this.#tails.delete(stack);
    const parts = this.#current(stack, await this.#list(stack));
    return parts.length === 0 ? undefined : textOf(parts);
  }

  async place(): Promise<string> {
    return placeOf(await this.#objects.namespace());
  }

  /** The UID of its namespace, if it has created that. */
  createdIds(): readonly string[] {
    return this.#objects.createdIds;
  }

  /** Those of all namespaces, or of its own if the user may not list the others. */
  async readOthers(stack: string): Promise<OtherInventory[]> {
    const list = (path: string): Promise<Json[]> =>
      this.#cluster.list({ path, query: { labelSelector: LABEL } });
    const all =
      ((await this.#mayListEverywhere()) && (await ignoreStatus(list(pathOf(CONFIG_MAPS)), 403))) ||
      (await list(await this.#objects.path(CONFIG_MAPS)));
    const here = await this.place();
    return inventoriesIn(all).filter((other) => other.stack !== stack || other.place !== here);
  }

  async write(stack: string, text: string | undefined): Promise<void> {
    this.#tails.delete(stack);
    const old = await this.#list(stack);
    const head = nameOf(stack);
    if (text === undefined) await this.#deletePart(stack, head);
    else {
      const [bytes, generation] = [Buffer.from(text), randomBytes(6).toString('hex')];
      const count = Math.max(1, Math.ceil(bytes.length / PART));
      const slice = (index: number): Buffer => bytes.subarray(index * PART, (index + 1) * PART);
      for (let index = 1; index < count; index++)
        await this.#save(stack, partName(stack, generation, index), slice(index));
      const data = { stack, generation, parts: String(count) };
      await this.#save(stack, head, slice(0), versionOf(old.get(head)), data);
      this.#tails.set(stack, { generation, index: count, bytes: Buffer.alloc(0) });
    }
    for (const name of old.keys()) if (name !== head) await this.#deletePart(stack, name);
  }

  async append(stack: string, text: string): Promise<void> {
    let tail = this.#tails.get(stack) ?? (await this.#findTail(stack));
    this.#tails.delete(stack);
    for (let rest = Buffer.from(text); rest.length > 0;) {
      const { generation, index } = tail;
      const room = APPENDED_PART - tail.bytes.length;
      const bytes = Buffer.concat([tail.bytes, rest.subarray(0, room)]);
      const saved = await this.#save(
        stack,
        partName(stack, generation, index),
        bytes,
        tail.version,
      );
      rest = rest.subarray(room);
      tail =
        bytes.length < APPENDED_PART
          ? { generation, index, bytes, version: versionOf(saved) }
          : { generation, index: index + 1, bytes: Buffer.alloc(0) };
    }
    this.#tails.set(stack, tail);
  }

  async readLock(stack: string): Promise<StoredLock> {
    const lease = await this.#cluster.get(await this.#objects.path(LEASES, nameOf(stack)));
    return {
      text: textAt(lease, 'metadata', 'annotations', HOLDER),
      version: versionOf(lease) ?? UNLOCKED,
    };
  }

  /** Releasing deletes the Lease. A missing Lease always has one version, which means "free". */
  async swapLock(
    stack: string,
    version: string,
    text: string | undefined,
  ): Promise<string | undefined> {
    const name = nameOf(stack);
    const resourceVersion = version === UNLOCKED ? undefined : version;
    if (text === undefined) {
      if (!resourceVersion)
        return (await this.readLock(stack)).version === version ? version : undefined;
      const releasing = this.#objects.delete(stack, LEASES, name, resourceVersion);
      if (!(await ignoreStatus(releasing, 404, 409))) return undefined;
      await this.#objects.withdrawExemptions(stack);
      return UNLOCKED;
    }
    // An update of a Lease that is gone would create it, whatever the version.
    if (resourceVersion && (await this.readLock(stack)).version !== version) return undefined;
    const lease = {
      metadata: { name, resourceVersion, annotations: { [HOLDER]: text } },
      spec: leaseSpec(text),
    };
    let taken: Json | undefined;
    try {
      return versionOf((taken = await ignoreStatus(this.#objects.put(stack, LEASES, lease), 409)));
    } finally {
      // No release follows a lock that was never taken.
      if (!taken && !resourceVersion) await this.#objects.withdrawExemptions(stack);
    }
  }

  /** It asks first, since a refused request would stand in the cluster's audit log at every run. */
  async #mayListEverywhere(): Promise<boolean> {
    const spec = { resourceAttributes: { verb: 'list', resource: CONFIG_MAPS.plural } };
    const { plural, ...kind } = ACCESS_REVIEWS;
    const path = `/apis/${kind.apiVersion}/${plural}`;
    // A webhook for all resources gets this request too, and fails it with 500 while it is down.
    const review = await ignoreStatus(
      this.#cluster.request({ method: 'POST', path, body: { ...kind, spec } }),
      403,
      500,
    );
    return valueAt(review, 'status', 'allowed') !== false;
  }

  /** A list is a consistent snapshot, so a reader never sees half of a write. */
  async #list(stack: string): Promise<Map<string, Json>> {
    const query = { labelSelector: `${LABEL}=${nameOf(stack)}` };
    return byName(await this.#cluster.list({ path: await this.#objects.path(CONFIG_MAPS), query }));
  }

  /** The head and the parts of its generation, in order. */
  #current(stack: string, objects: ReadonlyMap<string, Json>): Json[] {
    const parts = partsOf(stack, objects);
    const [head] = parts;
    const generation = textAt(head, 'data', 'generation') ?? '';
    const later = [...objects.keys()].filter((name) => name.includes(`.part-${generation}-`));
    if (!head || parts.length >= Math.max(Number(valueAt(head, 'data', 'parts')), later.length + 1))
      return parts;
    throw new TrueupError(
      'INVENTORY_DAMAGED',
      `The ConfigMap ${partName(stack, generation, parts.length)} is missing.`,
      {
        hint: `Restore it, or delete the ${this.describe(stack)}: the next apply takes back what the stack created.`,
      },
    );
  }

  async #findTail(stack: string): Promise<Tail> {
    const parts = this.#current(stack, await this.#list(stack));
    const generation = textAt(parts, 0, 'data', 'generation');
    if (generation === undefined) throw new Error('there is no inventory to append to');
    return { generation, index: parts.length, bytes: Buffer.alloc(0) };
  }

  #save(
    stack: string,
    name: string,
    bytes: Buffer,
    resourceVersion?: string,
    data?: Json,
  ): Promise<Json> {
    const metadata = { name, resourceVersion, labels: { [LABEL]: nameOf(stack) } };
    const binaryData = { gzip: gzipSync(bytes).toString('base64') };
    return this.#objects.put(stack, CONFIG_MAPS, { metadata, data, binaryData });
  }

  async #deletePart(stack: string, name: string): Promise<void> {
    await ignoreStatus(this.#objects.delete(stack, CONFIG_MAPS, name), 404);
  }
}
