// Points rpm and dnf at a host's root, or at a temporary copy of what they read there. Even a query
// writes logs, locks and caches, so plans work on the copy.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import { readTool, refuseLinksOut } from '../../system/programs.js';

/** Where the tools are to work, and the environment that they need for that. */
export interface ToolRoot {
  readonly path: string;
  readonly env: Readonly<Record<string, string>>;
}

/** A real path to copy to a path of the temporary root. With `link`, its files are only linked to. */
export interface Copy {
  readonly from: string;
  readonly to: string;
  readonly link?: boolean;
}

export const DATABASE = '/var/lib/rpm';
const DATABASES = ['/usr/lib/sysimage/rpm', DATABASE];
const DATABASE_FILES = /^(rpmdb\.sqlite|Packages(\.db)?)$/;
/** dnf writes these without a chroot. */
const STATE_PATHS = [
  ...['/etc/dnf', '/run', '/var/cache/dnf', '/var/cache/libdnf5', '/var/lib/dnf'],
  ...['dnf', 'dnf5', 'dnf.rpm', 'dnf.librepo', 'hawkey'].map((name) => `/var/log/${name}.log`),
];
/** These plugins of rpm report to the daemons of the machine, whatever the root. */
const REPORTERS = ['audit', 'dbus_announce', 'fapolicyd', 'syslog', 'systemd_inhibit'];
const COPY = `
while [ $# -gt 0 ]; do
  if [ -e "$2" ]; then mkdir -p "\${3%/*}"; cp "$1" "$2" "$3"; fi
  shift 3
done`;

/** The real path of the folder that holds the host's rpm database, if it has one. */
export async function findDatabase(ctx: Context): Promise<string | undefined> {
  const look = async (path: string): Promise<string | undefined> => {
    const real = await realPathOf(ctx, path, { follow: true });
    const names = [...(await machineOf(ctx).list(real)).keys()];
    return names.some((name) => DATABASE_FILES.test(name)) ? real : undefined;
  };
  return (await Promise.all(DATABASES.map(look))).find(Boolean);
}

/** dnf has no option for the database's path, which Debian's rpm puts in the home directory. */
function withMacros<T>(
  ctx: Context,
  database: string,
  use: (home: string, env: Record<string, string>) => Promise<T>,
): Promise<T> {
  const macros = [
    `%_dbpath ${database.replaceAll('%', '%%')}\n`,
    ...REPORTERS.map((plugin) => `%__transaction_${plugin} %{nil}\n`),
  ];
  return machineOf(ctx).withTempFile('.rpmmacros', [Buffer.from(macros.join(''))], (file) => {
    const home = posix.dirname(file);
    return use(home, { HOME: home, XDG_CONFIG_HOME: home });
  });
}

/** For writing. */
export async function withRealRoot<T>(
  ctx: Context,
  use: (root: ToolRoot) => Promise<T>,
): Promise<T> {
  const host = ctx.use(Host);
  if (host.root === '/') return use({ path: '/', env: {} });
  const [path, found, fallback] = await Promise.all([
    host.realRoot(),
    findDatabase(ctx),
    realPathOf(ctx, DATABASE, { follow: true }),
    refuseLinksOut(ctx, STATE_PATHS),
  ]);
  const database = `/${posix.relative(path, found ?? fallback)}`;
  return withMacros(ctx, database, (_, env) => use({ path, env }));
}

/** For reading: a temporary root that holds only `copies`. */
export function withTempRoot<T>(
  ctx: Context,
  copies: readonly Copy[],
  use: (root: ToolRoot) => Promise<T>,
  signal = ctx.signal,
): Promise<T> {
  return withMacros(ctx, DATABASE, async (home, env) => {
    const path = `${home}/root`;
    const args = copies.flatMap(({ from, to, link }) => [link ? '-Rs' : '-Rp', from, path + to]);
    await readTool(ctx, ['sh', '-ec', `mkdir "$0"${COPY}`, path, ...args], { signal });
    return use({ path, env });
  });
}

/** For rpm's queries. Under a root they get a copy, since SQLite writes beside a file that it reads. */
export async function withDatabase<T>(
  ctx: Context,
  database: string,
  use: (rpm: readonly string[], env: ToolRoot['env']) => Promise<T>,
  signal = ctx.signal,
): Promise<T> {
  if (ctx.use(Host).root === '/') return use(['rpm', `--dbpath=${database}`], {});
  const query = ({ path, env }: ToolRoot): Promise<T> =>
    use(['rpm', `--dbpath=${path}${DATABASE}`], env);
  return withTempRoot(ctx, [{ from: database, to: DATABASE }], query, signal);
}
