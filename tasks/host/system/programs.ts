import { spawn } from 'node:child_process';
import { TrueupError, type Context } from '../../../src/index.js';
import { supervise } from '../../processes.js';
import { Host, realFolder } from './host.js';
import { errorCode, resolveUnder, statOf } from './paths.js';

export interface ProgramResult {
  /** Undefined if a signal ended it. */
  readonly status: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
  /** The last lines of stderr, else of stdout, each after a line break. For error messages. */
  readonly output: string;
}

interface ExecuteOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
}

/** The most that is kept of each stream, so that a program's output cannot exhaust memory. */
const MAX_OUTPUT = 32 * 1024 * 1024;

/**
 * Runs a program with no shell and no input. Rejects only if it cannot start, or `signal` aborts,
 * and then not before it has ended with all that it started.
 */
function execute(
  [program = '', ...args]: readonly string[],
  { cwd, env, signal }: ExecuteOptions,
): Promise<ProgramResult> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    // The child gets its own process group, so that Ctrl-C does not reach it and its task can
    // finish.
    const child = spawn(program, args, {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const text = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (chunk: string) => {
        text[name] = text[name].length > MAX_OUTPUT ? chunk : text[name] + chunk;
      });
    }
    supervise(child, { detached: true, signal }, () => reject(signal.reason as Error));
    const finish = (status: number | null): void => {
      if (signal.aborted) return;
      const lines = (text.stderr.trim() || text.stdout.trim())
        .split('\n')
        .filter(Boolean)
        .slice(-15);
      resolve({
        status: status ?? undefined,
        ...text,
        output: lines.map((line) => `\n${line}`).join(''),
      });
    };
    child.on('close', finish).on('error', (error) => {
      const missing = new TrueupError('NOT_FOUND', `There is no program ${program}.`, {
        hint: 'Install it, or put it on PATH.',
      });
      reject(errorCode(error) === 'ENOENT' ? missing : error);
    });
    // A daemon that the child started may hold the pipes open forever, so close them after its
    // exit.
    child.on('exit', () => {
      const closePipes = setTimeout(
        () => setImmediate(() => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy())),
        1000,
      );
      child.once('close', () => clearTimeout(closePipes));
    });
  });
}

/** Runs a program that the user named. It starts in the host's root, but is not confined to it. */
export async function runUserProgram(
  ctx: Context,
  argv: readonly string[],
  {
    cwd = '/',
    env,
  }: { cwd?: string | undefined; env?: Readonly<Record<string, string>> | undefined } = {},
): Promise<ProgramResult> {
  const host = ctx.use(Host);
  if (!argv[0])
    throw new TrueupError('INVALID_VALUE', 'A command needs at least the name of a program.');
  const dir = await host.resolve(ctx, cwd, { follow: true });
  if (!statOf(dir)?.isDirectory())
    throw new TrueupError('NOT_FOUND', `There is no directory ${cwd} to run ${argv[0]} in.`);
  return execute(argv, { cwd: dir, env: { TRUEUP_ROOT: host.root, ...env }, signal: ctx.signal });
}

/** Runs one of the system's tools, in the C locale so that its output can be parsed. */
export function runTool(
  argv: readonly string[],
  signal: AbortSignal,
  env: Record<string, string> = {},
): Promise<ProgramResult> {
  if (process.platform !== 'linux') {
    throw new TrueupError(
      'CONNECTION_FAILED',
      `This task needs Linux, for ${argv[0]}, and this is ${process.platform}.`,
    );
  }
  return execute(argv, {
    signal,
    env: { LC_ALL: 'C', PATH: `${process.env.PATH}:/usr/sbin:/sbin`, ...env },
  });
}

export const programFailed = (
  program: string | undefined,
  { status, output }: ProgramResult,
): TrueupError =>
  new TrueupError(
    'TASK_FAILED',
    `${program} ${status === undefined ? 'was killed' : `exited with ${status}`}.${output}`,
  );

/** As `runTool`, for one that must succeed. Resolves to what it printed. */
export async function readTool(
  argv: readonly string[],
  signal: AbortSignal,
  env?: Record<string, string>,
): Promise<string> {
  const result = await runTool(argv, signal, env);
  if (result.status !== 0) throw programFailed(argv[0], result);
  return result.stdout;
}

export function requireRoot(ctx: Context, action: string): void {
  ctx.assertWritable(action);
  if (process.geteuid?.() === 0) return;
  throw new TrueupError('ACCESS_DENIED', `It takes root rights to ${action}.`, {
    hint: 'Run trueup as root.',
  });
}

/**
 * Refuses if a link leads one of `paths` out of the root. For tools that prefix it, with no chroot.
 */
export function refuseLinksOut({ root }: Host, paths: readonly string[]): void {
  const real = realFolder(root);
  const escaping =
    root === '/'
      ? undefined
      : paths.find((path) => realFolder(real + path) !== resolveUnder(real, path));
  if (escaping === undefined) return;
  throw new TrueupError(
    'OCCUPIED',
    `A symbolic link makes ${escaping} lead out of the root ${root}.`,
    {
      hint: 'Make the link relative, so that it stays inside.',
    },
  );
}
