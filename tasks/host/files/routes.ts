// How a plan sees paths at which one kind of thing gives way to another. The old object, and what
// is in it, is read as it is now. A task that comes after the new one sees the host as it will be.
import { posix } from 'node:path';
import type { Context, Holding } from '../../../src/index.js';
import { addressOf, Host, hostCache, type HostCache } from '../system/host.js';
import type { FileInfo } from '../system/machine.js';
import { cleanPath } from '../system/paths.js';
import { NEW_DIRECTORY, trace, type Planned, type Route } from '../system/trace.js';

/** For each plan, by real path, what is to take the place of something else. */
const displacements = new WeakMap<HostCache, Map<string, Planned>>();

/** The routes that a plan has traced, by path. They hold until it plans another link or displacement. */
const traced = new WeakMap<HostCache, Map<string, Promise<Route>>>();

/** Notes that what is at a real path must go: for a link to `target`, or else for an empty thing. */
export function noteDisplacement(cache: HostCache, real: string, target?: string): void {
  const displaced = displacements.get(cache) ?? new Map<string, Planned>();
  displacements.set(cache, displaced.set(real, target ?? NEW_DIRECTORY));
  traced.delete(cache);
}

/** Has the rest of the plan follow a link at a real path to `target`. */
export function noteLink(cache: HostCache, real: string, target: string): void {
  cache.links.set(real, target);
  traced.delete(cache);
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

function traceOnce(ctx: Context, cache: HostCache, path: string, ahead: boolean): Promise<Route> {
  const host = ctx.use(Host);
  if (ctx.phase !== 'plan') {
    const stat = (real: string): Promise<FileInfo | undefined> => host.machine.stat(real);
    return Promise.resolve(host.realRoot()).then((root) =>
      trace(root, path, stat, () => undefined),
    );
  }
  let routes = traced.get(cache);
  if (!routes) traced.set(cache, (routes = new Map<string, Promise<Route>>()));
  const displaced = ahead ? displacements.get(cache) : undefined;
  const key = displaced ? `ahead ${path}` : path;
  const stat = (real: string): Promise<FileInfo | undefined> => {
    const found = cache.passed.get(real) ?? host.machine.stat(real);
    cache.passed.set(real, found);
    return found;
  };
  const planned = (real: string): Planned | undefined =>
    displaced?.get(real) ?? cache.links.get(real);
  const route =
    routes.get(key) ??
    Promise.resolve(host.realRoot(cache)).then((root) => trace(root, path, stat, planned));
  routes.set(key, route);
  return route;
}

/** The way to a clean path. Unlike `realPathOf`, it reports an obstacle and does not throw. */
export async function routeTo(
  ctx: Context,
  cache: HostCache,
  path: string,
  { follow = false, ahead = ctx.provisional }: RouteOptions = {},
): Promise<Route> {
  if (follow) return traceOnce(ctx, cache, path, ahead);
  const cut = path.lastIndexOf('/') + 1;
  const parent = await traceOnce(ctx, cache, path.slice(0, cut), ahead);
  const name = path.slice(cut);
  const separator = name === '' || parent.real === '/' ? '' : '/';
  return { ...parent, real: parent.real + separator + name };
}

/** As `routeTo`, but an obstacle is `OCCUPIED`. */
export async function openRouteTo(...args: Parameters<typeof routeTo>): Promise<Route> {
  const route = await routeTo(...args);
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
  const { passed } = await routeTo(ctx, cache, path, { follow, ahead: true });
  return passed.filter((real) => !displaced?.has(real)).map((real) => addressOf(ctx, real));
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
  const cache = await hostCache(ctx);
  const { real, obstacle } = await routeTo(ctx, cache, cleanPath(path), { ahead });
  const root = await ctx.use(Host).realRoot(ctx.phase === 'plan' ? cache : undefined);
  const holding = (at: string, isShared: boolean): Holding => ({
    pool: 'paths',
    name: `/${posix.relative(root, at)}`,
    shared: isShared,
  });
  return [holding(real, shared), ...(obstacle ? [holding(obstacle.real, true)] : [])];
}
