import { readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import {
  field,
  t,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { createLink, removeFile, replaceLink } from '../system/disk.js';
import { needsOnRoute, noteDisplacement, routeTo } from './routes.js';
import { cleanPath, statOf } from '../system/paths.js';
import { hostCache } from '../system/host.js';
import { invalid } from '../system/errors.js';
import {
  findPath,
  isCreation,
  statAs,
  nearestDeclared,
  PathTask,
  realPath,
  permissionsFor,
} from './path-task.js';

/** A symbolic link. It is switched in one step, after the task that declares its target. */
@task('host.Symlink')
export class Symlink extends PathTask {
  static override readonly sideEffects: boolean = false;

  /** Stored as written. It need not exist. */
  @field(t.string, { required: true }) target!: string;

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const above = super.findDependencies(stack);
    if (typeof this.target !== 'string') return above;
    return [...above, nearestDeclared(stack, posix.resolve(posix.dirname(this.name), this.target))];
  }

  /** @internal */
  override get isLeaf(): boolean {
    return false;
  }

  /** Its target too, and all that is on the way there. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    const needs = await super.findNeeds(ctx);
    const { name, target } = this;
    if (typeof target !== 'string') return needs;
    // It is not normalized, since `..` after a link leaves the directory that the link leads to.
    const path = target.startsWith('/') ? target : `${posix.dirname(cleanPath(name))}/${target}`;
    return [...needs, ...(await needsOnRoute(ctx, path, true))];
  }

  find(ctx: Context): Promise<Found<Symlink> | undefined> {
    return findPath(ctx, this, 'symbolic link', ({ path, owner, group }) => ({
      target: readlinkSync(path),
      owner,
      group,
    }));
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    await super.checkChanges(ctx, changes);
    const own = changes as ChangeSet<Symlink>;
    // The paths that it leads to are stored in the inventory.
    if (this.target === '' || own.isSecret('target'))
      throw invalid('target cannot be empty or a secret.');
    if (ctx.phase === 'plan' && own.has('target') && typeof this.target === 'string')
      await this.#planLink(ctx);
  }

  /** Has the rest of the plan follow the new target. */
  async #planLink(ctx: Context): Promise<void> {
    const cache = await hostCache(ctx);
    const { real, isNew, obstacle } = routeTo(ctx, cache, cleanPath(this.name));
    if (obstacle) return;
    const present = isNew ? undefined : statOf(real);
    if (present && !present.isSymbolicLink()) noteDisplacement(cache, real, this.target);
    // What is in a directory that gives way must still be found there, to be deleted.
    if (!present?.isDirectory()) cache.links.set(real, this.target);
  }

  async apply(ctx: Context, changes?: object): Promise<void> {
    const path = await realPath(ctx, this);
    const current = isCreation(changes) ? undefined : statAs(this, path, 'symbolic link');
    const permissions = await permissionsFor(ctx, this, undefined, current);
    const target = this.target ?? readlinkSync(path);
    await (current ? replaceLink : createLink)(ctx, path, target, permissions);
  }

  override async delete(ctx: Context): Promise<void> {
    await removeFile(ctx, await realPath(ctx, this));
  }
}
