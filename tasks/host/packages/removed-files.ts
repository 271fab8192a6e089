import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { statOf } from '../system/paths.js';
import { readTool } from '../system/programs.js';
import { listedPaths, realPaths, type InstalledPackage } from './apt.js';

/**
 * Of a package's real paths, those that `dpkg --remove` deletes. It leaves configuration files,
 * what another package also lists, and directories that do not end up empty.
 */
export async function removedFiles(ctx: Context, installed: InstalledPackage): Promise<string[]> {
  const database = await ctx.use(Host).resolve(ctx, '/var/lib/dpkg', { follow: true });
  const query = ['dpkg-query', `--admindir=${database}`, '--show', '--showformat=${Conffiles}'];
  const text = await readTool([...query, installed.key], ctx.signal);
  const conffiles = new Set(
    [...text.matchAll(/^ (\/.*) (?:[\da-f]{32}|newconffile)/gm)].map(([, path]) => path),
  );
  const counts = await packagesByPath(ctx, join(database, 'info'));
  const paths = (await listedPaths(ctx, installed)).filter(
    (path) => path !== '/.' && !conffiles.has(path) && counts.get(path) === 1,
  );
  const own = new Set(await realPaths(ctx, paths));
  const isRemoved = (path: string): boolean => {
    const stats = own.has(path) ? statOf(path) : undefined;
    if (!stats?.isDirectory()) return stats !== undefined;
    return readdirSync(path).every((name) => isRemoved(join(path, name)));
  };
  return [...own].filter(isRemoved);
}

/** How many packages list each path. */
const packagesByPath = (ctx: Context, info: string): Promise<ReadonlyMap<string, number>> =>
  ctx.share('host packaged paths', async () => {
    const counts = new Map<string, number>();
    for (const list of readdirSync(info).filter((name) => name.endsWith('.list'))) {
      for (const path of readFileSync(join(info, list), 'utf8').split('\n'))
        counts.set(path, (counts.get(path) ?? 0) + 1);
    }
    return counts;
  });
