import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { TrueupError } from '../../../src/index.js';
import type { FileType } from './machine.js';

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

const TYPE_NAMES = {
  file: 'regular file',
  directory: 'directory',
  symlink: 'symbolic link',
  special: 'special file',
} as const;

export const describeType = (type: FileType): string => TYPE_NAMES[type];

export const isTempFile = (name: string): boolean => /^\.trueup-[0-9a-f]{16}\.tmp$/.test(name);

/**
 * The temporary file for `path`. Its name is fixed, so a later run finds what a killed one left.
 */
export function tempPathOf(path: string): string {
  const hash = createHash('sha256').update(posix.basename(path)).digest('hex').slice(0, 16);
  return posix.join(posix.dirname(path), `.trueup-${hash}.tmp`);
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
