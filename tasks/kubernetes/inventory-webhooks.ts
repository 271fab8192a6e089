// Gets an inventory past the stack's own admission webhooks while they are down. Otherwise the stack
// could neither mend nor remove them, since each write is recorded first, under the lock.
import { setTimeout as sleep } from 'node:timers/promises';
import { TrueupError } from '../../src/index.js';
import { markerOf } from './apply/marker.js';
import { hasStatus, ignoreStatus } from './client/api-error.js';
import { pathOf } from './client/discovery.js';
import { EXEMPTION, otherConditions } from './client/exemption.js';
import type { Kubernetes } from './client/kubernetes.js';
import { listAt, textAt, type Json } from './client/plain-data.js';
import { nameOf, placeOf } from './inventory-parts.js';

const CONFIGURATIONS = ['validating', 'mutating'].map((type) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  plural: `${type}webhookconfigurations`,
}));
/** Not the stack's manager, so that applying the configuration leaves the condition in place. */
const MANAGER = 'trueup-inventory';
/** The pauses, in milliseconds, while every API server learns of an exemption. */
const PAUSES = [50, 100, 250, 500, 1000, 2000, 4000];
/** The server's `Status` does not name the webhook anywhere else. */
const UNREACHABLE = /failed calling webhook "([^"]+)"/;

interface Configuration {
  /** As kubectl takes it: `validatingwebhookconfigurations/policy`. */
  readonly label: string;
  readonly path: string;
  readonly object: Json;
}

const hasName =
  (name: string) =>
  (item: unknown): boolean =>
    textAt(item, 'name') === name;

/**
 * Exempts the ConfigMaps and the Lease of one inventory, by namespace and name, from a webhook that
 * carries the stack's marker and cannot be called. It lasts until the lock is released. A webhook
 * that answers is obeyed, and nothing else that the webhook covers gets past it.
 */
export class WebhookExemptions {
  /** The names of the webhooks that have an exemption from here. */
  readonly #granted = new Set<string>();
  #mayList = true;

  constructor(
    private readonly cluster: Kubernetes,
    private readonly stack: string,
    private readonly namespace: string,
  ) {}

  /** Sends a write of the inventory. A write that admission has refused has had no effect. */
  async send(write: () => Promise<Json>): Promise<Json> {
    const tries = new Map<string, number>();
    for (;;) {
      try {
        return await write();
      } catch (error) {
        const webhook = hasStatus(error, 500) && UNREACHABLE.exec(error.message)?.[1];
        if (!webhook) throw error;
        const tried = tries.get(webhook) ?? 0;
        tries.set(webhook, tried + 1);
        const holders = await this.#configurationsWith(webhook);
        if (tried === PAUSES.length || !(await this.#grant(webhook, holders)))
          throw this.#blocked(error, webhook, holders);
        await sleep(PAUSES[tried]);
      }
    }
  }

  /** One that cannot be taken back, as after a kill, goes with its webhook or the next exemption. */
  async withdraw(): Promise<void> {
    for (const webhook of this.#granted) {
      this.#granted.delete(webhook);
      try {
        for (const holder of await this.#configurationsWith(webhook))
          if (this.#isOwn(holder)) await this.#setExemption(holder, webhook, false);
      } catch {
        // The run's work is done, and the exemption covers nothing but the inventory.
      }
    }
  }

  /** False if the stack has no such webhook, or may not change it. */
  async #grant(webhook: string, holders: readonly Configuration[]): Promise<boolean> {
    const own = holders.filter((holder) => this.#isOwn(holder));
    try {
      // After a conflict, the next try reads the configuration again.
      for (const holder of own)
        await ignoreStatus(this.#setExemption(holder, webhook, true), 404, 409);
    } catch (error) {
      // A server before 1.28 has no match conditions.
      if (hasStatus(error, 400, 403, 422)) return false;
      throw error;
    }
    if (own.length > 0) this.#granted.add(webhook);
    // With none left, it has just been deleted, and the server has yet to notice.
    return own.length > 0 || (holders.length === 0 && this.#mayList);
  }

  async #configurationsWith(webhook: string): Promise<Configuration[]> {
    const found: Configuration[] = [];
    for (const type of CONFIGURATIONS) {
      const objects = await ignoreStatus(
        this.cluster.list({ path: pathOf(type), showsExemptions: true }),
        403,
      );
      if (!objects) this.#mayList = false;
      for (const object of objects ?? []) {
        if (!listAt(object, 'webhooks').some(hasName(webhook))) continue;
        const name = textAt(object, 'metadata', 'name');
        found.push({
          label: `${type.plural}/${name}`,
          path: pathOf(type, undefined, name),
          object,
        });
      }
    }
    return found;
  }

  #isOwn({ object }: Configuration): boolean {
    const [marker, place] = [markerOf(object), placeOf(this.namespace)];
    return marker?.stack === this.stack && (marker.place ?? place) === place;
  }

  /** The version in the patch makes sure that the marker and the list are still as they were read. */
  async #setExemption(
    { path, object }: Configuration,
    webhook: string,
    exempt: boolean,
  ): Promise<void> {
    const index = listAt(object, 'webhooks').findIndex(hasName(webhook));
    const conditions = listAt(object, 'webhooks', index, 'matchConditions');
    const wanted = exempt ? this.#expression() : undefined;
    if (textAt(conditions.find(hasName(EXEMPTION)), 'expression') === wanted) return;
    const value = otherConditions(listAt(object, 'webhooks')[index]);
    if (wanted) value.push({ name: EXEMPTION, expression: wanted });
    await this.cluster.request({
      method: 'PATCH',
      path,
      query: { fieldManager: MANAGER, fieldValidation: 'Strict' },
      contentType: 'application/json-patch+json',
      body: [
        {
          op: 'replace',
          path: '/metadata/resourceVersion',
          value: textAt(object, 'metadata', 'resourceVersion'),
        },
        { op: 'add', path: `/webhooks/${index}/matchConditions`, value },
      ],
    });
  }

  /** In CEL: true for every request but those for this inventory. */
  #expression(): string {
    const [name, quote] = [nameOf(this.stack), JSON.stringify];
    const isInventory = [
      `has(request.namespace) && request.namespace == ${quote(this.namespace)}`,
      'request.resource.resource in ["configmaps", "leases"]',
      `has(request.name) && (request.name == ${quote(name)} || request.name.startsWith(${quote(`${name}.part-`)}))`,
    ];
    return `!(${isInventory.join(' && ')})`;
  }

  #blocked(cause: unknown, webhook: string, holders: readonly Configuration[]): TrueupError {
    const where =
      holders.length > 0 ? ` in ${holders.map(({ label }) => label).join(' and ')}` : '';
    const isOthers = holders.length > 0 && !holders.some((holder) => this.#isOwn(holder));
    return new TrueupError(
      'INVENTORY_FAILED',
      `The inventory cannot be written while the webhook ${webhook}${where} is down${isOthers ? ", and that is not this stack's to change" : ''}. ${(cause as Error).message}`,
      {
        hint: `Bring its server back, delete its configuration, or give it a namespaceSelector that leaves out ${this.namespace}.`,
        cause,
      },
    );
  }
}
