import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Readable } from 'node:stream';
import type { Context } from '../../../../../src/index.js';
import { errorCode } from '../../errors.js';
import type { Chunks, WriteOptions } from '../../machine.js';
import { appeared } from '../../paths.js';
import { append, appendedSince, carryOver, changedMeanwhile, startsWith } from './appends.js';
import { applyAttributes, changesOwner } from './attributes.js';
import { flush, flushDirectory, inDirectory, prepareTempPath, tryCreate } from './directories.js';
import { guardedWrite } from './guarded-write.js';
import { overwrite } from './in-place.js';
import { inheritAttributes } from './inherit.js';
import { unpinned } from './pins.js';
import { statOf, withOpen } from '../reads.js';

interface Write extends WriteOptions {
  readonly ctx: Context;
  /** It may be pinned. */
  readonly path: string;
  /** The file that is replaced. */
  readonly old: fs.Stats | undefined;
}

export function writeFile(
  ctx: Context,
  path: string,
  contents: Chunks,
  options: WriteOptions,
): Promise<void> {
  const writeAt = (at: string): Promise<void> => {
    const found = options.replace ? statOf(at) : undefined;
    const write = { ...options, ctx, path: at, old: found?.isFile() ? found : undefined };
    if (!options.replace) return withDraft(write, contents, (tempPath) => create(write, tempPath));
    if (options.basedOn) return edit(write, contents, options.basedOn);
    return withDraft(write, contents, (tempPath) => replace(write, tempPath));
  };
  return guardedWrite(ctx, `write ${path}`, () => inDirectory(path, writeAt));
}

/** Calls `use` with a finished and accepted draft, and removes what is left of it afterwards. */
async function withDraft(
  write: Write,
  contents: Chunks,
  use: (tempPath: string, fd: number) => Promise<void>,
): Promise<void> {
  const { ctx, path, old, mode, validate } = write;
  const tempPath = prepareTempPath(path);
  // It is private until it has its final owner and mode.
  const fd = fs.openSync(tempPath, 'wx', old || mode !== undefined ? 0o600 : 0o666);
  const { ino, uid: creator } = fs.fstatSync(fd);
  const isOurs = (): boolean => statOf(tempPath)?.ino === ino;
  try {
    for await (const chunk of contents) fs.writeFileSync(fd, chunk);
    if (old) await inheritAttributes({ ctx, path, tempPath, fd, creator, old, attributes: write });
    else applyAttributes(fd, write);
    await flush(fd);
    await validate?.(unpinned(tempPath));
    if (write.basedOn && !statOf(path)?.isFile()) throw changedMeanwhile(path);
    ctx.assertWritable(`write ${unpinned(path)}`);
    if (!isOurs()) throw changedMeanwhile(path);
    await use(tempPath, fd);
  } finally {
    if (isOurs()) fs.unlinkSync(tempPath);
    fs.closeSync(fd);
  }
}

/** What link(2) fails with on a file system that has no hard links. */
const NO_HARD_LINKS = ['EPERM', 'ENOTSUP', 'ENOSYS'];

function create({ path }: Write, tempPath: string): Promise<void> {
  try {
    if (!tryCreate(() => fs.linkSync(tempPath, path))) throw appeared(unpinned(path));
    fs.unlinkSync(tempPath);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(errorCode(error) ?? '')) throw error;
    if (statOf(path)) throw appeared(unpinned(path));
    fs.renameSync(tempPath, path);
  }
  return flushDirectory(dirname(path));
}

/** `afterRename` is not called for a mount point, which stays the same file. */
async function replace(
  write: Write,
  tempPath: string,
  afterRename?: () => Promise<void>,
): Promise<void> {
  try {
    fs.renameSync(tempPath, write.path);
  } catch (error) {
    if (errorCode(error) !== 'EBUSY') throw error;
    return overwrite(write.path, tempPath, write);
  }
  await flushDirectory(dirname(write.path));
  await afterRename?.();
}

async function edit(write: Write, contents: Chunks, basedOn: Uint8Array): Promise<void> {
  const { ctx, path, old } = write;
  if (!old) throw changedMeanwhile(path);
  const bytes = await buffer(Readable.from(contents));
  if (startsWith(bytes, basedOn) && mayAppend(write, old)) {
    const add = (): Promise<void> => append(path, basedOn, bytes.subarray(basedOn.length));
    return write.validate ? withDraft(write, [bytes], add) : add();
  }
  await withDraft(write, [bytes], (tempPath, draft) =>
    withOpen(path, (fd) => {
      const added = appendedSince(fd, path, basedOn);
      if (added.length > 0) {
        fs.writeFileSync(draft, added);
        fs.fsyncSync(draft);
      }
      return replace(write, tempPath, () => carryOver(ctx, fd, path));
    }),
  );
}

/**
 * Not to a file with other names, which would change too, nor to a program, which would lose its
 * capabilities, nor if its rights are to change.
 */
function mayAppend({ path, mode, uid, gid }: Write, old: fs.Stats): boolean {
  const rights = old.mode & 0o7777;
  if (
    old.nlink > 1 ||
    rights & 0o111 ||
    (mode ?? rights) !== rights ||
    changesOwner(old, { uid, gid })
  )
    return false;
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
