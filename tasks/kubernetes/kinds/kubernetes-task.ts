import { isDeepStrictEqual } from 'node:util';
import {
  buildChanges,
  field,
  isKnown,
  t,
  Task,
  TrueupError,
  TryAgainLater,
  type ChangeSet,
  type Context,
  type TaskLookup,
} from '../../../src/index.js';
import { align } from '../apply/align.js';
import { explainRefusal, hasStatus } from '../client/api-error.js';
import { checkDefinition, checkNamespace } from '../apply/cascade.js';
import { addressOf, CRD, findKind, groupKind, pathOf, type Kind } from '../client/discovery.js';
import type { Whereabouts } from '../client/feed.js';
import { at, mapRecord, omit, put, textAt, type Json } from '../client/plain-data.js';
import { Kubernetes } from '../client/kubernetes.js';
import { toFields, toObject, toSend, type Layout } from '../apply/layout.js';
import { LAST_APPLIED, Ownership } from '../apply/managed-fields.js';
import { checkName, checkNamespaceName, lastSegment, objectKey } from '../client/names.js';
import { Ordering, type Outline } from '../apply/ordering.js';
import { readiness } from '../apply/readiness.js';
import { readObject, type Place } from '../apply/read-object.js';
import { Review } from '../apply/server-diff.js';
import { checkNamespaceExists, checkServed, notServed, promiseKind } from '../apply/prerequisites.js';
import { awaitEstablished, create, managerOf, MARKER, remove, restart, update } from '../apply/write-object.js';

const METADATA: Layout = {
  metadata: {
    path: ['metadata'],
    read: (metadata) => omit(metadata as Json, 'managedFields', 'labels', 'annotations'),
  },
  labels: { path: ['metadata', 'labels'] },
  // kubectl's copy of the manifest may hold secrets.
  annotations: {
    path: ['metadata', 'annotations'],
    read: (all) => omit(all as Json, LAST_APPLIED),
  },
};
const MARKED = ['metadata', 'annotations', MARKER];
const ROLLING = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/** How long a write waits for a namespace or a kind that another task may be about to bring. */
const PATIENCE = 10_000;

const orderings = new WeakMap<object, Ordering<KubernetesTask>>();

/**
 * What all Kubernetes tasks share: each is one object, written by server-side apply. The task's name
 * is the object's, or `namespace/name`. For a kind with no task of its own, use `KubernetesObject`.
 */
export abstract class KubernetesTask extends Task {
  static override readonly uniqueName = true;

  /** A name or a `Namespace`. The default is the connection's. */
  @field({ identity: true }) namespace?: string | KubernetesTask;
  /** Labels that others have set are left alone. */
  @field(t.map(t.string, { merge: true })) labels?: Record<string, string>;
  /** Annotations that others have set are left alone. */
  @field(t.map(t.string, { merge: true })) annotations?: Record<string, string>;
  /** The rest of `metadata`, such as `finalizers`. */
  @field(t.partialJson) metadata?: Json;
  /** Assigned by the cluster. If it is given, that very object must exist. */
  @field(t.string, { id: true }) uid?: string;
  /** The object's `status`, as an output. */
  @field({ output: true }) status?: Json;

  #live: Json | undefined;
  #lastRead: { place: Place; manager: string } | undefined;
  #slots: Layout | undefined;
  #declared: Json | undefined;
  #firstMiss: number | undefined;
  /** What `checkChanges` has reviewed is what `apply` sends. */
  readonly #reviewed = new WeakMap<object, { object: Json; echoes: boolean }>();

  /** @internal */
  abstract objectKind(): Kind;

  /** @internal Where in the object the fields of the subclass lie. */
  protected abstract layout(): Layout;

  /** `apps/v1/Deployment/web`. Unlike the UID, this is known before the object exists. */
  override compareWithId(): unknown {
    const { apiVersion, kind } = this.objectKind();
    return `${apiVersion}/${kind}/${lastSegment(this.name)}`;
  }

  override findDependencies(stack: TaskLookup): Task[] {
    const all = stack.all(KubernetesTask);
    if (!orderings.has(all)) orderings.set(all, new Ordering(all.flatMap((one) => one.outline())));
    return orderings.get(all)!.needsOf(this);
  }

  override async locate(ctx: Context): Promise<string> {
    const place = await this.#place(ctx);
    const namespace = place ? place.namespace : await this.#namespace(ctx);
    return addressOf(ctx, this.objectKind(), namespace, lastSegment(this.name));
  }

