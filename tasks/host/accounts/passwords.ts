// A user's line in the shadow file: the hash, the lock in front of it, and the ageing.
import { TrueupError, type ChangeSet, type Context, type Task } from '../../../src/index.js';
import { errorCode, invalid } from '../system/errors.js';
import { Host, machineOf, realPathOf } from '../system/host.js';
import { changeAccounts, flags } from './run-tools.js';
import { accounts } from './database.js';
import { isDeclared } from './known.js';

export interface Password {
  passwordHash?: string;
  locked?: boolean;
  passwordMinDays?: number;
  passwordMaxDays?: number;
  passwordWarnDays?: number;
}

type PasswordTask = Task & Password;

const AGEING = ['passwordMinDays', 'passwordMaxDays', 'passwordWarnDays'] as const;
const FIELDS = ['passwordHash', 'locked', ...AGEING] as const;

/** `$ID$…$DIGEST`, for the methods of crypt(5). A DES hash cannot be told from a clear password. */
const HASH = /^\$(\d[abxy]?|g?y|sha1|md5|sm3y?|argon2i?d?)[$,][\w./$=,+-]*\$[\w./+=-]+$/;

const DAY = 24 * 60 * 60 * 1000;

interface Stored {
  /** How many `!` stand before the hash. Each lock by `passwd -l` may add two. */
  readonly locks: number;
  /** Empty for an account that has no password, as useradd leaves it. */
  readonly hash: string;
  /** The day of the last change, and then the columns of `AGEING`. Each is -1 if it is not set. */
  readonly days: readonly number[];
}

/** `fields` names what needs it, for the error. */
async function readShadow(ctx: Context, fields: readonly string[]): Promise<Map<string, string[]>> {
  const path = await realPathOf(ctx, '/etc/shadow', { follow: true });
  const machine = machineOf(ctx);
  try {
    return await ctx.share('host shadow', async () => {
      const lines = (await machine.readFile(path))?.toString().split(/\r?\n/) ?? [];
      // Of two lines for one name, the first counts.
      return new Map(lines.reverse().map((line) => [line.split(':', 1)[0]!, line.split(':')]));
    });
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    throw new TrueupError(
      'ACCESS_DENIED',
      `It takes root rights to read /etc/shadow, which holds ${fields.join(' and ')}.`,
      { hint: 'Run trueup as root, also for a plan. Users without these fields do not need that.' },
    );
  }
}

const declaredFields = (user: Password): string[] =>
  FIELDS.filter((name) => isDeclared(user[name]));

async function readStored(ctx: Context, user: PasswordTask): Promise<Stored> {
  const [users, shadow] = await Promise.all([
    accounts(ctx, 'passwd'),
    readShadow(ctx, declaredFields(user)),
  ]);
  const [, shadowed = '!', ...days] = shadow.get(user.name) ?? [];
  const open = users.get(user.name)?.[1];
  const column = open === undefined || open === 'x' ? shadowed : open;
  const hash = column.replace(/^!+/, '');
  if (hash.startsWith('$')) ctx.mask(hash);
  return {
    locks: column.length - hash.length,
    hash,
    days: [0, 1, 2, 3].map((index) => Number(days[index] || -1)),
  };
}

/** For `find`. It reads the shadow file only if a field needs it, and reports the hash only if declared. */
export async function findPassword(ctx: Context, user: PasswordTask): Promise<Password> {
  if (declaredFields(user).length === 0) return {};
  const { locks, hash, days } = await readStored(ctx, user);
  const [, passwordMinDays, passwordMaxDays, passwordWarnDays] = days;
  const declared = user.passwordHash;
  const isMet = typeof declared === 'string' && declared.trim() === hash;
  return {
    ...(isDeclared(declared) && hash !== '' && { passwordHash: isMet ? declared : hash }),
    locked: locks > 0,
    passwordMinDays,
    passwordMaxDays,
    passwordWarnDays,
  };
}

