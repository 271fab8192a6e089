import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { appeared, errorCode, statOf } from './paths.js';

/**
 * Only fsync is asynchronous here, so that concurrent flushes can overlap. The other system calls
 * take less time than a round trip to the thread pool.
 */
const flush = promisify(fs.fsync);

const SMALL_FILE_BYTES = 4000;

/**
 * A mode and an owner. A member that is undefined is left unchanged, or gets the system's default.
 */
export interface Permissions {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
}

export const isTempFile = (name: string): boolean => /^\.trueup-[0-9a-f]{16}\.tmp$/.test(name);

/**
 * The temporary file for `path`. Its name is fixed, so the next run removes what a killed one left.
 */
export function tempPathOf(path: string): string {
  const hash = createHash('sha256').update(basename(path)).digest('hex').slice(0, 16);
  return join(dirname(path), `.trueup-${hash}.tmp`);
}

const flushes = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** Runs fsync on a directory. Calls that arrive during one flush share the next. */
export function flushDirectory(path: string): Promise<void> {
  const current = flushes.get(path);
  const again = (): Promise<void> => flushDirectory(path);
  if (current) return (current.next ??= current.running.then(again, again));
  const running = withOpen(path, flush).finally(() => flushes.delete(path));
  flushes.set(path, { running });
  return running;
}

/**
 * Opens for reading. It follows no link and waits for no named pipe, in case one is at the path.
 */
const openNoFollow = (path: string): number =>
  fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);

/**
 * The bytes of a small file whose size is known. Undefined if it takes more than one plain read.
 */
