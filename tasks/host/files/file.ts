import {
  field,
  t,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Resource,
} from '../../../src/index.js';
import { addressOf, hostCache, machineOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import { cleanPath } from '../system/paths.js';
import { FileOrDirectory } from './file-or-directory.js';
import { refuseIfFilledByOthers } from './deletion/file-contents.js';
import { modeOf, modeOrChange, type FileMode } from './modes.js';
import { realPath, statAs, type PathInfo } from './find-path.js';
import type { PathTask } from './path-task.js';
import { notePlannedContents } from './planned-contents.js';
import { followRuleAbove } from './recursive/follow-rule.js';
import { routeTo } from './routes.js';
import { checkValidateCommand, validateContents } from './validation.js';

const privacy = lazily(() => import('./privacy.js'));

/** A regular file. Missing directories above it are created. */
@task('host.File')
export class File extends FileOrDirectory {
  static override readonly sideEffects: boolean = false;

  /** Without it, a new file is empty and an existing one keeps what it holds. */
  @field(t.resource) contents?: Resource;
  /** A mode, or a change such as `go-w`. Without it, a new file follows the umask, or is 0600 if secret. */
  @field(modeOrChange) mode?: FileMode;
  /** A command that must accept new contents before they go in. `{}` stands for their path. */
  @field(t.list(t.string), { setting: true }) validate?: string[];
  /** With `anyKind`: a directory at the path goes with all that is in it. */
  @field(t.boolean, { setting: true }) recursive?: boolean;

  override async findNeeds(ctx: Context): Promise<string[]> {
    const needs = await super.findNeeds(ctx);
    if (!this.contents) return needs;
    const { real } = await routeTo(ctx, await hostCache(ctx), cleanPath(this.name), {
      ahead: true,
    });
    return [...needs, `${addressOf(ctx, real)}#contents`];
  }

  find(ctx: Context): Promise<Found<File> | undefined> {
    const read = ({ path, entry, owner, group }: PathInfo): Found<File> => ({
      contents: entry.contents ?? machineOf(ctx).contentsOf(path),
      mode: modeOf(entry),
      owner,
      group,
    });
    return this.findAs(ctx, read, this.contents && 'contents');
  }

  async apply(ctx: Context, changes: ChangeSet<File>): Promise<void> {
    const machine = machineOf(ctx);
    const path = await realPath(ctx, this);
    const current = changes.actual && (await statAs(ctx, this, path, 'file'));
    if (!current) this.refuseCreationIfOptional();
    const isSecret = changes.isSecret('contents');
    const permissions = await this.attributesFor(ctx, current, { isSecret });
    if (current && !(this.contents && changes.has('contents')))
      return machine.setAttributes(ctx, path, permissions);
    await machine.writeFile(ctx, path, this.contents?.stream(ctx.signal) ?? [], {
      ...permissions,
      replace: current !== undefined,
      validate: (tempPath) => validateContents(ctx, this.validate, tempPath, { secret: isSecret }),
    });
    if (!current) await followRuleAbove(ctx, this, path);
  }

  override checkChanges(ctx: Context, changes: ChangeSet<PathTask>): Promise<void> {
    checkValidateCommand(this.validate);
    const checked = super.checkChanges(ctx, changes);
    return changes.changed ? checked.then(() => this.#checkContents(ctx, changes)) : checked;
  }

  async #checkContents(ctx: Context, changes: ChangeSet<File>): Promise<void> {
    await notePlannedContents(ctx, this.name, changes.values.contents);
    if (!changes.actual || !changes.has('contents')) return;
    const { isPrivateFile, warnIfSecretIsExposed } = await privacy();
    const path = await realPath(ctx, this);
    if (await isPrivateFile(ctx, path)) changes.withhold('contents');
    if (changes.isSecret('contents') && this.declaredMode === undefined)
      await warnIfSecretIsExposed(ctx, path, 'Give it a mode.');
  }

  override async checkDelete(
    ctx: Context,
    actual: object,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    if (this.removesAnyKind) return super.checkDelete(ctx, actual, doomed);
    await this.#keepForeignContents(ctx, doomed);
  }

  override async delete(ctx: Context): Promise<void> {
    if (this.removesAnyKind) return super.delete(ctx);
    // Its lines have gone by now, or else they are not the stack's.
    await this.#keepForeignContents(ctx);
    await machineOf(ctx).removeFile(ctx, await realPath(ctx, this));
  }

  async #keepForeignContents(ctx: Context, doomed?: ReadonlySet<string>): Promise<void> {
    if (ctx.managedPaths && !ctx.managedPaths.includes('contents'))
      await refuseIfFilledByOthers(ctx, await realPath(ctx, this), this.contents, doomed);
  }
}
