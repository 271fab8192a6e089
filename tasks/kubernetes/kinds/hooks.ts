import { isDeepStrictEqual } from 'node:util';
import {
  field,
  FIND_TRIGGERS,
  PREFER_AFTER,
  t,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { describeHook, hooksFor, type Side } from '../apply/hooks/hook.js';
import {
  CONFIG_MAP,
  readRecord,
  removeSecret,
  writeRecord,
  type ReleaseRecord,
} from '../apply/hooks/release-record.js';
import {
  dueHooks,
  findDeclared,
  findRemaining,
  isInstalling,
  type DueHooks,
  type Records,
} from '../apply/hooks/release-state.js';
import { findEarlier, hasOtherValues, objectNameOf } from '../apply/hooks/hook-object.js';
import { HookRunner } from '../apply/hooks/run-hooks.js';
import type { Layout } from '../apply/layout.js';
import { checkNewObject } from '../apply/checks/new-object.js';
import { resolveNamespace, resolveRef, type ObjectName } from '../apply/object-name.js';
import { checkNamespaceExists } from '../apply/checks/prerequisites.js';
import type { Kind } from '../client/discovery.js';
import { lastSegment, nameOf } from '../client/names.js';
import { mergeAt, textAt, type Json } from '../client/plain-data.js';
import { KubernetesTask } from './kubernetes-task.js';

const SIDE = /\.(pre|post)-hooks$/;
const MAX_RECORDED_MEMBERS = 1000;

/** How the lists of a `Hooks` task name an object of the stack. */
export const idOf = (object: KubernetesTask): string =>
  object
    .toDeclaredObjects()
    .map(({ kind, namespace = '', name }) => `${kind}/${namespace}/${name}`)
    .join();

const indexes = new WeakMap<object, Map<string, KubernetesTask>>();

function objectsIn(stack: TaskLookup): ReadonlyMap<string, KubernetesTask> {
  const all = stack.all(KubernetesTask);
  if (!indexes.has(all)) indexes.set(all, new Map(all.map((one) => [idOf(one), one])));
  return indexes.get(all)!;
}

/**
 * Helm's hooks on one side of a release, as `manifests` and `chart` declare them. `RELEASE.pre-hooks`
 * is applied before the release's objects and deleted after them, and `RELEASE.post-hooks` the other
 * way round. The object is a ConfigMap that says what has run.
 */
@task('kubernetes.Hooks')
export class Hooks extends KubernetesTask {
  /** The manifests of the hooks. */
  @field(t.list(t.json), { setting: true }) hooks?: Json[];
  /** The release's objects, as `Kind.group/namespace/name`. A change to one runs the upgrade hooks. */
  @field(t.list(t.string), { setting: true }) members?: string[];
  /** The objects that have to be applied first, named in the same way. */
  @field(t.list(t.string), { setting: true }) needs?: string[];
  /** The kinds and names of those members that tell whether the release is installed. */
  @field(t.list(t.json), { setting: true }) witnesses?: Json[];
  /** A digest of the hooks and the members' names. A change to it runs the upgrade hooks. */
  @field(t.string, { setting: true }) revision?: string;

  #prepared: { records: Records; record: ReleaseRecord; due: DueHooks } | undefined;
  #runner: HookRunner | undefined;
  #onDelete: ReleaseRecord | undefined;

  /** @internal */
  objectKind(): Kind {
    return CONFIG_MAP;
  }

  /** @internal */
  protected layout(): Layout {
    return {};
  }

  /** @internal Two stacks may have releases of one name, and must not run each other's hooks. */
  protected override objectName(ctx: Context): ObjectName {
    return this.#recordName(ctx, this.#side);
  }

  override findDependencies(stack: TaskLookup): Task[] {
    const objects = objectsIn(stack);
    const needed = (this.needs ?? []).map((id) => {
      if (objects.has(id)) return objects.get(id)!;
      throw new TrueupError('NOT_IN_STACK', `Its hooks need ${id}, which is not in the stack.`, {
        hint: 'Add all the tasks of a release. To do without its hooks, leave out both of its kubernetes.Hooks tasks.',
      });
    });
    // A hook may also name what the stack declares beside the release.
    const members = new Set(this.members);
    const named = needed
      .flatMap((one) => one.namedIn(stack))
      .filter((one) => !members.has(idOf(one)));
    return [...super.findDependencies(stack), ...needed, ...named];
  }

  override [PREFER_AFTER](stack: TaskLookup): Task[] {
    const pre = stack.get(Hooks, this.name.replace(SIDE, '.pre-hooks'));
    return pre ? [pre] : [];
  }

  override [FIND_TRIGGERS](stack: TaskLookup): { runs: 'before' | 'after'; tasks: Task[] } {
    const objects = objectsIn(stack);
    const tasks = (this.members ?? []).flatMap((id) => objects.get(id) ?? []);
    return { runs: this.#side === 'pre' ? 'before' : 'after', tasks };
  }

  /** A task that is no longer declared has no revision. */
  override async find(ctx: Context): Promise<Json | undefined> {
    const found = await super.find(ctx);
    if (!found || this.revision !== undefined || ctx.phase !== 'plan') return found;
    const record = await readRecord(ctx, this.objectName(ctx));
    if (record?.deleteHooks.length && (await findDeclared(ctx, record)))
      ctx.notice(
        `Its ${this.#deleteEvent} hooks have left the release. Until a prune deletes this task, a destroy still runs them.`,
      );
    return found;
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Json>): Promise<void> {
    const [side, { hooks = [], revision = '' }] = [this.#side, this];
    const records = {
      pre: await readRecord(ctx, this.#recordName(ctx, 'pre')),
      post: await readRecord(ctx, this.#recordName(ctx, 'post')),
    };
    const before = records[side];
    if (before && !ctx.owned && !ctx.readOnly) throw notOwned();
    if (!before && this.namespaceInName()) await checkNamespaceExists(ctx, this.namespaceInName());
    const installing = await isInstalling(ctx, records, this.witnesses ?? []);
    const isRevised = before !== undefined && before.revision !== revision;
    const isTriggered =
      ctx.phase !== 'verify' &&
      (ctx.triggered === true ||
        (before !== undefined && (await hasRotated(ctx, hooksFor(hooks, `${side}-upgrade`)))));
    const state = { installing, hasRun: before !== undefined, changes: isRevised || isTriggered };
    const due = dueHooks(side, hooks, state);
    const hasSecrets = (hook: Json): boolean => changes.isSecret(`hooks[${hooks.indexOf(hook)}]`);
    const deleteHooks = hooksFor(hooks, this.#deleteEvent);
    const record = {
      revision,
      installing: installing && side === 'pre',
      witnesses: await inNamespace(ctx, this.witnesses ?? []),
      members: (this.members ?? [])
        .filter((id) => !id.startsWith('Namespace/'))
        .slice(0, MAX_RECORDED_MEMBERS),
      deleteHooks: await inNamespace(ctx, deleteHooks),
      hasSecrets: deleteHooks.some(hasSecrets),
    };
    this.#prepared = { records, record, due };

    const show = (event: string, list: readonly Json[], reason: string): void =>
      list.forEach((hook, index) => {
        const expected = describeHook(hook, hasSecrets(hook));
        changes.add({ path: `${event}[${index + 1}]`, expected, reason });
      });
    show(due.event, due.hooks, 'runs');
    for (const hook of ctx.phase === 'plan' ? due.hooks : []) await checkHook(ctx, hook);
    if (!isDeepStrictEqual(before?.deleteHooks ?? [], record.deleteHooks))
      show(this.#deleteEvent, deleteHooks, 'kept for when the release is deleted');
    if ((isRevised || !before) && changes.fields.length === 0)
      changes.add({
        path: 'revision',
        actual: before?.revision,
        expected: revision,
        reason: 'no hook runs',
      });
  }

  override async apply(ctx: Context): Promise<Json> {
    const { records, record, due } = this.#prepared!;
    await (this.#runner ??= new HookRunner(due.event, due.hooks)).run(ctx);
    const written = await writeRecord(
      ctx,
      this.#recordName(ctx, this.#side),
      record,
      records[this.#side],
    );
    if (this.#side === 'post' && records.pre?.installing)
      await writeRecord(
        ctx,
        this.#recordName(ctx, 'pre'),
        { ...records.pre, installing: false },
        records.pre,
      );
    return { uid: textAt(written, 'metadata', 'uid') };
  }

  /** The task also goes if the chart drops its hooks, or is renamed, and that must not run them. */
  override async checkDelete(
    ctx: Context,
    actual: Json,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    await super.checkDelete(ctx, actual, doomed);
    const record = await readRecord(ctx, this.#recordName(ctx, this.#side));
    this.#onDelete = record;
    if (!record || record.deleteHooks.length === 0) return;
    const remaining = await findRemaining(ctx, record, doomed);
    if (remaining) {
      this.#onDelete = { ...record, deleteHooks: [] };
      return ctx.notice(`Its ${this.#deleteEvent} hooks do not run, because ${remaining} stays.`);
    }
    const count = String(record.deleteHooks.length);
    record.deleteHooks.forEach((hook, index) => {
      // Notices are sorted.
      const turn = `${String(index + 1).padStart(count.length, '0')} of ${count}`;
      ctx.notice(
        `Runs ${this.#deleteEvent} hook ${turn}: ${describeHook(hook, record.hasSecrets)}.`,
      );
    });
  }

  override async delete(ctx: Context, actual: Json): Promise<void> {
    const { deleteHooks = [], hasSecrets } = this.#onDelete ?? {};
    const runner = (this.#runner ??= new HookRunner(this.#deleteEvent, deleteHooks));
    // A record that a renamed release has left holds hooks of the same names.
    await ctx.exclusive('kubernetes delete hooks', () => runner.run(ctx));
    await super.delete(ctx, actual);
    if (hasSecrets) await removeSecret(ctx, this.#recordName(ctx, this.#side));
  }

  get #side(): Side {
    return SIDE.exec(this.name)?.[1] === 'post' ? 'post' : 'pre';
  }

  get #deleteEvent(): 'pre-delete' | 'post-delete' {
    return this.#side === 'pre' ? 'post-delete' : 'pre-delete';
  }

  #recordName({ stack }: Context, side: Side): ObjectName {
    const name = `${nameOf(stack)}.${lastSegment(this.name).replace(SIDE, `.${side}-hooks`)}`;
    return {
      kind: CONFIG_MAP,
      name,
      namespace: this.namespaceInName(),
      namespaceInName: undefined,
    };
  }
}

/** A destroy may have another default namespace than the run that stored these. */
const inNamespace = (ctx: Context, objects: readonly Json[]): Promise<Json[]> =>
  Promise.all(
    objects.map(async (object) =>
      mergeAt(object, ['metadata', 'namespace'], await resolveNamespace(ctx, objectNameOf(object))),
    ),
  );

const notOwned = (): TrueupError =>
  new TrueupError('NOT_OWNED', "The record of these hooks is not this installation's.", {
    hint: 'If the release is, apply once with --adopt ({ adopt: true }).',
  });

async function hasRotated(ctx: Context, hooks: readonly Json[]): Promise<boolean> {
  for (const hook of hooks) if (await hasOtherValues(ctx, hook)) return true;
  return false;
}

async function checkHook(ctx: Context, hook: Json): Promise<void> {
  const name = objectNameOf(hook);
  const ref = await resolveRef(ctx, name);
  if (ref) await findEarlier(ctx, hook, ref);
  await checkNewObject(ctx, name.kind, ref?.namespace, name.name, hook);
}
