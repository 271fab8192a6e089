// What the hooks of `Command` load on first use.
import {
  buildChanges,
  isKnown,
  secret,
  TrueupError,
  type Context,
  type Found,
  type Resource,
  type Task,
} from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import { programFailed, tailOf } from '../../system/programs.js';
import type { Account } from '../../accounts/database.js';
import { INPUTS } from './command-inputs.js';
import { faultOfOutput, runAs, withoutFinalNewlines } from './run-command.js';

export { loginToRunAs } from './run-command.js';

/** The fields of a `Command`. */
interface CommandFields extends Task {
  readonly argv?: string[];
  readonly shell?: string;
  readonly cwd?: string;
  readonly env?: Record<string, string>;
  readonly user?: Account;
  readonly stdin?: Resource;
  readonly creates?: string;
  readonly unless?: string[];
  readonly refreshOnly?: boolean;
  readonly readOnly?: boolean;
  readonly secretOutput?: boolean;
  readonly stdout?: string;
}

type Printed = Pick<Found<CommandFields>, 'stdout'>;

export async function hasRun(ctx: Context, command: CommandFields): Promise<boolean> {
  const { creates, unless, cwd, env, user } = command;
  if (creates === undefined && unless === undefined) return true;
  if (!isKnown(creates)) return false;
  if (creates !== undefined && (await ctx.use(Host).stat(ctx, creates))) return true;
  if (!unless || !isKnown([unless, cwd, env, user])) return false;
  const result = await runAs(ctx, user, unless, { cwd, env });
  if (result.status === undefined) throw programFailed(unless[0], result);
  return result.status === 0;
}

export async function readOutput(ctx: Context, command: CommandFields): Promise<Printed> {
  if (ctx.provisional || !isKnown(INPUTS.map((name) => command[name])))
    throw new TrueupError('UNKNOWN_VALUE', 'It runs once what it comes after is written.');
  return runCommand(ctx, command, (fault) => {
    throw new TrueupError('TASK_FAILED', `${fault}, so it cannot be an output.`, {
      hint: 'Have it print only what is needed, as text.',
    });
  });
}

export async function runCommand(
  ctx: Context,
  command: CommandFields,
  onFault: (fault: string) => void,
): Promise<Printed> {
  const { argv = ['sh', '-c', command.shell ?? ''], cwd, env, stdin, user } = command;
  const result = await runAs(ctx, user, argv, { cwd, env, stdin });
  const declared = buildChanges<CommandFields>(undefined, command);
  const isSecret = command.secretOutput || INPUTS.some((name) => declared.isSecret(name));
  const shown = isSecret ? { ...result, stdout: '' } : result;
  const fault = faultOfOutput(result.stdout);
  const stdout = withoutFinalNewlines(result.stdout);
  // Unless its output is what it is run for, that may be the only word on why it failed.
  if (result.status !== 0)
    throw programFailed(argv[0], command.secretOutput || command.readOnly ? shown : result);
  if (isSecret && !fault) ctx.mask(stdout);
  const tail = tailOf(shown).trim();
  if (tail) ctx.log.debug(tail);
  // The run takes the text out of a `secret()`, and keeps the mark.
  if (!fault) return { stdout: isSecret ? (secret(stdout) as unknown as string) : stdout };
  onFault(fault);
  return {};
}
