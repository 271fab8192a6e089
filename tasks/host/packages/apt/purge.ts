// What the script of a purge deletes cannot be known: it builds paths in variables, and calls other
// programs. So all that it is likely to reach counts, and a purge is rather refused too often.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { errorCode } from '../../system/errors.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import { runTool } from '../../system/programs.js';
import { bare, type InstalledPackage } from '../manager.js';
import { realPaths } from '../paths.js';
import { queryAll } from './database.js';
import { INFO, listedPaths, ownPaths, readText } from './files.js';

/** Directories that serve the whole system, whichever packages list them. */
const SHARED = [
  /^\/(\.|bin|boot|dev|etc|home|lib\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var)$/,
  /^\/var\/(backups|cache|lib|local|lock|log|mail|opt|run|spool|tmp)$/,
  /^\/etc\/(default|opt)$/,
  /^\/(etc|lib|usr\/lib)\/systemd(\/system)?$/,
  /^\/usr\/(local\/)?(bin|etc|include|lib\w*|local|sbin|share|src)$/,
];

/** These count only if they are the package's alone, or its script names them beside `rm`. */
const SYSTEM_TREES = [
  /^\/etc\/([^/]+\.d|cron\.\w+)$/,
  /^\/(bin|boot|dev|lib\w*|proc|run|sbin|sys|tmp|usr)\//,
  /^\/var\/(cache|lib)\/(apt|debconf|dpkg|misc|systemd|ucf)(\/|$)/,
  /^\/etc\/(apparmor\.d|apt|dbus-1|dpkg|logcheck|network|security|ssl|systemd|udev|ufw)(\/|$)/,
];

const isIn = (patterns: readonly RegExp[], path: string): boolean =>
  patterns.some((pattern) => pattern.test(path));

/** Where a package keeps things under its own name, often without listing them. */
const HOMES = [
  '/etc',
  '/opt',
  '/srv',
  '/var/cache',
  '/var/lib',
  '/var/log',
  '/var/opt',
  '/var/spool',
];

/** How far below the root the directories of an account are looked for. */
const SEARCH_DEPTH = 5;
const NOT_SEARCHED = ['dev', 'proc', 'sys', 'usr'];

