// What GNU tar would make of an archive's entries, or why that is refused.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { TrueupError } from '../../../../src/index.js';
import { describeFile, isManifest, type Description } from '../../files/manifest.js';
import { invalid } from '../../system/errors.js';
import { isTempFile } from '../../system/paths.js';
import { readTar, type TarEntry } from './read-tar.js';

const MAX_NAME_BYTES = 255;

export interface Selection {
  readonly strip: number;
  /** Whether `strip` takes `.` for a directory, as tar does. */
  readonly countsDots: boolean;
  readonly exclude: readonly string[];
}

export interface ArchiveMember {
  readonly description: Description;
  /** Both are missing for a directory that is only implied by what is in it. */
  readonly mode?: number;
  readonly mtimeMs?: number | undefined;
  /** For a file, the position of the entry that has its contents. */
  readonly position?: number;
}

export interface ArchiveContents {
  /** By path, parents first. */
  readonly members: ReadonlyMap<string, ArchiveMember>;
  /** The files and links of whose paths `strip` leaves nothing. */
  readonly stripped: readonly string[];
  /** Whether `countsDots` has decided where an entry goes. */
  readonly dotsMatter: boolean;
}

const refuse = (path: string, fault: string, cure = 'Use an archive without it.'): TrueupError =>
  invalid(
    `The archive holds ${JSON.stringify(path)}, which ${fault}.`,
    `Nothing was unpacked. ${cure}`,
  );

const partsOf = (stored: string): string[] => stored.split('/').filter((part) => part !== '');

/** An entry's path after `strip`. Empty if nothing is left of it. */
function innerPath(stored: string, { strip, countsDots }: Selection): string {
  const parts = partsOf(stored);
  if (stored.startsWith('/') || parts.includes('..'))
    throw refuse(stored, 'would land outside its folder');
  const isNamed = (part: string): boolean => part !== '.';
  return (countsDots ? parts : parts.filter(isNamed)).slice(strip).filter(isNamed).join('/');
}

export const isExcluded = (path: string, { exclude }: Pick<Selection, 'exclude'>): boolean =>
  exclude.some((other) => `${path}/`.startsWith(`${other}/`));

/** Reads a whole archive, so that it is refused before anything is written. */
export async function listMembers(
  archive: AsyncIterable<Uint8Array>,
  selection: Selection,
): Promise<ArchiveContents> {
  const members = new Map<string, ArchiveMember>();
  const stripped: string[] = [];
  let dotsMatter = false;
  const add = (path: string, member: ArchiveMember): void => {
    const parent = posix.dirname(path);
    if (parent !== '.' && !members.has(parent)) add(parent, { description: 'directory' });
    if (parent !== '.' && members.get(parent)?.description !== 'directory')
      throw refuse(path, `lies behind ${parent}, a link or file`);
    // Of two entries for one path, the later one counts.
    const { description } = members.get(path) ?? member;
    if ((description === 'directory') !== (member.description === 'directory'))
      throw refuse(path, 'is in it both as a directory and as something else');
    members.set(path, member);
  };
  let position = -1;
  for await (const entry of readTar(archive)) {
    position++;
    const stored = entry.name;
    const path = innerPath(stored, selection);
    dotsMatter ||= partsOf(stored).slice(0, selection.strip).includes('.');
    if (path === '' && entry.type !== 'directory') stripped.push(stored);
    if (path === '' || isExcluded(path, selection)) continue;
    checkNames(path, entry);
    if (entry.type !== 'hard link') add(path, await memberOf(path, entry, position));
    else {
      const original = members.get(innerPath(entry.target, selection));
      if (!original || original.description === 'directory')
        throw refuse(path, 'is a hard link to something that is not unpacked');
      add(path, original);
    }
  }
  return { members, stripped, dotsMatter };
}

function checkNames(path: string, { isMisread }: TarEntry): void {
  if (isManifest(path) || isTempFile(posix.basename(path)))
    throw refuse(path, 'is a name that is kept for trueup');
  if (isMisread) throw refuse(path, 'has a name or target that is not UTF-8, or has a line break');
  if (path.split('/').some((part) => Buffer.byteLength(part) > MAX_NAME_BYTES))
    throw refuse(path, `has a name of over ${MAX_NAME_BYTES} bytes`);
}

async function memberOf(path: string, entry: TarEntry, position: number): Promise<ArchiveMember> {
  const { type, mode, mtimeMs } = entry;
  if (type === 'directory') return { description: 'directory', mode, mtimeMs };
  if (type === 'symlink') return { description: `link ${entry.target}`, mtimeMs };
  if (type === 'sparse file') throw refuse(path, 'is a sparse file', 'Pack it without --sparse.');
  if (type !== 'file') throw refuse(path, 'is a device, a pipe or of an unknown kind');
  const hash = createHash('sha256');
  for await (const chunk of entry.contents) hash.update(chunk);
  const description = describeFile(hash.digest('hex'), mode);
  return { description, mode: mode & 0o777, mtimeMs, position };
}
