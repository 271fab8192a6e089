import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import {
  byDepth,
  isReachable,
  typeOf,
  type Folder,
  type Manifest,
  type MemberList,
} from '../files/manifest.js';
import { machineOf } from '../system/host.js';
import type { Chunks, Entry } from '../system/machine.js';
import { differingAttributes, type Comparison, type Member } from './compare-members.js';
import { inParallel } from './parallel.js';

export type WriteFile = (path: string, contents: Chunks) => Promise<void>;

export interface MemberSource {
  readonly sha256: string;
  readonly members: ReadonlyMap<string, Member>;
  /** Calls `write` for each of these files. */
  writeFiles(paths: readonly string[], write: WriteFile): Promise<void>;
  saveManifest(lists: Pick<Manifest, 'sha256' | 'entries' | 'found' | 'pending'>): Promise<void>;
}

/** Carries out a comparison. Members are listed before they are written, so a kill loses none. */
export async function writeMembers(
  ctx: Context,
  folder: Folder,
  comparison: Comparison,
  source: MemberSource,
): Promise<void> {
  const machine = machineOf(ctx);
  const { members } = source;
  const { written, removed } = comparison;
  const real = (path: string): string => posix.join(folder.path, path);
  const list = (wanted: (path: string) => boolean): MemberList =>
    [...members].flatMap(([path, { description }]) => (wanted(path) ? [[path, description]] : []));
  const ofType = (type: string): string[] =>
    [...members.keys()].filter((path) => typeOf(members.get(path)!.description) === type);
  const attributesOf = (path: string): Member['attributes'] => members.get(path)!.attributes;
  const needsAttributes = (path: string): boolean =>
    !written.has(path) &&
    differingAttributes(folder.present.get(path)!, attributesOf(path)).length > 0;
  // A file with a second name is written anew, so that its attributes do not change elsewhere.
  const needsWrite = (path: string): boolean =>
    written.has(path) || (needsAttributes(path) && folder.present.get(path)!.links > 1);
  const optionsFor = (path: string): Member['attributes'] & { replace: boolean } => ({
    ...attributesOf(path),
    replace: folder.present.has(path) && !removed.has(path),
  });

  const found = list((path) => comparison.found.has(path));
  const unfinished = new Map(folder.manifest?.pending);
  await removeTempFiles(ctx, folder);
  await source.saveManifest({
    entries: [...folder.own],
    found,
    pending: list((path) => written.has(path) || (unfinished.has(path) && folder.own.has(path))),
  });
  // What changes its kind goes first, so nothing is written through a link that was in the way.
  const displaced = [...removed].filter((path) => isAtOrBelow(path, written));
  await removeMembers(ctx, folder, displaced);
  const directories = byDepth(ofType('directory'));
  for (const level of directories) {
    await inParallel(
      level.filter((path) => written.has(path)),
      async (path) => {
        const { mode } = attributesOf(path);
        await machine.makeDirectory(ctx, real(path), { mode: mode && mode | 0o700 });
      },
    );
  }
  const [files, links] = [ofType('file'), ofType('symlink')];
  await source.writeFiles(files.filter(needsWrite), (path, contents) =>
    machine.writeFile(ctx, real(path), contents, optionsFor(path)),
  );
  await inParallel(links.filter(needsWrite), (path) => {
    const target = members.get(path)!.description.slice('link '.length);
    return machine.writeLink(ctx, real(path), target, optionsFor(path));
  });
  // The rest goes only now, since the old versions of other files may have referred to it.
  await removeMembers(
    ctx,
    folder,
    [...removed].filter((path) => !isAtOrBelow(path, written)),
  );

  const adjust = (path: string, seen?: Entry): Promise<void> =>
    machine.setAttributes(ctx, real(path), attributesOf(path), seen);
  await inParallel(
    [...files, ...links].filter((path) => needsAttributes(path) && !needsWrite(path)),
    (path) => adjust(path, folder.present.get(path)),
  );
  // Directories come last: a write changes their time, and their owner could swap what is in them.
  const isDue = (path: string): boolean =>
    written.has(path) || needsAttributes(path) || attributesOf(path).mtimeMs !== undefined;
  for (const level of directories.toReversed()) await inParallel(level.filter(isDue), adjust);
  const entries = list((path) => !comparison.found.has(path));
  await source.saveManifest({ sha256: source.sha256, entries, found });
}

function isAtOrBelow(path: string, paths: ReadonlySet<string>): boolean {
  return path !== '.' && (paths.has(path) || isAtOrBelow(posix.dirname(path), paths));
}

/** Removes these members, children first. A directory that has gained something stays. */
export async function removeMembers(
  ctx: Context,
  folder: Folder,
  paths: Iterable<string>,
): Promise<void> {
  const machine = machineOf(ctx);
  const doomed = new Set(paths);
  for (const level of byDepth(doomed).reverse()) {
    await inParallel(
      level.filter((path) => doomed.has(path)),
      (path) =>
        folder.present.get(path)?.type === 'directory'
          ? machine.removeDirectory(ctx, posix.join(folder.path, path))
          : machine.removeFile(ctx, posix.join(folder.path, path)),
    );
  }
}

/** Removes what a killed run has left of the members that it was writing. */
export function removeTempFiles(ctx: Context, folder: Folder): Promise<void> {
  const paths = (folder.manifest?.pending ?? [])
    .filter(([path]) => isReachable(folder.present, path))
    .map(([path]) => posix.join(folder.path, path));
  return machineOf(ctx).removeDrafts(ctx, paths);
}
