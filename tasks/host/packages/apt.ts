import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { makeDirectory } from '../system/disk.js';
import { Host } from '../system/host.js';
import { errorCode, statOf } from '../system/paths.js';
import {
  programFailed,
  requireRoot,
  readTool,
  refuseLinksOut,
  runTool,
  type ProgramResult,
} from '../system/programs.js';

export interface InstalledPackage {
  /** The canonical name of the installed package. For a virtual name, that of its provider. */
  readonly provider: string;
  readonly version: string | undefined;
  /** dpkg's status, such as `half-configured`, if the installation did not finish. */
  readonly unfinished: string | undefined;
  readonly held: boolean;
  /** dpkg refuses to remove it. */
  readonly essential: boolean;
  /**
   * Its name in the database: with the architecture, if it can be installed for several at once.
   */
  readonly key: string;
}

const STATE_DIRS = [
  '/var/lib/dpkg',
  '/var/lib/apt/lists/partial',
  '/var/cache/apt/archives/partial',
  '/var/log/apt',
  '/etc/apt/preferences.d',
];
const INSTALL_DIRS = [
  '/bin',
  '/etc',
  '/lib',
  '/opt',
  '/sbin',
  '/srv',
  '/usr/bin',
  '/usr/lib',
  '/usr/sbin',
  '/usr/share',
];
const HOOKS = ['DPkg::Pre-Invoke', 'DPkg::Post-Invoke', 'DPkg::Pre-Install-Pkgs', 'APT::Update'];
const READ_ONLY = [
  '-o',
  'Dir::Cache::pkgcache=',
  '-o',
  'Dir::Cache::srcpkgcache=',
  '-o',
  'Dir::Log=/dev/null',
];

const COLUMNS = [
  'db:Status-Status',
  'db:Status-Want',
  'Package',
  'Architecture',
  'Multi-Arch',
  'Version',
  'Essential',
  'Protected',
  'Provides',
];

const nativeArchitecture = (ctx: Context): Promise<string> =>
  ctx.share('host architecture', async (signal) =>
    (await readTool(['dpkg', '--print-architecture'], signal)).trim(),
  );

function withoutNative(name: string, native: string): string {
  const [bare = '', architecture = ''] = name.split(':');
  return ['', 'all', 'any', 'native', native].includes(architecture) ? bare : name;
}

/** A package's name, with an architecture only if that is a foreign one. */
export const canonicalName = async (ctx: Context, name: string): Promise<string> =>
  name.includes(':') ? withoutNative(name, await nativeArchitecture(ctx)) : name;

/** What is installed under a name, or provides it. One query serves all tasks. */
export async function findInstalled(
  ctx: Context,
  name: string,
): Promise<InstalledPackage | undefined> {
  const all = await ctx.share('host packages', async (signal) => {
    const host = ctx.use(Host);
    const database = await host.resolve(ctx, '/var/lib/dpkg', { follow: true });
    if (host.root !== '/' && !statOf(join(database, 'status'))) return undefined;
    const format = `${COLUMNS.map((column) => `\${${column}}`).join('\t')}\n`;
    const query = ['dpkg-query', `--admindir=${database}`, '--show', `--showformat=${format}`];
    return parseInstalled(await readTool(query, signal), await nativeArchitecture(ctx));
  });
  return all?.get(await canonicalName(ctx, name));
}

function parseInstalled(text: string, native: string): Map<string, InstalledPackage> {
  const [real, provided] = [
    new Map<string, InstalledPackage>(),
    new Map<string, InstalledPackage>(),
  ];
  for (const line of text.split('\n')) {
    const [status = '', want, name = '', architecture, multi, version, ...rest] = line.split('\t');
    if (['', 'not-installed', 'config-files'].includes(status)) continue;
    const [essential, isProtected, provides = ''] = rest;
    const provider = withoutNative(`${name}:${architecture}`, native);
    const installed = {
      provider,
      version,
      unfinished: /^(installed|triggers-)/.test(status) ? undefined : status,
      held: want === 'hold',
      essential: essential === 'yes' || isProtected === 'yes',
      key: multi === 'same' ? `${name}:${architecture}` : name,
    };
    real.set(provider, installed);
    // A library of a foreign architecture does not satisfy the bare name. A foreign program does,
    // since it can be installed for only one architecture.
    if (provider !== name && multi === 'same') continue;
    real.set(name, installed);
    if (installed.unfinished) continue;
    for (const [, other = '', version] of provides.matchAll(/([^\s,]+)(?: \(= ([^)]+)\))?/g))
      provided.set(other, { ...installed, version });
  }
  return new Map([...provided, ...real]);
}

