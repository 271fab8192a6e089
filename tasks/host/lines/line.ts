import {
  DESCRIBE_DELETION,
  field,
  IMPLY_OPTIONS,
  IS_SAME_OBJECT,
  PREFER_AFTER,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type ImpliedOptions,
  type TaskLookup,
} from '../../../src/index.js';
import { packagesBefore } from '../files/amending.js';
import { File } from '../files/file.js';
import { unpackersAbove } from '../files/members.js';
import { accountTasksFor, nearestDeclared } from '../files/path-task.js';
import { invalid } from '../system/errors.js';
import { lazily } from '../system/lazily.js';
import { cleanPath } from '../system/paths.js';
import { declaredLines, type Declaration } from './declared-lines.js';
import { linesOf } from './line-spec.js';

const hooks = lazily(() => import('./line-hooks.js'));

const lines = t.custom({
  name: 'lines',
  canonical(value: unknown): string[] {
    if (typeof value !== 'string') throw new Error('must be a string');
    return linesOf(value);
  },
});

const DECLARED = Symbol('declared');

/** One line, or one marked block, in a file whose other lines belong to others. */
@task('host.Line')
export class Line extends Task {
  static override readonly sideEffects = false;

  /** The file. It is created if it is missing, and a link to it is followed. */
  @field(t.string, { identity: true, required: true }) path!: string;
  /** Without `match`, another text is another line, and the old one goes by a prune. */
  @field(t.string, { identity: true }) line?: string;
  /** A regular expression that finds the line to replace. Without `backrefs`, it must match `line` too. */
  @field(t.string, { identity: true }) match?: string;
  /** In place of `line`: text to keep between two markers that carry the task's name. */
  @field(lines) block?: string;
  /** What starts a comment in this file, for the markers. */
  @field(t.string, { setting: true }) comment: Default<string> = '#';
  /** The header of the section that it belongs in, such as `[mysqld]`, `Host db` or `http {`. */
  @field(t.string, { identity: 'ifSet' }) section?: string;
  /** A regular expression. It goes before the first line that matches, or else at the end. */
  @field(t.string, { setting: true }) before?: string;
  /** A regular expression. It goes after the last line that matches, or else at the end. */
  @field(t.string, { setting: true }) after?: string;
  /** Reads `$1` or `\1` in `line` as a group of `match`. Such a task never adds or deletes a line. */
  @field(t.boolean, { setting: true }) backrefs?: boolean;
  /** A command that must accept the edited file before it goes in. `{}` stands for its path. */
  @field(t.list(t.string), { setting: true }) validate?: string[];

  /**
   * `findDependencies` fills it in, and the copy that the other hooks run on shares it. It stays so
   * for a task that is no longer declared.
   *
   * @internal
   */
  private readonly [DECLARED]: Declaration = {
    rank: 0,
    peers: [],
    isAbsent: false,
    nearSecret: false,
    besidePackages: false,
  };

  #deleted: [string, string][] = [];

  /** A line that is made from someone else's is theirs. */
  override [IMPLY_OPTIONS](): ImpliedOptions | undefined {
    return this.backrefs ? { shared: true } : undefined;
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    if ((this.line === undefined) === (this.block === undefined) && !stack.isAbsent(this))
      throw invalid('It needs either line or block.');
    if (this.backrefs && stack.isAbsent(this))
      throw invalid('A line with backrefs is never deleted.', 'Keep only match.');
    const declared = declaredLines(stack, stack.all(Line));
    Object.assign(this[DECLARED], declared.declarationOf(this));
    if (typeof this.path !== 'string') return [];
    const path = cleanPath(this.path);
    const nearest = nearestDeclared(stack, path);
    if (
      nearest instanceof File &&
      (nearest.contents ?? undefined) !== undefined &&
      cleanPath(nearest.name) === path
    ) {
      throw invalid(
        `A File task declares all the contents of ${this.path}, and would undo this line.`,
        'Put the line in those contents.',
      );
    }
    declared.refuseConflicts(this);
    return [nearest, ...unpackersAbove(stack, path), ...accountTasksFor(stack, {}, path)];
  }

  /** @internal */
  override [PREFER_AFTER](stack: TaskLookup): readonly Task[] {
    return packagesBefore(stack, this, this.path);
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    return (await hooks()).needsOfLine(ctx, this);
  }

  override async locate(ctx: Context): Promise<string> {
    return (await hooks()).locateLine(ctx, this);
  }

  /** Another `match` or `section` is another way to find a line, and need not be another line. */
  override async [IS_SAME_OBJECT](ctx: Context, former: Line): Promise<boolean> {
    return (await hooks()).isSameLine(ctx, this, former);
  }

  async find(ctx: Context): Promise<Found<Line> | undefined> {
    return (await hooks()).findLine(ctx, this, this[DECLARED]);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Line>): Promise<void> {
    await (await hooks()).checkLine(ctx, this, changes, this[DECLARED]);
  }

  async apply(ctx: Context, changes: ChangeSet<Line>): Promise<void> {
    await (await hooks()).writeLine(ctx, this, changes, this[DECLARED]);
  }

  override async checkDelete(
    ctx: Context,
    _: object,
    doomed: ReadonlySet<string> = new Set(),
  ): Promise<void> {
    const { checkDeletion, describeDeletion } = await hooks();
    await checkDeletion(ctx, this, doomed, this[DECLARED]);
    if (ctx.phase === 'plan') this.#deleted = await describeDeletion(ctx, this, this[DECLARED]);
  }

  /** @internal */
  override [DESCRIBE_DELETION](): [string, string][] {
    return this.#deleted;
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).deleteLine(ctx, this, this[DECLARED]);
  }
}
