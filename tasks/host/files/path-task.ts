import type { Stats } from 'node:fs';
import { posix } from 'node:path';
import {
  field,
  FIND_HOLDINGS,
  Task,
  isKnown,
  type ChangeSet,
  type Context,
  type Holding,
  type TaskLookup,
} from '../../../src/index.js';
import { mayGainAccounts, noteAccountMakers } from '../accounts/account-makers.js';
import { account, idOf, nameIn, type Account } from '../accounts/database.js';
import { accountAddress } from '../accounts/account-tools.js';
import { archiveHolding, archivesAbove } from './archive-manifest.js';
import type { Permissions } from '../system/disk.js';
import { Group } from '../accounts/group.js';
import { addressOf, Host, hostCache, type HostCache } from '../system/host.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { cleanPath, normalizePath, fileTypeOf, occupied, statOf } from '../system/paths.js';
import {
  holdingsOfPath,
  looksAhead,
  needsOnRoute,
  noteDisplacement,
  openRouteTo,
  routeTo,
} from './routes.js';
import { User } from '../accounts/user.js';

const indexes = new WeakMap<readonly PathTask[], Map<string, PathTask>>();

/** The task that declares this path, else the one for the nearest directory or link above it. */
export function nearestDeclared(stack: TaskLookup, path: string): PathTask | undefined {
  const all = stack.all(PathTask);
  let byPath = indexes.get(all);
  if (!byPath)
    indexes.set(all, (byPath = new Map(all.map((task) => [normalizePath(task.name), task]))));
  for (let at = path; ; at = posix.dirname(at)) {
    if (byPath.has(at) || at === '/') return byPath.get(at);
  }
}

/** The tasks that make a path's owner and group, and the home directory that it lies in. */
export function accountTasksFor(
  stack: TaskLookup,
  { owner, group }: Ownership,
  path: string,
): Task[] {
  const isHome = ({ home, name }: User): boolean =>
    `${path}/`.startsWith(`${typeof home === 'string' ? home : `/home/${name}`}/`);
  const named = (who: unknown, name: string, id: unknown): boolean =>
    who !== undefined && (who === name || who === id);
  return [
    // A user also brings a group of its own name.
    ...stack
      .all(User)
      .filter(
        (user) =>
          named(owner, user.name, user.uid) ||
          group === user.name ||
          (isHome(user) && !stack.isAbsent(user)),
      ),
    ...stack.all(Group).filter((one) => named(group, one.name, one.gid)),
  ];
}

/** The directories and links on the way to a path, and its owner and group. */
export async function needsOfPath(
  ctx: Context,
  path: string,
  { owner, group }: Ownership = {},
): Promise<string[]> {
  const needs = await needsOnRoute(ctx, cleanPath(path));
  if (typeof owner === 'string') needs.push(await accountAddress(ctx, 'passwd', owner));
  if (typeof group === 'string') needs.push(await accountAddress(ctx, 'group', group));
  return needs;
}

export interface Ownership {
  readonly owner?: Account | undefined;
  readonly group?: Account | undefined;
}

/** What files, directories and links share. The task's name is the path on the host. */
export abstract class PathTask extends Task {
  /** A user's name or number. */
  @field(account) owner?: Account;
  /** A group's name or number. */
  @field(account) group?: Account;

