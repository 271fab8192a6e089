import { lstatSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { TrueupError } from '../../../src/index.js';

const MAX_LINKS = 40;

export const errorCode = (error: unknown): string | undefined =>
  (error as NodeJS.ErrnoException | undefined)?.code;

/**
 * A path on the host without doubled slashes, `.` or a final slash. Refuses one that is not
 * absolute.
 */
export function cleanPath(path: string): string {
  if (!path.startsWith('/') || path.includes('\0') || /\/\.\.(\/|$)/.test(path)) {
    throw new TrueupError(
      'INVALID_VALUE',
      `${JSON.stringify(path)} is not an absolute path without "..".`,
      {
        hint: 'Write it as on the host, such as /etc/motd. To work inside a folder, give the stack new Host({ root }).',
      },
    );
  }
  return normalizePath(path);
}

/** Normalizes as `cleanPath` does, but refuses nothing. */
export const normalizePath = (path: string): string =>
  /^[^/]|\/[/.]|\/$/.test(path) ? posix.resolve('/', path) : path;

/** Undefined only if nothing is there. Any other failure throws. */
export const statOf = (path: string): Stats | undefined =>
  lstatSync(path, { throwIfNoEntry: false });

export function fileTypeOf(stats: Stats): string {
  if (stats.isSymbolicLink()) return 'symbolic link';
  return stats.isDirectory() ? 'directory' : stats.isFile() ? 'regular file' : 'special file';
}

/** Stands for a directory that is yet to be made, so that nothing is in it. */
export const NEW_DIRECTORY = Symbol('new directory');

/** What a plan will put at a path: a link with this target, or a directory. */
export type Planned = string | typeof NEW_DIRECTORY;

/** The way to a path. All its paths are real ones. */
export interface Route {
  readonly real: string;
  /** Each directory and link on the way, and the end. */
  readonly passed: readonly string[];
  /** Whether it ends in or below a `NEW_DIRECTORY`. */
  readonly isNew: boolean;
  /** What cannot be passed. The rest of the path is then kept as written. */
  readonly obstacle?: { readonly real: string; readonly error: TrueupError };
}

/**
 * Follows `path`, with `root` taken for `/`. Links are followed as they would be after a chroot, so
 * neither an absolute target nor `..` gets out. Parts that do not exist are kept as written.
 */
export function trace(
  root: string,
  path: string,
  planned: (real: string) => Planned | undefined,
): Route {
  const pending = path.split('/').reverse();
  const passed: string[] = [];
  const newDirectories: string[] = [];
  const realOf = (inner: string): string => posix.resolve(root, `.${inner}`);
  const isNew = (inner: string): boolean =>
    newDirectories.some((directory) => `${inner}/`.startsWith(`${directory}/`));
  const blockedAt = (inner: string, why: string): Route => ({
    real: realOf(posix.join(inner, ...pending.reverse())),
    passed,
    isNew: false,
    obstacle: { real: realOf(inner), error: occupied(`${inner} is ${why}.`) },
  });
  let inside = '/';
  let links = 0;
  for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
    if (part === '' || part === '.') continue;
    const next = posix.join(inside, part);
    const real = realOf(next);
    const plan = planned(real);
    if (plan === NEW_DIRECTORY) newDirectories.push(next);
    const stats = isNew(next) ? undefined : statOf(real);
    if (typeof plan === 'string' || stats?.isSymbolicLink()) {
      if (++links > MAX_LINKS) return blockedAt(next, 'a loop of symbolic links');
      const target = typeof plan === 'string' ? plan : readlinkSync(real);
      if (target.startsWith('/')) inside = '/';
      pending.push(...target.split('/').reverse());
    } else if (stats && !stats.isDirectory() && pending.length > 0) {
      return blockedAt(next, `a ${fileTypeOf(stats)}, where a directory is needed`);
    } else inside = next;
    passed.push(real);
  }
  return { real: realOf(inside), passed, isNew: isNew(inside) };
}

/** Where `path` leads, as `trace` finds it. `planned` has the targets of links, by real path. */
export function resolveUnder(
  root: string,
  path: string,
  planned?: ReadonlyMap<string, string>,
): string {
  const direct = posix.join(root, path);
  if (!planned?.size && !path.includes('..') && isReal(direct)) return posix.resolve(direct);
  const { real, obstacle } = trace(root, path, (at) => planned?.get(at));
  if (obstacle) throw obstacle.error;
  return real;
}

/**
 * Whether a path exists and holds no link. This fast path takes one call, where a walk takes many.
 */
function isReal(path: string): boolean {
  try {
    return realpathSync.native(path) === posix.resolve(path);
  } catch {
    return false;
  }
}

export const occupied = (detail: string): TrueupError =>
  new TrueupError('OCCUPIED', detail, {
    hint: 'Nothing was overwritten. Move it away, or if this stack made it, apply with --prune.',
  });

/** For a creation that finds its path taken. */
export const appeared = (path: string): TrueupError =>
  new TrueupError('OCCUPIED', `Something has appeared at ${path} since it was looked for.`, {
    hint: 'Nothing was overwritten. Plan again.',
  });
