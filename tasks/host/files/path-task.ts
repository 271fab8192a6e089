import { posix } from 'node:path';
import {
  field,
  FIND_HOLDINGS,
  IMPLY_OPTIONS,
  Task,
  isKnown,
  type ChangeSet,
  type Context,
  type Holding,
  type ImpliedOptions,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { whenReady, type Eventually } from '../system/eventually.js';
import { Host, hostCache, machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import { cleanPath, normalizePath } from '../system/paths.js';
import { mayGainAccounts, noteAccountMakers } from '../accounts/account-makers.js';
import { account, type Account } from '../accounts/database.js';
import { accountAddress } from '../accounts/account-tools.js';
import { refuseIfMember, unpackersAbove, UnpackingTask } from './members.js';
import { Group } from '../accounts/group.js';
import {
  declarationOf,
  ignores,
  noteDeclaration,
  refuseToCreateOptionalParent,
} from './declaration.js';
import { permissionsFor, realPath, resolvePath, type Ownership } from './find-path.js';
import { showDroppedSetIds, type FileMode } from './modes.js';
import { holdingsOfPath, needsOnRoute, noteDisplacement, routeTo } from './routes.js';
import { User } from '../accounts/user.js';

const capabilities = lazily(() => import('./capabilities.js'));

const DONE = Promise.resolve();

interface PathIndex {
  /** By path, what `nearestDeclared` answers. It starts with the declared paths. */
  readonly nearest: Map<string, PathTask | undefined>;
  readonly hasOptional: boolean;
}

const indexes = new WeakMap<readonly PathTask[], PathIndex>();

function indexOf(stack: TaskLookup): PathIndex {
  const all = stack.all(PathTask);
  let index = indexes.get(all);
  if (!index) {
    index = { nearest: new Map(), hasOptional: all.some((task) => task.isOptional) };
    for (const task of all) index.nearest.set(normalizePath(task.name), task);
    indexes.set(all, index);
  }
  return index;
}

/** The task that declares this path, else the one for the nearest directory or link above it. */
export function nearestDeclared(stack: TaskLookup, path: string): PathTask | undefined {
  const { nearest } = indexOf(stack);
  if (path !== '/' && !nearest.has(path))
    nearest.set(path, nearestDeclared(stack, posix.dirname(path)));
  return nearest.get(path);
}

/** The tasks that make a path's owner and group, and the home directory that it lies in. */
export function accountTasksFor(
  stack: TaskLookup,
  { owner, group }: Ownership,
  path: string,
): Task[] {
  if (stack.all(User).length + stack.all(Group).length === 0) return [];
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
    return [above, ...unpackersAbove(stack, path), ...accountTasksFor(stack, this, path)];
  }

  /** @internal It implies nothing, but notes what the other hooks need of the options. */
  override [IMPLY_OPTIONS](
    stack: TaskLookup,
    { ignore }: { readonly ignore?: readonly string[] },
  ): ImpliedOptions | undefined {
    const above = indexOf(stack).hasOptional
      ? nearestDeclared(stack, posix.dirname(cleanPath(this.name)))
      : undefined;
    const optionalParent = above?.isOptional ? above.name : undefined;
    const besideUnpackers = stack.all(UnpackingTask).length > 0;
    noteDeclaration(this, {
      absent: stack.isAbsent(this),
      ignore,
      optionalParent,
      besideUnpackers,
    });
    return undefined;
  }

  /** @internal Whether it is never created. */
  get isOptional(): boolean {
    return false;
  }

  /** @internal Whether nothing can lie below it. */
  get isLeaf(): boolean {
    return true;
  }

  override findNeeds(ctx: Context): Promise<string[]> {
    return needsOfPath(ctx, this.name, this);
  }

  override locate(ctx: Context): Promise<string> {
    const { machine } = ctx.use(Host);
    this.#ahead = ctx.provisional;
    return hostCache(ctx).then((cache) =>
      whenReady(resolvePath(ctx, cache, this), (real) => machine.addressOf(real)),
    );
  }

  /** @internal Whether others may hold its path too. */
  protected get sharesPath(): boolean {
    return false;
  }

  override [FIND_HOLDINGS](ctx: Context): Promise<Holding[]> {
    return holdingsOfPath(ctx, this.name, { shared: this.sharesPath, ahead: this.#ahead });
  }

  /** It runs for every path, so it waits for nothing that an unchanged one does not need. */
  override checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    refuseRemovals(changes);
    const planning = this.planMode(ctx, changes);
    return planning ? planning.then(() => this.#check(ctx, changes)) : this.#check(ctx, changes);
  }

  #check(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    return changes.changed ? this.#checkWrite(ctx, changes) : this.#refuseIfMember(ctx, false);
  }

  async #checkWrite(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    const { actual } = changes;
    if (!actual && !ctx.provisional) await refuseToCreateOptionalParent(ctx, this);
    if (!actual && ctx.phase === 'plan') {
      const cache = await hostCache(ctx);
      const { real, isNew, obstacle } = await routeTo(ctx, cache, cleanPath(this.name));
      if (!isNew && !obstacle && (await machineOf(ctx).stat(real))) noteDisplacement(cache, real);
    }
    await this.#refuseIfMember(ctx, actual !== undefined);
    if (!this.mayLackAccounts(ctx) && isKnown([this.owner, this.group]))
      await permissionsFor(ctx, this);
    if (actual && this.isLeaf && (changes.has('owner') || changes.has('group'))) {
      const path = await realPath(ctx, this);
      const entry = await machineOf(ctx).stat(path);
      await (await capabilities()).noteLostCapabilities(ctx, [[path, entry]]);
    }
  }

  #refuseIfMember(ctx: Context, isUpdate: boolean): Promise<void> {
    if (!isUpdate && !declarationOf(this).besideUnpackers) return DONE;
    return refuseIfMember(ctx, () => realPath(ctx, this), {
      isUpdate,
      isDirectory: this.sharesPath,
    });
  }

  /** @internal Whether its owner or group may be yet to be created. */
  protected mayLackAccounts(ctx: Context): boolean {
    return mayGainAccounts(ctx, this, this.#ahead);
  }

  /** @internal Shows the set-ID bits that a file loses with its owner or group, unless its mode is declared. */
  protected planMode(_: Context, changes: ChangeSet<PathTask>): Eventually<void> {
    if (!changes.changed || !this.isLeaf) return;
    const { mode } = this as { mode?: FileMode | null };
    if ((mode ?? undefined) === undefined || ignores(this, 'mode')) showDroppedSetIds(changes);
  }
}

/** Whether `apply` is to create. A subclass may call it without the change set. */
export const isCreation = (changes: object | undefined): boolean =>
  changes !== undefined && (changes as ChangeSet<PathTask>).actual === undefined;
