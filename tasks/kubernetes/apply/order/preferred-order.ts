// The order between controllers and what they serve. No field states it, so it is inferred, and the
// engine drops an edge that would close a cycle. The engine cannot see that a pod needs a later
// object to get ready, so each rule here stands back where the manifests suggest that.
import { CRD } from '../../client/discovery.js';
import { listAt, textAt, valueAt } from '../../client/plain-data.js';
import { JOB } from '../readiness/jobs.js';
import { API_SERVICE, backends, type DeclaredObject, type Ordering } from './ordering.js';
import { isCustom, resourceOf } from './resources.js';
import { covers, isClientOf, isWebhookConfiguration, isWrittenFor, MUTATING } from './webhooks.js';
import { hasPods, Workloads } from './workloads.js';

/** For each declared object, the others that had better be ready before it is written. */
export class PreferredOrder<T> {
  readonly #workloads: Workloads<T>;
  readonly #edges = new Map<T, Set<T>>();

  constructor(private readonly ordering: Ordering<T>) {
    this.#workloads = new Workloads(ordering);
    const byKind = new Map<string, DeclaredObject<T>[]>();
    for (const object of ordering.objects) {
      const { kind } = object;
      if (hasPods(object)) this.#add(object, this.#workloads.rights.bindingsOf(object));
      if (isWebhookConfiguration(kind) || kind === API_SERVICE) this.#register(object);
      if (!byKind.has(kind)) byKind.set(kind, []);
      byKind.get(kind)!.push(object);
    }
    for (const [kind, objects] of byKind)
      if (isCustom(kind)) this.#serve(kind, objects, byKind.get(API_SERVICE) ?? []);
  }

  of(task: T): Iterable<T> {
    return this.#edges.get(task) ?? [];
  }

  #add({ task }: DeclaredObject<T>, firsts: readonly DeclaredObject<T>[]): void {
    for (const first of firsts)
      this.#edges.set(task, (this.#edges.get(task) ?? new Set<T>()).add(first.task));
  }

  /** Custom objects come after their operator, their conversion webhook and their aggregated API. */
  #serve(
    kind: string,
    objects: readonly DeclaredObject<T>[],
    apiServices: readonly DeclaredObject<T>[],
  ): void {
    const { group } = resourceOf(this.ordering, kind);
    const conversion = valueAt(this.ordering.definitionOf(kind)?.content, 'spec', 'conversion');
    const service = valueAt(conversion, 'webhook', 'clientConfig', 'service');
    const [name, namespace] = [textAt(service, 'name'), textAt(service, 'namespace')];
    const converter = { kind: 'Service', name, namespace };
    const operators = this.#workloads.operatorsOf(kind);
    const converters = this.#workloads.behind(converter);
    const routes = [
      ...apiServices.filter(({ content }) => valueAt(content, 'spec', 'group') === group),
      this.ordering.find(converter, namespace) ?? [],
    ].flat();
    for (const object of objects) {
      const servers = [...operators.mayBeIn(object.namespace), ...converters];
      const independent = servers.filter((one) => !this.#workloads.suppliersOf(one).has(group));
      this.#add(object, [...independent, ...routes]);
    }
    // An operator fails to start while a kind that it watches is not served.
    const definition = this.ordering.definitionOf(kind);
    if (definition) for (const one of operators.mayBeIn(undefined)) this.#add(one, [definition]);
  }

  /** A webhook configuration or an APIService comes after the pods that it sends requests to. */
  #register(registration: DeclaredObject<T>): void {
    const webhooks = listAt(registration.content, 'webhooks');
    const servers = [...new Set(backends(registration).flatMap((s) => this.#workloads.behind(s)))];
    const wouldBlock = (server: DeclaredObject<T>): boolean =>
      webhooks.some(
        (one) => valueAt(one, 'failurePolicy') !== 'Ignore' && covers(this.ordering, one, server),
      );
    const awaited = servers.filter((one) => wouldBlock(one) || !this.#mayNeed(one, registration));
    this.#add(registration, awaited);
    if (webhooks.length > 0) this.#cover(registration, servers, awaited.length === servers.length);
  }

  /**
   * Whether a workload may not get ready until the registration exists: it writes its CA there, or
   * it lacks a Secret, which a controller that does so may be making.
   */
  #mayNeed(workload: DeclaredObject<T>, { kind, name }: DeclaredObject<T>): boolean {
    const workloads = this.#workloads;
    const resource = resourceOf(this.ordering, kind);
    const { rights } = workloads;
    if (rights.grantsToWrite(workload, resource, name).length > 0) return true;
    return (
      workloads.lacksSomething(workload) &&
      workloads.suppliersOf(workload).size === 0 &&
      workloads.servers.some((one) => rights.namedGrantsToWrite(one, resource, name).length > 0)
    );
  }

  /**
   * Puts each object that a configuration covers on one side of it. What the webhook is there to
   * serve comes after it. The rest comes before, where a webhook that is down cannot block it.
   */
  #cover(
    configuration: DeclaredObject<T>,
    servers: readonly DeclaredObject<T>[],
    mayWait: boolean,
  ): void {
    const [ordering, workloads] = [this.ordering, this.#workloads];
    const suppliers = new Set(servers.flatMap((one) => [...workloads.suppliersOf(one)]));
    const mutates =
      configuration.kind === MUTATING && !servers.some((one) => workloads.lacksSomething(one));
    const awaitsCa = this.#getsCaFromJob(configuration);
    const ownNeeds = this.#neededBy([configuration, ...servers]);
    for (const object of ordering.objects) {
      const covering = listAt(configuration.content, 'webhooks').filter((one) =>
        covers(ordering, one, object),
      );
      if (covering.length === 0 || ownNeeds.has(object.task)) continue;
      const resource = resourceOf(ordering, object.kind);
      if (suppliers.has(resource.group)) continue;
      const isServed = (webhook: unknown): boolean =>
        (isCustom(object.kind) && isWrittenFor(webhook, resource)) ||
        (mutates && object.kind !== CRD && isClientOf(webhook, object));
      if (!awaitsCa && covering.some(isServed)) this.#add(object, [configuration]);
      else if (mayWait && !this.#mayStall(object, configuration))
        this.#add(configuration, [object]);
    }
  }

  /** Such a webhook refuses everything until that Job has run, which as a hook is after the rest. */
  #getsCaFromJob({ kind, name, content }: DeclaredObject<T>): boolean {
    const resource = resourceOf(this.ordering, kind);
    const refuses = (webhook: unknown): boolean =>
      valueAt(webhook, 'failurePolicy') !== 'Ignore' &&
      !valueAt(webhook, 'clientConfig', 'caBundle');
    const writesIt = (one: DeclaredObject<T>): boolean =>
      one.kind === JOB && this.#workloads.rights.namedGrantsToWrite(one, resource, name).length > 0;
    return listAt(content, 'webhooks').some(refuses) && this.ordering.objects.some(writesIt);
  }

  #mayStall(object: DeclaredObject<T>, configuration: DeclaredObject<T>): boolean {
    if (!hasPods(object)) return false;
    return this.#workloads.lacksSomething(object) || this.#mayNeed(object, configuration);
  }

  /** These objects' tasks, their bindings, and all that those depend on. */
  #neededBy(objects: readonly DeclaredObject<T>[]): Set<T> {
    const bindings = objects.filter(hasPods).flatMap((o) => this.#workloads.rights.bindingsOf(o));
    const needed = new Set([...objects, ...bindings].map(({ task }) => task));
    for (const task of needed)
      for (const one of this.ordering.dependenciesOf(task)) needed.add(one);
    return needed;
  }
}
