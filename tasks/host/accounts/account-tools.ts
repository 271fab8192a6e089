import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { replaceFile } from '../system/disk.js';
import { addressOf, Host } from '../system/host.js';
import { statOf } from '../system/paths.js';
import { programFailed, requireRoot, runTool } from '../system/programs.js';

export function checkAccountName(name: string): void {
  if (/^[A-Za-z_][\w.-]{0,31}\$?$/.test(name)) return;
  throw new TrueupError('INVALID_VALUE', `${JSON.stringify(name)} cannot name a user or group.`, {
    hint: 'Use up to 32 letters, digits, dots, dashes and underscores, starting with a letter.',
  });
}

export const accountAddress = async (
  ctx: Context,
  database: string,
  name: string,
): Promise<string> => `${addressOf(await ctx.use(Host).resolve(ctx, `/etc/${database}`))}#${name}`;

/** `[flag, value]` for each value that is set. */
export const flags = (values: Record<string, string | number | undefined>): string[] =>
  Object.entries(values).flatMap(([flag, value]) =>
    value === undefined ? [] : [flag, String(value)],
  );

/**
 * Runs an account tool such as useradd. The tools lock the same files, so they run one at a time.
 * Under a root they get --root, since with --prefix they would write this machine's login records.
 */
export function changeAccounts(ctx: Context, tool: string, args: readonly string[]): Promise<void> {
  const host = ctx.use(Host);
  requireRoot(ctx, `run ${tool}`);
  return ctx.exclusive('host accounts', async () => {
    for (const file of host.root === '/' ? [] : ['/etc/passwd', '/etc/group']) {
      const path = await host.resolve(ctx, file, { follow: true });
      if (!statOf(path)) await replaceFile(ctx, path, [], { mode: 0o644 });
    }
    const result = await runTool(
      [tool, ...(host.root === '/' ? [] : ['--root', host.root]), ...args],
      ctx.signal,
    );
    if (result.stderr.includes('try again later'))
      throw new TryAgainLater('Another program is changing accounts.');
    if (result.status !== 0) throw programFailed(tool, result);
  });
}
