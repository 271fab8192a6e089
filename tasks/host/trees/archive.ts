import {
  field,
  IMPLY_OPTIONS,
  isKnown,
  t,
  task,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import { localMachine } from '../system/local/local-machine.js';
import { appeared, cleanPath } from '../system/paths.js';
import { account, nameOf, type Account } from '../accounts/database.js';
import { isInside, MANIFESTS } from '../files/manifest.js';
import { unpackersAbove } from '../files/members.js';
import { FolderTask } from './folder-task.js';
import type { Unpacking } from './tar/unpack.js';

const hooks = lazily(() => import('./archive-hooks.js'));

/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see its options. */
const ADOPTS = Symbol('adopts');

const digest = t.custom({
  name: 'sha256',
  canonical(value: unknown): string {
    if (typeof value === 'string' && /^[0-9a-f]{64}$/i.test(value)) return value.toLowerCase();
    throw new Error('must be 64 hex digits');
  },
});

/** A tar.gz archive, unpacked into the folder that the task is named for. */
@task('host.Archive')
export class Archive extends FolderTask {
  static override readonly sideEffects: boolean = true;

  /** An http(s) URL, or a file on this machine. A URL is read only to be unpacked. */
  @field(t.string, { required: true, setting: true }) source!: string;
  /** The digest of the archive, in hex. Nothing is unpacked unless it matches. */
  @field(digest, { required: true }) sha256!: string;
  /** How many leading directories to take off each path. As for tar, `./` is one. */
  @field(t.integer) strip: Default<number> = 0;
  /** Paths below the folder to leave to others, such as a file that a `File` task declares. */
  @field(t.set(t.string)) exclude: Default<string[]> = [];
  /** The owner of all that is unpacked. */
  @field(account) owner?: Account;
  /** The group of all that is unpacked. */
  @field(account) group?: Account;

  /** @internal */
  protected get manifestName(): string {
    return MANIFESTS.archive;
  }

  /** @internal It implies nothing, but notes what the other hooks need of the options. */
  override [IMPLY_OPTIONS](_: TaskLookup, { adopt }: { readonly adopt?: boolean }): undefined {
    Object.assign(this, { [ADOPTS]: adopt === true });
  }

  #adopts(ctx: Context): boolean {
    return Reflect.get(this, ADOPTS) === true && !ctx.readOnly;
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const above = unpackersAbove(stack, cleanPath(this.name));
    return [...super.findDependencies(stack), ...above.filter((one) => !(one instanceof Archive))];
  }

  async find(ctx: Context): Promise<Found<Archive> | undefined> {
    const { manifest, manifestPath } = await this.location(ctx);
    const entry = manifest && (await machineOf(ctx).stat(manifestPath));
    if (!manifest || !entry) return undefined;
    const [owner, group] = await Promise.all([
      nameOf(ctx, 'passwd', entry.uid, this.owner),
      nameOf(ctx, 'group', entry.gid, this.group),
    ]);
    // A half-unpacked archive is found as it was declared, so that it stays the stack's after a kill.
    const { sha256 = manifest.unpacking, strip, exclude = [] } = manifest;
    return { sha256, strip, exclude: [...exclude], owner, group };
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Archive>): Promise<void> {
    refuseRemovals(changes);
    const { exclude = [], strip = 0 } = changes.values;
    const excluded = isKnown(exclude) ? [...exclude] : [];
    const outside = excluded.find((path) => !isInside(path));
    if (outside !== undefined)
      throw invalid(
        `exclude holds ${JSON.stringify(outside)}.`,
        'Give paths below the folder, such as etc/app.conf.',
      );
    if (isKnown(strip) && strip < 0) throw invalid('strip cannot be negative.');
    const { checkFiles, checkSource } = await hooks();
    if (changes.changed) await this.ownership(ctx);
    const { owner, group } = this;
    const settings = { exclude: excluded, owner, group, adopts: this.#adopts(ctx) };
    const location = await this.location(ctx);
    await checkFiles(ctx, settings, location, changes);
    // Without a task before it that is yet to be written, all its values are known.
    if (changes.changed && !ctx.provisional)
      await checkSource(ctx, this, location, this.#unpacking(ctx, changes));
  }

  #unpacking(ctx: Context, { merged }: ChangeSet<Archive>): Omit<Unpacking, 'owner'> {
    return {
      sha256: digest.canonical(merged.sha256),
      strip: merged.strip ?? 0,
      exclude: [...(merged.exclude ?? [])],
      adopts: this.#adopts(ctx),
    };
  }

  async apply(ctx: Context, changes: ChangeSet<Archive>): Promise<void> {
    const { actual } = changes;
    const unpacking = this.#unpacking(ctx, changes);
    const { sha256 } = unpacking;
    const declared = await this.ownership(ctx);
    const { fetchSource, unpack } = await hooks();
    // Unpack a private copy, so that the source cannot change after its digest is checked.
    await localMachine.withTempFile('archive', fetchSource(ctx, this, sha256), async (file) => {
      const location = await this.location(ctx);
      if (!actual && location.manifest) throw appeared(location.manifestPath);
      const former = await machineOf(ctx).stat(location.manifestPath);
      await unpack(ctx, localMachine.contentsOf(file), location, {
        ...unpacking,
        owner: { uid: declared?.uid ?? former?.uid, gid: declared?.gid ?? former?.gid },
      });
    });
  }

  // The first signature lets a subclass take every argument of the hook.
  override checkDelete(ctx: Context, actual: object, doomed: ReadonlySet<string>): Promise<void>;
  /** It refuses nothing, but has a plan name the edited files that stay. */
  override async checkDelete(ctx: Context): Promise<void> {
    if (ctx.phase === 'plan') await this.planDeletion(ctx);
  }
}
