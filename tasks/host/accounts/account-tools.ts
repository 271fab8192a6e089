import { TrueupError, type Context, type Holding } from '../../../src/index.js';
import { addressOf, realPathOf } from '../system/host.js';
import { accounts, type Database } from './database.js';

export function checkAccountName(name: string): void {
  if (/^[A-Za-z_][\w.-]{0,31}\$?$/.test(name)) return;
  throw new TrueupError('INVALID_VALUE', `${JSON.stringify(name)} cannot name a user or group.`, {
    hint: 'Use up to 32 letters, digits, dots, dashes and underscores, starting with a letter.',
  });
}

export const accountAddress = async (
  ctx: Context,
  database: string,
  name: string,
): Promise<string> => `${addressOf(ctx, await realPathOf(ctx, `/etc/${database}`))}#${name}`;

/** Stands for the list of a user's groups. A user that declares all of them needs it. */
export const groupListAddress = (ctx: Context, user: string): Promise<string> =>
  accountAddress(ctx, 'group', `:${user}`);

/** For `checkDelete`. The tools would delete root wherever it has no process, as under a root. */
export function refuseIfRoot(name: string): void {
  if (name !== 'root') return;
  throw new TrueupError('DELETE_REFUSED', 'It is root, which no system works without.', {
    hint: 'Give it up with trueup forget.',
  });
}

const describeNumber = (database: Database, id: number): string =>
  `${database === 'passwd' ? 'uid' : 'gid'} ${id}`;

/** The uid or gid of an account. Accounts that exist may share one, but the tools make no more such. */
export async function holdingsOfNumber(
  ctx: Context,
  database: Database,
  name: string,
  id: unknown,
): Promise<Holding[]> {
  if (typeof id !== 'number') return [];
  const shared = (await accounts(ctx, database)).get(name)?.[2] === String(id);
  return [{ pool: database, name: describeNumber(database, id), shared }];
}

/** For `CHECK_PLAN`: refuses a new account whose uid or gid is that of one that stays. */
export async function refuseTakenNumber(
  ctx: Context,
  database: Database,
  id: unknown,
  doomed: ReadonlySet<string>,
): Promise<void> {
  if (typeof id !== 'number') return;
  for (const [name, row] of await accounts(ctx, database)) {
    if (Number(row[2]) !== id || doomed.has(await accountAddress(ctx, database, name))) continue;
    throw new TrueupError('OCCUPIED', `${name} has ${describeNumber(database, id)} already.`, {
      hint: `Choose another number, or declare ${name} with { absent: true }.`,
    });
  }
}
