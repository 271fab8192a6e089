import {
  field,
  isKnown,
  t,
  Task,
  task,
  TrueupError,
  type Context,
  type Found,
  type TaskLookup,
} from '../../../src/index.js';
import { addressOf, Host } from '../system/host.js';
import { invalid } from '../system/errors.js';
import { nearestDeclared, needsOfPath } from '../files/path-task.js';
import { cleanPath, errorCode, statOf } from '../system/paths.js';
import { programFailed, runUserProgram } from '../system/programs.js';

/** A program that runs when it has not had its effect yet, and on each refresh. */
@task('host.Command')
export class Command extends Task {
  static override readonly sideEffects: boolean = true;
  static override readonly readsDependencies: boolean = true;
  static override readonly shownOnRefresh: readonly string[] = ['argv', 'shell', 'cwd', 'env'];

  /** The program and its arguments. No shell reads them. */
  @field(t.list(t.string), { createOnly: true }) argv?: string[];
  /** In place of `argv`: a script for `sh -c`. */
  @field(t.string, { createOnly: true }) shell?: string;
  /** A directory of the host. The default is its root. */
  @field(t.string, { createOnly: true }) cwd?: string;
  /** Added to trueup's own environment. */
  @field(t.map(t.string), { createOnly: true }) env?: Record<string, string>;
  /** It need not run if this path of the host exists. */
  @field(t.string, { setting: true }) creates?: string;
  /** It need not run if this command succeeds. Plans run it too, so it must change nothing. */
  @field(t.list(t.string), { setting: true }) unless?: string[];
  /** It runs on a refresh alone. */
  @field(t.boolean, { setting: true }) refreshOnly?: boolean;

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    if (!this.argv === !this.shell || this.argv?.length === 0)
      throw invalid('It needs either argv or shell.', "Write { argv: ['program', 'argument'] }.");
    if (!(this.creates ?? this.unless) === !this.refreshOnly) {
      throw invalid(
        this.refreshOnly
          ? 'With refreshOnly, creates and unless would mean nothing.'
          : 'Nothing tells whether it has run, so it would run every time.',
        'Give creates or unless, or else refreshOnly with the refreshOn option.',
      );
    }
    return typeof this.cwd === 'string' ? [nearestDeclared(stack, cleanPath(this.cwd))] : [];
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const inside = typeof this.cwd === 'string' ? await needsOfPath(ctx, `${this.cwd}/file`) : [];
    if (typeof this.creates !== 'string') return inside;
    return [...inside, addressOf(await ctx.use(Host).resolve(ctx, this.creates))];
  }

  async find(ctx: Context): Promise<Found<Command> | undefined> {
    const host = ctx.use(Host);
    const { creates, unless, cwd, env } = this;
    if (creates === undefined && unless === undefined) return {};
    if (!isKnown([creates, unless, cwd, unless && env])) return undefined;
    if (creates !== undefined && statOf(await host.resolve(ctx, creates))) return {};
    try {
      const result = unless && (await runUserProgram(ctx, unless, { cwd, env }));
      if (result && result.status === undefined) throw programFailed(unless?.[0], result);
      return result?.status === 0 ? {} : undefined;
    } catch (error) {
      // A dependency may yet install the program.
      if (ctx.provisional && errorCode(error) === 'NOT_FOUND') return undefined;
      throw error;
    }
  }

  async apply(ctx: Context): Promise<void> {
    await this.onRefresh(ctx);
    if (await this.find(ctx)) return;
    const unmet =
      this.creates === undefined ? 'unless still fails' : `${this.creates} still does not exist`;
    throw new TrueupError(
      'NOT_CONVERGED',
      `The command succeeded, but ${unmet}, so it would run every time.`,
    );
  }

  override async onRefresh(ctx: Context): Promise<void> {
    const argv = this.argv ?? ['sh', '-c', this.shell ?? ''];
    ctx.assertWritable(`run ${argv[0]}`);
    const result = await runUserProgram(ctx, argv, this);
    if (result.status !== 0) throw programFailed(argv[0], result);
    if (result.output) ctx.log.debug(result.output.trim());
  }
}
