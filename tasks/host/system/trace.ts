// Follows paths under a root, as they would be followed after a chroot.
import { posix } from 'node:path';
import type { TrueupError } from '../../../src/index.js';
import type { FileInfo, Machine } from './machine.js';
import { describeType, occupied } from './paths.js';

const MAX_LINKS = 40;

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
export async function trace(
  root: string,
  path: string,
  stat: (real: string) => Promise<FileInfo | undefined>,
  planned: (real: string) => Planned | undefined,
): Promise<Route> {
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
    const found = isNew(next) ? undefined : await stat(real);
    const target = typeof plan === 'string' ? plan : found?.target;
    if (target !== undefined) {
      if (++links > MAX_LINKS) return blockedAt(next, 'a loop of symbolic links');
      if (target.startsWith('/')) inside = '/';
      pending.push(...target.split('/').reverse());
    } else if (found && found.type !== 'directory' && pending.length > 0) {
      return blockedAt(next, `a ${describeType(found.type)}, where a directory is needed`);
    } else inside = next;
    passed.push(real);
  }
  return { real: realOf(inside), passed, isNew: isNew(inside) };
}

/** Where `path` leads, as `trace` finds it. `planned` has the targets of links, by real path. */
export async function resolveUnder(
  machine: Machine,
  root: string,
  path: string,
  planned?: ReadonlyMap<string, string>,
): Promise<string> {
  // For a path that exists and holds no link, one call does what takes a walk many.
  if (!planned?.size && !path.includes('..')) {
    const direct = posix.join(root, path);
    const real = await machine.realPath(direct).catch(() => undefined);
    if (real === posix.resolve(direct)) return real;
  }
  const stat = (at: string): Promise<FileInfo | undefined> => machine.stat(at);
  const { real, obstacle } = await trace(root, path, stat, (at) => planned?.get(at));
  if (obstacle) throw obstacle.error;
  return real;
}

/** The real path of a folder, or the one that it will have once it exists. */
export async function realFolder(machine: Machine, path: string): Promise<string> {
  return (
    (await machine.realPath(path)) ??
    posix.join(await realFolder(machine, posix.dirname(path)), posix.basename(path))
  );
}
