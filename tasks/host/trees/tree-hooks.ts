// What the hooks of `Tree` load on first use.
import { posix } from 'node:path';
import type { ChangeSet, Context, Task } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import type { Attributes } from '../system/machine.js';
import { noteLostCapabilities } from '../files/capabilities.js';
import type { Manifest } from '../files/manifest.js';
import { changePathOf, differingAttributes } from './compare-members.js';
import type { Location } from './folder-task.js';
import { inParallel } from './parallel.js';
import { planMirror, type Mirror, type MirrorSettings } from './tree-mirror.js';
import { noteClosed } from './tree-privacy.js';
import { contentsOf } from './tree-source.js';
import { writeMembers } from './write-members.js';

export { changePathOf } from './compare-members.js';
export { excluding } from './globs.js';
export { linesOf, summaryOf } from './tree-changes.js';
export { planMirror } from './tree-mirror.js';
export { claimMembers, refuseAnotherStacks } from './tree-overlaps.js';
export { readSource } from './tree-source.js';

/** For a plan with changes: says what follows from them that no line shows. */
export async function addNotices(
  ctx: Context,
  settings: MirrorSettings,
  mirror: Mirror,
): Promise<void> {
  noteClosed(ctx, settings, mirror);
  const { folder, members } = mirror;
  const chowned = [...folder.present].filter(
    ([inner, entry]) => members.has(inner) && differingAttributes(entry, settings.owner).length > 0,
  );
  await noteLostCapabilities(
    ctx,
    chowned.map(([inner, entry]) => [posix.join(folder.path, inner), entry]),
  );
}

export async function writeTree(
  ctx: Context,
  location: Location,
  settings: MirrorSettings,
): Promise<void> {
  const [machine, { manifestPath }] = [machineOf(ctx), location];
  const { source } = settings;
  const { folder, members, comparison, top } = await planMirror(ctx, location, settings);
  if (top && !top.entry)
    await machine.makeDirectory(ctx, folder.path, { mode: top.attributes.mode });
  if (top) await machine.setAttributes(ctx, folder.path, top.attributes);
  let replace = location.manifest !== undefined;
  await writeMembers(ctx, folder, comparison, {
    sha256: source.sha256,
    members,
    writeFiles: (paths, write) =>
      inParallel(paths, (path) => write(path, contentsOf(ctx, source, path))),
    async saveManifest(lists) {
      const manifest = { format: 1, madeFolder: top !== undefined, ...lists } as const;
      await saveManifest(ctx, manifestPath, manifest, replace);
      replace = true;
    },
  });
}

/** The manifest names every file, so it is kept from whoever serves or owns the folder. */
const privateAttributes = async (ctx: Context): Promise<Attributes> => ({
  mode: 0o600,
  uid: (await machineOf(ctx).describe()).isRoot ? 0 : undefined,
});

export async function saveManifest(
  ctx: Context,
  path: string,
  manifest: Manifest,
  replace: boolean,
): Promise<void> {
  const text = JSON.stringify({ ...manifest, installation: ctx.installation });
  const options = { ...(await privateAttributes(ctx)), replace };
  await machineOf(ctx).writeFile(ctx, path, [Buffer.from(text)], options);
}

export async function checkPrivacy(
  ctx: Context,
  { manifest, manifestPath }: Location,
  changes: ChangeSet<Task>,
): Promise<void> {
  const entry = manifest && (await machineOf(ctx).stat(manifestPath));
  if (!entry || differingAttributes(entry, await privateAttributes(ctx)).length === 0) return;
  const path = changePathOf(posix.basename(manifestPath));
  changes.add({ path, actual: 'open to others', expected: 'private', reason: "the tree's record" });
}
