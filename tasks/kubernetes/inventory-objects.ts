// Writes the objects of inventories, also into a missing namespace or past a webhook that is down.
import { TrueupError } from '../../src/index.js';
import { hasStatus, ignoreStatus } from './client/api-error.js';
import { pathOf } from './client/discovery.js';
import type { Kubernetes } from './client/kubernetes.js';
import { textAt, type Json } from './client/plain-data.js';
import type { ApiRequest } from './client/transport.js';
import { WebhookExemptions } from './inventory-webhooks.js';

export const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' };
export const LEASES = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' };

type ObjectType = typeof LEASES;

/** The ConfigMaps and Leases of one namespace. */
export class InventoryObjects {
  /** The UID of the namespace, if it was created here. */
  readonly createdIds: string[] = [];
  /** By stack. */
  readonly #exemptions = new Map<string, WebhookExemptions>();

  /** If `knownNamespace` is undefined, it becomes the connection's at first use. */
  constructor(
    private readonly cluster: Kubernetes,
    public knownNamespace: string | undefined,
    private readonly createsNamespace: boolean,
  ) {}

  async namespace(): Promise<string> {
    return (this.knownNamespace ??= await this.cluster.defaultNamespace());
  }

  /** Its namespace, if the user can see that it does not exist. */
  async missingNamespaces(): Promise<string[]> {
    const name = await this.namespace();
    try {
      return (await this.cluster.get(`/api/v1/namespaces/${encodeURIComponent(name)}`))
        ? []
        : [name];
    } catch (error) {
      if (hasStatus(error, 403)) return [];
      throw error;
    }
  }

  async path(type: ObjectType, name?: string): Promise<string> {
    return pathOf(type, await this.namespace(), name);
  }

  /** Creates an object, or replaces the version of it that its metadata names. */
  async put(
    stack: string,
    type: ObjectType,
    object: Json & { metadata: { name: string; resourceVersion: string | undefined } },
  ): Promise<Json> {
    const { name, resourceVersion } = object.metadata;
    const call = {
      method: resourceVersion ? 'PUT' : 'POST',
      path: await this.path(type, resourceVersion && name),
      body: { apiVersion: type.apiVersion, kind: type.kind, ...object },
    } as const;
    try {
      return await this.#write(stack, call);
    } catch (error) {
      if (resourceVersion || !hasStatus(error, 404)) throw error;
      await this.#createNamespace();
      return this.#write(stack, call);
    }
  }

  /** Given a version, it deletes no other. */
  async delete(
    stack: string,
    type: ObjectType,
    name: string,
    resourceVersion?: string,
  ): Promise<Json> {
    const body = resourceVersion ? { preconditions: { resourceVersion } } : undefined;
    return this.#write(stack, { method: 'DELETE', path: await this.path(type, name), body });
  }

  /** Puts the stack's webhooks back as they are declared. */
  async withdrawExemptions(stack: string): Promise<void> {
    await this.#exemptions.get(stack)?.withdraw();
  }

  async #write(stack: string, call: ApiRequest): Promise<Json> {
    const namespace = await this.namespace();
    if (!this.#exemptions.has(stack))
      this.#exemptions.set(stack, new WebhookExemptions(this.cluster, stack, namespace));
    return this.#exemptions.get(stack)!.send(() => this.cluster.request(call));
  }

  /** It gets no marker, so that no stack deletes the namespace that holds its inventory. */
  async #createNamespace(): Promise<void> {
    const name = await this.namespace();
    if (!this.createsNamespace) {
      throw new TrueupError(
        'INVENTORY_FAILED',
        `The inventory's namespace, ${name}, does not exist.`,
        {
          hint: 'Pass --create-namespace (the createNamespace option), or choose another with --inventory-namespace (the namespace option).',
        },
      );
    }
    const body = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    const creating = this.cluster.request({ method: 'POST', path: '/api/v1/namespaces', body });
    const uid = textAt(await ignoreStatus(creating, 409), 'metadata', 'uid');
    if (uid) this.createdIds.push(uid);
  }
}