  async find(ctx: Context): Promise<Json | undefined> {
    const place = await this.#place(ctx);
    const live = (this.#live = place && (await readObject(ctx, place)));
    this.#lastRead = place && { place, manager: managerOf(ctx) };
    return live && this.#found(live, managerOf(ctx));
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Json>): Promise<void> {
    const [layout, fields, kind] = [this.#layout(), this.#fields(), this.objectKind()];
    if (!isKnown([kind, this.#declaredNamespace()])) return;
    const declared = toObject(layout, fields);
    if (groupKind(kind) === CRD) await promiseKind(ctx, declared);
    const place = await this.#place(ctx);
    await checkServed(ctx, kind, place?.served);
    const live = changes.actual && this.#live;
    if (!live && this.#declaredNamespace()) await checkNamespaceExists(ctx, place?.namespace);
    const mark = (object: Json): Json =>
      !live || at(live, ...MARKED) === ctx.stack ? put(object, MARKED, ctx.stack) : object;
    let object = mark(declared);
    if (live && place) {
      if (at(live, 'metadata', 'deletionTimestamp'))
        ctx.notice('It is being deleted. Apply again once it is gone.');
      const sent = mapRecord(fields, (value, name) =>
        toSend(value, changes.merged[name], changes.actual?.[name]),
      );
      object = await new Review(ctx, changes, layout, place, live).run(
        mark(toObject(layout, sent)),
      );
    }
    this.#reviewed.set(changes, { object, echoes: !isDeepStrictEqual(object, mark(declared)) });
  }

  async apply(ctx: Context, changes: ChangeSet<Json>): Promise<Json> {
    const { object, echoes } = this.#reviewed.get(changes)!;
    const [place, kind] = [await this.#place(ctx), this.objectKind()];
    if (place?.served.apiVersion !== kind.apiVersion)
      throw this.#soon(notServed(kind, place?.served));
    const written = await (
      changes.actual ? update(ctx, place, object, this.#live!, echoes) : create(ctx, place, object)
    ).catch((error) => {
      if (!hasStatus(error, 404)) throw explainRefusal(error);
      const hint = 'Declare or create its namespace.';
      throw this.#soon(
        new TrueupError('NOT_FOUND', `It cannot be written: ${error.message}.`, { hint }),
      );
    });
    if (groupKind(kind) === CRD) await awaitEstablished(ctx, place);
    return { uid: at(written, 'metadata', 'uid') };
  }

  override async isReady(): Promise<boolean | string> {
    return this.#live ? readiness(groupKind(this.objectKind()), this.#live) : false;
  }

  override isMarked(ctx: Context, actual: Json): boolean {
    return at(actual, 'annotations', MARKER) === ctx.stack;
  }

  override async checkDelete(
    ctx: Context,
    actual: Json,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    const kind = groupKind(this.objectKind());
    if (kind === 'Namespace') await checkNamespace(ctx, lastSegment(this.name), doomed);
    if (kind === CRD) await checkDefinition(ctx, actual, doomed);
  }

  override async delete(ctx: Context, actual: Json): Promise<void> {
    const place = await this.#place(ctx);
    if (place) await remove(ctx, place, actual.uid as string);
  }

  /** @internal For the `onRefresh` of a workload. */
  protected async restartPods(ctx: Context): Promise<void> {
    const place = await this.#place(ctx);
    if (place && ROLLING.includes(groupKind(place.served))) await restart(ctx, place);
    else ctx.notice('Only a Deployment, StatefulSet or DaemonSet can be refreshed.');
  }

  /** @internal The namespace that the task's name gives, if any. */
  protected namespaceInName(): string | undefined {
    return this.name.includes('/') ? this.name.slice(0, this.name.lastIndexOf('/')) : undefined;
  }

  /** @internal */
  outline(): Outline<KubernetesTask>[] {
    const [kind, namespace] = [this.objectKind(), this.#declaredNamespace()];
    if (typeof kind.apiVersion !== 'string' || typeof kind.kind !== 'string') return [];
    const plain = Object.entries({ ...this.layout(), ...METADATA }).filter(
      ([, slot]) => !slot.write,
    );
    const content = toObject(Object.fromEntries(plain), { ...(this as object) });
    const name = lastSegment(this.name);
    return [{ task: this, kind: groupKind(kind), namespace: textAt(namespace), name, content }];
  }

  /** @internal */
  whereabouts(): Whereabouts | undefined {
    if (!this.#lastRead) return undefined;
    const { served, namespace, name } = this.#lastRead.place;
    const key = objectKey(namespace, name);
    return { near: pathOf(served, namespace), wide: pathOf(served), key };
  }

  /** @internal It goes by the diff, so status and what is ignored or undeclared are no news. */
  isNews(live: Json | undefined, ignore: readonly string[]): boolean {
    const gist = (object: Json | undefined): unknown => {
      if (!object) return undefined;
      const found = this.#found(object, this.#lastRead!.manager);
      const { fields } = buildChanges<Task>(found, this, { ignore });
      return [found.uid, fields.map(({ path, actual }) => [path, actual])];
    };
    return !isDeepStrictEqual(gist(live), gist(this.#live));
  }

  #found(live: Json, manager: string): Json {
    const layout = this.#layout();
    const declared = toObject(layout, this.#fields());
    const { object } = align(live, declared, new Ownership(live, manager));
    return { ...toFields(layout, object), uid: at(live, 'metadata', 'uid'), status: live.status };
  }

  /** Undefined if it is left to the connection. Before a run resolves it, it may be an output. */
  #declaredNamespace(): unknown {
    const { namespace } = this;
    return (
      (namespace instanceof Task ? namespace.compareWithId() : namespace) ?? this.namespaceInName()
    );
  }

  #layout(): Layout {
    return (this.#slots ??= { ...this.layout(), ...METADATA });
  }

  /** The fields as declared. Before an update, the engine takes the ignored ones from the task. */
  #fields(): Json {
    return (this.#declared ??= mapRecord(
      this.#layout(),
      (_, name) => (this as unknown as Json)[name],
    ));
  }

  async #namespace(ctx: Context): Promise<string> {
    const name = this.#declaredNamespace() ?? (await ctx.use(Kubernetes).defaultNamespace());
    return checkNamespaceName(name, this.namespaceInName());
  }

  /** Undefined if the cluster does not serve the kind. */
  async #place(ctx: Context): Promise<Place | undefined> {
    const name = checkName('name', lastSegment(this.name));
    await ctx.use(Kubernetes).target();
    const served = await findKind(ctx, this.objectKind());
    if (!served) return undefined;
    return { served, name, namespace: served.namespaced ? await this.#namespace(ctx) : undefined };
  }

  #soon(error: TrueupError): TrueupError {
    this.#firstMiss ??= performance.now();
    return performance.now() - this.#firstMiss < PATIENCE ? new TryAgainLater(error.detail) : error;
  }
}
