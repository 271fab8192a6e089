import { t, TrueupError, type Context } from '../../../src/index.js';
import { errorCode } from '../system/errors.js';
import { whenReady, type Eventually } from '../system/eventually.js';
import { Host, hostCache, machineOf, type AccountRows, type HostCache } from '../system/host.js';
import { programFailed } from '../system/programs.js';

/** A user or group, by name or by number. */
export type Account = string | number;
export type Database = 'passwd' | 'group';

export const account = t.custom({
  name: 'account',
  neverSecret: true,
  canonical(value: unknown): string {
    const valid =
      typeof value === 'string'
        ? /^[^\s:-][^\n:\0]*$/.test(value)
        : Number.isInteger(value) && (value as number) >= 0;
    if (!valid) throw new Error('must be a name or a numeric ID');
    return String(value);
  },
});

export const isNumeric = (who: Account): boolean => /^\d+$/.test(String(who));

function parse(text: string): AccountRows {
  const rows = new Map<string, string[]>();
  for (const line of text.split(/\r?\n/)) {
    const row = line.split(':');
    if (!row[0] || !isNumeric(row[2] ?? '')) continue;
    const first = rows.get(row[0]);
    if (!first) rows.set(row[0], row);
    // A large group may be split over several lines.
    else if (row.length === 4 && row[2] === first[2]) first[3] += `,${row[3]}`;
  }
  return rows;
}

const idIn = (row: readonly string[] | undefined): number | undefined => row && Number(row[2]);

/** The supplementary members in a line of the group file. */
export const membersIn = (row: readonly string[] | undefined): string[] =>
  row?.[3]?.split(',').filter(Boolean) ?? [];

/** Caches the last parse: the files are read again after every write, and have rarely changed. */
const parsed: Partial<Record<Database, { text: string; rows: AccountRows }>> = {};

/** The accounts in the host's passwd or group file. Under a root, that is the file in the root. */
export const accounts = async (ctx: Context, database: Database): Promise<AccountRows> =>
  accountsIn(ctx, await hostCache(ctx), database);

function accountsIn(ctx: Context, cache: HostCache, database: Database): Eventually<AccountRows> {
  const known = cache.accounts.get(database);
  if (known) return known;
  const reading = readAccounts(ctx, cache, database);
  cache.accounts.set(database, reading);
  reading.then(
    (rows) => cache.accounts.set(database, rows),
    () => cache.accounts.delete(database),
  );
  return reading;
}

async function readAccounts(
  ctx: Context,
  cache: HostCache,
  database: Database,
): Promise<AccountRows> {
  const host = ctx.use(Host);
  const path = await host.realPathWith(ctx, cache, `/etc/${database}`, true);
  const text = (await host.machine.readFile(path))?.toString() ?? '';
  if (parsed[database]?.text !== text) parsed[database] = { text, rows: parse(text) };
  return parsed[database].rows;
}

/** What getent prints, which also knows the accounts of a directory service such as LDAP. */
function askNameService(ctx: Context, database: string, key: string): Promise<string> {
  return ctx.share(`host getent ${database} ${key}`, async (signal) => {
    try {
      const result = await machineOf(ctx).run(['getent', database, key], { signal });
      // getent exits with 2 for an unknown name, and with 1 for a database that its libc lacks.
      if (![0, 2, ...(database === 'initgroups' ? [1] : [])].includes(result.status ?? -1))
        throw programFailed('getent', result);
      return result.stdout;
    } catch (error) {
      // Some systems do not have it.
      if (errorCode(error) === 'NOT_FOUND') return '';
      throw error;
    }
  });
}

const rowFromNameService = async (
  ctx: Context,
  database: Database,
  who: Account,
): Promise<readonly string[] | undefined> =>
  [...parse(await askNameService(ctx, database, String(who))).values()][0];

/** Whether an account has this number. `idOf` takes any number. */
export async function hasNumber(ctx: Context, database: Database, id: number): Promise<boolean> {
  if ([...(await accounts(ctx, database)).values()].some((row) => idIn(row) === id)) return true;
  return ctx.use(Host).root === '/' && (await rowFromNameService(ctx, database, id)) !== undefined;
}

