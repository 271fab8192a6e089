import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { waitFor } from '../../src/index.js';
import { scratch } from './scratch.js';

/** Where fetched programs are kept. */
export const CACHE =
  process.env.TRUEUP_TEST_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'trueup-test');

const prefixOf = (packages: readonly string[]) =>
  join(CACHE, createHash('sha256').update(packages.join()).digest('hex').slice(0, 12));

/** The `bin` folder of these conda-forge packages, if they have been fetched. */
export function cachedPrograms(packages: readonly string[]): string | undefined {
  const prefix = prefixOf(packages);
  return existsSync(join(prefix, '.complete')) ? join(prefix, 'bin') : undefined;
}

export const hasMicromamba = () => spawnSync('micromamba', ['--version']).status === 0;

/** Fetches conda-forge packages into the cache, and returns their `bin` folder. */
export function fetchPrograms(packages: readonly string[]): string {
  const prefix = prefixOf(packages);
  mkdirSync(CACHE, { recursive: true });
  // Several workers may want the same packages at once. The first to get the lock fetches them.
  const script = `test -e "$0/.complete" && exit
    rm -rf "$0" && micromamba create -y -q -p "$0" --override-channels -c conda-forge "$@" &&
    touch "$0/.complete"`;
  const args = [join(CACHE, 'lock'), 'sh', '-c', script, prefix, ...packages];
  const { status, stderr } = spawnSync('flock', args, { encoding: 'utf8' });
  if (status !== 0)
    throw new Error(`micromamba could not fetch ${packages.join(', ')}:\n${stderr}`);
  return join(prefix, 'bin');
}

/**
 * For a `before` hook: the `bin` folder of these conda-forge packages, which are fetched once.
 * Without micromamba it skips the suite, or under `CI=true` fails it.
 */
export function condaPrograms(suite: Mocha.Context, ...packages: string[]): string {
  const cached = cachedPrograms(packages);
  if (cached) return cached;
  if (!hasMicromamba()) {
    const advice = `These tests need ${packages.join(', ')}: put micromamba on PATH, and they are fetched from conda-forge.`;
    if (process.env.CI === 'true') throw new Error(advice);
    console.log(`    ${advice}`);
    suite.skip();
  }
  suite.timeout(600_000);
  return fetchPrograms(packages);
}

/** A port on loopback that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts a server and waits until `isUp`. It ends with the tests at the latest. Resolves to its `stop`. */
export async function startServer(
  program: string,
  args: string[],
  isUp: () => Promise<unknown>,
  env = {},
) {
  const dir = scratch();
  const log = join(dir, 'log');
  const output = openSync(log, 'w');
  const child = spawn(program, args, {
    cwd: dir,
    env: { ...process.env, ...env },
    stdio: ['ignore', output, output],
  });
  const ended = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  // Ahead of the removal of the scratch folders that it writes to.
  process.prependListener('exit', kill);
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await ended;
  };
  try {
    const probe = () =>
      child.exitCode === null ? isUp().catch(() => false) : Promise.reject(new Error('It exited.'));
    await waitFor(`${basename(program)} to start`, probe, { timeout: '2m', interval: 100 });
  } catch (error) {
    await stop();
    throw new Error(
      `${basename(program)} did not start:\n${readFileSync(log, 'utf8').slice(-3000)}`,
      { cause: error },
    );
  }
  return stop;
}