export function readSmall(path: string, size: number): Buffer | undefined {
  if (size > SMALL_FILE_BYTES) return undefined;
  let fd: number | undefined;
  try {
    const buffer = Buffer.allocUnsafe(size + 1);
    return fs.readSync((fd = openNoFollow(path)), buffer) === size
      ? buffer.subarray(0, size)
      : undefined;
  } catch {
    // The caller falls back to reading it as a resource, which reports the error with a hint.
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

async function withOpen(path: string, use: (fd: number) => Promise<void>): Promise<void> {
  const fd = openNoFollow(path);
  try {
    await use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** By path, the directories that this process has made without a task that declares them. */
const implicitDirectories = new Map<string, string>();

/** Tells a directory from a later one at its path, which may get the same inode. */
const identityOf = (stats: fs.Stats | undefined): string | undefined =>
  stats && `${stats.ino} ${stats.birthtimeMs}`;

/** False if something is at the path. */
function tryCreate(create: () => void): boolean {
  try {
    create();
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Creates a directory and the ones above it, as far as they are missing. */
export async function makeDirectory(path: string): Promise<void> {
  if (statOf(path)) return;
  await makeDirectory(dirname(path));
  if (tryCreate(() => fs.mkdirSync(path))) implicitDirectories.set(path, identityOf(statOf(path))!);
  await flushDirectory(dirname(path));
}

/** Creates a directory. If something is there that `makeDirectory` did not make, it is `OCCUPIED`. */
export function createDirectory(ctx: Context, path: string, mode?: number): Promise<void> {
  return guardedWrite(ctx, `create ${path}`, async () => {
    await makeDirectory(dirname(path));
    if (tryCreate(() => fs.mkdirSync(path, { mode }))) return flushDirectory(dirname(path));
    if (implicitDirectories.get(path) !== identityOf(statOf(path))) throw appeared(path);
    implicitDirectories.delete(path);
  });
}

/** The owner goes first, because changing it clears the set-user-ID and set-group-ID bits. */
function applyPermissions(fd: number, { mode, uid, gid }: Permissions): void {
  const now = fs.fstatSync(fd);
  if ((uid ?? now.uid) !== now.uid || (gid ?? now.gid) !== now.gid)
    fs.fchownSync(fd, uid ?? -1, gid ?? -1);
  if (mode !== undefined) fs.fchmodSync(fd, mode);
}

/** Runs `work` if the run may write, and turns a permission error into `ACCESS_DENIED`. */
export async function guardedWrite(
  ctx: Context,
  action: string,
  work: () => Promise<void>,
): Promise<void> {
  ctx.assertWritable(action);
  try {
    await work();
  } catch (cause) {
    if (errorCode(cause) !== 'EACCES' && errorCode(cause) !== 'EPERM') throw cause;
    const { syscall = '', code } = cause as NodeJS.ErrnoException;
    const why = syscall.includes('chown')
      ? 'giving it to that owner or group needs root rights'
      : `this user may not (${code})`;
    throw new TrueupError('ACCESS_DENIED', `Cannot ${action}: ${why}.`, {
      hint: 'Run trueup as root, or as a user who may.',
      cause,
    });
  }
}

/** Sets the mode and owner of a file or directory in place, never through a link. */
export function setPermissions(
  ctx: Context,
  path: string,
  permissions: Permissions,
): Promise<void> {
  return guardedWrite(ctx, `change the rights of ${path}`, async () => {
    try {
      await withOpen(path, (fd) => (applyPermissions(fd, permissions), flush(fd)));
    } catch (error) {
      // An owner may change the mode of what it may not open.
      if (errorCode(error) !== 'EACCES' || permissions.mode === undefined) throw error;
      fs.lchownSync(path, permissions.uid ?? -1, permissions.gid ?? -1);
      fs.chmodSync(path, permissions.mode);
    }
  });
}

type FileWrite = [
  ctx: Context,
  path: string,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  permissions: Permissions,
  /** Gets the path of the finished temporary file, and throws to leave things as they were. */
  validate?: (tempPath: string) => Promise<void>,
];

/** Replaces a file atomically and durably, by renaming a temporary file. */
export const replaceFile = (...write: FileWrite): Promise<void> =>
  writeFile(fs.renameSync, ...write);

/** As `replaceFile`, but if something is at the path by then, it is `OCCUPIED`. */
export const createFile = (...write: FileWrite): Promise<void> =>
  writeFile(renameExclusively, ...write);

/** What link(2) fails with on a file system that has no hard links. */
const NO_HARD_LINKS = ['EPERM', 'ENOTSUP', 'ENOSYS'];

function renameExclusively(from: string, to: string): void {
  try {
    if (!tryCreate(() => fs.linkSync(from, to))) throw appeared(to);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(errorCode(error) ?? '')) throw error;
    if (statOf(to)) throw appeared(to);
    return fs.renameSync(from, to);
  }
  fs.unlinkSync(from);
}

function writeFile(
  rename: (from: string, to: string) => void,
  ...[ctx, path, content, permissions, validate]: FileWrite
): Promise<void> {
  return guardedWrite(ctx, `write ${path}`, async () => {
    const tempPath = await prepareTempPath(path);
    // Keep the temporary file private until it has its final owner and mode.
    const fd = fs.openSync(tempPath, 'wx', permissions.mode === undefined ? 0o666 : 0o600);
    const isOurs = (): boolean => statOf(tempPath)?.ino === fs.fstatSync(fd).ino;
    try {
      for await (const chunk of content) fs.writeFileSync(fd, chunk);
      applyPermissions(fd, permissions);
      await flush(fd);
      await validate?.(tempPath);
      ctx.assertWritable(`write ${path}`);
      if (!isOurs()) throw new TryAgainLater(`Another process is writing ${path}.`);
      rename(tempPath, path);
    } catch (error) {
      if (isOurs()) fs.rmSync(tempPath);
      throw error;
    } finally {
      fs.closeSync(fd);
    }
    await flushDirectory(dirname(path));
  });
}

async function prepareTempPath(path: string): Promise<string> {
  await makeDirectory(dirname(path));
  const tempPath = tempPathOf(path);
  if (statOf(tempPath)) fs.unlinkSync(tempPath);
  return tempPath;
}

/** Creates or replaces a symbolic link atomically. */
export function replaceLink(
  ctx: Context,
  path: string,
  target: string,
  owner: Permissions,
): Promise<void> {
  return guardedWrite(ctx, `write ${path}`, async () => {
    const tempPath = await prepareTempPath(path);
    makeLink(tempPath, target, owner);
    try {
      fs.renameSync(tempPath, path);
    } catch (error) {
      fs.unlinkSync(tempPath);
      throw error;
    }
    await flushDirectory(dirname(path));
  });
}

/** Creates a symbolic link. If something is at the path, it is `OCCUPIED`. */
export function createLink(
  ctx: Context,
  path: string,
  target: string,
  owner: Permissions,
): Promise<void> {
  return guardedWrite(ctx, `write ${path}`, async () => {
    await makeDirectory(dirname(path));
    if (!tryCreate(() => makeLink(path, target, owner))) throw appeared(path);
    await flushDirectory(dirname(path));
  });
}

function makeLink(path: string, target: string, { uid, gid }: Permissions): void {
  fs.symlinkSync(target, path);
  try {
    if (uid !== undefined || gid !== undefined) fs.lchownSync(path, uid ?? -1, gid ?? -1);
  } catch (error) {
    fs.unlinkSync(path);
    throw error;
  }
}

/** Removes a file or link, if it is there. */
export function removeFile(ctx: Context, path: string): Promise<void> {
  return guardedWrite(ctx, `delete ${path}`, async () => {
    if (!statOf(dirname(path))) return;
    for (const each of [tempPathOf(path), path]) if (statOf(each)) fs.unlinkSync(each);
    await flushDirectory(dirname(path));
  });
}