/** The groups that list a user as a member. */
export const groupsWith = (groups: AccountRows, user: string): string[] =>
  [...groups].flatMap(([name, row]) => (membersIn(row).includes(user) ? name : []));

/** What a process needs to run as a user. */
export interface Login {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  /** All of its groups, with `gid` first. */
  readonly groups: readonly number[];
  /** As on the host, so not a real path. */
  readonly home: string;
  readonly shell: string;
}

/** Undefined if the host has no such user. Of several users with one number, it is the first. */
export async function findLogin(ctx: Context, who: Account): Promise<Login | undefined> {
  const [users, groups] = await Promise.all([accounts(ctx, 'passwd'), accounts(ctx, 'group')]);
  const local = isNumeric(who)
    ? [...users.values()].find((row) => idIn(row) === Number(who))
    : users.get(String(who));
  const hasNameService = ctx.use(Host).root === '/';
  const row =
    local ??
    (hasNameService ? await rowFromNameService(ctx, 'passwd', who) : undefined) ??
    (['root', '0'].includes(String(who)) ? ['root', 'x', '0', '0', '', '/root'] : undefined);
  if (!row) return undefined;
  const [name = '', , uid, gid, , home, shell] = row;
  const remote = !local && hasNameService ? await askNameService(ctx, 'initgroups', name) : '';
  const ids = [
    gid,
    ...groupsWith(groups, name).map((group) => groups.get(group)?.[2]),
    ...remote.slice(name.length).split(/\s+/).filter(isNumeric),
  ];
  return {
    name,
    uid: Number(uid),
    gid: Number(gid),
    groups: [...new Set(ids.map(Number))],
    home: home || '/',
    shell: shell || '/bin/sh',
  };
}

/** As `findLogin`, for a user that must exist. */
export async function loginOf(ctx: Context, who: Account): Promise<Login> {
  const login = await findLogin(ctx, who);
  if (login) return login;
  throw new TrueupError('NOT_FOUND', `The host has no user ${who}.`, {
    hint: 'Correct the name, or create the user in a task that this one comes after.',
  });
}

/** The number of an account. It is a promise only if the name is not in the host's files. */
function findId(
  ctx: Context,
  rows: AccountRows,
  database: Database,
  who: Account,
): Eventually<number | undefined> {
  if (isNumeric(who)) return Number(who);
  const id = idIn(rows.get(String(who))) ?? (who === 'root' ? 0 : undefined);
  if (id !== undefined || ctx.use(Host).root !== '/') return id;
  return rowFromNameService(ctx, database, who).then(idIn);
}

/** The number of an account, which must exist. */
export async function idOf(ctx: Context, database: Database, who: Account): Promise<number> {
  const id = await findId(ctx, await accounts(ctx, database), database, who);
  if (id !== undefined) return id;
  throw new TrueupError(
    'NOT_FOUND',
    `The host has no ${database === 'passwd' ? 'user' : 'group'} ${who}.`,
    {
      hint: 'Correct the name, give a numeric ID, or create the account in a task that this one comes after.',
    },
  );
}

/** The name to report for an ID. One ID may have several names, so `declared` is preferred. */
export const nameOf = async (
  ctx: Context,
  database: Database,
  id: number,
  declared: unknown,
): Promise<Account> => nameIn(ctx, await hostCache(ctx), database, id, declared);

/** As `nameOf`. It is a promise only if something has yet to be read. */
export function nameIn(
  ctx: Context,
  cache: HostCache,
  database: Database,
  id: number,
  declared: unknown,
): Eventually<Account> {
  return whenReady(accountsIn(ctx, cache, database), (rows) => {
    const firstName = (): Account => {
      for (const [name, row] of rows) if (idIn(row) === id) return name;
      return id;
    };
    if (typeof declared !== 'string' && typeof declared !== 'number') return firstName();
    return whenReady(findId(ctx, rows, database, declared), (declaredId) =>
      declaredId === id ? declared : isNumeric(declared) ? id : firstName(),
    );
  });
}
