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
import { invalid } from '../system/errors.js';
import { hostCache, machineOf } from '../system/host.js';
import { cleanPath } from '../system/paths.js';
import { followRuleAbove } from './recursive/follow-rule.js';
import { needsOnRoute, noteDisplacement, noteLink, routeTo } from './routes.js';
import { findPath, statAs, realPath, permissionsFor } from './find-path.js';
import { isCreation, nearestDeclared, PathTask } from './path-task.js';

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
    return findPath(ctx, this, 'symlink', ({ entry, owner, group }) => ({
      target: entry.target,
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
    const { real, isNew, obstacle } = await routeTo(ctx, cache, cleanPath(this.name));
    if (obstacle) return;
    const present = isNew ? undefined : await machineOf(ctx).stat(real);
    if (present && present.type !== 'symlink') noteDisplacement(cache, real, this.target);
    // What is in a directory that gives way must still be found there, to be deleted.
    if (present?.type !== 'directory') noteLink(cache, real, this.target);
  }

  async apply(ctx: Context, changes?: object): Promise<void> {
    const path = await realPath(ctx, this);
    const current = isCreation(changes) ? undefined : await statAs(ctx, this, path, 'symlink');
    const permissions = await permissionsFor(ctx, this);
    const target = this.target ?? current?.target ?? '';
    await machineOf(ctx).writeLink(ctx, path, target, { ...permissions, replace: !!current });
    if (!current) await followRuleAbove(ctx, this, path);
  }

  override async delete(ctx: Context): Promise<void> {
    await machineOf(ctx).removeFile(ctx, await realPath(ctx, this));
  }
}
