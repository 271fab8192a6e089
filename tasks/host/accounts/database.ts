import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { t, TrueupError, type Context } from '../../../src/index.js';
import { Host, hostCache, type HostCache } from '../system/host.js';
import { errorCode } from '../system/paths.js';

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

/** The lines of a passwd or group file, by name, each split into its columns. */
type Rows = ReadonlyMap<string, readonly string[]>;

function parse(text: string): Rows {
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
const parsed: Partial<Record<Database, { text: string; rows: Rows }>> = {};

/** The accounts in the host's passwd or group file. Under a root, that is the file in the root. */
export const accounts = async (ctx: Context, database: Database): Promise<Rows> =>
  accountsIn(ctx, await hostCache(ctx), database);

function accountsIn(ctx: Context, cache: HostCache, database: Database): Rows {
  const host = ctx.use(Host);
  let rows = cache.accounts.get(database);
  if (rows) return rows;
  try {
    const text = readFileSync(host.resolveWith(ctx, cache, `/etc/${database}`, true), 'utf8');
    if (parsed[database]?.text !== text) parsed[database] = { text, rows: parse(text) };
    rows = parsed[database].rows;
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    rows = parse('');
  }
  cache.accounts.set(database, rows);
  return rows;
}

/** Looks an account up with getent, which also finds those of a directory service such as LDAP. */
function askNameService(
  ctx: Context,
  database: Database,
  name: string,
): Promise<number | undefined> {
  return ctx.share(`host getent ${database} ${name}`, async (signal) => {
    try {
      const { stdout } = await promisify(execFile)('getent', [database, name], { signal });
      return idIn([...parse(stdout).values()][0]);
    } catch (error) {
      // getent exits with 2 for an unknown name, and some systems do not have it.
      if (['2', 'ENOENT'].includes(String(errorCode(error)))) return undefined;
      throw error;
    }
  });
}

/** The number of an account. It is a promise only if the name is not in the host's files. */
function findId(
  ctx: Context,
  cache: HostCache,
  database: Database,
  who: Account,
): number | undefined | Promise<number | undefined> {
  if (isNumeric(who)) return Number(who);
  const id =
    idIn(accountsIn(ctx, cache, database).get(String(who))) ?? (who === 'root' ? 0 : undefined);
  return (
    id ?? (ctx.use(Host).root === '/' ? askNameService(ctx, database, String(who)) : undefined)
  );
}

/** The number of an account, which must exist. */
export async function idOf(ctx: Context, database: Database, who: Account): Promise<number> {
  const id = await findId(ctx, await hostCache(ctx), database, who);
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

/** As `nameOf`. It is a promise only if the declared name is not in the host's files. */
export function nameIn(
  ctx: Context,
  cache: HostCache,
  database: Database,
  id: number,
  declared: unknown,
): Account | Promise<Account> {
  const firstName = (): Account => {
    for (const [name, row] of accountsIn(ctx, cache, database)) if (idIn(row) === id) return name;
    return id;
  };
  if (typeof declared !== 'string' && typeof declared !== 'number') return firstName();
  const choose = (declaredId: number | undefined): Account =>
    declaredId === id ? declared : isNumeric(declared) ? id : firstName();
  const declaredId = findId(ctx, cache, database, declared);
  return declaredId instanceof Promise ? declaredId.then(choose) : choose(declaredId);
}
