// What other tasks need to know of the members that an `Archive` or a `Tree` has in its folder.
import { posix } from 'node:path';
import { Task, type Context, type TaskLookup } from '../../../src/index.js';
import { errorCode, invalid } from '../system/errors.js';
import { hostCache, machineOf, type HostCache } from '../system/host.js';
import { normalizePath } from '../system/paths.js';
import { isAsDescribed, isManifest, MANIFESTS, readFolder, readManifest } from './manifest.js';

/** The base of `Archive` and `Tree`. Path tasks look them up by it, which avoids an import circle. */
export abstract class UnpackingTask extends Task {}

/** The archives and trees in whose folders a clean path lies. */
export const unpackersAbove = (stack: TaskLookup, path: string): Task[] =>
  stack
    .all(UnpackingTask)
    .filter(
      (one) => path.startsWith(posix.join(normalizePath(one.name), '/')) && !stack.isAbsent(one),
    );

/** A path that a tree is to have. */
export interface Claim {
  /** The tree's key. */
  readonly task: string;
  readonly isDirectory: boolean;
}

const claims = new WeakMap<HostCache, Map<string, Claim>>();

/** For this plan, by real path, the members of the trees that have been planned so far. */
export function claimsIn(cache: HostCache): Map<string, Claim> {
  if (!claims.has(cache)) claims.set(cache, new Map());
  return claims.get(cache)!;
}

/** The files and links that a manifest lists as written. One that may not be read lists none. */
const writtenBy = (ctx: Context, manifest: string): Promise<ReadonlySet<string>> =>
  ctx.share(`host members ${manifest}`, async () => {
    const read = await readManifest(machineOf(ctx), manifest).catch((error: unknown) => {
      if (errorCode(error) !== 'EACCES') throw error;
    });
    return new Set(read?.entries.flatMap(([path, was]) => (was === 'directory' ? [] : path)));
  });

export interface Holder {
  readonly kind: keyof typeof MANIFESTS;
  readonly folder: string;
}

/** The archives and trees that have written a file or link at this real path. */
export async function holdersOf(ctx: Context, real: string): Promise<Holder[]> {
  const candidates: Holder[] = [];
  for (let folder = real; folder !== '/';) {
    folder = posix.dirname(folder);
    candidates.push({ kind: 'archive', folder }, { kind: 'tree', folder });
  }
  const lists = await Promise.all(
    candidates.map(({ kind, folder }) => writtenBy(ctx, posix.join(folder, MANIFESTS[kind]))),
  );
  return candidates.filter(({ folder }, i) => lists[i]!.has(posix.relative(folder, real)));
}

interface Use {
  /** Whether the task is to change something that is there. */
  readonly isUpdate: boolean;
  readonly isDirectory?: boolean;
}

/** For `checkChanges`: refuses a path that an archive or a tree would change back. */
export async function refuseIfMember(
  ctx: Context,
  realPath: () => Promise<string>,
  { isUpdate, isDirectory = false }: Use,
): Promise<void> {
  const planned = ctx.readOnly ? undefined : claims.get(await hostCache(ctx));
  const claim = planned?.get(await realPath());
  if (claim && !(claim.isDirectory && isDirectory))
    throw invalid(
      `${claim.task} has this path in its source, so the two would undo each other.`,
      "Add it to that tree's exclude.",
    );
  if (!isUpdate || ctx.provisional) return;
  const [holder] = await holdersOf(ctx, await realPath());
  if (holder)
    throw invalid(
      `It belongs to the ${holder.kind} in ${holder.folder}, which would undo this.`,
      `Add it to that ${holder.kind}'s exclude, or prune the ${holder.kind} first.`,
    );
}

/**
 * For the manifests among these real paths: by real path, each member that would be deleted with
 * one, and that manifest. A member that has been edited is not.
 */
export async function unpackedAmong(
  ctx: Context,
  paths: Iterable<string>,
): Promise<Map<string, string>> {
  const machine = machineOf(ctx);
  const members = new Map<string, string>();
  const read = async (path: string): Promise<void> => {
    const folder = await readFolder(
      machine,
      posix.dirname(path),
      await readManifest(machine, path),
    );
    for (const [inner, description] of folder.own)
      if (isAsDescribed(folder.present.get(inner), description))
        members.set(posix.join(folder.path, inner), path);
  };
  await Promise.all([...paths].filter((path) => isManifest(posix.basename(path))).map(read));
  return members;
}
