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
import { removeFile, replaceLink } from '../system/disk.js';
import { hostCache } from '../system/host.js';
import { invalid } from '../system/errors.js';
import {
  findPath,
  statAs,
  nearestDeclared,
  PathTask,
  realPath,
  permissionsFor,
} from './path-task.js';

/** A symbolic link. It is switched in one step, after the task that declares its target. */
@task('host.Symlink')
export class Symlink extends PathTask {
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
    if (ctx.phase === 'plan' && own.has('target') && typeof this.target === 'string') {
      (await hostCache(ctx)).links.set(await realPath(ctx, this), this.target);
    }
  }

  async apply(ctx: Context): Promise<void> {
    const path = await realPath(ctx, this);
    const current = statAs(this, path, 'symbolic link');
    const permissions = await permissionsFor(ctx, this, undefined, current);
    await replaceLink(ctx, path, this.target ?? readlinkSync(path), permissions);
  }

  override async delete(ctx: Context): Promise<void> {
    await removeFile(ctx, await realPath(ctx, this));
  }
}
