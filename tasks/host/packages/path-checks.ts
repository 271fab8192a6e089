// The paths that keep a package from being removed: those of declared tasks, and of other stacks.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../src/index.js';
import { refuseIfKeptByOthers } from '../files/deletion/kept-paths.js';
import { refuseIfNeeded } from '../system/errors.js';
import { addressOf, Host, machineOf } from '../system/host.js';
import type { InstalledPackage, PackageManager } from './manager.js';
import { plannedOutlook } from './outlook.js';
import { realPaths } from './paths.js';
import { runNotes } from './run-notes.js';

const neededBy = (ctx: Context, real: string, part = ''): string | undefined =>
  ctx.neededBy(addressOf(ctx, real) + part);

/**
 * Refuses if a path would go, or might, that a declared task has or needs or that another stack
 * keeps. Resolves to the needed directories that its successor ships too, which have to stay.
 */
export async function checkPaths(
  ctx: Context,
  manager: PackageManager,
  installed: InstalledPackage,
  purge: boolean,
): Promise<string[]> {
  const files = await manager.filesOf(ctx, installed);
  const shipped = files.filter((file) => neededBy(ctx, file, '#shipped'));
  const listRemoved = (): Promise<string[]> => manager.removedFiles(ctx, installed, { purge });
  const matters = purge || files.some((file) => neededBy(ctx, file));
  const removed = matters ? await listRemoved() : [];
  await refuseIfKeptByOthers(ctx, matters ? removed : listRemoved);
  const needed = removed.filter((file) => neededBy(ctx, file));
  const successors =
    shipped.length + needed.length > 0
      ? await filesOfSuccessors(ctx, manager, installed)
      : undefined;
  for (const file of shipped)
    if (!successors?.has(file)) refuseIfNeeded(neededBy(ctx, file, '#shipped'));
  const directories: string[] = [];
  for (const file of needed) {
    const task = neededBy(ctx, file);
    if (!successors?.has(file)) refuseIfNeeded(task);
    if ((await machineOf(ctx).stat(file))?.type === 'directory') directories.push(file);
    // The successor's file will not do for a task that has written to this one.
    else if (task !== neededBy(ctx, file, '#shipped')) refuseIfNeeded(task);
  }
  const reach = (purge && (await manager.reachOfPurge?.(ctx, installed))) || [];
  await refuseIfAnyIsNeeded(ctx, reach);
  await refuseIfKeptByOthers(ctx, () => withContents(ctx, reach), 'may delete');
  return directories;
}

/** If the package gives way to others, the real paths that the planned installations ship. */
async function filesOfSuccessors(
  ctx: Context,
  manager: PackageManager,
  { provider }: InstalledPackage,
): Promise<ReadonlySet<string> | undefined> {
  const notes = await runNotes(ctx);
  notes.hasRemovals = true;
  const { displaced, possible, assumptions } = await plannedOutlook(ctx, manager);
  if (!displaced.includes(provider)) return undefined;
  return (notes.shipped ??= manager
    .filesOfInstalling(ctx, possible, { ...assumptions, without: displaced })
    .then(async (paths) => new Set(await realPaths(ctx, paths))));
}

/** A task needs each directory on the way to its path, so this also finds one that is further down. */
async function refuseIfAnyIsNeeded(ctx: Context, paths: readonly string[]): Promise<void> {
  const { packageTasks } = await runNotes(ctx);
  for (const path of paths) {
    const task = neededBy(ctx, path);
    if (task === undefined) continue;
    if (!packageTasks.has(task)) {
      const name = `/${posix.relative(await ctx.use(Host).realRoot(undefined), path)}`;
      throw new TrueupError(
        'DELETE_REFUSED',
        `It is not purged, since its script may delete anything in ${name}, where ${task} has or needs a path.`,
        { hint: 'Remove it without purge, or remove that task too.' },
      );
    }
    // Only one task is named for a path, so a package that lists this one may hide another.
    const names = (await machineOf(ctx).list(path, { onDenied: () => {} })).keys();
    await refuseIfAnyIsNeeded(
      ctx,
      Array.from(names, (name) => posix.join(path, name)),
    );
  }
}

async function withContents(ctx: Context, paths: readonly string[]): Promise<string[]> {
  const all = new Set(paths);
  const isInner = (path: string): boolean =>
    path !== '/' && (all.has(posix.dirname(path)) || isInner(posix.dirname(path)));
  const walk = async (path: string): Promise<string[]> => {
    const entries = await machineOf(ctx).list(path, { recursive: true, onDenied: () => {} });
    return [path, ...Array.from(entries.keys(), (name) => posix.join(path, name))];
  };
  return (await Promise.all(paths.filter((path) => !isInner(path)).map(walk))).flat();
}
