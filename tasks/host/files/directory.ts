import {
  field,
  FIND_BLOCKERS,
  t,
  task,
  type Blocker,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { hostCache, machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import { cleanPath } from '../system/paths.js';
import { ignores, isAbsent } from './declaration.js';
import { FileOrDirectory } from './file-or-directory.js';
import { modeOf, modeOrChange, type FileMode } from './modes.js';
import { realPath, statAs } from './find-path.js';
import { isCreation, type PathTask } from './path-task.js';
import { followRuleAbove } from './recursive/follow-rule.js';
import { noteRule, ruleAbove, type TreeRule } from './recursive/rules.js';
import { routeTo } from './routes.js';

const attributes = lazily(() => import('./recursive/attributes.js'));
const contents = lazily(() => import('./deletion/directory-contents.js'));

/** A directory. What is in it is no part of it, and is never pruned with it. */
@task('host.Directory')
export class Directory extends FileOrDirectory {
  static override readonly sideEffects: boolean = false;

  /** A mode, or a change such as `go-w`. Without it, a new directory follows the umask. */
  @field(modeOrChange) mode?: FileMode;
  /** The owner, group and mode apply to all that is in it too. With `anyKind`, all that is in it goes. */
  @field(t.boolean, { setting: true }) recursive?: boolean;

  /** @internal */
  override get isLeaf(): boolean {
    return false;
  }

  /** @internal */
  protected override get sharesPath(): boolean {
    return true;
  }

  find(ctx: Context): Promise<Found<Directory> | undefined> {
    return this.findAs(ctx, ({ entry, owner, group }) => ({ mode: modeOf(entry), owner, group }));
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    await super.checkChanges(ctx, changes);
    const isNew = !changes.actual;
    const rule = await this.#treeRule(ctx, isNew);
    // The task that declares a rule answers for its accounts.
    const mayLackAccounts = !this.recursive || this.mayLackAccounts(ctx);
    if (rule)
      await (await attributes()).planTree(ctx, changes, { ...rule, isNew }, mayLackAccounts);
  }

  /**
   * What is asked of all that is in it, if anything. A new directory inside a recursive one goes by
   * that one's rule, which could not reach it.
   */
  async #treeRule(ctx: Context, isNew: boolean): Promise<TreeRule | undefined> {
    const { name, recursive, declaredPaths: declared } = this;
    if (!recursive && !(isNew && declared.length > 0)) return undefined;
    const { real: top } = await routeTo(ctx, await hostCache(ctx), cleanPath(name));
    const managed = <T>(key: string, value: T): T | undefined =>
      ignores(this, key) ? undefined : (value ?? undefined);
    const [owner, group] = [managed('owner', this.owner), managed('group', this.group)];
    const rule = recursive
      ? noteRule({
          top,
          name,
          owner,
          group,
          mode: managed('mode', this.declaredMode),
          declared,
          isReadOnly: ctx.readOnly,
        })
      : ruleAbove(top, declared);
    return rule && (rule.owner ?? rule.group ?? rule.mode) !== undefined
      ? { ...rule, top, name }
      : undefined;
  }

  async apply(ctx: Context, changes?: object): Promise<void> {
    const machine = machineOf(ctx);
    const path = await realPath(ctx, this);
    const current = isCreation(changes) ? undefined : await statAs(ctx, this, path, 'directory');
    if (!current) {
      this.refuseCreationIfOptional();
      const { mode } = await this.attributesFor(ctx, undefined);
      await machine.makeDirectory(ctx, path, { mode, exclusive: true });
    }
    // A new directory may inherit set-group-ID, and passes that on to those that are made in it.
    const made = current ? undefined : await machine.stat(path);
    await machine.setAttributes(ctx, path, await this.attributesFor(ctx, current, { made }));
    if (!current) await followRuleAbove(ctx, this, path);
    const rule = await this.#treeRule(ctx, !current);
    if (rule) await (await attributes()).applyTree(ctx, rule);
  }

  override async [FIND_BLOCKERS](ctx: Context): Promise<Iterable<Blocker>> {
    if (this.removesAnyKind) return super[FIND_BLOCKERS](ctx);
    const { blockersIn } = await contents();
    return blockersIn(ctx, await realPath(ctx, this), this.name, { absent: isAbsent(this) });
  }

  override async checkDelete(
    ctx: Context,
    actual: object,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    if (this.removesAnyKind) return super.checkDelete(ctx, actual, doomed);
    const cure =
      'To remove all that it holds, declare it absent with anyKind: true and recursive: true.';
    await (await contents()).refuseIfHoldsForeign(ctx, await realPath(ctx, this), doomed, cure);
  }

  override async delete(ctx: Context): Promise<void> {
    if (this.removesAnyKind) return super.delete(ctx);
    await (await contents()).removeEmptyTree(ctx, await realPath(ctx, this));
  }
}