  /** Whether it was located as the host will be. That is never so for an undeclared object. */
  #ahead = false;

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const path = cleanPath(this.name);
    const above = nearestDeclared(stack, posix.dirname(path));
    if (above?.isLeaf && !stack.isAbsent(above))
      throw invalid(`${above.name} is declared as a file, so nothing can lie below it.`);
    if (this.owner !== undefined || this.group !== undefined) noteAccountMakers(stack, this);
    return [above, ...archivesAbove(stack, path), ...accountTasksFor(stack, this, path)];
  }

  /** @internal Whether nothing can lie below it. */
  get isLeaf(): boolean {
    return true;
  }

  override findNeeds(ctx: Context): Promise<string[]> {
    return needsOfPath(ctx, this.name, this);
  }

  override locate(ctx: Context): Promise<string> {
    ctx.use(Host);
    this.#ahead = ctx.provisional;
    return hostCache(ctx).then((cache) => addressOf(resolvePath(ctx, cache, this)));
  }

  /** @internal Whether others may hold its path too. */
  protected get sharesPath(): boolean {
    return false;
  }

  override [FIND_HOLDINGS](ctx: Context): Promise<Holding[]> {
    return holdingsOfPath(ctx, this.name, { shared: this.sharesPath, ahead: this.#ahead });
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    refuseRemovals(changes);
    if (!changes.actual && ctx.phase === 'plan') {
      const cache = await hostCache(ctx);
      const { real, isNew, obstacle } = routeTo(ctx, cache, cleanPath(this.name));
      if (!isNew && !obstacle && statOf(real)) noteDisplacement(cache, real);
    }
    const archive =
      changes.actual &&
      changes.changed &&
      !ctx.provisional &&
      archiveHolding(await realPath(ctx, this));
    if (archive) {
      throw invalid(
        `It belongs to the archive that is unpacked in ${archive}, which would undo this.`,
        "Add it to that archive's exclude, or prune the archive first.",
      );
    }
    if (
      changes.changed &&
      !mayGainAccounts(ctx, this, this.#ahead) &&
      isKnown([this.owner, this.group])
    )
      await permissionsFor(ctx, this);
  }
}

const resolvePath = (ctx: Context, cache: HostCache, { name }: PathTask): string =>
  looksAhead(ctx, cache)
    ? openRouteTo(ctx, cache, cleanPath(name)).real
    : ctx.use(Host).resolveWith(ctx, cache, name);

export const realPath = (ctx: Context, task: PathTask): Promise<string> =>
  ctx.use(Host).resolve(ctx, task.name);

/** Whether `apply` is to create. A subclass may call it without the change set. */
export const isCreation = (changes: object | undefined): boolean =>
  changes !== undefined && (changes as ChangeSet<PathTask>).actual === undefined;

type FileType = 'regular file' | 'directory' | 'symbolic link';

/** What is at a task's real path. Throws `OCCUPIED` if it is of another type. */
export function statAs(task: PathTask, path: string, type: FileType): Stats | undefined {
  const stats = statOf(path);
  if (!stats || fileTypeOf(stats) === type) return stats;
  throw occupied(`${task.name} is a ${fileTypeOf(stats)}, not a ${type}.`);
}

/** What is at a task's real path. */
export interface PathInfo {
  readonly path: string;
  readonly stats: Stats;
  readonly owner: Account;
  readonly group: Account;
}

/**
 * For `find`: undefined if nothing is at the task's path, else what `read` makes of it. It takes a
 * callback so that it makes only one promise, since it runs for every file.
 */
export function findPath<T>(
  ctx: Context,
  task: PathTask,
  type: FileType,
  read: (info: PathInfo) => T | Promise<T>,
): Promise<T | undefined> {
  ctx.use(Host);
  return hostCache(ctx).then((cache) => {
    if (looksAhead(ctx, cache) && routeTo(ctx, cache, cleanPath(task.name)).isNew) return undefined;
    const path = resolvePath(ctx, cache, task);
    const stats = statAs(task, path, type);
    if (!stats) return undefined;
    const owner = nameIn(ctx, cache, 'passwd', stats.uid, task.owner);
    const group = nameIn(ctx, cache, 'group', stats.gid, task.group);
    if (!(owner instanceof Promise || group instanceof Promise))
      return read({ path, stats, owner, group });
    return Promise.all([owner, group]).then(([owner, group]) =>
      read({ path, stats, owner, group }),
    );
  });
}

/** The declared mode and owner. What is not declared is taken from `current`. */
export async function permissionsFor(
  ctx: Context,
  task: Ownership,
  mode?: number,
  current?: Stats,
): Promise<Permissions> {
  const owner = task.owner ?? undefined;
  const group = task.group ?? undefined;
  return {
    mode: mode ?? (current && current.mode & 0o7777),
    uid: owner === undefined ? current?.uid : await idOf(ctx, 'passwd', owner),
    gid: group === undefined ? current?.gid : await idOf(ctx, 'group', group),
  };
}
