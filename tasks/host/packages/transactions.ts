// The installations of packages: gathered from concurrent tasks, and made one at a time on a host.
import { TrueupError, type Context } from '../../../src/index.js';
import { requireRoot } from '../system/programs.js';
import type { InstalledPackage, InstallRequest, PackageManager } from './manager.js';
import { atFault, blamesDependency, InTheWay, isToolFailure, survey } from './outlook.js';
import { updateIfNeeded } from './lists.js';
import { runNotes } from './run-notes.js';
import { inOneLine } from './texts.js';

/** Runs `work` with the package system to itself. `action` completes "It takes root rights to". */
export function transaction<T>(ctx: Context, action: string, work: () => Promise<T>): Promise<T> {
  // Maintainer scripts may add users, so this takes the same lock as the account tools.
  return ctx.exclusive('host accounts', async () => {
    await requireRoot(ctx, action);
    return work();
  });
}

export interface Installation extends InstallRequest {
  readonly update: boolean;
  /** Says whether what is installed is what was asked for. */
  readonly isMet: (installed: InstalledPackage) => boolean;
}

interface Item extends Installation {
  error?: TrueupError | undefined;
}

/** A creation reads again just before its write, and an update does not. This lets them meet. */
export async function awaitCreations(ctx: Context): Promise<void> {
  const notes = await runNotes(ctx);
  await ctx.batch(
    'host upgrade',
    undefined,
    async () => void (await Promise.allSettled([notes.reading])),
  );
}

/** Installs a package together with those of concurrent tasks. One that fails spares the rest. */
export async function install(
  ctx: Context,
  manager: PackageManager,
  installation: Installation,
): Promise<void> {
  const item: Item = { ...installation };
  await ctx.batch('host install', item, (items) =>
    transaction(ctx, 'install packages', async () => {
      const isNew = items.some(({ update }) => update) && (await updateIfNeeded(ctx, manager));
      await installAll(ctx, manager, items);
      if (!isNew) await retryWithNewLists(ctx, manager, items);
      await manager.markManual?.(ctx, (await runNotes(ctx)).declared);
    }),
  );
  if (item.error) throw item.error;
}

/** A repository itself may have changed since this run's update, as when a command fills it. */
async function retryWithNewLists(
  ctx: Context,
  manager: PackageManager,
  items: readonly Item[],
): Promise<void> {
  const again = items.filter(
    ({ update, error }) => update && error && error.code !== 'TASK_FAILED',
  );
  if (again.length === 0) return;
  await manager.updateLists(ctx);
  for (const one of again) one.error = undefined;
  await installAll(ctx, manager, again);
}

async function installAll(
  ctx: Context,
  manager: PackageManager,
  items: readonly Item[],
): Promise<void> {
  for (let left = items; left.length > 0;) left = await tryToInstall(ctx, manager, left);
}

/** Gives those at fault their errors, and returns the ones that are worth another try. */
async function tryToInstall(
  ctx: Context,
  manager: PackageManager,
  items: readonly Item[],
): Promise<Item[]> {
  try {
    await manager.install(ctx, items);
    return [];
  } catch (error) {
    if (!isToolFailure(error)) throw error;
    const found = await Promise.all(
      items.map(({ name, version }) => manager.findInstalled(ctx, name, version)),
    );
    const left = items.filter(({ isMet }, index) => {
      const installed = found[index];
      return !installed || installed.unfinished || !isMet(installed);
    });
    if (left.length === 0)
      ctx.notice(`It is installed, but another package failed: ${inOneLine(error.detail)}`);
    const { refused, displaced, displacing } = await survey(ctx, manager, left);
    for (const [one, why] of refused) one.error = why;
    for (const one of displacing) one.error = new InTheWay(displaced);
    if (left.some((one) => one.error)) return left.filter((one) => !one.error);
    if (left.length > 1 && blamesDependency(error, left)) {
      // Only a try can tell which of them needs that package.
      const half = left.length >> 1;
      for (const some of [left.slice(0, half), left.slice(half)])
        await installAll(ctx, manager, some);
      return [];
    }
    for (const one of atFault(error, left))
      one.error = new TrueupError(error.code, error.detail, { hint: error.hint });
    return left.filter((one) => !one.error);
  }
}
