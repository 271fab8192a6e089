import { readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import {
  field,
  FIND_BLOCKERS,
  t,
  task,
  TrueupError,
  type Blocker,
  type Context,
  type Found,
} from '../../../src/index.js';
import { firstForeign, occupantsOf } from './directory-contents.js';
import {
  createDirectory,
  flushDirectory,
  isTempFile,
  setPermissions,
  guardedWrite,
} from '../system/disk.js';
import { modeBits, modeOf, type FileMode } from './modes.js';
import { findPath, isCreation, PathTask, realPath, permissionsFor, statAs } from './path-task.js';
import { errorCode, statOf } from '../system/paths.js';

/** A directory. What is in it is no part of it, and is never deleted with it. */
@task('host.Directory')
export class Directory extends PathTask {
  static override readonly sideEffects: boolean = false;

  /** Without it, a new directory follows the umask. */
  @field(t.fileMode) mode?: FileMode;

  /** @internal */
  override get isLeaf(): boolean {
    return false;
  }

  /** @internal */
  protected override get sharesPath(): boolean {
    return true;
  }

  find(ctx: Context): Promise<Found<Directory> | undefined> {
    return findPath(ctx, this, 'directory', ({ stats, owner, group }) => ({
      mode: modeOf(stats),
      owner,
      group,
    }));
  }

  async apply(ctx: Context, changes?: object): Promise<void> {
    const path = await realPath(ctx, this);
    const permissions = await permissionsFor(ctx, this, modeBits(this.mode));
    if (isCreation(changes) || !statAs(this, path, 'directory'))
      await createDirectory(ctx, path, permissions.mode);
    await setPermissions(ctx, path, permissions);
  }

  override async [FIND_BLOCKERS](ctx: Context): Promise<Iterable<Blocker>> {
    const blockers: Blocker[] = [];
    const directory = await realPath(ctx, this);
    for (const { path, address } of occupantsOf(directory))
      blockers.push({ label: join(this.name, relative(directory, path)), address });
    return blockers;
  }

  override async checkDelete(ctx: Context, _: object, doomed: ReadonlySet<string>): Promise<void> {
    const path = await realPath(ctx, this);
    const foreign = firstForeign(path, doomed);
    if (foreign !== undefined) throw holdsForeign(relative(path, foreign));
  }

  override async delete(ctx: Context): Promise<void> {
    const path = await realPath(ctx, this);
    await guardedWrite(ctx, `delete ${path}`, async () => {
      if (!statOf(path)) return;
      try {
        removeEmptyTree(path);
      } catch (error) {
        throw errorCode(error) === 'ENOTEMPTY' ? holdsForeign('files') : error;
      }
      await flushDirectory(dirname(path));
    });
  }
}

const holdsForeign = (what: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', `It holds ${what}, which this run does not delete.`, {
    hint: 'Empty the directory first.',
  });

/** Removes empty directories and trueup's temporary files. Any other file makes it fail. */
function removeEmptyTree(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyTree(join(path, entry.name));
    else if (isTempFile(entry.name)) unlinkSync(join(path, entry.name));
  }
  rmdirSync(path);
}
