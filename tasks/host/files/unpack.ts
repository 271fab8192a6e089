import { createReadStream, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../src/index.js';
import {
  describeEntry,
  isReachable,
  MANIFEST,
  readManifest,
  type Manifest,
} from './archive-manifest.js';
import {
  makeDirectory,
  removeFile,
  replaceFile,
  replaceLink,
  setRights,
  type Rights,
} from '../system/disk.js';
import { addressOf } from '../system/host.js';
import { invalid } from '../system/errors.js';
import { kindOfEntry, occupied, statOf } from '../system/paths.js';
import { listMembers, modeOf, readMembers, type Selection } from './tarball.js';

/** Makes `folder` hold the archive in `file`, in place of what an earlier one put there. */
export async function unpack(
  ctx: Context,
  file: string,
  folder: string,
  wanted: Selection & { sha256: string },
  owner: Rights,
): Promise<void> {
  const members = await listMembers(file, wanted);
  if (members.size === 0)
    throw invalid('Nothing in the archive is left to unpack.', 'Check strip and exclude.');
  const earlier = new Map(readManifest(folder)?.entries);
  const shared = new Set<string>();
  for (const [path, description] of members) {
    const stats = isReachable(folder, path) ? statOf(join(folder, path)) : undefined;
    if (!stats || earlier.has(path)) continue;
    // What was there before must not be deleted with the archive one day, so it never becomes part of it.
    if (description !== (await describeEntry(folder, path)))
      throw occupied(
        `${join(folder, path)} is a ${kindOfEntry(stats)} that this archive did not put there.`,
      );
    shared.add(path);
  }
  const entries = [...members].filter(([path]) => !shared.has(path));
  const save = (manifest: Pick<Manifest, 'sha256' | 'entries'>): Promise<void> => {
    const text = JSON.stringify({
      format: 1,
      strip: wanted.strip,
      exclude: wanted.exclude,
      found: [...members].filter(([path]) => shared.has(path)),
      ...manifest,
    });
    return replaceFile(ctx, join(folder, MANIFEST), [Buffer.from(text)], { ...owner, mode: 0o644 });
  };
  // Announced first, so that after a crash every file is still known to be the archive's.
  await save({ entries: [...new Map([...earlier, ...entries])] });

  const kindOf = (description: string | undefined): string | undefined =>
    description?.split(' ')[0];
  const isExcluded = (path: string): boolean =>
    wanted.exclude.some((other) => `${path}/`.startsWith(`${other}/`));
  await removeEntries(
    ctx,
    folder,
    [...earlier].filter(
      ([path, was]) => kindOf(members.get(path)) !== kindOf(was) && !isExcluded(path),
    ),
    members,
  );
  for (const [path, description] of entries) {
    if (description !== 'directory') continue;
    const real = join(folder, path);
    // Parents come first, so no link that has since taken a directory's place is ever passed through.
    if (statOf(real)?.isDirectory() === false) await removeFile(ctx, real);
    await makeDirectory(real);
    await setRights(ctx, real, owner);
  }
  await readMembers(file, wanted, async ({ path, entry, original }) => {
    const real = join(folder, path);
    if (shared.has(path)) return;
    if (entry.type === 'Directory') return setRights(ctx, real, { mode: modeOf(entry) | 0o700 });
    if (entry.type === 'SymbolicLink') return replaceLink(ctx, real, entry.linkpath ?? '', owner);
    const copied = original === undefined ? undefined : join(folder, original);
    const mode = copied === undefined ? modeOf(entry) : (statOf(copied)?.mode ?? 0) & 0o777;
    await replaceFile(ctx, real, copied === undefined ? entry : createReadStream(copied), {
      ...owner,
      mode,
    });
  });
  await save({ sha256: wanted.sha256, entries });
}

/**
 * Removes what an archive put there, children first. What a declared task needs stays, and so does a
 * directory that holds anything else, and an edited file unless one of `successors` takes its place.
 */
export async function removeEntries(
  ctx: Context,
  folder: string,
  entries: Manifest['entries'],
  successors: ReadonlyMap<string, unknown> = new Map(),
): Promise<void> {
  ctx.assertWritable(`empty ${folder}`);
  for (const [path, description] of entries.toReversed()) {
    const real = join(folder, path);
    const stats = isReachable(folder, path) ? statOf(real) : undefined;
    if (!stats || stats.isDirectory() !== (description === 'directory')) continue;
    const needed = (ctx.neededBy(addressOf(real)) ?? ctx.task) !== ctx.task;
    if (needed || (!successors.has(path) && (await describeEntry(folder, path)) !== description))
      continue;
    if (!stats.isDirectory()) await removeFile(ctx, real);
    else if (readdirSync(real).length === 0) rmdirSync(real);
  }
}
