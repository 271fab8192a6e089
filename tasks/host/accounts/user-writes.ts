// Creates, updates and deletes a user, in steps of which any may be the last before a kill.
import { TrueupError, type ChangeSet, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { changeAccounts, flags, withAccountTools } from './run-tools.js';
import { accounts, idOf, loginOf } from './database.js';
import { applyKeys, type KeyHolder } from './keys/authorized-keys.js';
import { withdrawKeys } from './keys/withdraw.js';
import { isDeclared, knownItems } from './known.js';
import type { Memberships } from './memberships.js';
import { applyPassword, type Password } from './passwords.js';

export type UserFields = KeyHolder & Memberships & Password & { comment?: string; shell?: string };

const commaList = (names: unknown): string => [...new Set(knownItems(names))].join(',');

export async function createUser(
  ctx: Context,
  user: UserFields,
  changes: ChangeSet<UserFields>,
): Promise<void> {
  const { uid, group, groups, extraGroups, comment, home, shell } = changes.values;
  const ownGroup = (await accounts(ctx, 'group')).has(user.name)
    ? ['--gid', user.name]
    : ['--user-group'];
  const createsHome = user.createHome ?? !user.system;
  await changeAccounts(ctx, 'useradd', [
    ...flags({
      '--uid': uid,
      '--gid': group,
      '--groups': commaList(groups ?? extraGroups) || undefined,
      '--comment': comment,
      '--home-dir': home,
      '--shell': shell,
    }),
    ...(group === undefined ? ownGroup : []),
    ...(user.system ? ['--system'] : []),
    createsHome ? '--create-home' : '--no-create-home',
    user.name,
  ]);
  if (createsHome) await warnOfForeignHome(ctx, user.name);
  await applyPassword(ctx, user, changes.values);
  if (!changes.has('authorizedKeys')) return;
  try {
    await applyKeys(ctx, user, await loginOf(ctx, user.name));
  } catch (error) {
    // From a creation, `OCCUPIED` would say that the user is someone else's.
    if (!(error instanceof TrueupError) || error.code !== 'OCCUPIED') throw error;
    throw new TrueupError('TASK_FAILED', error.detail, { hint: error.hint });
  }
}

/** useradd leaves a home that exists as it is, and still succeeds. */
async function warnOfForeignHome(ctx: Context, name: string): Promise<void> {
  const { uid, home } = await loginOf(ctx, name);
  const owner = await ctx
    .use(Host)
    .stat(ctx, home, { follow: true })
    .then(
      (info) => info?.uid,
      () => undefined,
    );
  if ((owner ?? uid) !== uid)
    ctx.notice(`Warning: its home ${home} was there already, and still belongs to uid ${owner}.`);
}

/** The order keeps a way in at every moment: the new home has its keys before the old one loses them. */
export async function updateUser(
  ctx: Context,
  user: UserFields,
  changes: ChangeSet<UserFields>,
): Promise<void> {
  const { group, comment, home, shell } = changes.values;
  const before = await loginOf(ctx, user.name);
  await applyPassword(ctx, user, changes.values);
  if (changes.has('authorizedKeys')) {
    const gid = group === undefined ? before.gid : await idOf(ctx, 'group', group);
    await applyKeys(ctx, user, { uid: before.uid, gid, home: home ?? before.home });
  }
  const adds = changes.has('extraGroups');
  const groups = adds ? changes.members('extraGroups').added : user.groups;
  const options = flags({
    '--gid': group,
    '--groups': adds || changes.has('groups') ? commaList(groups) : undefined,
    '--comment': comment,
    '--home': home,
    '--shell': shell,
  });
  if (options.length > 0)
    await changeAccounts(ctx, 'usermod', [...options, ...(adds ? ['--append'] : []), user.name]);
  if (home !== undefined && isDeclared(user.authorizedKeys)) await withdrawKeys(ctx, before, home);
}

export async function deleteUser(ctx: Context, name: string): Promise<void> {
  if (!(await accounts(ctx, 'passwd')).has(name)) return;
  const gid = (await accounts(ctx, 'group')).get(name)?.[2];
  // The keys go first, since nothing says where they are once the user has gone.
  const restoreKeys = await withdrawKeys(ctx, await loginOf(ctx, name));
  try {
    await withAccountTools(ctx, 'run userdel', async (run) => {
      await run('userdel', [name]);
      // userdel also deletes the group of the user's name, which files or another task may still
      // have. It is restored before another task's new group can take its number.
      if (gid !== undefined) await run('groupadd', ['--force', '--gid', gid, name]);
    });
  } catch (error) {
    if (!ctx.signal.aborted && (await accounts(ctx, 'passwd')).has(name)) await restoreKeys();
    throw error;
  }
}
