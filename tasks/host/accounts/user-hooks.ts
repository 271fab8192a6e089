// The hooks of a `User` that read or write the host.
import type { ChangeSet, Context, Found } from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { addressOf, Host, realPathOf } from '../system/host.js';
import { accountAddress, checkAccountName, groupListAddress } from './account-tools.js';
import { accounts, nameOf } from './database.js';
import { checkKeys, findKeys, keyFileAddresses } from './keys/authorized-keys.js';
import { isDeclared } from './known.js';
import { namedGroups } from './memberships.js';
import { checkMemberships, findMemberships } from './membership-checks.js';
import { checkPassword, findPassword } from './passwords.js';
import { createUser, updateUser, type UserFields } from './user-writes.js';

export { announceWithdrawal } from './keys/withdraw.js';
export { reachOfUpdate } from './update-reach.js';
export { deleteUser } from './user-writes.js';

/** usermod drops a final slash, and useradd keeps it. */
const withoutFinalSlash = (path = ''): string => path.replace(/(?<=.)\/+$/, '');

export async function needsOfUser(ctx: Context, user: UserFields): Promise<string[]> {
  const home =
    typeof user.home === 'string' ? [addressOf(ctx, await realPathOf(ctx, user.home))] : [];
  const groups = namedGroups(user).map((name) => accountAddress(ctx, 'group', name));
  if (isDeclared(user.groups)) groups.push(groupListAddress(ctx, user.name));
  return [...home, ...(await Promise.all(groups)), ...(await keyFileAddresses(ctx, user))];
}

export async function findUser(
  ctx: Context,
  user: UserFields,
): Promise<Found<UserFields> | undefined> {
  checkAccountName(user.name);
  const row = (await accounts(ctx, 'passwd')).get(user.name);
  if (!row) return undefined;
  const [, , uid, gid, comment, home = '', shell] = row;
  const [group, memberships, password, keys] = await Promise.all([
    nameOf(ctx, 'group', Number(gid), user.group),
    findMemberships(ctx, user),
    findPassword(ctx, user),
    findKeys(ctx, user, { home, uid: Number(uid) }),
  ]);
  const isDeclaredHome =
    typeof user.home === 'string' && withoutFinalSlash(user.home) === withoutFinalSlash(home);
  return {
    uid: Number(uid),
    group,
    ...memberships,
    comment,
    home: isDeclaredHome ? user.home : home,
    shell,
    ...password,
    ...keys,
  };
}

export async function checkUser(
  ctx: Context,
  user: UserFields,
  changes: ChangeSet<UserFields>,
): Promise<void> {
  refuseRemovals(changes);
  checkColumns(changes.values);
  await warnOfMissingShell(ctx, changes);
  await checkMemberships(ctx, user, changes.values);
  await checkPassword(ctx, user, changes);
  await checkKeys(ctx, user, changes);
}

export async function writeUser(
  ctx: Context,
  user: UserFields,
  changes: ChangeSet<UserFields>,
): Promise<void> {
  await (changes.actual ? updateUser(ctx, user, changes) : createUser(ctx, user, changes));
}

/** usermod takes any path, and neither login nor sshd lets in a user whose shell is missing. */
async function warnOfMissingShell(ctx: Context, changes: ChangeSet<UserFields>): Promise<void> {
  const [before, after] = [changes.actual?.shell, changes.values.shell];
  if (!before || typeof after !== 'string' || !after.startsWith('/') || ctx.mayAppear) return;
  const [had, has] = await Promise.all(
    [before, after].map((path) =>
      ctx
        .use(Host)
        .stat(ctx, path, { follow: true })
        .catch(() => undefined),
    ),
  );
  if (had && !has) ctx.notice(`Warning: there is no ${after}, so the user can no longer log in.`);
}

function checkColumns(values: ChangeSet<UserFields>['values']): void {
  for (const [name, value] of Object.entries(values)) {
    if (name !== 'passwordHash' && typeof value === 'string' && /[:\n\0]/.test(value))
      throw invalid(`${name} cannot hold a colon or a line break.`);
    if (typeof value === 'number' && value < (name.endsWith('Days') ? -1 : 0))
      throw invalid(`${name} cannot be ${name.endsWith('Days') ? 'below -1' : 'negative'}.`);
    if (name === 'home' && typeof value === 'string' && !value.startsWith('/'))
      throw invalid('home must be an absolute path.');
    if (name === 'shell' && typeof value === 'string' && /^[^/*]/.test(value))
      throw invalid('shell must be an absolute path.');
  }
}
