import {
  field,
  IMPLY_OPTIONS,
  isKnown,
  t,
  Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Found,
  type ImpliedOptions,
  type Resource,
  type TaskLookup,
} from '../../../../src/index.js';
import { errorCode, invalid } from '../../system/errors.js';
import { addressOf, realPathOf } from '../../system/host.js';
import { lazily } from '../../system/lazily.js';
import { cleanPath } from '../../system/paths.js';
import { mayGainAccounts, noteAccountMakers } from '../../accounts/account-makers.js';
import { account, type Account } from '../../accounts/database.js';
import { accountTasksFor, nearestDeclared, needsOfPath } from '../../files/path-task.js';
import { INPUTS } from './command-inputs.js';

const hooks = lazily(() => import('./command-hooks.js'));

/** These say that a program could not be started. */
const CANNOT_START = ['NOT_FOUND', 'ACCESS_DENIED'];

/** A program that runs when it has not had its effect yet, and on each refresh; or one that only reads. */
@task('host.Command')
export class Command extends Task {
  static override readonly sideEffects: boolean = true;
  static override readonly readsDependencies: boolean = true;
  static override readonly shownOnRefresh: readonly string[] = INPUTS;
  static override readonly renewedOnRefresh: readonly string[] = ['stdout'];

  /** The program and its arguments. No shell reads them. */
  @field(t.list(t.string), { createOnly: true }) argv?: string[];
  /** In place of `argv`: a script for `sh -c`. */
  @field(t.string, { createOnly: true }) shell?: string;
  /** A directory of the host. The default is its root. */
  @field(t.string, { createOnly: true }) cwd?: string;
  /** Added to trueup's own environment, or with `user`, to that user's. */
  @field(t.map(t.string), { createOnly: true }) env?: Record<string, string>;
  /** Whom it and `unless` run as, by name or number. */
  @field(account, { createOnly: true }) user?: Account;
  /** Its input, which `unless` does not get. Give secrets here, since other users can see arguments. */
  @field(t.resource, { createOnly: true }) stdin?: Resource;
  /** It need not run if this path of the host exists. */
  @field(t.string, { setting: true }) creates?: string;
  /** It need not run if this command succeeds. Plans run it too, so it must change nothing. */
  @field(t.list(t.string), { setting: true }) unless?: string[];
  /** It runs on a refresh alone. */
  @field(t.boolean, { setting: true }) refreshOnly?: boolean;
  /** It changes nothing, so every plan runs it, and it never counts as a change. */
  @field(t.boolean, { setting: true }) readOnly?: boolean;
  /** Makes `stdout` a secret. It is one anyway if any input is. */
  @field(t.boolean, { setting: true }) secretOutput?: boolean;
  /** What it printed, up to 1 MiB, without final newlines. Unless `readOnly`, only its own run has it. */
  @field(t.string, { once: true }) stdout?: string;

  /** Why `find` could not tell. It stops a plan but not a destroy, which may have removed what is asked. */
  #failure: TrueupError | undefined;

  override [IMPLY_OPTIONS](): ImpliedOptions | undefined {
    if (!isKnown(this.readOnly)) throw invalid('readOnly must be true or false, not an output.');
    return this.readOnly ? { lookupOnly: true } : undefined;
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    if (!this.argv === !this.shell || this.argv?.length === 0)
      throw invalid('It needs either argv or shell.', "Write { argv: ['program', 'argument'] }.");
    const guards = [this.creates ?? this.unless, this.refreshOnly, this.readOnly].filter(Boolean);
    if (guards.length !== 1) {
      throw invalid(
        guards.length === 0
          ? 'Nothing tells whether it has run, so it would run every time.'
          : this.readOnly
            ? 'With readOnly, creates, unless and refreshOnly would mean nothing.'
            : 'With refreshOnly, creates and unless would mean nothing.',
        'Give creates or unless; or refreshOnly with the refreshOn option; or readOnly, if it changes nothing.',
      );
    }
    const cwd = typeof this.cwd === 'string' ? cleanPath(this.cwd) : undefined;
    const directory = cwd === undefined ? undefined : nearestDeclared(stack, cwd);
    const owner = this.user ?? undefined;
    if (owner === undefined) return [directory];
    noteAccountMakers(stack, this);
    return [directory, ...accountTasksFor(stack, { owner }, cwd ?? '/')];
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const { cwd, user: owner, creates } = this;
    const inside = `${typeof cwd === 'string' ? cwd : ''}/file`;
    const needs = cwd || owner ? await needsOfPath(ctx, inside, { owner }) : [];
    if (typeof creates !== 'string') return needs;
    return [...needs, addressOf(ctx, await realPathOf(ctx, creates))];
  }

  async find(ctx: Context): Promise<Found<Command> | undefined> {
    this.#failure = undefined;
    const { hasRun, readOutput } = await hooks();
    try {
      if (this.readOnly) return await readOutput(ctx, this);
      return (await hasRun(ctx, this)) ? {} : undefined;
    } catch (error) {
      if (!(error instanceof TrueupError) || ctx.phase !== 'plan') throw error;
      // A dependency may yet bring the program, the directory or the user.
      if (ctx.provisional && CANNOT_START.includes(error.code)) return undefined;
      if (error.code !== 'NOT_FOUND' && error.code !== 'TASK_FAILED') throw error;
      this.#failure = error;
      return undefined;
    }
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Command>): Promise<void> {
    if (this.#failure) throw this.#failure;
    const { user } = this;
    const mayRun = !changes.actual || this.refreshOnly;
    if (user === undefined || !mayRun || !isKnown(user)) return;
    const { loginToRunAs } = await hooks();
    try {
      await loginToRunAs(ctx, user);
    } catch (error) {
      if (errorCode(error) !== 'NOT_FOUND' || !mayGainAccounts(ctx, this, true)) throw error;
    }
  }

  /** A subclass passes on what this and `onRefresh` resolve to, or `stdout` has no value. */
  apply(ctx: Context): Promise<void>;
  async apply(ctx: Context): Promise<object | void> {
    const printed = await this.onRefresh(ctx);
    if (await (await hooks()).hasRun(ctx, this)) return printed;
    const unmet =
      this.creates === undefined ? 'unless still fails' : `${this.creates} still does not exist`;
    throw new TrueupError(
      'NOT_CONVERGED',
      `The command succeeded, but ${unmet}, so it would run every time.`,
    );
  }

  override onRefresh(ctx: Context): Promise<void>;
  override async onRefresh(ctx: Context): Promise<object | void> {
    ctx.assertWritable(`run ${this.argv?.[0] ?? 'sh'}`);
    const { runCommand } = await hooks();
    return runCommand(ctx, this, (fault) => ctx.notice(`${fault}, so stdout has no value.`));
  }
}
