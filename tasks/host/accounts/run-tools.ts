// Runs useradd and its relatives.
import { TryAgainLater, type Context } from '../../../src/index.js';
import { Host, realPathOf } from '../system/host.js';
import { programFailed, requireRoot, runTool } from '../system/programs.js';

/** `[flag, value]` for each value that is set. */
export const flags = (values: Record<string, string | number | undefined>): string[] =>
  Object.entries(values).flatMap(([flag, value]) =>
    value === undefined ? [] : [flag, String(value)],
  );

/** An empty root gets a shadow file too, or the tools would put hashes where all can read them. */
async function createAccountFiles(ctx: Context): Promise<void> {
  const host = ctx.use(Host);
  const [shadow, passwd, group] = await Promise.all(
    ['shadow', 'passwd', 'group'].map(async (name) => {
      const path = await realPathOf(ctx, `/etc/${name}`, { follow: true });
      return (await host.machine.stat(path)) ? undefined : path;
    }),
  );
  if (shadow && passwd) await host.machine.writeFile(ctx, shadow, [], { mode: 0o600 });
  for (const path of [passwd, group])
    if (path) await host.machine.writeFile(ctx, path, [], { mode: 0o644 });
}

type RunTool = (tool: string, args: readonly string[], stdin?: string) => Promise<void>;

/**
 * Lets `work` run account tools such as useradd, with no other task's in between: the tools lock the
 * same files. Under a root they get --root, since with --prefix they would write this machine's login
 * records. `action` completes "It takes root rights to …".
 */
export async function withAccountTools(
  ctx: Context,
  action: string,
  work: (run: RunTool) => Promise<void>,
): Promise<void> {
  const { root } = ctx.use(Host);
  await requireRoot(ctx, action);
  const run: RunTool = async (tool, args, stdin) => {
    ctx.assertWritable(`run ${tool}`);
    const argv = [tool, ...(root === '/' ? [] : ['--root', root]), ...args];
    const result = await runTool(ctx, argv, stdin ? { stdin: [Buffer.from(stdin)] } : {});
    if (result.stderr.includes('try again later'))
      throw new TryAgainLater('Another program is changing accounts.');
    if (result.status !== 0) throw programFailed(tool, result);
  };
  return ctx.exclusive('host accounts', async () => {
    if (root !== '/') await createAccountFiles(ctx);
    await work(run);
  });
}

/** Runs one account tool. */
export const changeAccounts = (ctx: Context, ...call: Parameters<RunTool>): Promise<void> =>
  withAccountTools(ctx, `run ${call[0]}`, (run) => run(...call));