const PATH = /(?<=[\s"'=-])(\/[\w+@-][\w.+@-]*)+(?=\/?[\s"'*;)}]|\/?$|\/\$)/g;

interface Row {
  readonly key: string;
  readonly name: string;
  readonly source: string;
  /** Every system has it, so its directories are no other package's. */
  readonly isBase: boolean;
  readonly needs: readonly string[];
  readonly provides: readonly string[];
}

const readRows = (ctx: Context): Promise<Row[]> =>
  ctx.share('host package relations', async (signal) => {
    const format =
      '${db:Status-Status}\t${Package}\t${Architecture}\t${Multi-Arch}\t${source:Package}\t' +
      '${Essential} ${Priority}\t${Pre-Depends},${Depends}\t${Provides}\n';
    const namesIn = (list = ''): string[] => list.match(/(?<=^|[,|] ?)[^\s,|:(]+/g) ?? [];
    return (await queryAll(ctx, format, signal)).split('\n').flatMap((line) => {
      const [status, name = '', architecture, multi, source = '', rank = '', needs, provides] =
        line.split('\t');
      if (name === '' || status === 'not-installed') return [];
      const key = multi === 'same' ? `${name}:${architecture}` : name;
      const isBase = /^yes|required$/.test(rank);
      return { key, name, source, isBase, needs: namesIn(needs), provides: namesIn(provides) };
    });
  });

/** The package, the others of its source, and all that it depends on, however indirectly. */
function relativesOf(own: Row, rows: readonly Row[]): Row[] {
  const needed = new Set([own]);
  for (const { needs } of needed) {
    const meets = ({ name, provides }: Row): boolean =>
      needs.some((one) => one === name || provides.includes(one));
    for (const row of rows) if (!row.isBase && meets(row)) needed.add(row);
  }
  return [...new Set([...needed, ...rows.filter(({ source }) => source === own.source)])];
}

/** The real paths of those that are directories, or links to one, each with its owner. */
async function directoriesAmong(ctx: Context, paths: string[]): Promise<Map<string, number>> {
  const look = async (path: string): Promise<[string, number][]> => {
    try {
      const real = await realPathOf(ctx, path, { follow: true });
      const entry = await machineOf(ctx).stat(real);
      return entry?.type === 'directory' ? [[real, entry.uid]] : [];
    } catch (error) {
      // A plan without root rights sees less than its apply, which checks again.
      if (!['OCCUPIED', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
      return [];
    }
  };
  return new Map((await Promise.all([...new Set(paths)].map(look))).flat());
}

/** Finds data that was moved elsewhere, as to a volume of its own. */
async function directoriesOfOwners(ctx: Context, owners: Iterable<number>): Promise<string[]> {
  // Debian gives the numbers below 100, and nobody's, to accounts that belong to no package.
  const uids = [...new Set(owners)].filter((uid) => uid >= 100 && uid !== 65534);
  if (uids.length === 0) return [];
  const root = await ctx.use(Host).realRoot(undefined);
  const tops = [...(await machineOf(ctx).list(root))].flatMap(([name, { type }]) =>
    type === 'directory' && !NOT_SEARCHED.includes(name) ? posix.join(root, name) : [],
  );
  const isTheirs = uids.flatMap((uid) => ['-o', '-uid', String(uid)]).slice(1);
  const test = ['-maxdepth', String(SEARCH_DEPTH - 1), '-type', 'd', '(', ...isTheirs, ')'];
  // It exits with 1 for any directory that it may not read, and still lists the rest.
  const { stdout } = await runTool(ctx, ['find', ...tops, ...test, '-prune', '-print0']);
  return stdout.split('\0').filter(Boolean);
}

/** The real paths at or below which the package's script may delete. Empty if it has none. */
export async function reachOfPurge(ctx: Context, installed: InstalledPackage): Promise<string[]> {
  const { key } = installed;
  const script = await readText(ctx, `${INFO}/${key}.postrm`);
  if (!script) return [];
  const [rows, own, registry, setup] = await Promise.all([
    readRows(ctx),
    ownPaths(ctx, installed),
    readText(ctx, '/var/lib/ucf/registry'),
    readText(ctx, `${INFO}/${key}.postinst`),
  ]);
  const pathsIn = (text: string): string[] => text.match(PATH) ?? [];
  const commands = script.replaceAll('\\\n', ' ').match(/(?<![\w-])rm\s[^\n;|&<>#]*/g) ?? [];
  const inUcf = [...registry.matchAll(/^(\S+)\s+(\/.*)$/gm)].flatMap(([, name, path = '']) =>
    name === bare(key) ? path : [],
  );
  const named = [...own, ...commands.flatMap(pathsIn), ...inUcf];
  const relatives = rows.filter((row) => row.key === key).flatMap((row) => relativesOf(row, rows));
  const names = relatives.flatMap(({ name, source }) => [name, source]);
  const likely = [
    ...(await Promise.all(relatives.map((row) => listedPaths(ctx, row)))).flat(),
    ...HOMES.flatMap((home) => names.map((name) => `${home}/${name}`)),
    ...pathsIn(`${script}\n${setup}`.replace(/^\s*#.*/gm, '')),
  ].filter((path) => !isIn(SHARED, path) && !isIn(SYSTEM_TREES, path));
  const directories = await directoriesAmong(ctx, likely);
  const [exact, ofAccounts] = await Promise.all([
    realPaths(
      ctx,
      named.filter((path) => !isIn(SHARED, path)),
    ),
    directoriesOfOwners(ctx, directories.values()),
  ]);
  return [...new Set([...directories.keys(), ...exact, ...ofAccounts])];
}
