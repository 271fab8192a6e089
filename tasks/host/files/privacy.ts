// Which files of a host others may not read. A plan does not give away what those hold.
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { Host, hostCache } from '../system/host.js';
import type { Entry, FileInfo } from '../system/machine.js';

/** Whether others may not read a file, or pass through a directory. */
export const isClosed = ({ type, mode }: Pick<FileInfo, 'type' | 'mode'>): boolean =>
  type !== 'symlink' && (mode & (type === 'directory' ? 0o001 : 0o004)) === 0;

/** The root stands for `/`, so its own mode does not count. */
async function liesInClosedDirectory(ctx: Context, real: string): Promise<boolean> {
  const [host, cache] = [ctx.use(Host), await hostCache(ctx)];
  let at = await host.realRoot(cache);
  for (const name of posix.relative(at, real).split('/').slice(0, -1)) {
    at = posix.join(at, name);
    if (!cache.passed.has(at)) cache.passed.set(at, host.machine.stat(at));
    const entry = await cache.passed.get(at);
    if (entry?.type !== 'directory') return false;
    if (isClosed(entry)) return true;
  }
  return false;
}

/** By real path, what the last plan found, and of which version of the file. */
const planned = new WeakMap<Host, Map<string, { version: string; isPrivate: boolean }>>();

/**
 * Whether others may not read what is at a real path, or would be put there. While the contents are
 * the same an apply goes by its plan, which would else turn stale when an earlier task changes a mode.
 */
export async function isPrivateOnHost(
  ctx: Context,
  real: string,
  entry: Entry | undefined,
): Promise<boolean> {
  const host = ctx.use(Host);
  if (!planned.has(host)) planned.set(host, new Map());
  const version = entry ? `${entry.inode} ${entry.size} ${entry.mtimeMs}` : '';
  const before = planned.get(host)?.get(real);
  if (ctx.phase !== 'plan' && before?.version === version) return before.isPrivate;
  const isPrivate =
    (entry?.type === 'file' && isClosed(entry)) || (await liesInClosedDirectory(ctx, real));
  if (ctx.phase === 'plan') planned.get(host)?.set(real, { version, isPrivate });
  return isPrivate;
}

/** For a change of secret text in a file that keeps its mode. */
export async function warnIfSecretIsExposed(
  ctx: Context,
  real: string,
  cure: string,
): Promise<void> {
  if (ctx.phase !== 'plan' || ctx.readOnly) return;
  const entry = await ctx.use(Host).machine.stat(real);
  if (entry?.type === 'file' && !(await isPrivateOnHost(ctx, real, entry)))
    ctx.notice(`Warning: every user can read the file, and its old or new text is secret. ${cure}`);
}

export const isPrivateFile = async (ctx: Context, real: string): Promise<boolean> =>
  isPrivateOnHost(ctx, real, await ctx.use(Host).machine.stat(real));
