// The system calls here are synchronous, since each takes less time than a round trip to the thread pool.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { resource, type TrueupError } from '../../../../src/index.js';
import { errorCode, invalid } from '../errors.js';
import type { Eventually } from '../eventually.js';
import type { Detail, Entry, FileType, ListOptions } from '../machine.js';
import { describeType, occupied } from '../paths.js';

const SMALL_FILE_BYTES = 4000;

/** Undefined only if nothing is there. Any other failure throws. */
export const statOf = (path: string): fs.Stats | undefined =>
  fs.lstatSync(path, { throwIfNoEntry: false });

/** It follows no link and waits for no named pipe, in case one is at the path. */
export const openNoFollow = (path: string, flags: number = fs.constants.O_RDONLY): number =>
  fs.openSync(path, flags | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);

export async function withOpen<T>(
  path: string,
  use: (fd: number) => T | Promise<T>,
  flags?: number,
): Promise<T> {
  const fd = openNoFollow(path, flags);
  try {
    return await use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function realPathOf(path: string): string | undefined {
  try {
    return fs.realpathSync.native(path);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    return undefined;
  }
}

/** The real path of a folder, or the one that it will have once it exists. */
export const realFolderOf = (path: string): string =>
  realPathOf(path) ?? join(realFolderOf(dirname(path)), basename(path));

function typeOf({ mode }: fs.Stats): FileType {
  const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK } = fs.constants;
  const bits = mode & S_IFMT;
  if (bits === S_IFREG) return 'file';
  return bits === S_IFDIR ? 'directory' : bits === S_IFLNK ? 'symlink' : 'special';
}

/** Undefined if it takes more than one plain read. */
function readSmall(path: string, size: number): Buffer | undefined {
  if (size > SMALL_FILE_BYTES) return undefined;
  let fd: number | undefined;
  try {
    const buffer = Buffer.allocUnsafe(size + 1);
    return fs.readSync((fd = openNoFollow(path)), buffer) === size
      ? buffer.subarray(0, size)
      : undefined;
  } catch {
    // It is then read as a resource, which reports the error with a hint.
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

let digesting: Promise<unknown> = Promise.resolve();
let digestBuffer: Buffer | undefined;

/** Files take turns, so that any number of requests holds one descriptor and one buffer. */
function sha256Of(path: string): Promise<string> {
  const digest = async (fd: number): Promise<string> => {
    const hash = createHash('sha256');
    const buffer = (digestBuffer ??= Buffer.allocUnsafeSlow(1024 * 1024));
    for (let size: number; (size = fs.readSync(fd, buffer)) > 0;) {
      hash.update(buffer.subarray(0, size));
      if (size === buffer.length) await yieldTurn();
    }
    return hash.digest('hex');
  };
  const turn = digesting.then(() => withOpen(path, digest));
  digesting = turn.catch(() => {});
  return turn;
}

function entryAt(path: string, withContents = false): Entry | undefined {
  const stats = statOf(path);
  if (!stats) return undefined;
  const { uid, gid, size, mtimeMs, nlink: links, dev: device, ino: inode } = stats;
  const type = typeOf(stats);
  const target = type === 'symlink' ? fs.readlinkSync(path) : undefined;
  const contents =
    withContents && type === 'file' ? (readSmall(path, size) ?? resource.file(path)) : undefined;
  return {
    type,
    mode: stats.mode & 0o7777,
    uid,
    gid,
    size,
    mtimeMs,
    target,
    links,
    device,
    inode,
    contents,
  };
}

export function quickStat(path: string, detail?: Detail): Eventually<Entry | undefined> {
  const entry = entryAt(path, detail === 'contents');
  if (detail !== 'sha256' || entry?.type !== 'file') return entry;
  return sha256Of(path).then((sha256) => ({ ...entry, sha256 }));
}

export async function list(
  path: string,
  { recursive = false, onDenied }: ListOptions = {},
): Promise<Map<string, Entry>> {
  const entries = new Map<string, Entry>();
  const walk = (inner: string): void => {
    try {
      for (const name of fs.readdirSync(join(path, inner)).sort()) {
        const relative = inner === '' ? name : `${inner}/${name}`;
        const entry = entryAt(`${path}/${relative}`);
        if (entry) entries.set(relative, entry);
        else if (name.includes('\ufffd')) throw notUtf8(join(path, relative));
        if (recursive && entry?.type === 'directory') walk(relative);
      }
    } catch (error) {
      if (errorCode(error) === 'EACCES' && onDenied) onDenied(inner);
      else if (errorCode(error) !== 'ENOENT') throw error;
    }
  };
  if (statOf(path)?.isDirectory()) walk('');
  return entries;
}

const notUtf8 = (path: string): TrueupError =>
  invalid(`The name of ${path} is not UTF-8.`, 'Rename it, or move it away.');

export async function readFile(path: string): Promise<Buffer | undefined> {
  const stats = statOf(path);
  if (!stats) return undefined;
  if (!stats.isFile())
    throw occupied(`${path} is a ${describeType(typeOf(stats))}, not a regular file.`);
  return withOpen(path, (fd) => fs.readFileSync(fd));
}
