// Reads what is at the path that a task is named for.
import type { Context, Task } from '../../../src/index.js';
import { whenReady, type Eventually } from '../system/eventually.js';
import { Host, hostCache, machineOf, realPathOf, type HostCache } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import type { Attributes, Detail, Entry, FileType } from '../system/machine.js';
import { cleanPath } from '../system/paths.js';
import { idOf, nameIn, type Account } from '../accounts/database.js';
import { looksAhead, openRouteTo, routeTo } from './routes.js';

const otherKind = lazily(() => import('./other-kind.js'));

export interface Ownership {
  readonly owner?: Account | undefined;
  readonly group?: Account | undefined;
}

export const resolvePath = (ctx: Context, cache: HostCache, { name }: Task): Eventually<string> =>
  looksAhead(ctx, cache)
    ? openRouteTo(ctx, cache, cleanPath(name)).then(({ real }) => real)
    : ctx.use(Host).realPathWith(ctx, cache, name);

export const realPath = (ctx: Context, task: Task): Promise<string> => realPathOf(ctx, task.name);

async function refuseOtherKind(
  ctx: Context,
  task: Task,
  entry: Entry,
  type: FileType,
): Promise<never> {
  throw await (await otherKind()).otherKindError(ctx, task, entry, type);
}

/** What is at a task's real path. Throws `OCCUPIED` if it is of another type. */
export async function statAs(
  ctx: Context,
  task: Task,
  path: string,
  type: FileType,
): Promise<Entry | undefined> {
  const entry = await machineOf(ctx).stat(path);
  return entry && entry.type !== type ? refuseOtherKind(ctx, task, entry, type) : entry;
}

/** What is at a task's real path. */
export interface PathInfo {
  readonly path: string;
  readonly entry: Entry;
  readonly owner: Account;
  readonly group: Account;
}

/**
 * For `find`: undefined if nothing is at the task's path, else what `read` makes of it. It runs for
 * every file, so it takes a callback, and waits for nothing that is cached. Without `type`, any will do.
 */
export function findPath<T>(
  ctx: Context,
  task: Task & Ownership,
  type: FileType | undefined,
  read: (info: PathInfo) => Eventually<T>,
  detail?: Detail,
): Promise<T | undefined> {
  const { machine } = ctx.use(Host);
  const readAt = (cache: HostCache, path: string): Eventually<T | undefined> =>
    whenReady(machine.quickStat(path, detail), (entry) => {
      if (!entry) return undefined;
      if (type && entry.type !== type) return refuseOtherKind(ctx, task, entry, type);
      return whenReady(nameIn(ctx, cache, 'passwd', entry.uid, task.owner), (owner) =>
        whenReady(nameIn(ctx, cache, 'group', entry.gid, task.group), (group) =>
          read({ path, entry, owner, group }),
        ),
      );
    });
  return hostCache(ctx).then((cache) => {
    const find = (): Eventually<T | undefined> =>
      whenReady(resolvePath(ctx, cache, task), (path) => readAt(cache, path));
    if (!looksAhead(ctx, cache)) return find();
    const route = routeTo(ctx, cache, cleanPath(task.name));
    return route.then(({ isNew }) => (isNew ? undefined : find()));
  });
}

/** The declared mode and owner, as numbers. */
export async function permissionsFor(
  ctx: Context,
  task: Ownership,
  mode?: number,
): Promise<Attributes> {
  const owner = task.owner ?? undefined;
  const group = task.group ?? undefined;
  return {
    mode,
    uid: owner === undefined ? undefined : await idOf(ctx, 'passwd', owner),
    gid: group === undefined ? undefined : await idOf(ctx, 'group', group),
  };
}
