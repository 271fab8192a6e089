import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratch } from './scratch.js';

export const REPO = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(REPO, 'dist/src/cli/main.js');

export const example = (name: string) => readFileSync(join(REPO, 'docs/examples', name), 'utf8');

/** Starts a program. `done` resolves to its exit and output. */
export function start(cwd: string, command: string, args: string[], env = {}) {
  const clean = {
    ...process.env,
    CI: '',
    NO_COLOR: undefined,
    FORCE_COLOR: undefined,
    NODE_OPTIONS: '',
    TSX_TSCONFIG_PATH: undefined,
  };
  const child = spawn(command, args, { cwd, env: { ...clean, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const done = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  return { child, output, done };
}

/** A user's project in a scratch folder, with the built package linked into it. */
export function project(files: Record<string, string>, { link = true } = {}) {
  const dir = scratch();
  const write = (name: string, text: string | Buffer) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  };
  for (const [name, text] of Object.entries({ 'package.json': '{ "type": "module" }', ...files }))
    write(name, text);
  mkdirSync(join(dir, 'node_modules'), { recursive: true });
  if (link) symlinkSync(REPO, join(dir, 'node_modules/trueup'));
  const launch = (args: string, env = {}) =>
    start(dir, process.execPath, [CLI, ...args.split(' ')], env);
  return {
    dir,
    write,
    launch,
    read: (name: string) => readFileSync(join(dir, name), 'utf8'),
    trueup: (args: string, env = {}) => launch(args, env).done,
  };
}

/** A suite that needs `startOnTerminal`. It is skipped without `script` from util-linux. */
export const describeOnTerminal = (title: string, suite: () => void) =>
  (spawnSync('script', ['--version']).status === 0 ? describe : describe.skip)(title, suite);

/** Starts the CLI on a real terminal, whose whole output is `stdout`. A shell reads `args`. */
export const startOnTerminal = (cwd: string, args: string, env = {}) =>
  start(cwd, 'script', ['-qec', `"${process.execPath}" "${CLI}" ${args}`, '/dev/null'], {
    TERM: 'xterm',
    ...env,
  });

/** A stack file for the folder `root` of the working directory. `body` may use `stack` and `vars`. */
export const stackFile = (body: string) => `import { Stack } from 'trueup';
import { Directory, File, Host } from 'trueup/host';
export default (vars) => {
  const stack = new Stack('web', { connections: [new Host({ root: vars.root ?? 'root' })] });
  ${body}
  return stack;
};
`;

/** A module that puts a process on the machine `$POD`, so that only its lease tells that it is gone. */
export const AS_POD = `import os from 'node:os';
import { syncBuiltinESMExports } from 'node:module';
os.hostname = () => process.env.POD;
syncBuiltinESMExports();`;
