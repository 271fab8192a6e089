// What is in a directory, as far as that decides whether it can be deleted.
import { readdirSync, type Dirent } from 'node:fs';
import { dirname, join } from 'node:path';
import { MANIFEST, readManifest } from './archive-manifest.js';
import { isTempFile } from '../system/disk.js';
import { addressOf } from '../system/host.js';
import { errorCode, statOf } from '../system/paths.js';

const entriesOf = (path: string): Dirent[] =>
  (statOf(path) ? readdirSync(path, { withFileTypes: true }) : [])
    .filter(({ name }) => !isTempFile(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));

/** Something other than a directory, and the address of the object that it is or belongs to. */
export interface Occupant {
  readonly path: string;
  readonly address: string;
}

/**
 * The files and links below a directory. Directories are left out, since empty ones go with it,
 * unless they cannot be read. `archives` has, by member, the manifest that lists it.
 */
export function* occupantsOf(
  path: string,
  archives = new Map<string, string>(),
): Iterable<Occupant> {
  let entries: Dirent[];
  try {
    entries = entriesOf(path);
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    yield { path, address: addressOf(path) };
    return;
  }
  for (const [inner] of readManifest(path)?.entries ?? [])
    archives.set(join(path, inner), join(path, MANIFEST));
  for (const entry of entries) {
    const inner = join(path, entry.name);
    if (entry.isDirectory()) yield* occupantsOf(inner, archives);
    else yield { path: inner, address: addressOf(archives.get(inner) ?? inner) };
  }
}

const ancestorsOf = new WeakMap<ReadonlySet<string>, Set<string>>();

/**
 * Whether a directory is above something that the run deletes, and so may be its implicit parent.
 */
function isAboveDeleted(address: string, deleting: ReadonlySet<string>): boolean {
  let ancestors = ancestorsOf.get(deleting);
  if (!ancestors) {
    ancestorsOf.set(deleting, (ancestors = new Set()));
    for (let each of deleting)
      while (each.includes('/') && !ancestors.has((each = dirname(each)))) ancestors.add(each);
  }
  return ancestors.has(address);
}

/** The first path below `path` that the run does not delete. */
export function firstForeign(
  path: string,
  deleting: ReadonlySet<string>,
  unpacked = new Set<string>(),
): string | undefined {
  if (deleting.has(addressOf(join(path, MANIFEST)))) {
    for (const [inner] of readManifest(path)?.entries ?? []) unpacked.add(join(path, inner));
  }
  for (const entry of entriesOf(path)) {
    const inner = join(path, entry.name);
    if (deleting.has(addressOf(inner))) continue;
    if (unpacked.has(inner) && !entry.isDirectory()) continue;
    const madeByStack = unpacked.has(inner) || isAboveDeleted(addressOf(inner), deleting);
    if (!entry.isDirectory() || !madeByStack) return inner;
    const deeper = firstForeign(inner, deleting, unpacked);
    if (deeper !== undefined) return deeper;
  }
  return undefined;
}
