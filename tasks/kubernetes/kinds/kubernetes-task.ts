import {
  DESCRIBE_ONE_OFF,
  field,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  IMPLY_OPTIONS,
  isKnown,
  PREFER_AFTER,
  PRUNE_EARLY,
  READ_MARKER,
  t,
  Task,
  WRITE_MARKER,
  type Blocker,
  type ChangeSet,
  type Context,
  type Holding,
  type ImpliedOptions,
  type Installation,
  type OneOff,
  type TaskLookup,
} from '../../../src/index.js';
import { blockersOf } from '../apply/deletion/blockers.js';
import { checkNothingIsLost } from '../apply/deletion/check-delete.js';
import { warnOfDataLoss } from '../apply/deletion/data-loss.js';
import { goesEarly } from '../apply/deletion/early-deletion.js';
import { holdingsOf } from '../apply/deletion/holdings.js';
import { describeJob, JOB, JobReader } from '../apply/readiness/jobs.js';
import { checkNotKept } from '../apply/policy/keep-marks.js';
import { type Layout } from '../apply/layout.js';
import { markerIn } from '../apply/marker.js';
import { needsOf } from '../apply/deletion/needs.js';
import {
  resolveAddress,
  resolveNamespace,
  resolveRef,
  type ObjectName,
} from '../apply/object-name.js';
import { ObjectWriter, type PreparedWrite } from '../apply/object-writer.js';
import type { DeclaredObject } from '../apply/order/ordering.js';
import { explainReadiness } from '../apply/readiness/pod-trouble.js';
import { HOOK_OF, ignoresChecksum } from '../apply/policy/policy.js';
import { readObject, type ObjectRef } from '../apply/read-object.js';
import { readiness } from '../apply/readiness/readiness.js';
import { orderOf } from '../apply/order/stack-order.js';
import { managerOf, remove, restart, rewriteMarker } from '../apply/write-object.js';
import { groupKind, pathOf, type Kind } from '../client/discovery.js';
import type { WatchPaths } from '../client/feed.js';
import { lastSegment, objectKey } from '../client/names.js';
import { valueAt, type Json } from '../client/plain-data.js';
import { Declaration } from './declaration.js';
import { prepareWrite } from './prepare-write.js';

const ROLLING = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/**
 * What all Kubernetes tasks share: each is one object, written by server-side apply. The task's
 * name is the object's, or `namespace/name`. For a kind with no task of its own, use
 * `KubernetesObject`.
 */
export abstract class KubernetesTask extends Task {
  static override readonly uniqueName = true;

