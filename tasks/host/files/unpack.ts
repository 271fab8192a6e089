import { createReadStream, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../src/index.js';
import {
  describeMember,
  isReachable,
  MANIFEST,
  readManifest,
  type Manifest,
} from './archive-manifest.js';
import {
  createFile,
  createLink,
  makeDirectory,
  removeFile,
  replaceFile,
  replaceLink,
  setPermissions,
  type Permissions,
} from '../system/disk.js';
import { addressOf } from '../system/host.js';
import { invalid } from '../system/errors.js';
import { fileTypeOf, occupied, statOf } from '../system/paths.js';
import { listMembers, modeOf, readMembers, type MemberFilter } from './tarball.js';

/** Makes `folder` hold the archive in `file`, in place of what an earlier one put there. */
export async function unpack(
  ctx: Context,
  file: string,
  folder: string,
  wanted: MemberFilter & { sha256: string },
  owner: Permissions,
): Promise<void> {
  const members = await listMembers(file, wanted);
  if (members.size === 0)
    throw invalid('Nothing in the archive is left to unpack.', 'Check strip and exclude.');
  const previous = new Map(readManifest(folder)?.entries);
  const preexisting = new Set<string>();
  for (const [path, description] of members) {
    const stats = isReachable(folder, path) ? statOf(join(folder, path)) : undefined;
    if (!stats || previous.has(path)) continue;
    // An existing file is accepted only if it is identical. It is listed apart, and never deleted.
    if (description !== (await describeMember(folder, path)))
      throw occupied(
        `${join(folder, path)} is a ${fileTypeOf(stats)} that this archive did not put there.`,
      );
    preexisting.add(path);
  }
  const entries = [...members].filter(([path]) => !preexisting.has(path));
  const save = (manifest: Pick<Manifest, 'sha256' | 'entries'>): Promise<void> => {
    const text = JSON.stringify({
      format: 1,
      strip: wanted.strip,
      exclude: wanted.exclude,
      found: [...members].filter(([path]) => preexisting.has(path)),
      ...manifest,
    });
    return replaceFile(ctx, join(folder, MANIFEST), [Buffer.from(text)], { ...owner, mode: 0o644 });
  };
  // List the members before writing them, so that after a crash they are known to be the archive's.
  await save({ entries: [...new Map([...previous, ...entries])] });

  const kindOf = (description: string | undefined): string | undefined =>
    description?.split(' ')[0];
  const isExcluded = (path: string): boolean =>
    wanted.exclude.some((other) => `${path}/`.startsWith(`${other}/`));
  await removeMembers(
    ctx,
    folder,
    [...previous].filter(
      ([path, was]) => kindOf(members.get(path)) !== kindOf(was) && !isExcluded(path),
    ),
    members,
  );
  for (const [path, description] of entries) {
    if (description !== 'directory') continue;
    const real = join(folder, path);
    // Parents come first, so a link that has replaced a directory is removed before any write below
    // it.
    if (statOf(real)?.isDirectory() === false) await removeFile(ctx, real);
    await makeDirectory(real);
    await setPermissions(ctx, real, owner);
  }
  // Only what the archive has put there is replaced. It may list a path twice.
  const own = new Set(previous.keys());
  await readMembers(file, wanted, async ({ path, entry, original }) => {
    const real = join(folder, path);
    if (preexisting.has(path)) return;
    if (entry.type === 'Directory')
      return setPermissions(ctx, real, { mode: modeOf(entry) | 0o700 });
    const [writeFile, writeLink] = own.has(path)
      ? [replaceFile, replaceLink]
      : [createFile, createLink];
    own.add(path);
    if (entry.type === 'SymbolicLink') return writeLink(ctx, real, entry.linkpath ?? '', owner);
    const copied = original === undefined ? undefined : join(folder, original);
    const mode = copied === undefined ? modeOf(entry) : (statOf(copied)?.mode ?? 0) & 0o777;
    await writeFile(ctx, real, copied === undefined ? entry : createReadStream(copied), {
      ...owner,
      mode,
    });
  });
  await save({ sha256: wanted.sha256, entries });
}

/**
 * Removes unpacked members, children first. It keeps a member that a declared task needs, a
 * directory that is not empty, and an edited file whose path is not in `replacements`.
 */
export async function removeMembers(
  ctx: Context,
  folder: string,
  entries: Manifest['entries'],
  replacements: ReadonlyMap<string, unknown> = new Map(),
): Promise<void> {
  ctx.assertWritable(`empty ${folder}`);
  for (const [path, description] of entries.toReversed()) {
    const real = join(folder, path);
    const stats = isReachable(folder, path) ? statOf(real) : undefined;
    if (!stats || stats.isDirectory() !== (description === 'directory')) continue;
    const needed = (ctx.neededBy(addressOf(real)) ?? ctx.task) !== ctx.task;
    if (needed || (!replacements.has(path) && (await describeMember(folder, path)) !== description))
      continue;
    if (!stats.isDirectory()) await removeFile(ctx, real);
    else if (readdirSync(real).length === 0) rmdirSync(real);
  }
}
