import {
  field,
  isKnown,
  TrueupError,
  resource,
  t,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Resource,
} from '../../../src/index.js';
import { createFile, readSmall, removeFile, replaceFile, setPermissions } from '../system/disk.js';
import { modeBits, modeOf, type FileMode } from './modes.js';
import { findPath, PathTask, realPath, permissionsFor, statAs } from './path-task.js';
import { routeTo } from './routes.js';
import { addressOf, hostCache } from '../system/host.js';
import { cleanPath } from '../system/paths.js';
import { runUserProgram } from '../system/programs.js';

/** A regular file. Missing directories above it are created. */
@task('host.File')
export class File extends PathTask {
  static override readonly sideEffects: boolean = false;

  /** Without it, a new file is empty and an existing one keeps what it holds. */
  @field(t.resource) contents?: Resource;
  /** Without it, a new file follows the umask, or is 0600 if its contents are secret. */
  @field(t.fileMode) mode?: FileMode;
  /** A command that must accept new contents before they go in. `{}` stands for their path. */
  @field(t.list(t.string), { setting: true }) validate?: string[];

  override async findNeeds(ctx: Context): Promise<string[]> {
    const needs = await super.findNeeds(ctx);
    if (!this.contents) return needs;
    const { real } = routeTo(ctx, await hostCache(ctx), cleanPath(this.name), { ahead: true });
    return [...needs, `${addressOf(real)}#contents`];
  }

  find(ctx: Context): Promise<Found<File> | undefined> {
    return findPath(ctx, this, 'regular file', ({ path, stats, owner, group }) => {
      const small = this.contents !== undefined && readSmall(path, stats.size);
      return { contents: small || resource.file(path), mode: modeOf(stats), owner, group };
    });
  }

  async apply(ctx: Context, changes: ChangeSet<File>): Promise<void> {
    const path = await realPath(ctx, this);
    const current = changes.actual && statAs(this, path, 'regular file');
    const fallback = !current && changes.isSecret('contents') ? 0o600 : undefined;
    const permissions = await permissionsFor(ctx, this, modeBits(this.mode) ?? fallback, current);
    const rewrite = !current || (this.contents && changes.has('contents'));
    if (rewrite)
      await (current ? replaceFile : createFile)(
        ctx,
        path,
        this.contents?.stream(ctx.signal) ?? [],
        permissions,
        (tempPath) => this.#validate(ctx, tempPath, changes.isSecret('contents')),
      );
    else await setPermissions(ctx, path, permissions);
  }

  override checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    if (
      this.validate &&
      isKnown(this.validate) &&
      !this.validate.some((word) => word.includes('{}'))
    ) {
      throw new TrueupError(
        'INVALID_VALUE',
        'validate does not say where the path of the new contents goes.',
        {
          hint: "Put {} there, as in ['visudo', '-cf', '{}'].",
        },
      );
    }
    return super.checkChanges(ctx, changes);
  }

  async #validate(ctx: Context, tempPath: string, secret: boolean): Promise<void> {
    if (!this.validate) return;
    const argv = this.validate.map((word) => word.replaceAll('{}', () => tempPath));
    const { status, output } = await runUserProgram(ctx, argv);
    if (status === 0) return;
    throw new TrueupError(
      'VALIDATION_FAILED',
      `${argv[0]} refused the new contents.${secret ? ' Its output is withheld, since it may quote them.' : output}`,
      {
        hint: 'The file was left as it was.',
      },
    );
  }

  override async delete(ctx: Context): Promise<void> {
    await removeFile(ctx, await realPath(ctx, this));
  }
}
