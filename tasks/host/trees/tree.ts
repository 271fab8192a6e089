import { posix } from 'node:path';
import {
  ABSENT,
  DESCRIBE_DELETION,
  field,
  isKnown,
  READ_MARKER,
  t,
  task,
  TrueupError,
  WRITE_MARKER,
  type ChangeSet,
  type Context,
  type Found,
  type Installation,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { lazily } from '../system/lazily.js';
import { localMachine } from '../system/local/local-machine.js';
import { appeared, cleanPath, normalizePath } from '../system/paths.js';
import { account, type Account } from '../accounts/database.js';
import { MANIFESTS } from '../files/manifest.js';
import { unpackersAbove } from '../files/members.js';
import { modeBits, type FileMode } from '../files/modes.js';
import { PathTask } from '../files/path-task.js';
import { FolderTask } from './folder-task.js';
import type { MirrorSettings } from './tree-mirror.js';

const hooks = lazily(() => import('./tree-hooks.js'));

/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see the stack. */
const DECLARED = Symbol('declared paths');

/** The paths below a folder that have tasks of their own. The folder itself is `.`. */
interface Declared {
  readonly present: ReadonlySet<string>;
  readonly absent: ReadonlySet<string>;
}

/** For `findDependencies`. */
function noteDeclared(stack: TaskLookup, tree: Task): void {
  const prefix = posix.join(cleanPath(tree.name), '/');
  const declared = { present: new Set<string>(), absent: new Set<string>() };
  for (const one of stack.all(PathTask)) {
    const path = normalizePath(one.name);
    if (`${path}/`.startsWith(prefix))
      declared[stack.isAbsent(one) ? 'absent' : 'present'].add(path.slice(prefix.length) || '.');
  }
  Object.assign(tree, { [DECLARED]: declared });
}

const declaredIn = (tree: Task): Declared =>
  (Reflect.get(tree, DECLARED) as Declared | undefined) ?? {
    present: new Set(),
    absent: new Set(),
  };

/** A folder on this machine, mirrored into the folder that the task is named for. */
@task('host.Tree')
export class Tree extends FolderTask {
  static override readonly sideEffects: boolean = true;

  /** A folder on this machine. It must hold a file or link. */
  @field(t.string, { required: true, setting: true }) source!: string;
  /** Patterns as in .gitignore, for paths that are neither copied nor removed. */
  @field(t.set(t.string), { setting: true }) exclude?: string[];
  /** The owner of all that is copied. */
  @field(account, { setting: true }) owner?: Account;
  /** The group of all that is copied. */
  @field(account, { setting: true }) group?: Account;
  /** Of files; an executable one also gets `x` where this has `r`. Without it, 0644, or 0600 if private in the source. */
  @field(t.fileMode, { setting: true }) fileMode?: FileMode;
  /** Of the directories that the tree makes. Without it, 0755, or 0700 if private in the source. */
  @field(t.fileMode, { setting: true }) directoryMode?: FileMode;
  /** Whether a differing file or link that the tree did not put there is overwritten, and taken over. */
  @field(t.boolean, { setting: true }) overwrite?: boolean;

  /** What was last read of the manifest. */
  #installation: Installation | undefined;
  /** What the last comparison went by. The apply goes no further. */
  #planned: MirrorSettings | undefined;
  #deleted: [path: string, summary: string][] = [];

  /** @internal */
  protected get manifestName(): string {
    return MANIFESTS.tree;
  }

  /** @internal */
  protected override get plannedMembers(): Iterable<string> | undefined {
    return this.#planned?.source.members.keys();
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const removed = Object.keys(this).filter((name) => Reflect.get(this, name) === ABSENT);
    refuseRemovals({ removed });
    noteDeclared(stack, this);
    const path = cleanPath(this.name);
    // An archive in the same folder goes first, since only a tree can tell in a plan what it will write.
    const beside = unpackersAbove(stack, `${path}/`).filter((one) => !(one instanceof Tree));
    return [...super.findDependencies(stack), ...unpackersAbove(stack, path), ...beside].filter(
      (one) => one !== this,
    );
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const source = this.#planned?.source.path;
    return [...(await super.findNeeds(ctx)), ...(source ? [localMachine.addressOf(source)] : [])];
  }

  async find(ctx: Context): Promise<Found<Tree> | undefined> {
    const { manifest } = await this.location(ctx);
    this.#installation = manifest?.installation;
    return manifest && {};
  }

  override [READ_MARKER](): Installation | undefined {
    return this.#installation;
  }

  override async [WRITE_MARKER](ctx: Context): Promise<void> {
    const { manifest, manifestPath } = await this.location(ctx);
    if (manifest) await (await hooks()).saveManifest(ctx, manifestPath, manifest, true);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Tree>): Promise<void> {
    const location = await this.location(ctx);
    const { source, exclude, fileMode, directoryMode, overwrite, owner, group } = this;
    const unknown = [source, exclude, fileMode, directoryMode, overwrite, owner, group]
      .flat()
      .find((value) => !isKnown(value));
    if (unknown !== undefined) {
      changes.add({ path: 'sha256', expected: unknown, reason: 'of the source' });
      return changes.add({ path: 'files', expected: unknown, reason: 'depends on another task' });
    }
    const settings = await this.#settings(ctx);
    if (!settings) return;
    const { addNotices, checkPrivacy, claimMembers, linesOf, planMirror, refuseAnotherStacks } =
      await hooks();
    if (!ctx.readOnly)
      await claimMembers(ctx, this, location.folder, settings, declaredIn(this).absent);
    const mirror = await planMirror(ctx, location, settings);
    this.#planned = { ...settings, mayOverwrite: (path) => mirror.overwritten.has(path) };
    for (const line of await linesOf(ctx, settings, mirror)) changes.add(line);
    await checkPrivacy(ctx, location, changes);
    if (!changes.changed) return;
    refuseAnotherStacks(ctx, location);
    if (ctx.phase === 'plan') await addNotices(ctx, settings, mirror);
  }

  /** Undefined if an earlier task may yet fill the source. */
  async #settings(ctx: Context): Promise<MirrorSettings | undefined> {
    const [fileMode, directoryMode] = [modeBits(this.fileMode), modeBits(this.directoryMode)];
    if ((fileMode ?? 0) > 0o777 || !((fileMode ?? 0o400) & 0o400))
      throw invalid('fileMode must let the owner read, and cannot have a set-ID or sticky bit.');
    if (((directoryMode ?? 0o700) & 0o700) !== 0o700)
      throw invalid('directoryMode must give the owner all rights.');
    const { excluding, readSource } = await hooks();
    const isExcluded = excluding(this.exclude ?? []);
    const planned = ctx.phase === 'verify' ? this.#planned?.source : undefined;
    const source = planned ?? (await readSource(this.source, isExcluded));
    if (!source && ctx.phase === 'plan' && ctx.mayAppear)
      return void ctx.notice(`${this.source} holds no files yet, so they cannot be listed.`);
    if (!source) {
      const detail = `The source ${JSON.stringify(this.source)} is not a folder with any file to copy.`;
      throw new TrueupError('RESOURCE_UNREADABLE', detail, {
        hint: 'Correct source or exclude. To remove what the tree has put there, declare it absent.',
      });
    }
    const owner = (await this.ownership(ctx)) ?? {};
    // A task that only reads reports a foreign file as a difference.
    const mayOverwrite = (): boolean => this.overwrite === true || ctx.readOnly === true;
    const declared = declaredIn(this).present;
    return { source, isExcluded, owner, fileMode, directoryMode, declared, mayOverwrite };
  }

  async apply(ctx: Context, { actual }: ChangeSet<Tree>): Promise<void> {
    const location = await this.location(ctx);
    if (!actual && location.manifest) throw appeared(location.manifestPath);
    const settings = this.#planned ?? (await this.#settings(ctx))!;
    await (await hooks()).writeTree(ctx, location, settings);
  }

  override async checkDelete(ctx: Context): Promise<void> {
    const { folder, removed } = await this.planDeletion(ctx);
    const { changePathOf, summaryOf } = await hooks();
    this.#deleted = [...removed].map((path) => [
      changePathOf(path),
      summaryOf(folder.present.get(path)!),
    ]);
  }

  override [DESCRIBE_DELETION](): Iterable<readonly [name: string, description: string]> {
    return this.#deleted;
  }
}
