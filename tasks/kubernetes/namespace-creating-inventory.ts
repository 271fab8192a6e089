import { TrueupError, type Context } from '../../src/index.js';
import { expectNamespaces } from './apply/checks/new-namespaces.js';
import { managerOf } from './apply/write-object.js';
import { hasStatus, ignoreStatus } from './client/api-error.js';
import type { Kubernetes } from './client/kubernetes.js';
import { checkName } from './client/names.js';
import { mergeAt, type Json } from './client/plain-data.js';
import { KubernetesInventory } from './inventory.js';
import type { KubernetesTask } from './kinds/kubernetes-task.js';

const NAMESPACES = '/api/v1/namespaces';

/**
 * The inventory under `--create-namespace`. Every write starts with the lock, so that is when it
 * creates its own namespace and the connection's. Neither gets a marker, so no stack deletes them.
 */
export class NamespaceCreatingInventory extends KubernetesInventory {
  readonly #connection: Kubernetes;
  readonly #namespace: string | undefined;
  /** By name, the Namespaces that the stack declares. */
  readonly #declared = new Map<string, { task: KubernetesTask; content: Json }>();
  #areCreated = false;

  constructor(
    options: { readonly connection: Kubernetes; readonly namespace?: string },
    tasks: readonly KubernetesTask[],
  ) {
    super({ ...options, createNamespace: true });
    [this.#connection, this.#namespace] = [options.connection, options.namespace];
    for (const object of tasks.flatMap((task) => task.toDeclaredObjects()))
      if (object.kind === 'Namespace') this.#declared.set(object.name, object);
    expectNamespaces(options.connection, async () => {
      const states = await this.#states();
      return [...states.keys()].filter((name) => states.get(name) === 'missing');
    });
  }

  /** The tasks that declare these namespaces. Adopting one would let a destroy delete it. */
  async namespaceTasks(): Promise<KubernetesTask[]> {
    if (this.#declared.size === 0) return [];
    return (await this.#names()).flatMap((name) => this.#declared.get(name)?.task ?? []);
  }

  override async swapLock(
    stack: string,
    version: string,
    text: string | undefined,
  ): Promise<string | undefined> {
    if (text !== undefined && !this.#areCreated) {
      for (const [name, state] of await this.#states())
        if (state !== 'present') await this.#create(name, stack, state === 'missing');
      this.#areCreated = true;
    }
    return super.swapLock(stack, version, text);
  }

  async #names(): Promise<string[]> {
    const name = checkName('namespace', await this.#connection.defaultNamespace());
    return [...new Set([name, this.#namespace ?? name])];
  }

  async #states(): Promise<Map<string, 'present' | 'missing' | 'hidden'>> {
    const states = new Map<string, 'present' | 'missing' | 'hidden'>();
    for (const name of await this.#names()) {
      try {
        const found = await this.#connection.get(`${NAMESPACES}/${encodeURIComponent(name)}`);
        states.set(name, found ? 'present' : 'missing');
      } catch (error) {
        if (!hasStatus(error, 403)) throw error;
        states.set(name, 'hidden');
      }
    }
    return states;
  }

  /**
   * One that the stack declares is applied as declared. Its task then has nothing left to do, which
   * a saved plan allows, where it would refuse an update in place of the creation that it showed.
   */
  async #create(name: string, stack: string, isMissing: boolean): Promise<void> {
    const declared = isMissing ? this.#declared.get(name)?.content : undefined;
    const body = mergeAt({ ...declared, apiVersion: 'v1', kind: 'Namespace' }, ['metadata'], {
      name,
    });
    const created = this.#connection.request(
      declared
        ? {
            method: 'PATCH',
            path: `${NAMESPACES}/${encodeURIComponent(name)}`,
            contentType: 'application/apply-patch+yaml',
            query: { fieldManager: managerOf({ stack } as Context) },
            body,
          }
        : { method: 'POST', path: NAMESPACES, body },
    );
    try {
      await ignoreStatus(created, 409);
    } catch (error) {
      if (!hasStatus(error, 403, 422)) throw error;
      // A user who may neither get nor create namespaces works in one that is there.
      if (!isMissing && error.status === 403) return;
      throw new TrueupError(
        error.status === 403 ? 'ACCESS_DENIED' : 'INVALID_VALUE',
        `The namespace ${name} cannot be created: ${error.message}`,
        { hint: 'Choose another with --namespace, or have it created.' },
      );
    }
  }
}
