// Reads dpkg's database.
import { join } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, realPathOf } from '../../system/host.js';
import { readTool } from '../../system/programs.js';
import type { InstalledPackage } from '../manager.js';

export const DATABASE = '/var/lib/dpkg';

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

interface Database {
  /** By name, also by a virtual one. */
  readonly installed: ReadonlyMap<string, InstalledPackage>;
  /** The removed packages whose configuration files are left. */
  readonly leftovers: ReadonlyMap<string, InstalledPackage>;
  /** Those that dpkg has begun to install, and not finished. */
  readonly unfinished: readonly InstalledPackage[];
}

export const nativeArchitecture = (ctx: Context): Promise<string> =>
  ctx.share('host architecture', async (signal) =>
    (await readTool(ctx, ['dpkg', '--print-architecture'], { signal })).trim(),
  );

export function withoutNative(name: string, native: string): string {
  const [bare = '', architecture = ''] = name.split(':');
  return ['', 'all', 'any', 'native', native].includes(architecture) ? bare : name;
}

export const canonicalName = async (ctx: Context, name: string): Promise<string> =>
  name.includes(':') ? withoutNative(name, await nativeArchitecture(ctx)) : name;

/** What dpkg-query prints for all packages. It is empty for a root that has no database yet. */
export async function queryAll(ctx: Context, format: string, signal: AbortSignal): Promise<string> {
  const { root, machine } = ctx.use(Host);
  const database = await realPathOf(ctx, DATABASE, { follow: true });
  if (root !== '/' && !(await machine.stat(join(database, 'status')))) return '';
  const query = ['dpkg-query', `--admindir=${database}`, '--show', `--showformat=${format}`];
  return readTool(ctx, query, { signal });
}

const readDatabase = (ctx: Context): Promise<Database> =>
  ctx.share('host packages', async (signal) => {
    const format = `${COLUMNS.map((column) => `\${${column}}`).join('\t')}\n`;
    const text = await queryAll(ctx, format, signal);
    return parseDatabase(text, text && (await nativeArchitecture(ctx)));
  });

export const findInstalled = async (
  ctx: Context,
  name: string,
): Promise<InstalledPackage | undefined> =>
  (await readDatabase(ctx)).installed.get(await canonicalName(ctx, name));

export const findLeftovers = async (
  ctx: Context,
  name: string,
): Promise<InstalledPackage | undefined> =>
  (await readDatabase(ctx)).leftovers.get(await canonicalName(ctx, name));

export const findUnfinished = async (ctx: Context): Promise<readonly InstalledPackage[]> =>
  (await readDatabase(ctx)).unfinished;

/** Whether dpkg was stopped with its journal not yet merged. apt then refuses to run. */
export async function hasJournal(ctx: Context): Promise<boolean> {
  const folder = await realPathOf(ctx, `${DATABASE}/updates`, { follow: true });
  return [...(await ctx.use(Host).machine.list(folder)).keys()].some((name) => /^\d+$/.test(name));
}

function parseDatabase(text: string, native: string): Database {
  const real = new Map<string, InstalledPackage>();
  const provided = new Map<string, InstalledPackage>();
  const leftovers = new Map<string, InstalledPackage>();
  const unfinished: InstalledPackage[] = [];
  for (const line of text.split('\n')) {
    const [status = '', want, name = '', architecture, multi, version, ...rest] = line.split('\t');
    if (status === '' || status === 'not-installed') continue;
    const [essential, isProtected, provides = ''] = rest;
    const provider = withoutNative(`${name}:${architecture}`, native);
    const installed = {
      provider,
      version,
      unfinished: status === 'installed' ? undefined : status,
      held: want === 'hold',
      essential: essential === 'yes' || isProtected === 'yes',
      // With the architecture, if it can be installed for several at once.
      key: multi === 'same' ? `${name}:${architecture}` : name,
    };
    if (status === 'config-files') {
      leftovers.set(provider, { ...installed, unfinished: undefined, essential: false });
      continue;
    }
    real.set(provider, installed);
    if (installed.unfinished && want !== 'deinstall' && want !== 'purge')
      unfinished.push(installed);
    // A library of a foreign architecture does not satisfy the bare name. A foreign program does,
    // since it can be installed for only one architecture.
    if (provider !== name && multi === 'same') continue;
    real.set(name, installed);
    if (!/^(installed|triggers-)/.test(status)) continue;
    for (const [, other = '', version] of provides.matchAll(/([^\s,]+)(?: \(= ([^)]+)\))?/g))
      provided.set(other, { ...installed, version, isVirtual: true });
  }
  return { installed: new Map([...provided, ...real]), leftovers, unfinished };
}
