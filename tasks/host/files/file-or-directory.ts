import {
  DESCRIBE_DELETION,
  field,
  FIND_BLOCKERS,
  IMPLY_OPTIONS,
  isKnown,
  PREFER_AFTER,
  t,
  Task,
  TrueupError,
  type Blocker,
  type ChangeSet,
  type Context,
  type ImpliedOptions,
  type Resource,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import type { Eventually } from '../system/eventually.js';
import { addressOf, hostCache, machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import type { Attributes, Detail, FileInfo } from '../system/machine.js';
import { cleanPath } from '../system/paths.js';
import { packagesBefore } from './amending.js';
import {
  changedMode,
  isRelative,
  modeAfterChown,
  modeBits,
  modeOf,
  SET_GROUP_ID,
  type FileMode,
} from './modes.js';
import { findPath, permissionsFor, realPath, type PathInfo } from './find-path.js';
import { PathTask } from './path-task.js';
import { ignores, isAbsent } from './declaration.js';
import { pathsDeclaredIn, type DeclaredPath } from './recursive/declared-paths.js';
import type { Removal } from './recursive/removal.js';
import { routeTo } from './routes.js';

const removal = lazily(() => import('./recursive/removal.js'));

/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see the stack. */
const DECLARED_PATHS = Symbol('declared paths');

/** The mode of a new file with secret contents. */
const PRIVATE = 0o600;

const withSideEffects = new WeakMap<readonly Task[], readonly Task[]>();

/** What files and directories share: relative modes, and paths that may be missing or of any kind. */
export abstract class FileOrDirectory extends PathTask {
  abstract mode?: FileMode;
  abstract recursive?: boolean;
  /** It is changed only if it exists. It is never created, and is no error if it is missing. */
  @field(t.boolean, { setting: true }) ifExists?: boolean;
  /** With the `absent` option: whatever kind of thing is there goes. Of a link, that is the link itself. */
  @field(t.boolean, { setting: true }) anyKind?: boolean;

  /** The declared mode, once `checkChanges` has put its result in its place. */
  #modeChange: FileMode | undefined;
  #removed: [string, string][] = [];

  get #type(): 'file' | 'directory' {
    return this.isLeaf ? 'file' : 'directory';
  }

  /** @internal */
  override get isOptional(): boolean {
    return this.ifExists === true;
  }

  /** @internal */
  override [IMPLY_OPTIONS](
    stack: TaskLookup,
    given: { readonly ignore?: readonly string[] },
  ): ImpliedOptions | undefined {
    super[IMPLY_OPTIONS](stack, given);
    if ([this.ifExists, this.anyKind, this.recursive].some((value) => value && value !== true))
      throw invalid(
        'ifExists, anyKind and recursive must be true or false, and cannot be outputs.',
      );
    if (!this.isLeaf || this.recursive)
      Object.assign(this, { [DECLARED_PATHS]: pathsDeclaredIn(stack) });
    return this.ifExists ? { optional: true } : undefined;
  }

  /** @internal An optional path waits for all that may bring it, and a file without contents for packages. */
  override [PREFER_AFTER](stack: TaskLookup): readonly Task[] {
    if (!this.ifExists) {
      const amends = this.isLeaf && ((this as { contents?: unknown }).contents ?? null) === null;
      return amends ? packagesBefore(stack, this, this.name) : [];
    }
    if (stack.isAbsent(this)) return [];
    const all = stack.all(Task);
    if (!withSideEffects.has(all))
      withSideEffects.set(
        all,
        all.filter((one) => (one.constructor as typeof Task).sideEffects),
      );
    return withSideEffects.get(all) ?? [];
  }

  /** @internal */
  protected get declaredPaths(): readonly DeclaredPath[] {
    return (Reflect.get(this, DECLARED_PATHS) as readonly DeclaredPath[] | undefined) ?? [];
  }

  /** @internal Undefined if it is don't care. */
  protected get declaredMode(): FileMode | undefined {
    return this.#modeChange ?? this.mode ?? undefined;
  }

  /** @internal Whether whatever is at the path is to go. */
  protected get removesAnyKind(): boolean {
    return this.anyKind === true && isAbsent(this);
  }

  /** Where the path would be, if it lies below a file and that only means that it is missing. */
  async #blockedPath(ctx: Context): Promise<string | undefined> {
    const { real, obstacle } = await routeTo(ctx, await hostCache(ctx), cleanPath(this.name));
    return obstacle && real;
  }

  override locate(ctx: Context): Promise<string> {
    if (!this.ifExists && !this.removesAnyKind) return super.locate(ctx);
    return this.#blockedPath(ctx).then((real) =>
      real === undefined ? super.locate(ctx) : addressOf(ctx, real),
    );
  }

  /** @internal As `findPath`, but it heeds `ifExists` and `anyKind`. */
  protected findAs<T extends object>(
    ctx: Context,
    read: (info: PathInfo) => Eventually<T>,
    detail?: Detail,
  ): Promise<Partial<T> | undefined> {
    const find = (): Promise<Partial<T> | undefined> =>
      this.removesAnyKind ? this.#findAnyKind(ctx) : findPath(ctx, this, this.#type, read, detail);
    if (!this.ifExists && !this.removesAnyKind) return find();
    return this.#blockedPath(ctx).then((real) => (real === undefined ? find() : undefined));
  }

  #findAnyKind(ctx: Context): Promise<object | undefined> {
    return findPath(ctx, this, undefined, async ({ entry }) => {
      // In mid-run, the tasks before it may have removed a part of what the plan has shown.
      this.#removed =
        ctx.phase === 'plan'
          ? await (await removal()).describeRemoval(ctx, await this.#removal(ctx), entry)
          : [];
      return {};
    });
  }

  /** @internal Shows the result of a mode that depends on the one before. */
  protected override planMode(ctx: Context, changes: ChangeSet<PathTask>): Eventually<void> {
    const change = this.declaredMode;
    return !this.#isChange(change) || (changes.actual && ignores(this, 'mode'))
      ? super.planMode(ctx, changes)
      : this.#planChange(ctx, changes, change);
  }

  async #planChange(
    ctx: Context,
    changes: ChangeSet<PathTask & { mode?: FileMode; contents?: Resource }>,
    change: FileMode,
  ): Promise<void> {
    this.#modeChange = change;
    const actual = changes.actual?.mode;
    const isSecret = this.isLeaf && changes.isSecret('contents');
    const before = {
      type: this.#type,
      mode: modeBits(actual) ?? (await this.#defaultMode(ctx, isSecret)),
    };
    const chowns = actual !== undefined && (changes.has('owner') || changes.has('group'));
    const [kept, dropped] = [before.mode, chowns ? modeAfterChown(before) : before.mode].map(
      (mode) => modeOf({ mode: changedMode(change, { ...before, mode }, this.name) }),
    );
    // An owner that is not known yet may turn out to be the present one, and the set-ID bits to stay.
    const unknown =
      kept === dropped ? undefined : [this.owner, this.group].find((one) => !isKnown(one));
    if (!isRelative(change) && dropped === t.fileMode.canonical(change)) return;
    changes.drop('mode');
    if (dropped !== actual)
      changes.add({
        path: 'mode',
        actual,
        expected: unknown ?? dropped,
        reason: `as by chmod ${modeOrText(change)}`,
      });
  }

  /** A recursive mode is read as by `chmod -R`, which leaves a directory its set-ID bits. */
  #isChange(mode: FileMode | undefined): mode is FileMode {
    return (
      isRelative(mode) ||
      (this.#type === 'directory' && this.recursive === true && mode !== undefined && isKnown(mode))
    );
  }

  /** The mode of a new one, if none is declared. */
  async #defaultMode(ctx: Context, isSecret: boolean): Promise<number> {
    if (isSecret) return PRIVATE;
    return (this.isLeaf ? 0o666 : 0o777) & ~(await machineOf(ctx).describe()).umask;
  }

  /**
   * @internal The declared owner and mode, for what is there now, or else for a new one. `made` is a
   * new directory as it came to be.
   */
  protected async attributesFor(
    ctx: Context,
    current: FileInfo | undefined,
    { isSecret = false, made }: { isSecret?: boolean; made?: FileInfo | undefined } = {},
  ): Promise<Attributes> {
    const change = this.declaredMode;
    const fallback = isSecret && !current ? PRIVATE : undefined;
    if (!this.#isChange(change)) return permissionsFor(ctx, this, modeBits(change) ?? fallback);
    const { uid = current?.uid, gid = current?.gid } = await permissionsFor(ctx, this);
    let mode =
      current?.mode ??
      (await this.#defaultMode(ctx, isSecret)) | ((made?.mode ?? 0) & SET_GROUP_ID);
    if (current && (uid !== current.uid || gid !== current.gid)) mode = modeAfterChown(current);
    return { uid, gid, mode: changedMode(change, { type: this.#type, mode }, this.name) };
  }

  /** @internal For `apply`, when nothing is at the path. */
  protected refuseCreationIfOptional(): void {
    if (this.ifExists)
      throw new TrueupError('NOT_FOUND', 'It disappeared while it was being updated.', {
        hint: 'Apply again.',
      });
  }

  async #removal(ctx: Context): Promise<Removal> {
    const { name, recursive, declaredPaths: declared } = this;
    return { path: await realPath(ctx, this), name, recursive: recursive === true, declared };
  }

  /** @internal */
  override [DESCRIBE_DELETION](): [string, string][] {
    return this.#removed;
  }

  override async [FIND_BLOCKERS](ctx: Context): Promise<Iterable<Blocker>> {
    return this.removesAnyKind
      ? (await removal()).blockersOfRemoval(ctx, await this.#removal(ctx))
      : [];
  }

  override async checkDelete(ctx: Context, _: object, doomed: ReadonlySet<string>): Promise<void> {
    await (await removal()).checkRemoval(ctx, await this.#removal(ctx), doomed);
  }

  override async delete(ctx: Context): Promise<void> {
    await (await removal()).remove(ctx, await this.#removal(ctx));
  }
}

const modeOrText = (mode: FileMode): string =>
  isRelative(mode) ? mode : t.fileMode.canonical(mode);
