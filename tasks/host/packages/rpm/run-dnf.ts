// Every option here is one that both dnf 4 and dnf 5 accept.
import { posix } from 'node:path';
import { TryAgainLater, type Context } from '../../../../src/index.js';
import { machineOf, realPathOf } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { programFailed, readTool, runTool } from '../../system/programs.js';
import type { Assumptions, StagedRepository } from '../manager.js';
import {
  cacheFolders,
  enabledRepositories,
  formatConfiguration,
  isCacheOf,
  readConfiguration,
  readProtected,
  type Configuration,
} from './configuration.js';
import { itemsOf, parseIni } from './ini.js';
import {
  DATABASE,
  findDatabase,
  withRealRoot,
  withTempRoot,
  type Copy,
  type ToolRoot,
} from './root.js';

/** Runs dnf with these arguments. It throws only if another program has the database. */
export type Dnf = (...args: string[]) => Promise<ProgramResult>;

const ALWAYS = [
  'color=never',
  'exit_on_lock=True',
  'install_weak_deps=False',
  'clean_requirements_on_remove=False',
  // With a limit, installing a kernel removes the oldest one.
  'installonly_limit=0',
  // Otherwise dnf installs the successor of a package in its place.
  'obsoletes=False',
  'strict=True',
  'skip_broken=False',
].map((setting) => `--setopt=${setting}`);
const LOCKED =
  /already locked by|(can't create|obtain( rpm)?) (transaction )?lock|database is locked/;
const NOISE =
  /^(Unable to detect release|Repository .* is missing name|Last metadata|rpm: (RPM|However)).*\n/gm;

/** Takes out the remarks that explain no failure, and throws if the database was busy. */
export function checkedForLock({ status, stdout, stderr }: ProgramResult): ProgramResult {
  if (status !== 0 && LOCKED.test(stdout + stderr))
    throw new TryAgainLater('Another program is using the package database.');
  return { status, stdout: stdout.replace(NOISE, ''), stderr: stderr.replace(NOISE, '') };
}

export function orThrow(program: string, result: ProgramResult): void {
  if (result.status === 0) return;
  // dnf prints what rpm and the scripts of a package say on stdout, and only its verdict on stderr.
  const reasons = result.stdout.match(/^(error: |Error |Error in |No match ).*\n/gm) ?? [];
  throw programFailed(program, {
    ...result,
    stderr: result.stderr && reasons.join('') + result.stderr,
  });
}

async function inRoot<T>(
  ctx: Context,
  { path, env }: ToolRoot,
  configuration: Configuration | undefined,
  use: (dnf: Dnf) => Promise<T>,
): Promise<T> {
  const dnfWith =
    (options: readonly string[]): Dnf =>
    async (...args) => {
      const argv = ['dnf', ...options, ...ALWAYS, ...args];
      return checkedForLock(
        await runTool(ctx, argv, { env: { ...env, DNF_DISABLE_ALIASES: '1' } }),
      );
    };
  if (path === '/' && !configuration) return use(dnfWith([]));
  const [text, protectedNames] = await Promise.all([
    formatConfiguration(ctx, configuration ?? (await readConfiguration(ctx))),
    readProtected(ctx),
  ]);
  const elsewhere = [
    `--installroot=${path}`,
    '--noplugins',
    // The empty value drops the names that dnf 4 has read on its own machine.
    '--setopt=protected_packages=',
    `--setopt=protected_packages=${[...protectedNames].join()}`,
  ];
  return machineOf(ctx).withTempFile('dnf.conf', [Buffer.from(text)], (file) => {
    const only = [`--config=${file}`, `--setopt=reposdir=${posix.dirname(file)}`];
    return use(dnfWith([...only, ...(path === '/' ? [] : elsewhere)]));
  });
}

/** For writing. `configuration` takes the place of the host's. */
export const withDnf = <T>(
  ctx: Context,
  use: (dnf: Dnf) => Promise<T>,
  configuration?: Configuration,
): Promise<T> => withRealRoot(ctx, (root) => inRoot(ctx, root, configuration, use));

/** The lists in a cache. dnf replaces the large files and never edits them, so links will do. */
async function copiesOfCache(ctx: Context, folder: string): Promise<Copy[]> {
  const real = await realPathOf(ctx, folder, { follow: true });
  const paths = (await machineOf(ctx).list(real, { recursive: true, onDenied: () => {} })).keys();
  return [...paths]
    .filter((path) => /^([^/]+\.solvx?|[^/]+\/(?!packages$)[^/]+)$/.test(path))
    .map((path) => ({
      from: `${real}/${path}`,
      to: `${folder}/${path}`,
      link: /(\.solvx?|\/repodata|\/solv)$/.test(path),
    }));
}

function withStaged(now: Configuration, repositories: readonly StagedRepository[]): Configuration {
  const files = new Map(now.files);
  for (const path of repositories.flatMap(({ rivals }) => rivals)) files.delete(path);
  for (const { file, text } of repositories) files.set(file, parseIni(text));
  return { main: now.main, files };
}

/**
 * For plans: dnf on a temporary copy of the database, the settings and the lists. Nothing is
 * downloaded, unless `freshLists` asks for that in place of the host's lists.
 */
export async function withDryDnf<T>(
  ctx: Context,
  use: (dnf: Dnf) => Promise<T>,
  { freshLists, without = [] }: Assumptions = {},
): Promise<T> {
  const copyOf = async (to: string): Promise<Copy> => ({
    from: await realPathOf(ctx, to, { follow: true }),
    to,
  });
  const [configuration, database, settings] = await Promise.all([
    readConfiguration(ctx).then((now) => withStaged(now, freshLists ?? [])),
    findDatabase(ctx),
    Promise.all(['/etc/dnf', '/etc/yum/vars', '/etc/os-release'].map(copyOf)),
  ]);
  const caches = freshLists ? [] : cacheFolders(ctx, configuration);
  const lists = (await Promise.all(caches.map((folder) => copiesOfCache(ctx, folder)))).flat();
  const isCached = (id: string): boolean =>
    lists.some(({ to }) => isCacheOf(id, posix.basename(posix.dirname(to))));
  const isLocal = (urls = '-'): boolean => itemsOf(urls).every((url) => url.startsWith('file:'));
  const unread = [...enabledRepositories(configuration)]
    .filter(([id, repository]) => isLocal(repository.get('baseurl')) && !isCached(id))
    .map(([id]) => `--repo=${id}`);
  const copies = [...(database ? [{ from: database, to: DATABASE }] : []), ...settings, ...lists];
  return withTempRoot(ctx, copies, (root) =>
    inRoot(ctx, root, configuration, async (dnf) => {
      if (without.length > 0) {
        const only = ['--justdb', '--nodeps', '--noscripts', '--notriggers', '--allmatches'];
        const argv = ['rpm', `--dbpath=${root.path}${DATABASE}`, '--erase', ...only, ...without];
        await readTool(ctx, argv, { env: root.env });
      }
      if (freshLists || unread.length > 0)
        await dnf('--assumeyes', ...(freshLists ? [] : unread), 'makecache');
      return use((...args) => dnf('--cacheonly', ...args));
    }),
  );
}
