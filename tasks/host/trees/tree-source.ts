// The folder on this machine that a `Tree` mirrors.
import { createHash } from 'node:crypto';
import { posix, resolve } from 'node:path';
import { TrueupError, type Context } from '../../../src/index.js';
import { errorCode, invalid } from '../system/errors.js';
import { localMachine } from '../system/local/local-machine.js';
import type { Entry } from '../system/machine.js';
import { isTempFile } from '../system/paths.js';
import { describe, isManifest, type Description } from '../files/manifest.js';
import { isClosed } from '../files/privacy.js';
import type { Exclusion } from './globs.js';
import { IN_MEMORY } from './parallel.js';

export interface SourceMember {
  readonly description: Description;
  readonly entry: Entry;
  /** By its owner's bit, which no usual umask takes away. */
  readonly isExecutable: boolean;
  /** Whether it is closed to others, or lies in a directory of the source that is. */
  readonly isPrivate: boolean;
}

export interface TreeSource {
  /** Its real path. */
  readonly path: string;
  /** The folder itself. */
  readonly entry: Entry;
  /** By path, parents first. */
  readonly members: ReadonlyMap<string, SourceMember>;
  /** Of the paths, contents and executable bits of its members. It is not for showing. */
  readonly sha256: string;
}

/** Undefined if there is no such folder, or no file or link in it. */
export async function readSource(
  source: string,
  isExcluded: Exclusion,
): Promise<TreeSource | undefined> {
  const members = new Map<string, SourceMember>();
  const hash = createHash('sha256');
  const walk = async (root: string, directory: string, isInPrivate: boolean): Promise<void> => {
    for (const [name, listed] of await localMachine.list(posix.join(root, directory))) {
      const path = posix.join(directory, name);
      if (isManifest(name) || isTempFile(name) || isExcluded(path, listed.type === 'directory'))
        continue;
      const entry = await localMachine.stat(posix.join(root, path), 'sha256');
      if (!entry) throw changedMeanwhile(posix.join(root, path));
      if (entry.type === 'special' || entry.target?.includes('\ufffd')) {
        const what = entry.target ? 'a link whose target is not UTF-8' : 'a device, pipe or socket';
        throw invalid(`${posix.join(root, path)} is ${what}.`, 'Add it to exclude.');
      }
      const isExecutable = entry.type === 'file' && (entry.mode & 0o100) !== 0;
      const isPrivate = isInPrivate || isClosed(entry);
      members.set(path, { description: describe(entry), entry, isExecutable, isPrivate });
      hash.update(`${path}\0${describe(entry)}\0${isExecutable}\0`);
      if (entry.type === 'directory') await walk(root, path, isPrivate);
    }
  };
  try {
    const path = source === '' ? undefined : await localMachine.realPath(resolve(source));
    const entry = path === undefined ? undefined : await localMachine.stat(path);
    if (path === undefined || !entry) return undefined;
    await walk(path, '', isClosed(entry));
    const isEmpty = [...members.values()].every((one) => one.entry.type === 'directory');
    return isEmpty ? undefined : { path, entry, members, sha256: hash.digest('hex') };
  } catch (cause) {
    if (cause instanceof TrueupError || errorCode(cause) === undefined) throw cause;
    throw new TrueupError(
      'RESOURCE_UNREADABLE',
      `Cannot read ${source}: ${(cause as Error).message}`,
      {
        hint: 'Let this user read all of it, or add the rest to exclude.',
        cause,
      },
    );
  }
}

const changedMeanwhile = (path: string): TrueupError =>
  new TrueupError('PLAN_STALE', `${path} changed after it was planned.`, { hint: 'Plan again.' });

/** A file's contents. It fails at their end if they are not the ones that were planned. */
export async function* contentsOf(
  ctx: Context,
  source: TreeSource,
  path: string,
): AsyncIterable<Uint8Array> {
  const real = posix.join(source.path, path);
  const { size, sha256 } = source.members.get(path)!.entry;
  const chunks =
    size > IN_MEMORY
      ? localMachine.contentsOf(real).stream(ctx.signal)
      : [await localMachine.readFile(real)];
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    if (!chunk) throw changedMeanwhile(real);
    yield (hash.update(chunk), chunk);
  }
  if (hash.digest('hex') !== sha256) throw changedMeanwhile(real);
}
