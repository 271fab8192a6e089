// The files of a Debian package, and which of them go with it.
import { join } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import { type InstalledPackage, type RemovalOptions } from '../manager.js';
import { realPaths, withoutFullDirectories } from '../paths.js';
import { DATABASE, queryAll } from './database.js';

export const INFO = `${DATABASE}/info`;

/** Empty if there is no such file. A script may be a compiled program, so any bytes will do. */
export const readText = async (ctx: Context, path: string): Promise<string> =>
  (await ctx.use(Host).readFile(ctx, path))?.toString() ?? '';

/** All that a package has put on the host, as dpkg spells it. */
export const listedPaths = async (ctx: Context, { key }: { key: string }): Promise<string[]> =>
  (await readText(ctx, `${INFO}/${key}.list`)).split('\n').filter((path) => path.startsWith('/'));

export const filesOf = async (ctx: Context, installed: InstalledPackage): Promise<string[]> =>
  realPaths(ctx, await listedPaths(ctx, installed));

/** Those that no other package lists. */
export async function ownPaths(ctx: Context, installed: InstalledPackage): Promise<string[]> {
  const [listed, counts] = await Promise.all([listedPaths(ctx, installed), packagesByPath(ctx)]);
  return listed.filter((path) => path !== '/.' && counts.get(path) === 1);
}

/**
 * `dpkg --remove` leaves configuration files, what another package also lists, and directories that
 * do not end up empty. A purge takes the configuration files too.
 */
export async function removedFiles(
  ctx: Context,
  installed: InstalledPackage,
  { purge }: RemovalOptions,
): Promise<string[]> {
  const [own, staying] = await Promise.all([
    ownPaths(ctx, installed),
    purge ? undefined : configurationFiles(ctx),
  ]);
  const paths = own.filter((path) => !staying?.has(path));
  return withoutFullDirectories(ctx, await realPaths(ctx, paths));
}

/** Those of all packages. */
const configurationFiles = (ctx: Context): Promise<ReadonlySet<string | undefined>> =>
  ctx.share('host configuration files', async (signal) => {
    const text = await queryAll(ctx, '${Conffiles}\n', signal);
    const entries = text.matchAll(/^ (\/.*) (?:[\da-f]{32}|newconffile)/gm);
    return new Set([...entries].map(([, path]) => path));
  });

/** How many packages list each path. */
const packagesByPath = (ctx: Context): Promise<ReadonlyMap<string, number>> =>
  ctx.share('host packaged paths', async () => {
    const machine = machineOf(ctx);
    const info = await realPathOf(ctx, INFO, { follow: true });
    const lists = [...(await machine.list(info)).keys()].filter((name) => name.endsWith('.list'));
    const counts = new Map<string, number>();
    for (const list of await Promise.all(lists.map((name) => machine.readFile(join(info, name)))))
      for (const path of list?.toString().split('\n') ?? [])
        counts.set(path, (counts.get(path) ?? 0) + 1);
    return counts;
  });
