// Where the paths that a recursive task leaves alone really are.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { homeOf } from '../../accounts/keys/authorized-keys.js';
import { hostCache, machineOf } from '../../system/host.js';
import { isManifest, listedIn, MANIFESTS, readManifest } from '../manifest.js';
import { routeTo } from '../routes.js';
import type { DeclaredPath } from './declared-paths.js';

/** By real directory, the declared paths below it. */
type Index = ReadonlyMap<string, readonly DeclaredPath[]>;

const asPlanned = new WeakMap<readonly DeclaredPath[], Index>();

/**
 * Those that really lie below a directory, under whatever name they are declared. An apply goes by
 * what its plan found, since following every path again after each write would take quadratic time.
 */
export async function declaredBelow(
  ctx: Context,
  top: string,
  declared: readonly DeclaredPath[],
): Promise<readonly DeclaredPath[]> {
  const index =
    (ctx.phase !== 'plan' && asPlanned.get(declared)) ||
    (await ctx.share(`host declared paths ${ctx.provisional}`, () => indexOf(ctx, declared)));
  asPlanned.set(declared, index);
  return index.get(top) ?? [];
}

async function withHomes(ctx: Context, declared: readonly DeclaredPath[]): Promise<DeclaredPath[]> {
  const all: DeclaredPath[] = [];
  for (const one of declared) {
    const path = one.user && posix.join('/', await homeOf(ctx, one.user), one.path);
    all.push(path === undefined ? one : { ...one, path, name: path });
  }
  return all;
}

async function indexOf(ctx: Context, given: readonly DeclaredPath[]): Promise<Index> {
  const [cache, declared] = await Promise.all([hostCache(ctx), withHomes(ctx, given)]);
  const followed = (one: DeclaredPath): string => (one.follow ? one.path : posix.dirname(one.path));
  const distinct = [...new Set(declared.map(followed))];
  // A path that cannot be followed is its own task's to report.
  const routes = await Promise.all(
    distinct.map((path) => routeTo(ctx, cache, path, { follow: true }).catch(() => undefined)),
  );
  const real = new Map(distinct.map((path, i) => [path, routes[i]?.real]));
  const index = new Map<string, DeclaredPath[]>();
  for (const one of declared) {
    const start = real.get(followed(one));
    if (start === undefined) continue;
    const found = {
      ...one,
      path: one.follow ? start : posix.join(start, posix.basename(one.path)),
    };
    for (let above = found.path; above !== '/';) {
      above = posix.dirname(above);
      if (!index.has(above)) index.set(above, []);
      index.get(above)?.push(found);
    }
  }
  return index;
}

/**
 * The manifests among `paths` or above `top`, and the members that they list, whichever stack has
 * the archive or tree. One that is damaged lists nothing.
 */
export async function unpackedPaths(
  ctx: Context,
  top: string,
  paths: Iterable<string>,
): Promise<Set<string>> {
  const manifests = [...paths].filter((path) => isManifest(posix.basename(path)));
  for (let above = top; above !== '/';) {
    above = posix.dirname(above);
    for (const name of Object.values(MANIFESTS)) manifests.push(posix.join(above, name));
  }
  const membersOf = async (path: string): Promise<string[]> => {
    const manifest = await readManifest(machineOf(ctx), path).catch(() => undefined);
    return manifest ? listedIn(manifest).map(([inner]) => posix.join(path, '..', inner)) : [];
  };
  return new Set([...manifests, ...(await Promise.all(manifests.map(membersOf))).flat()]);
}
