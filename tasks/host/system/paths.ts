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

/**
 * Where `path` leads if `root` is taken for `/`. Links are followed as they would be after a
 * chroot, so neither an absolute target nor `..` gets out. Parts that do not exist are kept as
 * written.
 */
export function resolveUnder(
  root: string,
  path: string,
  planned?: ReadonlyMap<string, string>,
): string {
  const direct = posix.join(root, path);
  if (!planned?.size && !path.includes('..') && isReal(direct)) return posix.resolve(direct);
  const pending = path.split('/').reverse();
  let inside = '/';
  let links = 0;
  for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
    if (part === '' || part === '.') continue;
    const next = posix.join(inside, part);
    const stats = statOf(posix.join(root, next));
    const plannedTarget = planned?.get(posix.join(root, next));
    if (plannedTarget !== undefined || stats?.isSymbolicLink()) {
      if (++links > MAX_LINKS) throw occupied(`${next} is a loop of symbolic links.`);
      const target = plannedTarget ?? readlinkSync(posix.join(root, next));
      if (target.startsWith('/')) inside = '/';
      pending.push(...target.split('/').reverse());
    } else if (stats && !stats.isDirectory() && pending.length > 0) {
      throw occupied(`${next} is a ${fileTypeOf(stats)}, where a directory is needed.`);
    } else inside = next;
  }
  return posix.resolve(root, `.${inside}`);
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
    hint: 'Nothing was overwritten. Move it away, or if this stack made it, prune it in a run of its own.',
  });
