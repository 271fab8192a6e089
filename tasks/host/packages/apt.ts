import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { makeDirectory } from '../system/disk.js';
import { Host } from '../system/host.js';
import { errorCode, statOf } from '../system/paths.js';
import { failed, needRoot, readTool, refuseLinksOut, runTool, type Outcome } from '../system/programs.js';

export interface Installed {
  /** The package that is really there, as `plainName` spells it: another, if the name is virtual. */
  readonly provider: string;
  readonly version: string | undefined;
  /** dpkg's word for how far it got, if the installation did not finish. */
  readonly unfinished: string | undefined;
  readonly held: boolean;
  /** dpkg refuses to remove it. */
  readonly essential: boolean;
  /** Its name in the database: with the architecture, if it can be installed for several at once. */
  readonly key: string;
}

const STATE = [
  '/var/lib/dpkg',
  '/var/lib/apt/lists/partial',
  '/var/cache/apt/archives/partial',
  '/var/log/apt',
  '/etc/apt/preferences.d',
];
const UNPACKED = [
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

/** The one spelling of a package's name: it has an architecture only if that is a foreign one. */
export const plainName = async (ctx: Context, name: string): Promise<string> =>
  name.includes(':') ? withoutNative(name, await nativeArchitecture(ctx)) : name;

/** What is installed under a name, or provides it. One query serves all tasks. */
export async function findInstalled(ctx: Context, name: string): Promise<Installed | undefined> {
  const all = await ctx.share('host packages', async (signal) => {
    const host = ctx.use(Host);
    const database = await host.resolve(ctx, '/var/lib/dpkg', { follow: true });
    if (host.root !== '/' && !statOf(join(database, 'status'))) return undefined;
    const format = `${COLUMNS.map((column) => `\${${column}}`).join('\t')}\n`;
    const query = ['dpkg-query', `--admindir=${database}`, '--show', `--showformat=${format}`];
    return parseInstalled(await readTool(query, signal), await nativeArchitecture(ctx));
  });
  return all?.get(await plainName(ctx, name));
}

function parseInstalled(text: string, native: string): Map<string, Installed> {
  const [real, provided] = [new Map<string, Installed>(), new Map<string, Installed>()];
  for (const line of text.split('\n')) {
    const [status = '', want, name = '', architecture, multi, version, ...rest] = line.split('\t');
    if (['', 'not-installed', 'config-files'].includes(status)) continue;
    const [essential, vital, provides = ''] = rest;
    const provider = withoutNative(`${name}:${architecture}`, native);
    const installed = {
      provider,
      version,
      unfinished: /^(installed|triggers-)/.test(status) ? undefined : status,
      held: want === 'hold',
      essential: essential === 'yes' || vital === 'yes',
      key: multi === 'same' ? `${name}:${architecture}` : name,
    };
    real.set(provider, installed);
    // A foreign library is no stand-in for the native one. A program, of which there is one, is.
    if (provider !== name && multi === 'same') continue;
    real.set(name, installed);
    if (installed.unfinished) continue;
    for (const [, other = '', version] of provides.matchAll(/([^\s,]+)(?: \(= ([^)]+)\))?/g))
      provided.set(other, { ...installed, version });
  }
  return new Map([...provided, ...real]);
}