  static override readonly qualifiedName: string = 'namespace/name';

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
  #lastRead: { ref: ObjectRef; manager: string } | undefined;
  readonly #declaration: Declaration<KubernetesTask> = new Declaration(
    this,
    () => this.layout(),
    () => this.namespaceInName(),
  );
  readonly #job = new JobReader();
  readonly #writer = new ObjectWriter();
  /** By change set, the object that `checkChanges` prepared for `apply` to send. */
  readonly #toApply = new WeakMap<object, PreparedWrite>();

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
    const named = this.namedIn(stack);
    // What a hook needs is for the task that runs it to wait for.
    return this.annotations?.[HOOK_OF] ? [] : named;
  }

  override [IMPLY_OPTIONS](
    stack: TaskLookup,
    { adopt }: { adopt?: boolean },
  ): ImpliedOptions | undefined {
    const options = this.#declaration.impliedOptions();
    // A takeover writes every object, and has to leave the pods running.
    const [object] = options && !adopt ? this.toDeclaredObjects() : [];
    if (!object || !ROLLING.includes(object.kind) || !ignoresChecksum(object.content))
      return options;
    const isSettings = (one: KubernetesTask): boolean =>
      ['ConfigMap', 'Secret'].includes(one.objectKind().kind);
    return { ...options, refreshOn: this.namedIn(stack).filter(isSettings) };
  }

  override [DESCRIBE_ONE_OFF](actual: Json | undefined): OneOff | undefined {
    return this.#isJob() ? describeJob(actual) : undefined;
  }

  override [PREFER_AFTER](stack: TaskLookup): Iterable<Task> {
    return orderOf(stack.all(KubernetesTask)).preferred.of(this);
  }

  override [PRUNE_EARLY](actual: Json): boolean {
    return goesEarly(groupKind(this.objectKind()), actual);
  }

  override async locate(ctx: Context): Promise<string> {
    return resolveAddress(ctx, this.objectName(ctx));
  }

  /** What it names in a way that ordering knows, unless that is optional, and its owners. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    const [object] = this.toDeclaredObjects();
    if (!object || !isKnown(this.#declaration.namespace)) return [];
    return needsOf(ctx, object, await resolveNamespace(ctx, this.objectName(ctx)));
  }

  async find(ctx: Context): Promise<Json | undefined> {
    const ref = await this.#resolveRef(ctx);
    const live = (this.#live =
      ref && (await (this.#isJob() ? this.#job.read(ctx, ref) : readObject(ctx, ref))));
    this.#lastRead = ref && { ref, manager: managerOf(ctx) };
    return live && this.#declaration.found(live, managerOf(ctx));
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Json>): Promise<void> {
    if (!isKnown([this.objectKind(), this.#declaration.namespace])) return;
    const subject = { task: this, declaration: this.#declaration, name: this.objectName(ctx) };
    this.#toApply.set(changes, await prepareWrite(ctx, changes, subject, this.#live));
  }

  async apply(ctx: Context, changes: ChangeSet<Json>): Promise<Json> {
    const live = changes.actual && this.#live;
    const written = await this.#writer.write(
      ctx,
      this.objectName(ctx),
      this.#toApply.get(changes)!,
      live,
    );
    this.#job.saw(written);
    return { uid: valueAt(written, 'metadata', 'uid') };
  }

  /** With a context, the reason also says what is wrong with the object's pods. */
  override async isReady(ctx?: Context): Promise<boolean | string> {
    const kind = groupKind(this.objectKind());
    if (!this.#live) return false;
    return ctx ? explainReadiness(ctx, kind, this.#live) : readiness(kind, this.#live);
  }

  override isMarked(ctx: Context, actual: Json): boolean {
    const { stack, place = ctx.installation.place } = markerIn(actual.annotations) ?? {};
    return stack === ctx.stack && place === ctx.installation.place;
  }

  override [READ_MARKER](_: Context, actual: Json): Installation | undefined {
    return markerIn(actual.annotations);
  }

  override async [WRITE_MARKER](ctx: Context): Promise<void> {
    const ref = await this.#resolveRef(ctx);
    if (ref && this.#live) this.#live = await rewriteMarker(ctx, ref, this.#live);
  }

  override async checkDelete(
    ctx: Context,
    actual: Json,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    const kind = groupKind(this.objectKind());
    const address = await this.locate(ctx);
    const declared = { metadata: { annotations: this.annotations } };
    const [live = {}, isReplaced] = [this.#live, ctx.neededBy(address) === ctx.task];
    checkNotKept(kind, declared, live, isReplaced);
    await checkNothingIsLost(ctx, kind, actual, address, doomed);
    const ref = ctx.phase === 'plan' && !isReplaced && (await this.#resolveRef(ctx));
    if (ref) await warnOfDataLoss(ctx, ref, live, 'deleting');
  }

  override [FIND_BLOCKERS](ctx: Context, actual: Json): Promise<Blocker[]> {
    return blockersOf(ctx, groupKind(this.objectKind()), actual);
  }

  override async [FIND_HOLDINGS](_: Context, values: Json): Promise<Holding[]> {
    const kind = this.objectKind();
    return isKnown(kind) ? holdingsOf(groupKind(kind), this.#declaration.plainObject(values)) : [];
  }

  override async delete(ctx: Context, actual: Json): Promise<void> {
    const ref = await this.#resolveRef(ctx);
    this.#job.saw(undefined);
    if (ref) await remove(ctx, ref, actual.uid as string);
  }

  /** @internal The tasks of the objects that this one names, or has in `trueup/after`. */
  namedIn(stack: TaskLookup): KubernetesTask[] {
    const { required, after } = orderOf(stack.all(KubernetesTask));
    const named = required.dependenciesOf(this);
    if (!this.#declaration.hasPolicy) return named;
    return [...named, ...this.toDeclaredObjects().flatMap((one) => after.targetsOf(one))];
  }

  /** @internal For the `onRefresh` of a workload. */
  protected async restartPods(ctx: Context): Promise<void> {
    const ref = await this.#resolveRef(ctx);
    if (ref && ROLLING.includes(groupKind(ref.served))) await restart(ctx, ref);
    else ctx.notice('Only a Deployment, StatefulSet or DaemonSet can be refreshed.');
  }

  /** @internal */
  protected objectName(ctx: Context): ObjectName;
  protected objectName(): ObjectName {
    return this.#declaration.name;
  }

  /** @internal The namespace that the task's name gives, if any. */
  protected namespaceInName(): string | undefined {
    return this.name.includes('/') ? this.name.slice(0, this.name.lastIndexOf('/')) : undefined;
  }

  /** @internal */
  toDeclaredObjects(): DeclaredObject<KubernetesTask>[] {
    return this.#declaration.objects();
  }

  /** @internal */
  watchPaths(): WatchPaths | undefined {
    if (!this.#lastRead) return undefined;
    const { served, namespace, name } = this.#lastRead.ref;
    const key = objectKey(namespace, name);
    return { namespacePath: pathOf(served, namespace), clusterPath: pathOf(served), key };
  }

  /** @internal */
  differsFromLastRead(live: Json | undefined, ignore: readonly string[]): boolean {
    const manager = this.#lastRead?.manager ?? '';
    return !this.#declaration.diffsAlike([live, this.#live], manager, ignore);
  }

  #isJob(): boolean {
    const kind = this.objectKind();
    return kind.kind === 'Job' && groupKind(kind) === JOB;
  }

  #resolveRef(ctx: Context): Promise<ObjectRef | undefined> {
    return resolveRef(ctx, this.objectName(ctx));
  }
}
