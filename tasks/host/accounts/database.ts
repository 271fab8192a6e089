import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { t, TrueupError, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { errorCode } from '../system/paths.js';

/** A user or group, by name or by number. */
export type Account = string | number;
export type Database = 'passwd' | 'group';

export const account = t.custom({
  name: 'account',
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

const SHARE_KEYS = { passwd: 'host passwd', group: 'host group' };

/** Caches the last parse: the files are read again after every write, and have rarely changed. */
const parsed: Partial<Record<Database, { text: string; rows: Rows }>> = {};

/** The accounts in the host's passwd or group file. Under a root, that is the file in the root. */
export function accounts(ctx: Context, database: Database): Promise<Rows> {
  const host = ctx.use(Host);
  return ctx.share(SHARE_KEYS[database], async () => {
    try {
      const path = await host.resolve(ctx, `/etc/${database}`, { follow: true });
      const text = readFileSync(path, 'utf8');
      if (parsed[database]?.text !== text) parsed[database] = { text, rows: parse(text) };
      return parsed[database].rows;
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      return parse('');
    }
  });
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

async function findId(ctx: Context, database: Database, who: Account): Promise<number | undefined> {
  if (isNumeric(who)) return Number(who);
  const id =
    idIn((await accounts(ctx, database)).get(String(who))) ?? (who === 'root' ? 0 : undefined);
  return (
    id ?? (ctx.use(Host).root === '/' ? askNameService(ctx, database, String(who)) : undefined)
  );
}

/** The number of an account, which must exist. */
export async function idOf(ctx: Context, database: Database, who: Account): Promise<number> {
  const id = await findId(ctx, database, who);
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
export async function nameOf(
  ctx: Context,
  database: Database,
  id: number,
  declared: unknown,
): Promise<Account> {
  if (typeof declared === 'string' || typeof declared === 'number') {
    if ((await findId(ctx, database, declared)) === id) return declared;
    if (isNumeric(declared)) return id;
  }
  for (const row of (await accounts(ctx, database)).values()) if (idIn(row) === id) return row[0]!;
  return id;
}
