import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { TrueupError, Task, type TaskLookup } from '../../../src/index.js';
import { statOf } from '../system/paths.js';

/** Lies in an archive's folder, and tells its files from those of others. */
export const MANIFEST = '.trueup-archive.json';

/** `directory`, `link TARGET`, or `file MODE SHA256`. */
export type Description = string;

export interface Manifest {
  readonly format: 1;
  /** Missing while the archive is being unpacked. */
  readonly sha256?: string | undefined;
  readonly strip: number;
  readonly exclude: readonly string[];
  /** Members that were there before, just as the archive has them. They are never deleted with it. */
  readonly found?: Manifest['entries'];
  /** By path below the folder, parents first. */
  readonly entries: readonly (readonly [path: string, description: Description])[];
}

export const isInside = (path: string): boolean =>
  path.split('/').every((part) => !['', '.', '..'].includes(part));

export function readManifest(folder: string): Manifest | undefined {
  const path = join(folder, MANIFEST);
  if (!statOf(folder)?.isDirectory() || !statOf(path)?.isFile()) return undefined;
  const text = readFileSync(path, 'utf8');
  try {
    const manifest = JSON.parse(text.replace(/^\ufeff/, '')) as Manifest;
    // Its paths say what gets deleted, and whoever owns the folder can edit them.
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

/** Whether an entry can be reached without passing through a link or a file. */
export function isReachable(folder: string, path: string): boolean {
  let at = folder;
  return path
    .split('/')
    .slice(0, -1)
    .every((part) => statOf((at = join(at, part)))?.isDirectory() ?? true);
}

export const describeFile = (mode: number, sha256: string): Description =>
  `file ${(mode & 0o777).toString(8)} ${sha256}`;

/** What is at an entry's path now. */
export async function describeEntry(
  folder: string,
  path: string,
): Promise<Description | undefined> {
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

/** Lets paths find the archives that they lie in, without importing what imports them. */
export abstract class UnpackingTask extends Task {}

export const archivesAbove = (stack: TaskLookup, path: string): Task[] =>
  stack
    .all(UnpackingTask)
    .filter((one) => path.startsWith(`${one.name.replace(/\/$/, '')}/`) && !stack.isAbsent(one));
