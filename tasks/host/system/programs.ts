import { TrueupError, type Context } from '../../../src/index.js';
import { Host, machineOf } from './host.js';
import type { ProgramResult, SpawnOptions } from './machine.js';
import { realFolder, resolveUnder } from './trace.js';

/** `signal` is for a shared read, which must outlast the task that started it. */
export type ToolOptions = Partial<Pick<SpawnOptions, 'env' | 'stdin' | 'signal'>>;

/** The last lines of stderr, else of stdout, each after a line break. For error messages. */
export const tailOf = ({ stdout, stderr }: ProgramResult): string =>
  (stderr.trim() || stdout.trim())
    .split('\n')
    .filter(Boolean)
    .slice(-15)
    .map((line) => `\n${line}`)
    .join('');

/** Runs one of the system's tools, in the C locale so that its output can be parsed. */
export async function runTool(
  ctx: Context,
  argv: readonly string[],
  { env, stdin, signal = ctx.signal }: ToolOptions = {},
): Promise<ProgramResult> {
  const machine = machineOf(ctx);
  const { platform } = await machine.describe();
  if (platform !== 'linux') {
    throw new TrueupError(
      'CONNECTION_FAILED',
      `This task needs Linux, for ${argv[0]}, and this is ${platform}.`,
    );
  }
  return machine.run(argv, { env: { LC_ALL: 'C', ...env }, stdin, sbin: true, signal });
}

export function programFailed(program: string | undefined, result: ProgramResult): TrueupError {
  const ending = result.status === undefined ? 'was killed' : `exited with ${result.status}`;
  return new TrueupError('TASK_FAILED', `${program} ${ending}.${tailOf(result)}`);
}

/** As `runTool`, for one that must succeed. Resolves to what it printed. */
export async function readTool(
  ctx: Context,
  argv: readonly string[],
  options?: ToolOptions,
): Promise<string> {
  const result = await runTool(ctx, argv, options);
  if (result.status !== 0) throw programFailed(argv[0], result);
  return result.stdout;
}

export async function requireRoot(ctx: Context, action: string): Promise<void> {
  ctx.assertWritable(action);
  if ((await machineOf(ctx).describe()).isRoot) return;
  throw new TrueupError('ACCESS_DENIED', `It takes root rights to ${action}.`, {
    hint: 'Run trueup as root.',
  });
}

/**
 * Refuses if a link leads one of `paths` out of the root. For tools that prefix it, with no chroot.
 */
export async function refuseLinksOut(ctx: Context, paths: readonly string[]): Promise<void> {
  const { root, machine } = ctx.use(Host);
  if (root === '/') return;
  const real = await realFolder(machine, root);
  const staysInside = async (path: string): Promise<boolean> =>
    (await realFolder(machine, real + path)) === (await resolveUnder(machine, real, path));
  const escaping = paths[(await Promise.all(paths.map(staysInside))).indexOf(false)];
  if (escaping === undefined) return;
  throw new TrueupError(
    'OCCUPIED',
    `A symbolic link makes ${escaping} lead out of the root ${root}.`,
    { hint: 'Make the link relative, so that it stays inside.' },
  );
}
