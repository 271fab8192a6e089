// The list that an `Archive` or a `Tree` keeps, in its folder, of the members that it has put there.
import { posix } from 'node:path';
import { decodeText, type Installation } from '../../../src/index.js';
import { errorCode, invalid } from '../system/errors.js';
import type { Entry, FileType, Machine } from '../system/machine.js';

export const MANIFESTS = { archive: '.trueup-archive.json', tree: '.trueup-tree.json' } as const;

export const isManifest = (name: string): boolean =>
  name === MANIFESTS.archive || name === MANIFESTS.tree;

/** `directory`, `link TARGET`, `file SHA256`, or `file MODE SHA256` where the mode counts too. */
export type Description = string;

/** By path below the folder, parents first. */
export type MemberList = readonly (readonly [path: string, description: Description])[];

export interface Manifest {
  readonly format: 1;
  /** Of the source. Missing until all of it is in place. */
  readonly sha256?: string | undefined;
  /** The members that the task has written. */
  readonly entries: MemberList;
  /** Members that were there already. Deleting the task leaves them. */
  readonly found?: MemberList;
  /** Members that were about to be written. One is the task's only if it is there as described. */
  readonly pending?: MemberList;

  /** An archive's fields. */
  readonly strip?: number;
  readonly exclude?: readonly string[];
  /** The digest of the archive that is being unpacked. */
  readonly unpacking?: string;
  /** Whether `strip` has counted `.` as a directory. Release 0.1 did not. */
  readonly countsDots?: boolean;

  /** Whose a tree is. */
  readonly installation?: Installation;
  /** Whether a tree has made the folder itself. */
  readonly madeFolder?: boolean;
}

export const isInside = (path: string): boolean =>
  path.split('/').every((part) => !['', '.', '..'].includes(part));

export async function readManifest(machine: Machine, path: string): Promise<Manifest | undefined> {
  const entry = await machine.stat(path).catch((error: unknown) => {
    if (errorCode(error) !== 'ENOTDIR') throw error;
  });
  const bytes = entry?.type === 'file' && (await machine.readFile(path));
  if (!bytes) return undefined;
  try {
    const manifest = JSON.parse(decodeText(bytes)) as Manifest;
    // The paths decide what is deleted, and the folder's owner can edit them.
    const isValid = ([inner, description]: MemberList[number]): boolean =>
      isInside(inner) && typeof description === 'string';
    if (manifest.format === 1 && listedIn(manifest).every(isValid)) return manifest;
  } catch {
    // Reported below.
  }
  throw invalid(
    `${path} is damaged, or is from a newer release.`,
    'Move the folder away, so that it is filled afresh.',
  );
}

export const listedIn = ({ entries, found = [], pending = [] }: Manifest): MemberList => [
  ...entries,
  ...found,
  ...pending,
];

export const describeFile = (sha256: string, mode?: number): Description =>
  mode === undefined ? `file ${sha256}` : `file ${(mode & 0o777).toString(8)} ${sha256}`;

export const typeOf = (description: Description): FileType =>
  description.startsWith('file ')
    ? 'file'
    : description.startsWith('link ')
      ? 'symlink'
      : 'directory';

export function describe(
  { type, target, sha256 = '', mode }: Entry,
  withMode = false,
): Description {
  if (type === 'file') return describeFile(sha256, withMode ? mode : undefined);
  return type === 'symlink' ? `link ${target}` : type;
}

export const isAsDescribed = (entry: Entry | undefined, description: Description): boolean =>
  entry !== undefined && (describe(entry) === description || describe(entry, true) === description);

/** These paths and the directories above them, a list for each depth. */
export function byDepth(paths: Iterable<string>): string[][] {
  const seen = new Set<string>();
  const levels: string[][] = [];
  for (const path of paths) {
    for (let at = path; at !== '.' && !seen.has(at); at = posix.dirname(at)) {
      seen.add(at);
      (levels[at.split('/').length - 1] ??= []).push(at);
    }
  }
  return levels;
}

/** A folder as it is now. */
export interface Folder {
  /** Its real path. */
  readonly path: string;
  readonly manifest: Manifest | undefined;
  /** By member, what is there, with digests. What lies behind a link or a file counts as missing. */
  readonly present: ReadonlyMap<string, Entry>;
  /** The members that are the task's and are present, as they were written. */
  readonly own: ReadonlyMap<string, Description>;
}

export const isReachable = (present: Folder['present'], path: string): boolean =>
  !path.includes('/') || present.get(posix.dirname(path))?.type === 'directory';

/** Reads the members that a manifest lists, and `others`. */
export async function readFolder(
  machine: Machine,
  path: string,
  manifest: Manifest | undefined,
  others: Iterable<string> = [],
): Promise<Folder> {
  const present = new Map<string, Entry>();
  const listed = manifest ? listedIn(manifest).map(([inner]) => inner) : [];
  for (const level of byDepth([...listed, ...others])) {
    const paths = level.filter((inner) => isReachable(present, inner));
    const entries = await Promise.all(
      paths.map((inner) => machine.stat(posix.join(path, inner), 'sha256')),
    );
    for (const [index, entry] of entries.entries()) if (entry) present.set(paths[index]!, entry);
  }
  const { entries = [], pending = [] } = manifest ?? {};
  const own = new Map([
    ...entries.filter(([inner]) => present.has(inner)),
    ...pending.filter(([inner, description]) => isAsDescribed(present.get(inner), description)),
  ]);
  return { path, manifest, present, own };
}
