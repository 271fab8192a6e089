// Deletes what an archive or a tree has put in its folder.
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { pathsKeptByOthers } from '../files/deletion/kept-paths.js';
import { readFolder, type Folder, type Manifest } from '../files/manifest.js';
import { compareMembers, isNeeded, some, type Comparison } from './compare-members.js';
import { removeMembers, removeTempFiles } from './write-members.js';

type Deletion = Comparison & { folder: Folder };

export async function planDeletion(
  ctx: Context,
  path: string,
  manifest: Manifest | undefined,
): Promise<Deletion> {
  const folder = await readFolder(machineOf(ctx), path, manifest);
  const comparison = await compareMembers(ctx, folder, new Map(), {
    isHandedOver: (inner) => isNeeded(ctx, path, inner),
    mayReplace: () => false,
  });
  const edited = [...comparison.left].flatMap(([inner, why]) => (why === 'edited' ? inner : []));
  if (edited.length > 0) ctx.notice(`What has been edited is left in place: ${some(edited)}.`);
  return { ...comparison, folder };
}

export async function deleteFolder(
  ctx: Context,
  { folder, removed }: Deletion,
  manifestName: string,
): Promise<void> {
  const machine = machineOf(ctx);
  await removeTempFiles(ctx, folder);
  await removeMembers(ctx, folder, removed);
  await machine.removeFile(ctx, posix.join(folder.path, manifestName));
  if (!folder.manifest?.madeFolder || isNeeded(ctx, folder.path, '.')) return;
  if ((await pathsKeptByOthers(ctx, [folder.path])).size === 0)
    await machine.removeDirectory(ctx, folder.path);
}