function checkHash(hash: string): void {
  if (hash === '*' || HASH.test(hash)) return;
  if (hash.startsWith('!'))
    throw invalid('passwordHash cannot start with "!".', 'To lock the account, give locked: true.');
  throw invalid(
    'passwordHash is not a crypt(3) hash.',
    'Make one with mkpasswd or openssl passwd -6. An asterisk alone means that no password is valid.',
  );
}

/** Without a shadow file, the tools would put the hash into /etc/passwd. */
async function requireShadow(ctx: Context, user: string): Promise<void> {
  const host = ctx.use(Host);
  const [shadow, passwd, users] = await Promise.all([
    host.stat(ctx, '/etc/shadow', { follow: true }),
    host.stat(ctx, '/etc/passwd', { follow: true }),
    accounts(ctx, 'passwd'),
  ]);
  if (!passwd || (shadow ? (users.get(user)?.[1] ?? 'x') === 'x' : ctx.mayAppear)) return;
  throw new TrueupError(
    'NOT_FOUND',
    `The host keeps the password of ${user} in /etc/passwd, which all can read, and not in /etc/shadow.`,
    { hint: 'Run pwconv on it first.' },
  );
}

/** For `checkChanges`. */
export async function checkPassword(
  ctx: Context,
  user: PasswordTask,
  changes: Pick<ChangeSet<PasswordTask>, 'values' | 'actual'>,
): Promise<void> {
  const { values, actual } = changes;
  if (typeof user.passwordHash === 'string') checkHash(user.passwordHash.trim());
  if (declaredFields(values).length === 0) return;
  const setsHash = isDeclared(values.passwordHash);
  if (setsHash || AGEING.some((name) => isDeclared(values[name])))
    await requireShadow(ctx, user.name);
  const stored = actual && (await readStored(ctx, user));
  if (values.locked === false && !setsHash && !stored?.hash) {
    throw invalid(
      `locked cannot be false: ${user.name} has no password, so unlocking would let anyone in.`,
      'Give a passwordHash too. With an asterisk for it, no password is valid.',
    );
  }
  if (!stored?.hash) return;
  if (setsHash && stored.locks > 0 && !isDeclared(user.locked))
    ctx.notice('It stays locked, so the new password does not work yet. Give locked: false.');
  const [changedOn = -1] = stored.days;
  const max = values.passwordMaxDays;
  const expires = typeof max === 'number' && max >= 0 && changedOn > 0;
  if (expires && !setsHash && (changedOn + max) * DAY < Date.now()) {
    ctx.notice(
      'Warning: its password is older than passwordMaxDays. A login, also by key, will demand a new one.',
    );
  }
}

/** For `apply`, once the user exists. `values` has the fields that change. */
export async function applyPassword(
  ctx: Context,
  user: PasswordTask,
  values: Password,
): Promise<void> {
  if (declaredFields(values).length === 0) return;
  const { name } = user;
  const { locks, hash } = await readStored(ctx, user);
  if (values.passwordHash !== undefined) {
    // A "!" with no hash after it is how every account starts, so it is no lock to keep.
    const locked = values.locked ?? (hash === '' ? user.locked === true : locks > 0);
    // The lock is written with the hash, so that a locked account is never open for a moment.
    const line = `${name}:${locked ? '!' : ''}${values.passwordHash.trim()}\n`;
    await changeAccounts(ctx, 'chpasswd', ['--encrypted'], line);
  } else if (values.locked === true && locks === 0) {
    await changeAccounts(ctx, 'usermod', ['--lock', name]);
  } else if (values.locked === false && hash !== '') {
    for (let left = locks; left > 0; left--)
      await changeAccounts(ctx, 'usermod', ['--unlock', name]);
  }
  const ageing = flags({
    '--mindays': values.passwordMinDays,
    '--maxdays': values.passwordMaxDays,
    '--warndays': values.passwordWarnDays,
  });
  if (ageing.length > 0) await changeAccounts(ctx, 'chage', [...ageing, name]);
}
