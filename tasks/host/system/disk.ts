import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { errorCode, statOf } from './paths.js';

/**
 * Writes that are atomic and durable. Only the flush goes to the thread pool: the other calls
 * take less time than the trip there, and flushes that overlap share the disk's work.
 */
const flush = promisify(fs.fsync);

const SMALL = 4000;

/** What is undefined stays as it is, or takes the system's default. */
export interface Rights {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
}

export const isDraft = (name: string): boolean => /^\.trueup-[0-9a-f]{16}\.tmp$/.test(name);

/** Always the same for one path, so that the next run clears away what a killed one left. */
export function draftOf(path: string): string {
  const hash = createHash('sha256').update(basename(path)).digest('hex').slice(0, 16);
  return join(dirname(path), `.trueup-${hash}.tmp`);
}

const flushes = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** Makes changes to a directory's names durable. Callers who arrive during a flush share the next. */
export function flushDirectory(path: string): Promise<void> {
  const current = flushes.get(path);
  const again = (): Promise<void> => flushDirectory(path);
  if (current) return (current.next ??= current.running.then(again, again));
  const running = withOpen(path, flush).finally(() => flushes.delete(path));
  flushes.set(path, { running });
  return running;
}

/** Neither through a link nor waiting for a named pipe, should one have taken the path. */
const openAsIs = (path: string): number =>
  fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);

/** The bytes of a small file whose size is known. Undefined if it takes more than one plain read. */
export function readSmall(path: string, size: number): Buffer | undefined {
  if (size > SMALL) return undefined;
  let fd: number | undefined;
  try {
    const buffer = Buffer.allocUnsafe(size + 1);
    return fs.readSync((fd = openAsIs(path)), buffer) === size
      ? buffer.subarray(0, size)
      : undefined;
  } catch {
    // Read as a resource, it fails again, with the cure.
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

async function withOpen(path: string, use: (fd: number) => Promise<void>): Promise<void> {
  const fd = openAsIs(path);
  try {
    await use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Creates a directory and the missing ones above it. */
export async function makeDirectory(path: string, mode?: number): Promise<void> {
  if (statOf(path)) return;
  await makeDirectory(dirname(path));
  // `recursive` only makes it harmless that another task may just have done the same.
  fs.mkdirSync(path, { recursive: true, mode });
  await flushDirectory(dirname(path));
}

/** The owner goes first, because changing it clears the set-user-ID and set-group-ID bits. */
function grant(fd: number, { mode, uid, gid }: Rights): void {
  const now = fs.fstatSync(fd);
  if ((uid ?? now.uid) !== now.uid || (gid ?? now.gid) !== now.gid)
    fs.fchownSync(fd, uid ?? -1, gid ?? -1);
  if (mode !== undefined) fs.fchmodSync(fd, mode);
}

/** Checks that the run may write, and says what is lacking if the system then refuses. */
export async function writing(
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

/** Sets the rights of a file or directory in place, never through a link. */
export function setRights(ctx: Context, path: string, rights: Rights): Promise<void> {
  return writing(ctx, `change the rights of ${path}`, async () => {
    try {
      await withOpen(path, (fd) => (grant(fd, rights), flush(fd)));
    } catch (error) {
      // An owner may change the mode of what it may not open.
      if (errorCode(error) !== 'EACCES' || rights.mode === undefined) throw error;
      fs.lchownSync(path, rights.uid ?? -1, rights.gid ?? -1);
      fs.chmodSync(path, rights.mode);
    }
  });
}

/**
 * Puts a whole file in place. Readers, and a crash, see the old one or the new one. `approve` gets
 * the path of the finished draft, and throws to keep it from going in.
 */
export function replaceFile(
  ctx: Context,
  path: string,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  rights: Rights,
  approve?: (draft: string) => Promise<void>,
): Promise<void> {
  return writing(ctx, `write ${path}`, async () => {
    const draft = await freshDraft(path);
    // Until it has its owner and mode, nobody else may open it.
    const fd = fs.openSync(draft, 'wx', rights.mode === undefined ? 0o666 : 0o600);
    const isOurs = (): boolean => statOf(draft)?.ino === fs.fstatSync(fd).ino;
    try {
      for await (const chunk of content) fs.writeFileSync(fd, chunk);
      grant(fd, rights);
      await flush(fd);
      await approve?.(draft);
      ctx.assertWritable(`write ${path}`);
      if (!isOurs()) throw new TryAgainLater(`Another process is writing ${path}.`);
      fs.renameSync(draft, path);
    } catch (error) {
      if (isOurs()) fs.rmSync(draft);
      throw error;
    } finally {
      fs.closeSync(fd);
    }
    await flushDirectory(dirname(path));
  });
}

async function freshDraft(path: string): Promise<string> {
  await makeDirectory(dirname(path));
  const draft = draftOf(path);
  if (statOf(draft)) fs.unlinkSync(draft);
  return draft;
}

/** Puts a link in place, with no moment at which there is none. */
export function replaceLink(
  ctx: Context,
  path: string,
  target: string,
  { uid, gid }: Rights,
): Promise<void> {
  return writing(ctx, `write ${path}`, async () => {
    const draft = await freshDraft(path);
    fs.symlinkSync(target, draft);
    try {
      if (uid !== undefined || gid !== undefined) fs.lchownSync(draft, uid ?? -1, gid ?? -1);
      fs.renameSync(draft, path);
    } catch (error) {
      fs.unlinkSync(draft);
      throw error;
    }
    await flushDirectory(dirname(path));
  });
}

/** Removes a file or link, if it is there. */
export function removeFile(ctx: Context, path: string): Promise<void> {
  return writing(ctx, `delete ${path}`, async () => {
    if (!statOf(dirname(path))) return;
    for (const each of [draftOf(path), path]) if (statOf(each)) fs.unlinkSync(each);
    await flushDirectory(dirname(path));
  });
}
