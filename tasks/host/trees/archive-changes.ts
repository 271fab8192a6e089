// The lines of a plan for the files of an `Archive`. They go by its manifest, and read no source.
import { posix } from 'node:path';
import { type ChangeSet, type Context, type Task } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import type { Account } from '../accounts/database.js';
import { noteLostCapabilities } from '../files/capabilities.js';
import {
  describe,
  isAsDescribed,
  readFolder,
  type Description,
  type Folder,
} from '../files/manifest.js';
import { isClosed, isPrivateOnHost } from '../files/privacy.js';
import { adoptable } from './adopt-members.js';
import { changePathOf } from './compare-members.js';
import type { Location } from './folder-task.js';
import { isExcluded } from './tar/list-members.js';

/** What these need to know of an `Archive`. */
export interface ArchiveSettings {
  /** The new value, if it changes and is known. */
  readonly exclude: readonly string[];
  readonly owner: Account | undefined;
  readonly group: Account | undefined;
  readonly adopts: boolean;
}

/** Every unpacked file is read, so that one that was edited or removed shows in the plan. */
export async function checkFiles(
  ctx: Context,
  archive: ArchiveSettings,
  { folder: path, manifest, manifestPath, isNew }: Location,
  changes: ChangeSet<Task>,
): Promise<void> {
  if (!manifest) return archive.adopts && !isNew ? noteAdoption(ctx, path) : undefined;
  const folder = await readFolder(machineOf(ctx), path, manifest);
  const isKept = (inner: string): boolean => isExcluded(inner, archive);
  if (changes.changed) await showEdits(ctx, folder, isKept, changes);
  else await showDrift(ctx, folder, archive, manifestPath, changes);
  if (changes.fields.some((one) => one.path === 'owner' || one.path === 'group')) {
    const own = [...folder.own.keys()].filter((inner) => !isKept(inner));
    await noteLostCapabilities(
      ctx,
      own.map((inner) => [posix.join(path, inner), folder.present.get(inner)]),
    );
  }
  const found = archive.adopts ? (manifest.found ?? []).filter(([inner]) => !isKept(inner)) : [];
  for (const inner of (await adoptable(ctx, folder, found)).keys())
    changes.add({
      path: changePathOf(inner),
      actual: 'foreign',
      expected: 'owned',
      reason: 'adopt',
    });
}

async function noteAdoption(ctx: Context, path: string): Promise<void> {
  if (ctx.phase !== 'plan' || (await machineOf(ctx).list(path)).size === 0) return;
  ctx.notice(
    'Files in the folder that hold what the archive has are taken over. ' +
      'They get its modes and owner, and are deleted with it.',
  );
}

/** What is at a member's path and what was unpacked there, without the digests of a private file. */
async function sidesOf(
  ctx: Context,
  { path, present }: Folder,
  inner: string,
  unpacked: Description,
): Promise<{ actual: string | undefined; expected: string }> {
  const entry = present.get(inner);
  const mode = /^file ([0-7]+) /.exec(unpacked)?.[1];
  const isPrivate =
    (mode !== undefined && isClosed({ type: 'file', mode: parseInt(mode, 8) })) ||
    (await isPrivateOnHost(ctx, posix.join(path, inner), entry));
  const shown = (description: Description, instead: string): string =>
    isPrivate ? description.replace(/^(file .*)[0-9a-f]{64}$/, `$1${instead}`) : description;
  return {
    actual: entry && shown(describe(entry, true), '(private)'),
    expected: shown(unpacked, '(as unpacked)'),
  };
}

/** For an archive that is to be unpacked anew. Its source may be a URL, which no plan reads. */
async function showEdits(
  ctx: Context,
  folder: Folder,
  isKept: (inner: string) => boolean,
  changes: ChangeSet<Task>,
): Promise<void> {
  const isUpgrade = changes.fields.some(({ path }) => path === 'sha256' || path === 'strip');
  for (const [inner, unpacked] of folder.own) {
    if (isAsDescribed(folder.present.get(inner), unpacked) || isKept(inner)) continue;
    const { actual, expected } = await sidesOf(ctx, folder, inner, unpacked);
    changes.add({
      path: changePathOf(inner),
      actual,
      expected: isUpgrade ? 'overwritten if the new archive has it, else left' : expected,
      reason: 'edited on the host',
    });
  }
}

async function showDrift(
  ctx: Context,
  folder: Folder,
  archive: ArchiveSettings,
  manifestPath: string,
  changes: ChangeSet<Task>,
): Promise<void> {
  const { manifest, present, own } = folder;
  const owner = await machineOf(ctx).stat(manifestPath);
  if (manifest?.unpacking)
    changes.add({ path: 'files', actual: 'some', expected: 'all', reason: 'it was interrupted' });
  for (const [inner, unpacked] of [...(manifest?.entries ?? []), ...(manifest?.found ?? [])]) {
    const [path, entry] = [changePathOf(inner), present.get(inner)];
    if (!entry || describe(entry, true) !== unpacked)
      changes.add({
        path,
        ...(await sidesOf(ctx, folder, inner, unpacked)),
        reason: 'not as it was unpacked',
      });
    else if (
      own.has(inner) &&
      entry.type !== 'directory' &&
      ((archive.owner !== undefined && entry.uid !== owner?.uid) ||
        (archive.group !== undefined && entry.gid !== owner?.gid))
    )
      changes.add({
        path,
        actual: `${entry.uid}:${entry.gid}`,
        expected: `${owner?.uid}:${owner?.gid}`,
        reason: 'its owner has changed',
      });
  }
}
