// Runs the programs of a `Command`: as its user, and to an output that other tasks can take.
import { TrueupError, type Context } from '../../../../src/index.js';
import { loginOf, type Account, type Login } from '../../accounts/database.js';
import { Host, machineOf, realPathOf, type HostRunOptions } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';

const MAX_STDOUT = 1024 * 1024;

/** The account of a user that programs can be run as. Only root can run them as another. */
export async function loginToRunAs(ctx: Context, user: Account): Promise<Login> {
  const machine = machineOf(ctx);
  const [login, { isRoot }] = await Promise.all([loginOf(ctx, user), machine.describe()]);
  if (isRoot) return login;
  const own = await ctx.share('host uid', (signal) => machine.run(['id', '-u'], { signal }));
  if (own.stdout.trim() === String(login.uid)) return login;
  throw new TrueupError('ACCESS_DENIED', `It takes root rights to run a command as ${user}.`, {
    hint: 'Run trueup as root, or as that user.',
  });
}

export async function runAs(
  ctx: Context,
  user: Account | undefined,
  argv: readonly string[],
  options: HostRunOptions,
): Promise<ProgramResult> {
  const host = ctx.use(Host);
  if (user === undefined) return host.run(ctx, argv, options);
  const { name, home, shell, ...ids } = await loginToRunAs(ctx, user);
  // The program is not confined, so under a root its home must not name a folder outside that.
  const HOME = host.root === '/' ? home : await realPathOf(ctx, home, { follow: true });
  const env = { HOME, USER: name, LOGNAME: name, SHELL: shell, ...options.env };
  return host.run(ctx, argv, { ...options, env, user: ids });
}

/** Why what a program printed cannot be passed on as it was, if it cannot. */
export function faultOfOutput(stdout: string): string | undefined {
  if (Buffer.byteLength(stdout) > MAX_STDOUT) return 'It printed more than 1 MiB';
  return stdout.includes('\uFFFD') ? 'What it printed is not UTF-8' : undefined;
}

/** As a shell's `$(…)` gives it. */
export function withoutFinalNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\n') end -= text[end - 2] === '\r' ? 2 : 1;
  return text.slice(0, end);
}
