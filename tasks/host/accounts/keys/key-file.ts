// Reads and writes ~/.ssh/authorized_keys as root, in a folder that its user controls.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../../src/index.js';
import { errorCode } from '../../system/errors.js';
import { Host, machineOf } from '../../system/host.js';
import type { Entry, FileType } from '../../system/machine.js';
import { appeared, describeType, tempPathOf } from '../../system/paths.js';
import { trace } from '../../system/trace.js';
import { holdsOnlyKeys } from './key-edits.js';

const MAX_BYTES = 16 * 1024 * 1024;

export interface Owner {
  readonly uid: number;
  readonly gid: number;
}

/** One of the three things on the way to the keys. */
interface Part {
  /** As on the host. */
  readonly path: string;
  readonly real: string;
  /** Undefined if it is missing. */
  readonly entry: Entry | undefined;
}

export interface KeyFile extends Part {
  readonly home: Part;
  readonly directory: Part;
  readonly contents: Buffer;
}

const refusal = (path: string, what: string): TrueupError =>
  new TrueupError('OCCUPIED', `${path} is ${what}, so the keys there are not read or written.`, {
    hint: 'See who put it there, and move it away.',
  });

/** Only root's links are followed, such as one from /home to another disk. */
async function findHome(ctx: Context, path: string): Promise<Part> {
  const host = ctx.use(Host);
  const root = await host.realRoot();
  const stat = async (real: string): Promise<Entry | undefined> => {
    const entry = await host.machine.stat(real);
    if (entry?.type !== 'symlink' || entry.uid === 0) return entry;
    throw refusal(`/${posix.relative(root, real)}`, "a symbolic link that is not root's");
  };
  const { real, obstacle } = await trace(root, path, stat, () => undefined);
  // A home such as /dev/null, or an empty one, is a way to have none.
  const entry = obstacle || !path.startsWith('/') ? undefined : await stat(real);
  return { path, real, entry };
}

async function findIn(ctx: Context, parent: Part, name: string, type: FileType): Promise<Part> {
  const [path, real] = [posix.join(parent.path, name), posix.join(parent.real, name)];
  const entry = parent.entry?.type === 'directory' ? await machineOf(ctx).stat(real) : undefined;
  if (entry && entry.type !== type) throw refusal(path, `a ${describeType(entry.type)}`);
  return { path, real, entry };
}

/** A run that was killed while it created the file has left its draft as a second name. */
async function isLinkedToDraft(ctx: Context, { real, entry }: Part, uid: number): Promise<boolean> {
  if (entry?.links !== 2 || entry.uid !== uid) return false;
  const draft = await machineOf(ctx).stat(tempPathOf(real));
  return draft?.inode === entry.inode && draft.device === entry.device;
}

async function read(ctx: Context, homePath: string, uid: number): Promise<KeyFile> {
  const home = await findHome(ctx, homePath);
  const directory = await findIn(ctx, home, '.ssh', 'directory');
  const file = await findIn(ctx, directory, 'authorized_keys', 'file');
  const { entry, path, real } = file;
  if (entry && entry.links > 1 && !(await isLinkedToDraft(ctx, file, uid)))
    throw refusal(path, 'a hard link');
  if (entry && entry.size > MAX_BYTES) throw refusal(path, 'larger than 16 MiB');
  const contents = (entry && (await machineOf(ctx).readFile(real))) ?? Buffer.alloc(0);
  // It may be a hard link to a secret file, whose other name has gone since.
  if (entry && entry.uid !== uid && !(entry.mode & 0o004) && !holdsOnlyKeys(contents))
    throw refusal(path, "another user's private file, with more in it than keys");
  return { ...file, home, directory, contents };
}

/** Throws `OCCUPIED` for a link, or anything else that the user may have put there to mislead root. */
export async function readKeyFile(ctx: Context, home: string, uid: number): Promise<KeyFile> {
  try {
    return await read(ctx, home, uid);
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    throw new TrueupError('ACCESS_DENIED', `It takes root rights to read the keys in ${home}.`, {
      hint: 'Run trueup as root, also for a plan.',
    });
  }
}

/**
 * Whether a part has to be made the user's, and private. In a home that is root's, what is root's
 * is there to keep the user from changing their keys. It stays so if sshd accepts it.
 */
function hasWrongRights({ entry }: Part, home: Part, uid: number): boolean {
  if (!entry) return false;
  const needed = entry.type === 'file' ? 0o4 : 0o1;
  if (entry.uid === uid) return (entry.mode & (0o077 | (needed << 6))) !== needed << 6;
  return entry.uid !== 0 || home.entry?.uid !== 0 || (entry.mode & (0o022 | needed)) !== needed;
}

/** What `writeKeyFile` corrects if it is given an owner. */
export const describeWrongRights = (file: KeyFile, uid: number): string[] =>
  [file.directory, file].flatMap((part) => {
    if (!part.entry || !hasWrongRights(part, file.home, uid)) return [];
    const mode = part.entry.mode.toString(8).padStart(4, '0');
    const right = part === file ? '0600' : '0700';
    return `mode ${mode} and uid ${part.entry.uid} on ${part.path}, which gets ${right} and the user's`;
  });

/** With `owner`, it makes what is missing, and corrects the rights. Without, they stay. */
export async function writeKeyFile(
  ctx: Context,
  file: KeyFile,
  contents: Buffer,
  owner?: Owner,
): Promise<void> {
  const machine = machineOf(ctx);
  const isWrong = (part: Part): boolean =>
    owner !== undefined && (!part.entry || hasWrongRights(part, file.home, owner.uid));
  const { home, directory } = file;
  for (const part of [...(home.entry ? [] : [home]), directory].filter(isWrong)) {
    if (!part.entry) await machine.makeDirectory(ctx, part.real, { mode: 0o700, exclusive: true });
    // The user may swap it for a hard link meanwhile, so only what was seen as a directory is given away.
    const seen = part.entry ?? (await machine.stat(part.real));
    if (seen?.type !== 'directory') throw appeared(part.path);
    await machine.setAttributes(ctx, part.real, { mode: 0o700, ...owner }, seen);
  }
  if (!isWrong(file) && contents.equals(file.contents)) return;
  // New rights go to a new file, since the old one may have been swapped for a hard link by now.
  await machine.writeFile(ctx, file.real, [contents], {
    ...(isWrong(file) && { mode: 0o600, ...owner }),
    ...(file.entry && { replace: true, basedOn: file.contents }),
  });
}
