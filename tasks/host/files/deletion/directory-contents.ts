// What is in a directory, whose it is, and whether that lets the directory be deleted.
import { dirname, join, relative } from 'node:path';
import { TrueupError, type Blocker, type Context } from '../../../../src/index.js';
import { addressOf, machineOf } from '../../system/host.js';
import type { Entry } from '../../system/machine.js';
import { isTempFile } from '../../system/paths.js';
import { refuseIfKeptByOthers } from './kept-paths.js';
import { unpackedAmong } from '../members.js';

interface Contents {
  /** By real path, each directory before what is in it. Temporary files are left out. */
  readonly entries: ReadonlyMap<string, Entry>;
  /** The directories that may not be read. */
  readonly denied: readonly string[];
  /** By member of an archive or a tree, the manifest that lists it. */
  readonly manifests: ReadonlyMap<string, string>;
}

async function contentsOf(ctx: Context, path: string): Promise<Contents> {
  const denied: string[] = [];
  const onDenied = (inner: string): unknown => denied.push(join(path, inner));
  const entries = new Map<string, Entry>();
  for (const [inner, entry] of await machineOf(ctx).list(path, { recursive: true, onDenied }))
    if (!inner.split('/').some(isTempFile)) entries.set(join(path, inner), entry);
  const manifests = await unpackedAmong(ctx, entries.keys());
  return { entries, denied, manifests };
}

/**
 * The files and links below a directory that is declared as `name`. Directories are left out, since
 * empty ones go with it, unless they cannot be read. For one that is `absent`, foreign files are left
 * to `refuseIfHoldsForeign`, whose error has a cure.
 */
export async function blockersIn(
  ctx: Context,
  directory: string,
  name: string,
  { absent }: { absent: boolean },
): Promise<Blocker[]> {
  const { entries, denied, manifests } = await contentsOf(ctx, directory);
  const files = [...entries].flatMap(([path, { type }]) => (type === 'directory' ? [] : path));
  const blocker = (path: string, object: string): Blocker => ({
    label: join(name, relative(directory, path)),
    address: addressOf(ctx, object),
  });
  // As in `firstForeign`, a task that has a whole folder answers for what is in it.
  const foldersAbove = (path: string): string[] => {
    const folder = dirname(path);
    return folder.length > directory.length
      ? [addressOf(ctx, folder), ...foldersAbove(folder)]
      : [];
  };
  return [
    ...files.map((path) => ({
      ...blocker(path, manifests.get(path) ?? path),
      ...(absent ? { goesAlong: true } : { within: foldersAbove(path), releasedBy: [] }),
    })),
    ...denied.map((path) => blocker(path, path)),
  ];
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

/** The first path below `directory` that the run does not delete. */
async function firstForeign(
  ctx: Context,
  directory: string,
  deleting: ReadonlySet<string>,
): Promise<string | undefined> {
  const { entries, denied, manifests } = await contentsOf(ctx, directory);
  // A directory that the run deletes answers for what is in it.
  let doomed: string | undefined;
  for (const [path, { type }] of entries) {
    if (doomed !== undefined && path.startsWith(doomed)) continue;
    const [address, manifest] = [addressOf(ctx, path), manifests.get(path)];
    if (deleting.has(address)) doomed = `${path}/`;
    else if (denied.includes(path)) return path;
    else if (manifest !== undefined && deleting.has(addressOf(ctx, manifest))) continue;
    else if (type !== 'directory' || !isAboveDeleted(address, deleting)) return path;
  }
  return undefined;
}

const holdsForeign = (what: string, cure = ''): TrueupError =>
  new TrueupError('DELETE_REFUSED', `It holds ${what}, which this run does not delete.`, {
    hint: `Empty the directory first. ${cure}`.trim(),
  });

export async function refuseIfHoldsForeign(
  ctx: Context,
  directory: string,
  deleting: ReadonlySet<string>,
  cure: string,
): Promise<void> {
  const foreign = await firstForeign(ctx, directory, deleting);
  if (foreign !== undefined) throw holdsForeign(relative(directory, foreign), cure);
  // Directories on the way to what the run deletes go too, although they have no task here.
  await refuseIfKeptByOthers(ctx, async () => {
    const { entries } = await contentsOf(ctx, directory);
    return [...entries].flatMap(([path, { type }]) => (type === 'directory' ? path : []));
  });
}

/** Removes empty directories and trueup's temporary files. Any other file makes it fail. */
export async function removeEmptyTree(ctx: Context, path: string): Promise<void> {
  const machine = machineOf(ctx);
  const inside = [...(await machine.list(path, { recursive: true }))].filter(
    ([inner, { type }]) => type === 'directory' && !inner.split('/').some(isTempFile),
  );
  for (const inner of [...inside.map(([one]) => one).reverse(), ''])
    if (!(await machine.removeDirectory(ctx, join(path, inner)))) throw holdsForeign('files');
}
