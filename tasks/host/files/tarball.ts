import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import type { ReadEntry } from 'tar';
import { TrueupError } from '../../../src/index.js';
import { describeFile, isInside, MANIFEST, type MemberDescription } from './archive-manifest.js';

export interface MemberFilter {
  readonly strip: number;
  readonly exclude: readonly string[];
}

export interface Member {
  /** Below the archive's folder. */
  readonly path: string;
  readonly entry: ReadEntry;
  /** For a hard link, the member that it is a copy of. */
  readonly original: string | undefined;
}

const refuse = (path: string, fault: string): TrueupError =>
  new TrueupError('INVALID_VALUE', `The archive holds ${JSON.stringify(path)}, which ${fault}.`, {
    hint: 'Nothing was unpacked. Use an archive without it.',
  });

/** A member's path after `strip`. Undefined if nothing is left of it. */
function innerPath(stored: string, strip: number): string | undefined {
  const parts = stored.split('/').filter((part) => part !== '' && part !== '.');
  if (stored.startsWith('/') || parts.includes('..'))
    throw refuse(stored, 'would land outside its folder');
  return parts.length > strip ? parts.slice(strip).join('/') : undefined;
}

/**
 * Calls `visit` with each selected member in turn. A member's content can be read only during its
 * call.
 */
export async function readMembers(
  file: string,
  { strip, exclude }: MemberFilter,
  visit: (member: Member) => Promise<void>,
): Promise<void> {
  const { Parser } = await import('tar');
  const source = createReadStream(file);
  const handle = async (entry: ReadEntry): Promise<void> => {
    const path = innerPath(entry.path, strip);
    if (
      path === undefined ||
      exclude.some((other) =>
        `${path}/`.startsWith(`${posix.join(other, '.').replace(/\/$/, '')}/`),
      )
    )
      return;
    await visit({
      path,
      entry,
      original: entry.type === 'Link' ? innerPath(entry.linkpath ?? '', strip) : undefined,
    });
  };
  await new Promise<void>((resolve, reject) => {
    const parser = new Parser({ strict: true });
    let queue = Promise.resolve();
    parser.on('entry', (entry: ReadEntry) => {
      // The parser holds back the next entry until this one has been read to its end.
      queue = queue.then(() => handle(entry)).then(() => void entry.resume());
      queue.catch(reject);
    });
    parser.on('ignoredEntry', (entry: ReadEntry) =>
      reject(refuse(entry.path, 'is of a kind that cannot be unpacked')),
    );
    parser.on('error', (error: Error) =>
      reject(
        new TrueupError('INVALID_VALUE', `The source is not a tar.gz archive: ${error.message}.`),
      ),
    );
    parser.on('end', () => void queue.then(resolve, reject));
    source.on('error', reject).pipe(parser);
  }).finally(() => source.destroy());
}

export const modeOf = ({ mode }: ReadEntry): number => (mode ?? 0o644) & 0o777;

/**
 * What unpacking would make, parents first. Throws if any of it is unsafe, before anything is
 * written.
 */
export async function listMembers(
  file: string,
  filter: MemberFilter,
): Promise<Map<string, MemberDescription>> {
  const members = new Map<string, MemberDescription>();
  const add = (path: string, description: MemberDescription): void => {
    const parent = posix.dirname(path);
    if (parent !== '.' && !members.has(parent)) add(parent, 'directory');
    if (parent !== '.' && members.get(parent) !== 'directory')
      throw refuse(path, `lies behind ${parent}, a link or file`);
    if ((members.get(path) ?? description) !== description) throw refuse(path, 'is in it twice');
    members.set(path, description);
  };
  await readMembers(file, filter, async ({ path, entry, original }) => {
    if (!isInside(path) || path === MANIFEST)
      throw refuse(path, 'is a name that is kept for trueup');
    if (entry.type === 'Directory') return add(path, 'directory');
    if (entry.type === 'SymbolicLink') return add(path, `link ${entry.linkpath}`);
    if (entry.type === 'Link') {
      const description = members.get(original ?? '');
      if (!description?.startsWith('file '))
        throw refuse(path, 'is a hard link to something that is not unpacked');
      return add(path, description);
    }
    if (!['File', 'OldFile', 'ContiguousFile'].includes(entry.type))
      throw refuse(path, 'is a device or a pipe');
    const hash = createHash('sha256');
    for await (const chunk of entry) hash.update(chunk);
    add(path, describeFile(modeOf(entry), hash.digest('hex')));
  });
  return members;
}