/** All that an installed package has put on the host, as dpkg spells it. */
export async function listedPaths(ctx: Context, { key }: InstalledPackage): Promise<string[]> {
  const host = ctx.use(Host);
  const file = join(await host.resolve(ctx, '/var/lib/dpkg/info', { follow: true }), `${key}.list`);
  const lines = statOf(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter((path) => path.startsWith('/'));
}

/** The real paths of all that an installed package has put on the host. */
export const filesOf = async (ctx: Context, installed: InstalledPackage): Promise<string[]> =>
  realPaths(ctx, await listedPaths(ctx, installed));

/** The real paths of some that dpkg lists. */
export async function realPaths(ctx: Context, paths: readonly string[]): Promise<string[]> {
  const host = ctx.use(Host);
  const real: string[] = [];
  // A listed path cannot be resolved if a file has replaced a directory above it. That is no error.
  const unlessOccupied = (error: unknown): undefined => {
    if (errorCode(error) !== 'OCCUPIED') throw error;
  };
  for (const path of paths)
    real.push((await host.resolve(ctx, path).catch(unlessOccupied)) ?? path);
  return real;
}

/** Runs apt-get or apt-cache on the host's own sources and database. */
async function apt(
  { root }: Host,
  [tool = '', ...args]: readonly string[],
  signal: AbortSignal,
): Promise<ProgramResult> {
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  // Otherwise a name with a dot or a plus that matches nothing is tried as a regular expression.
  const exact = ['-o', 'APT::Cmd::Pattern-Only=true'];
  if (root === '/') return runTool([tool, ...exact, ...args], signal, env);
  if (/["\n]/.test(root))
    throw new TrueupError(
      'INVALID_OPTION',
      'apt cannot work in a root whose path holds a quote or a line break.',
    );
  // apt reads this file twice. As APT_CONFIG it comes first, and keeps this machine's settings out.
  // With -c it comes last, and clears the root's hooks, which would run on this machine.
  const dir = mkdtempSync(join(tmpdir(), 'trueup-apt-'));
  const config = join(dir, 'apt.conf');
  const lines = [
    `Dir "${root}/";`,
    `Dir::State::status "${root}/var/lib/dpkg/status";`,
    ...HOOKS.map((hook) => `#clear ${hook};`),
  ];
  try {
    writeFileSync(config, `${lines.join('\n')}\n`);
    const forDpkg = dpkgOptions(root).flatMap((option) => ['-o', `DPkg::Options::=${option}`]);
    return await runTool([tool, '-c', config, ...exact, ...forDpkg, ...args], signal, {
      ...env,
      APT_CONFIG: config,
    });
  } finally {
    rmSync(dir, { recursive: true });
  }
}

const dpkgOptions = (root: string): string[] =>
  root === '/' ? [] : [`--root=${root}`, `--log=${root}/var/log/dpkg.log`];

function stdoutOrThrow(program: string, result: ProgramResult): string {
  if (/Could not get lock|locked by another process/.test(result.stderr))
    throw new TryAgainLater('Another program is using the package database.');
  if (result.status !== 0) throw programFailed(program, result);
  return result.stdout;
}

/** The names in the current package lists. The lists are not updated. */
function availablePackages(ctx: Context): Promise<ReadonlySet<string>> {
  const host = ctx.use(Host);
  return ctx.share('host available packages', async (signal) => {
    if (!statOf(await host.resolve(ctx, '/var/lib/apt/lists'))) return new Set();
    const result = await apt(host, ['apt-cache', ...READ_ONLY, 'pkgnames', '--all-names'], signal);
    return new Set(stdoutOrThrow('apt-cache', result).split('\n'));
  });
}

/** Whether the current package lists offer this package, and this version if one is given. */
export async function isAvailable(ctx: Context, name: string, version?: string): Promise<boolean> {
  if (!(await availablePackages(ctx)).has(name.split(':')[0] ?? '')) return false;
  if (version === undefined) return true;
  const simulation = ['apt-get', ...READ_ONLY, '--simulate', 'install', `${name}=${version}`];
  const { stderr } = await apt(ctx.use(Host), simulation, ctx.signal);
  return !/^E: Version .* was not found/m.test(stderr);
}

/** The canonical names of what apt would remove along with these packages, or install instead. */
export async function effectsOfRemoving(
  ctx: Context,
  names: readonly string[],
): Promise<{ dependants: string[]; substitutes: string[] }> {
  // The host's settings may add the removal of unused packages, which dpkg does not do.
  const noAutoremove = ['-o', 'APT::Get::AutomaticRemove=false'];
  const simulation = ['apt-get', ...READ_ONLY, ...noAutoremove, '--simulate', 'remove', ...names];
  const text = stdoutOrThrow('apt-get', await apt(ctx.use(Host), simulation, ctx.signal));
  const native = await nativeArchitecture(ctx);
  const named = (step: RegExp): string[] =>
    [...text.matchAll(step)].map(([, other = '']) => withoutNative(other, native));
  return {
    dependants: named(/^(?:Remv|Purg) (\S+)/gm).filter((other) => !names.includes(other)),
    substitutes: named(/^Inst (\S+)/gm),
  };
}

async function transaction(
  ctx: Context,
  action: string,
  work: (host: Host) => Promise<void>,
): Promise<void> {
  const host = ctx.use(Host);
  // Maintainer scripts may add users, so this takes the same lock as the account tools.
  await ctx.exclusive('host accounts', async () => {
    requireRoot(ctx, action);
    refuseLinksOut(host, [...STATE_DIRS, ...INSTALL_DIRS]);
    for (const path of host.root === '/' ? [] : STATE_DIRS)
      await makeDirectory(await host.resolve(ctx, path, { follow: true }));
    await work(host);
  });
}

interface InstallRequest {
  /** `name`, `name=version`, or the absolute path of a .deb file. */
  readonly argument: string;
  readonly update: boolean;
}

/** Installs a package in one transaction with those of concurrent tasks. It never removes one. */
export function install(ctx: Context, request: InstallRequest): Promise<void> {
  return ctx.batch('host install', request, (requests) =>
    transaction(ctx, 'install packages', async (host) => {
      if (requests.some(({ update }) => update))
        stdoutOrThrow('apt-get update', await apt(host, ['apt-get', 'update'], ctx.signal));
      const keepConfiguration = ['--force-confdef', '--force-confold'].flatMap((option) => [
        '-o',
        `DPkg::Options::=${option}`,
      ]);
      const options = [
        '--yes',
        '--no-remove',
        '--allow-downgrades',
        '--no-install-recommends',
        ...keepConfiguration,
      ];
      const all = requests.map(({ argument }) => argument).sort();
      stdoutOrThrow(
        'apt-get install',
        await apt(host, ['apt-get', 'install', ...options, ...all], ctx.signal),
      );
    }),
  );
}

/** Removes a package with dpkg, which unlike apt never removes dependants. Configuration stays. */
export function remove(ctx: Context, { key }: InstalledPackage): Promise<void> {
  return ctx.batch('host remove', key, (names) =>
    transaction(ctx, 'remove packages', async ({ root }) => {
      const argv = ['dpkg', ...dpkgOptions(root), '--remove', ...names];
      stdoutOrThrow('dpkg', await runTool(argv, ctx.signal, { DEBIAN_FRONTEND: 'noninteractive' }));
    }),
  );
}

/** Whether `remove` failed because a package in its batch is needed by one that is installed. */
export const hasDependencyProblem = (error: unknown): boolean =>
  error instanceof TrueupError && error.detail.includes('dependency problems prevent removal');
