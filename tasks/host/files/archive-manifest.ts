import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { TrueupError, Task, type TaskLookup } from '../../../src/index.js';
import { statOf } from '../system/paths.js';

/** The file in an archive's folder that lists what was unpacked there. */
export const MANIFEST = '.trueup-archive.json';

/** `directory`, `link TARGET`, or `file MODE SHA256`. */
export type MemberDescription = string;

export interface Manifest {
  readonly format: 1;
  /** Missing while the archive is being unpacked. */
  readonly sha256?: string | undefined;
  readonly strip: number;
  readonly exclude: readonly string[];
  /** Members that already existed with the same content. Deleting the archive leaves them. */
  readonly found?: Manifest['entries'];
  /** The members that were unpacked, by path below the folder, parents first. */
  readonly entries: readonly (readonly [path: string, description: MemberDescription])[];
}

export const isInside = (path: string): boolean =>
  path.split('/').every((part) => !['', '.', '..'].includes(part));

export function readManifest(folder: string): Manifest | undefined {
  const path = join(folder, MANIFEST);
  if (!statOf(folder)?.isDirectory() || !statOf(path)?.isFile()) return undefined;
  const text = readFileSync(path, 'utf8');
  try {
    const manifest = JSON.parse(text.replace(/^\ufeff/, '')) as Manifest;
    // The paths are checked because they decide what is deleted, and the folder's owner can edit
    // them.
    if (
      manifest.format === 1 &&
      [...manifest.entries, ...(manifest.found ?? [])].every(([inner]) => isInside(inner))
    )
      return manifest;
  } catch {
    // Reported below.
  }
  throw new TrueupError('INVALID_VALUE', `${path} is damaged, or is from a newer release.`, {
    hint: 'Move the folder away, so that the archive is unpacked afresh.',
  });
}

/** Whether a member can be reached without passing through a link or a file. */
export function isReachable(folder: string, path: string): boolean {
  let at = folder;
  return path
    .split('/')
    .slice(0, -1)
    .every((part) => statOf((at = join(at, part)))?.isDirectory() ?? true);
}

export const describeFile = (mode: number, sha256: string): MemberDescription =>
  `file ${(mode & 0o777).toString(8)} ${sha256}`;

/** Describes what is on disk at a member's path. */
export async function describeMember(
  folder: string,
  path: string,
): Promise<MemberDescription | undefined> {
  const real = join(folder, path);
  const stats = isReachable(folder, path) ? statOf(real) : undefined;
  if (!stats?.isFile())
    return (
      stats &&
      (stats.isSymbolicLink()
        ? `link ${readlinkSync(real)}`
        : stats.isDirectory()
          ? 'directory'
          : 'special')
    );
  const hash = createHash('sha256');
  if (stats.size < 1024 * 1024) hash.update(readFileSync(real));
  else for await (const chunk of createReadStream(real)) hash.update(chunk as Buffer);
  return describeFile(stats.mode, hash.digest('hex'));
}

/** The folder of an archive that has unpacked a file or link at this real path. */
export function archiveHolding(path: string): string | undefined {
  for (let folder = dirname(path); folder !== '/'; folder = dirname(folder)) {
    const inner = relative(folder, path);
    if (readManifest(folder)?.entries.some(([one, was]) => one === inner && was !== 'directory'))
      return folder;
  }
  return undefined;
}

/** The base of `Archive`. Path tasks look archives up by it, which avoids an import circle. */
export abstract class UnpackingTask extends Task {}

export const archivesAbove = (stack: TaskLookup, path: string): Task[] =>
  stack
    .all(UnpackingTask)
    .filter((one) => path.startsWith(`${one.name.replace(/\/$/, '')}/`) && !stack.isAbsent(one));
