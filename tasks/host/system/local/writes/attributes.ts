import * as fs from 'node:fs';
import { TryAgainLater, type Context } from '../../../../../src/index.js';
import { errorCode } from '../../errors.js';
import type { Attributes, Entry } from '../../machine.js';
import { flush } from './directories.js';
import { guardedWrite } from './guarded-write.js';
import { descriptorPath, hasDescriptorPaths, pinned } from './pins.js';
import { statOf, withOpen } from '../reads.js';

export const changesOwner = (now: fs.Stats, { uid, gid }: Attributes): boolean =>
  (uid ?? now.uid) !== now.uid || (gid ?? now.gid) !== now.gid;

/** The owner goes first, because changing it clears the set-user-ID and set-group-ID bits. */
export function applyAttributes(fd: number, attributes: Attributes): void {
  const { mode, uid, gid, mtimeMs } = attributes;
  if ((uid ?? gid) !== undefined && changesOwner(fs.fstatSync(fd), attributes))
    fs.fchownSync(fd, uid ?? -1, gid ?? -1);
  if (mode !== undefined) fs.fchmodSync(fd, mode);
  if (mtimeMs !== undefined) fs.futimesSync(fd, new Date(), new Date(mtimeMs));
}

/** For what is not opened: a link, a device, or a file that its owner may not read. */
export function applyAttributesByPath(path: string, attributes: Attributes): void {
  const { mode, uid, gid, mtimeMs } = attributes;
  const now = fs.lstatSync(path);
  if (changesOwner(now, attributes)) fs.lchownSync(path, uid ?? -1, gid ?? -1);
  if (mode !== undefined && !now.isSymbolicLink()) fs.chmodSync(path, mode);
  if (mtimeMs !== undefined) fs.lutimesSync(path, new Date(), new Date(mtimeMs));
}

/** Linux's flag for a descriptor that only names a file. */
const O_PATH = 0o10000000;

/** Changes the very file that was seen, whatever happens to its name meanwhile. */
function applyToSeen(path: string, attributes: Attributes, seen: Entry): Promise<void> {
  const apply = (fd: number | undefined): void => {
    const now = fd === undefined ? fs.lstatSync(path) : fs.fstatSync(fd);
    const isSame = now.dev === seen.device && now.ino === seen.inode && now.uid === seen.uid;
    if (!isSame || (!now.isDirectory() && now.nlink !== seen.links)) throw changed(path);
    if (fd === undefined) return applyAttributesByPath(path, attributes);
    const { mode, uid, gid, mtimeMs } = attributes;
    // The descriptor's path leads to the file itself, even if that is a link.
    if (changesOwner(now, attributes)) fs.chownSync(descriptorPath(fd), uid ?? -1, gid ?? -1);
    if (mode !== undefined && !now.isSymbolicLink()) fs.chmodSync(descriptorPath(fd), mode);
    if (mtimeMs !== undefined) fs.utimesSync(descriptorPath(fd), new Date(), new Date(mtimeMs));
  };
  const applied = hasDescriptorPaths
    ? withOpen(path, apply, O_PATH)
    : Promise.resolve(undefined).then(apply);
  return applied.catch((error: unknown) => {
    throw ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '') ? changed(path) : error;
  });
}

const changed = (path: string): Error => new TryAgainLater(`Another process has changed ${path}.`);

export function setAttributes(
  ctx: Context,
  path: string,
  attributes: Attributes,
  seen?: Entry,
): Promise<void> {
  const apply = async (at: string): Promise<void> => {
    const now = statOf(at);
    if (now && !now.isFile() && !now.isDirectory()) return applyAttributesByPath(at, attributes);
    try {
      await withOpen(at, (fd) => (applyAttributes(fd, attributes), flush(fd)));
    } catch (error) {
      if (errorCode(error) !== 'EACCES') throw error;
      applyAttributesByPath(at, attributes);
    }
  };
  return guardedWrite(ctx, `change the rights of ${path}`, () =>
    seen ? applyToSeen(path, attributes, seen) : pinned(path, apply),
  );
}
