// How a plan sees paths at which one kind of thing gives way to another. The old object, and what
// is in it, is read as it is now. A task that comes after the new one sees the host as it will be.
import { posix } from 'node:path';
import type { Context, Holding } from '../../../src/index.js';
import { addressOf, Host, hostCache, realFolder, type HostCache } from '../system/host.js';
import { cleanPath, NEW_DIRECTORY, trace, type Planned, type Route } from '../system/paths.js';

/** For each plan, by real path, what is to take the place of something else. */
const displacements = new WeakMap<HostCache, Map<string, Planned>>();

/** Notes that what is at a real path must go: for a link to `target`, or else for an empty thing. */
export function noteDisplacement(cache: HostCache, real: string, target?: string): void {
  const displaced = displacements.get(cache) ?? new Map<string, Planned>();
  displacements.set(cache, displaced.set(real, target ?? NEW_DIRECTORY));
}

/** Whether this hook has to see the host as it will be, and that differs by more than links. */
export const looksAhead = (ctx: Context, cache: HostCache): boolean =>
  ctx.provisional && displacements.has(cache);

interface RouteOptions {
  /** Follow a link at the end of the path too. */
  readonly follow?: boolean;
  /** Take the planned displacements as made. */
  readonly ahead?: boolean;
}

/** The way to a clean path. Unlike `Host.resolve`, it reports an obstacle and does not throw. */
export function routeTo(
  ctx: Context,
  cache: HostCache,
  path: string,
  { follow = false, ahead = ctx.provisional }: RouteOptions = {},
): Route {
  const displaced = ahead ? displacements.get(cache) : undefined;
  const planned = (real: string): Planned | undefined =>
    ctx.phase === 'plan' ? (displaced?.get(real) ?? cache.links.get(real)) : undefined;
  const root = realFolder(ctx.use(Host).root);
  if (follow) return trace(root, path, planned);
  const parent = trace(root, `${posix.dirname(path)}/`, planned);
  return { ...parent, real: posix.join(parent.real, posix.basename(path)) };
}

/** As `routeTo`, but an obstacle is `OCCUPIED`. */
export function openRouteTo(...args: Parameters<typeof routeTo>): Route {
  const route = routeTo(...args);
  if (route.obstacle) throw route.obstacle.error;
  return route;
}

/**
 * The addresses of the directories and links on the way to a path, and with `follow`, of its end.
 * What has to give way is not needed.
 */
export async function needsOnRoute(ctx: Context, path: string, follow = false): Promise<string[]> {
  const cache = await hostCache(ctx);
  const displaced = displacements.get(cache);
  const { passed } = routeTo(ctx, cache, path, { follow, ahead: true });
  return passed.filter((real) => !displaced?.has(real)).map(addressOf);
}

/**
 * What an object holds: its own path, which only directories share. If a file is in the way, it
 * holds that path too, as the directory that it needs there. The directories that exist above it
 * are not held, since deleting the object would not free them.
 */
export async function holdingsOfPath(
  ctx: Context,
  path: string,
  { shared = false, ahead }: { shared?: boolean; ahead?: boolean } = {},
): Promise<Holding[]> {
  const { real, obstacle } = routeTo(ctx, await hostCache(ctx), cleanPath(path), { ahead });
  const root = realFolder(ctx.use(Host).root);
  const holding = (at: string, isShared: boolean): Holding => ({
    pool: 'paths',
    name: `/${posix.relative(root, at)}`,
    shared: isShared,
  });
  return [holding(real, shared), ...(obstacle ? [holding(obstacle.real, true)] : [])];
}
