// What dnf is configured with on a host.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, realPathOf } from '../../system/host.js';
import { readText, readTexts } from '../texts.js';
import { formatIni, isOn, itemsOf, parseIni, type Sections } from './ini.js';

export const REPOSITORIES = '/etc/yum.repos.d';
const MAIN_FILE = '/etc/dnf/dnf.conf';
const OTHER_FOLDERS = ['/etc/yum/repos.d', '/etc/distro.repos.d', '/usr/share/dnf5/repos.d'];
/** Settings of `[main]` that say where dnf reads, writes or finds code. */
const PLACES = /^(\w*dir|\w*path|installroot|plugins|use_host_config)$/;

type Settings = ReadonlyMap<string, string>;

export interface Configuration {
  readonly main: Settings;
  /** The sections of dnf.conf and of each .repo file, by its path on the host. */
  readonly files: ReadonlyMap<string, Sections>;
}

export async function readConfiguration(ctx: Context): Promise<Configuration> {
  const sections = parseIni((await readText(ctx, MAIN_FILE)) ?? '');
  const main = sections.get('main') ?? new Map<string, string>();
  const folders = main.has('reposdir')
    ? itemsOf(main.get('reposdir')).map((folder) => posix.resolve('/', folder))
    : [REPOSITORIES, ...OTHER_FOLDERS];
  const texts = await Promise.all(folders.map((folder) => readTexts(ctx, folder, /\.repo$/)));
  const files = texts.flatMap((one) =>
    [...one].map(([path, text]) => [path, parseIni(text)] as const),
  );
  return { main, files: new Map([[MAIN_FILE, sections], ...files]) };
}

/** The enabled repositories by ID. Of two sections with one ID, dnf takes the first. */
export function enabledRepositories({ files }: Configuration): Sections {
  const all: Sections = new Map();
  for (const sections of files.values())
    for (const [id, settings] of sections) if (id !== 'main' && !all.has(id)) all.set(id, settings);
  return new Map([...all].filter(([, settings]) => isOn(settings.get('enabled') ?? '1')));
}

/** Where dnf 4 and dnf 5 keep their lists on the host. */
export function cacheFolders(ctx: Context, { main }: Configuration): string[] {
  const own = ctx.use(Host).root === '/' ? [main.get('cachedir'), main.get('system_cachedir')] : [];
  return [...new Set(['/var/cache/dnf', '/var/cache/libdnf5', ...own.flatMap((one) => one ?? [])])];
}

/** Whether a folder in the cache is that of this repository. */
export const isCacheOf = (id: string, folder: string): boolean =>
  folder.replace(/-[\da-f]{16}$/, '') === id;

/** dnf reads keys and certificates on its own machine, even for another root. */
async function intoRoot(ctx: Context, settings: Settings): Promise<Map<string, string>> {
  const real = (path: string): Promise<string> =>
    realPathOf(ctx, posix.resolve('/', path), { follow: true });
  const keyUrl = async (url: string): Promise<string> =>
    url.startsWith('file:')
      ? `file://${(await real(url.replace(/^file:\/*/, '/'))).replace(/[ ,]/g, encodeURIComponent)}`
      : url;
  const map = async ([name, value]: [string, string]): Promise<[string, string]> => {
    if (name === 'gpgkey') return [name, (await Promise.all(itemsOf(value).map(keyUrl))).join(' ')];
    return [
      name,
      value && /ssl(cacert|clientcert|clientkey)$/.test(name) ? await real(value) : value,
    ];
  };
  return new Map(await Promise.all([...settings].map(map)));
}

/** The whole configuration as one file. Under a root, it names no place outside, but for URLs. */
export async function formatConfiguration(ctx: Context, all: Configuration): Promise<string> {
  const repositories = enabledRepositories(all);
  if (ctx.use(Host).root === '/')
    return formatIni(new Map([['main', new Map(all.main)], ...repositories]));
  const main = new Map([...all.main].filter(([name]) => !PLACES.test(name)));
  const mapped = [['main', main] as const, ...repositories].map(
    async ([id, settings]) => [id, await intoRoot(ctx, settings)] as const,
  );
  return formatIni(new Map(await Promise.all(mapped)));
}

/** The names of the packages that dnf refuses to remove. */
export async function readProtected(ctx: Context): Promise<Set<string>> {
  const [main, ...folders] = await Promise.all([
    readText(ctx, MAIN_FILE),
    ...['dnf', 'yum'].map((tool) => readTexts(ctx, `/etc/${tool}/protected.d`, /\.conf$/)),
  ]);
  const listed = parseIni(main ?? '')
    .get('main')
    ?.get('protected_packages');
  const texts = [listed ?? '', ...folders.flatMap((one) => [...one.values()])];
  const names = texts.flatMap((text) => itemsOf(text.replace(/#.*/g, '')));
  return new Set(['dnf', 'dnf5', ...names.filter((name) => !name.startsWith('glob:'))]);
}

/** The names of the packages that `dnf versionlock` holds at a version. */
export async function readLocked(ctx: Context): Promise<Set<string>> {
  const [list = '', toml = ''] = await Promise.all([
    readText(ctx, '/etc/dnf/plugins/versionlock.list'),
    readText(ctx, '/etc/dnf/versionlock.toml'),
  ]);
  // An entry that starts with `!`, or compares with `!=`, only excludes one version.
  const locks = toml.split('[[packages]]').filter((entry) => !entry.includes('"!="'));
  const matches = [
    ...list.matchAll(/^(?:\d+:)?(\w\S*)-[^-\s]+-[^-\s]+\s*$/gm),
    ...locks.flatMap((entry) => [...entry.matchAll(/^name\s*=\s*"(.+)"/gm)]),
  ];
  return new Set(matches.map(([, name = '']) => name));
}
