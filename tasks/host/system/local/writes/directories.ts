import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Context } from '../../../../../src/index.js';
import { errorCode } from '../../errors.js';
import type { DirectoryOptions } from '../../machine.js';
import { appeared, isTempFile, occupied, tempPathOf } from '../../paths.js';
import { guardedWrite } from './guarded-write.js';
import { pinned } from './pins.js';
import { statOf } from '../reads.js';

/** Of the system calls, only fsync is asynchronous, so that concurrent flushes can overlap. */
export const flush = promisify(fs.fsync);

async function flushNow(directory: string): Promise<void> {
  const fd = fs.openSync(directory, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  try {
    await flush(fd);
  } finally {
    fs.closeSync(fd);
  }
}

const flushes = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** Runs fsync on a directory. Calls that arrive during one flush share the next. */
export function flushDirectory(path: string): Promise<void> {
  const current = flushes.get(path);
  const again = (): Promise<void> => flushDirectory(path);
  if (current) return (current.next ??= current.running.then(again, again));
  const running = flushNow(path).finally(() => flushes.delete(path));
  flushes.set(path, { running });
  return running;
}

/** By path, the directories that this process has made without a task that declares them. */
const implicitDirectories = new Map<string, string | undefined>();

/** Tells a directory from a later one at its path, which may get the same inode. */
function identityOf(path: string): string | undefined {
  const stats = statOf(path);
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}

/** False if something is at the path. */
export function tryCreate(create: () => void): boolean {
  try {
    create();
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Creates a directory and the ones above it, as far as they are missing. */
export async function ensureDirectory(path: string, mode?: number): Promise<void> {
  if (statOf(path)) return;
  await createDirectory(path, mode, () => implicitDirectories.set(path, identityOf(path)));
}

/** False if something is at the path. */
function createDirectory(path: string, mode?: number, onMade?: () => void): Promise<boolean> {
  return inDirectory(path, async (at) => {
    const isMade = tryCreate(() => fs.mkdirSync(at, { mode }));
    if (isMade) onMade?.();
    await flushDirectory(dirname(at));
    return isMade;
  });
}

/** Makes the directory of `path` if it is missing, and calls `use` as `pinned` does. */
export async function inDirectory<T>(path: string, use: (path: string) => Promise<T>): Promise<T> {
  if (!statOf(dirname(path))) await ensureDirectory(dirname(path));
  return pinned(path, use);
}

export function makeDirectory(
  ctx: Context,
  path: string,
  { mode, exclusive }: DirectoryOptions = {},
): Promise<void> {
  return guardedWrite(ctx, `create ${path}`, async () => {
    if (!exclusive) return ensureDirectory(path, mode);
    if (await createDirectory(path, mode)) return;
    if (implicitDirectories.get(path) !== identityOf(path)) throw appeared(path);
    implicitDirectories.delete(path);
  });
}

/** The private directory in which the draft of `path` gets the attributes of the old file. */
export const stagePathOf = (path: string): string => tempPathOf(`${path}\0`);

/** Removes a draft, or a directory of drafts. Another user's directory is not emptied. */
export function removeTemporary(path: string): void {
  const stats = statOf(path);
  if (!stats) return;
  if (!stats.isDirectory()) return fs.unlinkSync(path);
  if (stats.uid === process.geteuid?.())
    for (const name of fs.readdirSync(path)) fs.unlinkSync(join(path, name));
  fs.rmdirSync(path);
}

const draftsOf = (path: string): string[] => [tempPathOf(path), stagePathOf(path)];

export async function removeDrafts(ctx: Context, paths: readonly string[]): Promise<void> {
  for (const path of paths) {
    if (!statOf(dirname(path))?.isDirectory() || !draftsOf(path).some(statOf)) continue;
    await guardedWrite(ctx, `delete the draft of ${path}`, () =>
      pinned(path, async (at) => draftsOf(at).forEach(removeTemporary)),
    );
  }
}

/** Clears the temporary path beside `path`. */
export function prepareTempPath(path: string): string {
  const tempPath = tempPathOf(path);
  removeTemporary(tempPath);
  return tempPath;
}

export function removeDirectory(ctx: Context, path: string): Promise<boolean> {
  return guardedWrite(ctx, `delete ${path}`, async () => {
    const stats = statOf(path);
    if (!stats?.isDirectory()) return !stats;
    const names = fs.readdirSync(path);
    if (!names.every(isTempFile)) return false;
    for (const name of names) await pinned(join(path, name), async (at) => removeTemporary(at));
    return pinned(path, async (at) => {
      try {
        fs.rmdirSync(at);
      } catch (error) {
        if (errorCode(error) === 'ENOTEMPTY') return false;
        throw error;
      }
      await flushDirectory(dirname(at)).catch(unlessGone);
      return true;
    });
  });
}

export function removeFile(ctx: Context, path: string): Promise<void> {
  return guardedWrite(ctx, `delete ${path}`, async () => {
    if (!statOf(dirname(path))) return;
    await pinned(path, (at) => {
      const stats = statOf(at);
      if (stats?.isDirectory()) throw occupied(`${path} is a directory, not a file or a link.`);
      draftsOf(at).forEach(removeTemporary);
      if (stats) fs.unlinkSync(at);
      return flushDirectory(dirname(at)).catch(unlessGone);
    });
  });
}

/** Another task may remove a directory before its flush has had its turn. */
function unlessGone(error: unknown): void {
  if (errorCode(error) !== 'ENOENT') throw error;
}
