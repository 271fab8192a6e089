import { readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { field, t, task, TrueupError, type Context, type Found } from '../../../src/index.js';
import { MANIFEST, readManifest } from './archive-manifest.js';
import { flushDirectory, isDraft, makeDirectory, setRights, writing } from '../system/disk.js';
import { addressOf } from '../system/host.js';
import { modeBits, modeOf, type FileMode } from './modes.js';
import { inspectPath, PathTask, realPath, rightsFor } from './path-task.js';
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

  async find(ctx: Context): Promise<Found<Directory> | undefined> {
    const found = await inspectPath(ctx, this, 'directory');
    return found && { mode: modeOf(found.stats), owner: found.owner, group: found.group };
  }

  async apply(ctx: Context): Promise<void> {
    const path = await realPath(ctx, this);
    const rights = await rightsFor(ctx, this, modeBits(this.mode));
    await writing(ctx, `create ${path}`, () => makeDirectory(path, rights.mode));
    await setRights(ctx, path, rights);
  }

  override async checkDelete(ctx: Context, _: object, doomed: ReadonlySet<string>): Promise<void> {
    const path = await realPath(ctx, this);
    const foreign = firstForeign(path, doomed);
    if (foreign !== undefined) throw holdsForeign(relative(path, foreign));
  }

  override async delete(ctx: Context): Promise<void> {
    const path = await realPath(ctx, this);
    await writing(ctx, `delete ${path}`, async () => {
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

/** Whether a directory lies above something doomed, and so may have been made for its sake. */
function leadsToDoomed(address: string, doomed: ReadonlySet<string>): boolean {
  let ancestors = ancestorsOf.get(doomed);
  if (!ancestors) {
    ancestorsOf.set(doomed, (ancestors = new Set()));
    for (let each of doomed)
      while (each.includes('/') && !ancestors.has((each = dirname(each)))) ancestors.add(each);
  }
  return ancestors.has(address);
}

/** The first thing below `path` that would outlast the run. */
function firstForeign(
  path: string,
  doomed: ReadonlySet<string>,
  unpacked = new Set<string>(),
): string | undefined {
  if (doomed.has(addressOf(join(path, MANIFEST)))) {
    for (const [inner] of readManifest(path)?.entries ?? []) unpacked.add(join(path, inner));
  }
  const entries = statOf(path) ? readdirSync(path, { withFileTypes: true }) : [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const inner = join(path, entry.name);
    if (doomed.has(addressOf(inner)) || isDraft(entry.name)) continue;
    if (unpacked.has(inner) && !entry.isDirectory()) continue;
    const ours = unpacked.has(inner) || leadsToDoomed(addressOf(inner), doomed);
    if (!entry.isDirectory() || !ours) return inner;
    const deeper = firstForeign(inner, doomed, unpacked);
    if (deeper !== undefined) return deeper;
  }
  return undefined;
}

/** It unlinks nothing but trueup's own drafts, so no mistake here can cost anyone a file. */
function removeEmptyTree(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyTree(join(path, entry.name));
    else if (isDraft(entry.name)) unlinkSync(join(path, entry.name));
  }
  rmdirSync(path);
}