/** The real paths of all that an installed package has put on the host. */
export async function filesOf(ctx: Context, { key }: Installed): Promise<string[]> {
  const host = ctx.use(Host);
  const file = join(await host.resolve(ctx, '/var/lib/dpkg/info', { follow: true }), `${key}.list`);
  const lines = statOf(file) ? readFileSync(file, 'utf8').split('\n') : [];
  const paths = lines.filter((path) => path.startsWith('/'));
  const real: string[] = [];
  // What lies behind a file that has taken a directory's place is not there to be kept.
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
): Promise<Outcome> {
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  // Otherwise a name with a dot or a plus that matches nothing is tried as a regular expression.
  const exact = ['-o', 'APT::Cmd::Pattern-Only=true'];
  if (root === '/') return runTool([tool, ...exact, ...args], signal, env);
  if (/["\n]/.test(root))
    throw new TrueupError(
      'INVALID_OPTION',
      'apt cannot work in a root whose path holds a quote or a line break.',
    );
  // Read first, the file keeps this machine's settings out. Read last, it drops the root's hooks,
  // which would run on this machine.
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

function succeed(program: string, outcome: Outcome): string {
  if (/Could not get lock|locked by another process/.test(outcome.stderr))
    throw new TryAgainLater('Another program is using the package database.');
  if (outcome.status !== 0) throw failed(program, outcome);
  return outcome.stdout;
}

/** The names that apt knows, by the package lists as they are. */
function availablePackages(ctx: Context): Promise<ReadonlySet<string>> {
  const host = ctx.use(Host);
  return ctx.share('host available packages', async (signal) => {
    if (!statOf(await host.resolve(ctx, '/var/lib/apt/lists'))) return new Set();
    const outcome = await apt(host, ['apt-cache', ...READ_ONLY, 'pkgnames', '--all-names'], signal);
    return new Set(succeed('apt-cache', outcome).split('\n'));
  });
}

/** Whether the package lists, as they are, offer this package, and this version if one is given. */
export async function isAvailable(ctx: Context, name: string, version?: string): Promise<boolean> {
  if (!(await availablePackages(ctx)).has(name.split(':')[0] ?? '')) return false;
  if (version === undefined) return true;
  const simulation = ['apt-get', ...READ_ONLY, '--simulate', 'install', `${name}=${version}`];
  const { stderr } = await apt(ctx.use(Host), simulation, ctx.signal);
  return !/^E: Version .* was not found/m.test(stderr);
}

/** By plain name, what apt would remove along with these packages, and what it would install instead. */
export async function effectsOfRemoving(
  ctx: Context,
  names: readonly string[],
): Promise<{ dependants: string[]; substitutes: string[] }> {
  // The host's settings may add the removal of unused packages, which dpkg does not do.
  const alone = ['-o', 'APT::Get::AutomaticRemove=false'];
  const simulation = ['apt-get', ...READ_ONLY, ...alone, '--simulate', 'remove', ...names];
  const text = succeed('apt-get', await apt(ctx.use(Host), simulation, ctx.signal));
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
  // A package's scripts add users, so account tasks wait too.
  await ctx.exclusive('host accounts', async () => {
    needRoot(ctx, action);
    refuseLinksOut(host, [...STATE, ...UNPACKED]);
    for (const path of host.root === '/' ? [] : STATE)
      await makeDirectory(await host.resolve(ctx, path, { follow: true }));
    await work(host);
  });
}

interface Request {
  /** `name`, `name=version`, or the absolute path of a .deb file. */
  readonly argument: string;
  readonly update: boolean;
}

/** Joins one transaction with all that other tasks install now. It never removes a package. */
export function install(ctx: Context, request: Request): Promise<void> {
  return ctx.batch('host install', request, (requests) =>
    transaction(ctx, 'install packages', async (host) => {
      if (requests.some(({ update }) => update))
        succeed('apt-get update', await apt(host, ['apt-get', 'update'], ctx.signal));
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
      succeed(
        'apt-get install',
        await apt(host, ['apt-get', 'install', ...options, ...all], ctx.signal),
      );
    }),
  );
}

/** With dpkg, which unlike apt refuses to take other packages along. Configuration files stay. */
export function remove(ctx: Context, { key }: Installed): Promise<void> {
  return ctx.batch('host remove', key, (names) =>
    transaction(ctx, 'remove packages', async ({ root }) => {
      const argv = ['dpkg', ...dpkgOptions(root), '--remove', ...names];
      succeed('dpkg', await runTool(argv, ctx.signal, { DEBIAN_FRONTEND: 'noninteractive' }));
    }),
  );
}
