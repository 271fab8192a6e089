// What an `Archive` with `adopt` takes over of a folder that was filled by hand.
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { pathsKeptByOthers } from '../files/deletion/kept-paths.js';
import { describe, type Description, type Folder } from '../files/manifest.js';
import { holdersOf } from '../files/members.js';
import { directoriesThatStay } from './compare-members.js';

const withoutMode = (description: Description): Description =>
  description.replace(/^file [0-7]+ /, 'file ');

/**
 * Those of `members` that are there and nobody's, described as they are now. A file's mode does not
 * count, since tar applies the umask. A directory is among them only if it holds nothing foreign.
 */
export async function adoptable(
  ctx: Context,
  folder: Folder,
  members: Iterable<readonly [path: string, description: Description]>,
): Promise<Map<string, Description>> {
  const adopted = new Map<string, Description>();
  for (const [inner, description] of members) {
    const entry = folder.present.get(inner);
    if (!entry || folder.own.has(inner) || describe(entry) !== withoutMode(description)) continue;
    const holders =
      entry.type === 'directory' ? [] : await holdersOf(ctx, posix.join(folder.path, inner));
    if (holders.length === 0) adopted.set(inner, describe(entry, true));
  }
  const paths = [...adopted.keys()].map((inner) => posix.join(folder.path, inner));
  for (const path of (await pathsKeptByOthers(ctx, paths)).keys())
    adopted.delete(posix.relative(folder.path, path));
  // Directories alone are no sign that the archive was unpacked here.
  if ([...adopted.values()].every((description) => description === 'directory')) return new Map();
  const ours = new Set([...folder.own.keys(), ...adopted.keys()]);
  for (const inner of await directoriesThatStay(machineOf(ctx), folder, ours))
    adopted.delete(inner);
  return adopted;
}
