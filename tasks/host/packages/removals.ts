// The removals of packages: gathered from concurrent tasks, and made one at a time on a host.
import { TrueupError, type Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { updateIfNeeded } from './lists.js';
import type { InstalledPackage, PackageManager, RemovalOptions } from './manager.js';
import { InTheWay } from './outlook.js';
import { runNotes } from './run-notes.js';
import { inOneLine } from './texts.js';
import { transaction } from './transactions.js';

/** Before the `doomed` packages give way to others: sees that those can be installed, and fetches them. */
export async function prepareSuccessors(
  ctx: Context,
  manager: PackageManager,
  doomed: readonly string[],
): Promise<void> {
  const notes = await runNotes(ctx);
  await transaction(ctx, 'download packages', async () => {
    if (notes.successorsAreReady || !notes.outlook) return;
    const { possible } = notes.outlook;
    if (possible.some(({ update }) => update)) await updateIfNeeded(ctx, manager);
    const { problem, removed } = await manager.effectsOfInstalling(ctx, possible);
    const more = removed.filter((name) => !doomed.includes(name));
    if (problem || more.length > 0) {
      const why = problem?.detail ?? new InTheWay(more).detail;
      throw new TrueupError(
        'DELETE_REFUSED',
        `What is to take its place cannot be installed. ${why}`,
        {
          hint: 'Nothing was removed. Plan again.',
        },
      );
    }
    await manager.download(ctx, possible);
    notes.successorsAreReady = true;
  });
}

interface Item {
  readonly installed: InstalledPackage;
  /** The real paths of directories that are to outlast it. */
  readonly directories: readonly string[];
  error?: TrueupError;
}

/**
 * Removes a package together with those of concurrent tasks, and never takes another along. One that
 * fails spares the rest.
 */
export async function remove(
  ctx: Context,
  manager: PackageManager,
  removal: Omit<Item, 'error'>,
  options: Required<RemovalOptions>,
): Promise<void> {
  const item: Item = { ...removal };
  await ctx.batch(`host remove ${options.purge} ${options.force}`, item, (items) =>
    transaction(ctx, 'remove packages', async () => {
      // What these have brought in may be needed by nothing afterwards.
      await manager.markManual?.(ctx, (await runNotes(ctx)).declared);
      const directories = items.flatMap((one) => one.directories);
      await keeping(ctx, directories, () => removeAll(ctx, manager, items, options));
    }),
  );
  if (item.error) throw item.error;
}

/** Makes the directories that `work` deletes again, with the mode and the owner that they had. */
async function keeping(
  ctx: Context,
  directories: readonly string[],
  work: () => Promise<void>,
): Promise<void> {
  const machine = machineOf(ctx);
  const paths = directories.toSorted();
  const before = await Promise.all(paths.map((path) => machine.stat(path)));
  await work();
  for (const [index, path] of paths.entries()) {
    const entry = before[index];
    if (!entry || (await machine.stat(path))) continue;
    const { mode, uid, gid } = entry;
    await machine.makeDirectory(ctx, path, { mode });
    await machine.setAttributes(ctx, path, { mode, uid, gid });
  }
}

const isRemovalFailure = (error: unknown): error is TrueupError =>
  error instanceof TrueupError && ['TASK_FAILED', 'DELETE_REFUSED'].includes(error.code);

/** After a failure, each that is left is tried alone, so that its error is its own. */
async function removeAll(
  ctx: Context,
  manager: PackageManager,
  items: readonly Item[],
  options: RemovalOptions,
): Promise<void> {
  try {
    await manager.remove(
      ctx,
      items.map(({ installed }) => installed),
      options,
    );
  } catch (error) {
    if (!isRemovalFailure(error)) throw error;
    const remains = await Promise.all(
      items.map((one) => isLeft(ctx, manager, one.installed, options)),
    );
    const left = items.filter((_, index) => remains[index]);
    if (left.length === 0) ctx.notice(`A removal ended with an error: ${inOneLine(error.detail)}`);
    for (const one of left) {
      if (items.length === 1) one.error = error;
      else await removeAll(ctx, manager, [one], options);
    }
  }
}

async function isLeft(
  ctx: Context,
  manager: PackageManager,
  { provider, key }: InstalledPackage,
  { purge }: RemovalOptions,
): Promise<boolean> {
  if (purge && (await manager.findLeftovers?.(ctx, provider))) return true;
  const now = await manager.findInstalled(ctx, provider);
  return now !== undefined && now.key.split(' ').some((one) => key.split(' ').includes(one));
}
