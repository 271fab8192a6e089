import { readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { field, t, task, TrueupError, type Context, type Found } from '../../../src/index.js';
import { MANIFEST, readManifest } from './archive-manifest.js';
import {
  flushDirectory,
  isTempFile,
  makeDirectory,
  setPermissions,
  guardedWrite,
} from '../system/disk.js';
import { addressOf } from '../system/host.js';
import { modeBits, modeOf, type FileMode } from './modes.js';
import { findPath, PathTask, realPath, permissionsFor } from './path-task.js';
import { errorCode, statOf } from '../system/paths.js';

/** A directory. What is in it is no part of it, and is never deleted with it. */
@task('host.Directory')
export class Directory extends PathTask {
  /** Without it, a new directory follows the umask. */
  @field(t.fileMode) mode?: FileMode;

  /** @internal */
  override get isLeaf(): boolean {
    return false;
  }

  find(ctx: Context): Promise<Found<Directory> | undefined> {
    return findPath(ctx, this, 'directory', ({ stats, owner, group }) => ({
      mode: modeOf(stats),
      owner,
      group,
    }));
  }

  async apply(ctx: Context): Promise<void> {
    const path = await realPath(ctx, this);
    const permissions = await permissionsFor(ctx, this, modeBits(this.mode));
    await guardedWrite(ctx, `create ${path}`, () => makeDirectory(path, permissions.mode));
    await setPermissions(ctx, path, permissions);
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

const ancestorsOf = new WeakMap<ReadonlySet<string>, Set<string>>();

/**
 * Whether a directory is above something that the run deletes, and so may be its implicit parent.
 */
function isAboveDeleted(address: string, deleting: ReadonlySet<string>): boolean {
  let ancestors = ancestorsOf.get(deleting);
  if (!ancestors) {
    ancestorsOf.set(deleting, (ancestors = new Set()));
    for (let each of deleting)
      while (each.includes('/') && !ancestors.has((each = dirname(each)))) ancestors.add(each);
  }
  return ancestors.has(address);
}

/** The first path below `path` that the run does not delete. */
function firstForeign(
  path: string,
  deleting: ReadonlySet<string>,
  unpacked = new Set<string>(),
): string | undefined {
  if (deleting.has(addressOf(join(path, MANIFEST)))) {
    for (const [inner] of readManifest(path)?.entries ?? []) unpacked.add(join(path, inner));
  }
  const entries = statOf(path) ? readdirSync(path, { withFileTypes: true }) : [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const inner = join(path, entry.name);
    if (deleting.has(addressOf(inner)) || isTempFile(entry.name)) continue;
    if (unpacked.has(inner) && !entry.isDirectory()) continue;
    const madeByStack = unpacked.has(inner) || isAboveDeleted(addressOf(inner), deleting);
    if (!entry.isDirectory() || !madeByStack) return inner;
    const deeper = firstForeign(inner, deleting, unpacked);
    if (deeper !== undefined) return deeper;
  }
  return undefined;
}

/** Removes empty directories and trueup's temporary files. Any other file makes it fail. */
function removeEmptyTree(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyTree(join(path, entry.name));
    else if (isTempFile(entry.name)) unlinkSync(join(path, entry.name));
  }
  rmdirSync(path);
}
