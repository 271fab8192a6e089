import { posix } from 'node:path';
import {
  FIND_HOLDINGS,
  isKnown,
  type Context,
  type Holding,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { addressOf, Host, hostCache, machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import type { Attributes } from '../system/machine.js';
import { cleanPath } from '../system/paths.js';
import { mayGainAccounts, noteAccountMakers } from '../accounts/account-makers.js';
import type { Account } from '../accounts/database.js';
import { listedIn, readManifest, type Folder, type Manifest } from '../files/manifest.js';
import { UnpackingTask } from '../files/members.js';
import { permissionsFor } from '../files/find-path.js';
import { accountTasksFor, nearestDeclared, needsOfPath } from '../files/path-task.js';
import { holdingsOfPath, looksAhead, openRouteTo, routeTo } from '../files/routes.js';
import type { Comparison } from './compare-members.js';

const deletion = lazily(() => import('./deletion.js'));

/** Where a task's folder is, and the manifest in it. */
export interface Location {
  /** The real path. */
  readonly folder: string;
  readonly manifestPath: string;
  readonly manifest: Manifest | undefined;
  /** Whether something on the way to it has yet to give way to a new, empty directory. */
  readonly isNew: boolean;
}

/** What archives and trees share. The task's name is the folder, and its object is the manifest. */
export abstract class FolderTask extends UnpackingTask {
  abstract owner?: Account;
  abstract group?: Account;

  /** Whether it was located as the host will be. */
  #ahead = false;

  /** @internal */
  protected abstract get manifestName(): string;

  get #manifestPath(): string {
    return posix.join(cleanPath(this.name), this.manifestName);
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const path = cleanPath(this.name);
    if (this.owner !== undefined || this.group !== undefined) noteAccountMakers(stack, this);
    return [nearestDeclared(stack, path), ...accountTasksFor(stack, this, path)];
  }

  override async locate(ctx: Context): Promise<string> {
    this.#ahead = ctx.provisional;
    return addressOf(ctx, (await openRouteTo(ctx, await hostCache(ctx), this.#manifestPath)).real);
  }

  override [FIND_HOLDINGS](ctx: Context): Promise<Holding[]> {
    return holdingsOfPath(ctx, this.#manifestPath, { ahead: this.#ahead });
  }

  /** @internal The members that it is to have, if that is known before it is written. */
  protected get plannedMembers(): Iterable<string> | undefined {
    return undefined;
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const route = await routeTo(ctx, await hostCache(ctx), this.#manifestPath, { ahead: true });
    const isThere = !route.isNew && !route.obstacle;
    const manifest = isThere ? await readManifest(machineOf(ctx), route.real) : undefined;
    const paths = this.plannedMembers ?? (manifest ? listedIn(manifest).map(([path]) => path) : []);
    const folder = posix.dirname(route.real);
    return [
      ...Array.from(paths, (path) => addressOf(ctx, posix.join(folder, path))),
      ...(await needsOfPath(ctx, this.#manifestPath, this)),
    ];
  }

  /** @internal */
  protected async location(ctx: Context): Promise<Location> {
    const cache = await hostCache(ctx);
    const route = ctx.provisional ? await routeTo(ctx, cache, this.#manifestPath) : undefined;
    // `locate` has reported any obstacle, so a plan goes on only if that is deleted first.
    const isNew = route !== undefined && (route.isNew || route.obstacle !== undefined);
    const folder =
      route && (isNew || looksAhead(ctx, cache))
        ? posix.dirname(route.real)
        : await ctx.use(Host).realPathWith(ctx, cache, this.name, true);
    const manifestPath = posix.join(folder, this.manifestName);
    const manifest = isNew ? undefined : await readManifest(machineOf(ctx), manifestPath);
    return { folder, manifestPath, manifest, isNew };
  }

  /** @internal The declared owner and group. Undefined if an earlier task may yet decide or make them. */
  protected async ownership(ctx: Context): Promise<Attributes | undefined> {
    if (!isKnown([this.owner, this.group])) return undefined;
    try {
      const { uid, gid } = await permissionsFor(ctx, this);
      return { uid, gid };
    } catch (error) {
      if (mayGainAccounts(ctx, this, this.#ahead)) return undefined;
      throw error;
    }
  }

  /** @internal What its deletion removes and leaves. */
  protected async planDeletion(ctx: Context): Promise<Comparison & { folder: Folder }> {
    const { folder, manifest } = await this.location(ctx);
    return (await deletion()).planDeletion(ctx, folder, manifest);
  }

  override async delete(ctx: Context): Promise<void> {
    const planned = await this.planDeletion(ctx);
    await (await deletion()).deleteFolder(ctx, planned, this.manifestName);
  }
}
