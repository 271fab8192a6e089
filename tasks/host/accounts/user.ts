import {
  field,
  isKnown,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type TaskLookup,
} from '../../../src/index.js';
import { accountAddress, changeAccounts, checkAccountName, flags } from './account-tools.js';
import { account, accounts, idOf, isNumeric, membersIn, nameOf, type Account } from './database.js';
import { Group } from './group.js';
import { addressOf, Host } from '../system/host.js';
import { invalid, refuseRemovals } from '../system/errors.js';

/** usermod drops a final slash, and useradd keeps it. */
const withoutFinalSlash = (path = ''): string => path.replace(/(?<=.)\/+$/, '');

/** A local user. Deleting it leaves its home directory, its files and its groups. */
@task('host.User')
export class User extends Task {
  static override readonly sideEffects: boolean = true;

  /** Immutable, because files would stay with the old number. */
  @field(t.integer, { immutable: true }) uid?: number;
  /**
   * The primary group. Without it, a new user gets a group of its own name. On a change, the files
   * in its home that have the old group get the new one.
   */
  @field(account) group?: Account;
  /** All of its supplementary groups, by name. */
  @field(t.set(t.string)) groups?: string[];
  /** Changing it moves no files. */
  @field(t.string) home?: string;
  /** The absolute path of its login shell. */
  @field(t.string) shell?: string;
  /** Usually the full name. */
  @field(t.string) comment?: string;
  /** Takes its number from the range for system accounts. */
  @field(t.boolean, { createOnly: true }) system?: boolean;
  /** By default, a home directory is made for all but system users. */
  @field(t.boolean, { createOnly: true }) createHome?: boolean;

  override findDependencies(stack: TaskLookup): Task[] {
    const wanted: unknown[] = [
      this.group ?? this.name,
      ...(Array.isArray(this.groups) ? this.groups : []),
    ];
    return stack
      .all(Group)
      .filter(({ name, gid }) => wanted.includes(name) || wanted.includes(gid ?? name));
  }

  override locate(ctx: Context): Promise<string> {
    return accountAddress(ctx, 'passwd', this.name);
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const groups = [this.group, ...(isKnown(this.groups) ? (this.groups ?? []) : [])].filter(
      (name) => typeof name === 'string',
    );
    const home =
      typeof this.home === 'string' ? [addressOf(await ctx.use(Host).resolve(ctx, this.home))] : [];
    return [
      ...home,
      ...(await Promise.all(groups.map((name) => accountAddress(ctx, 'group', name)))),
    ];
  }

  async find(ctx: Context): Promise<Found<User> | undefined> {
    checkAccountName(this.name);
    const row = (await accounts(ctx, 'passwd')).get(this.name);
    if (!row) return undefined;
    const [, , uid, gid, comment, home, shell] = row;
    const memberships = [...(await accounts(ctx, 'group'))].filter(([, line]) =>
      membersIn(line).includes(this.name),
    );
    const group = await nameOf(ctx, 'group', Number(gid), this.group);
    return {
      uid: Number(uid),
      group,
      groups: memberships.map(([name]) => name),
      comment,
      home:
        typeof this.home === 'string' && withoutFinalSlash(this.home) === withoutFinalSlash(home)
          ? this.home
          : home,
      shell,
    };
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<User>): Promise<void> {
    const { values } = changes;
    refuseRemovals(changes);
    for (const [name, value] of Object.entries(values)) {
      if (typeof value === 'string' && /[:\n]/.test(value))
        throw invalid(`${name} cannot hold a colon or a line break.`);
      if (typeof value === 'number' && value < 0) throw invalid(`${name} cannot be negative.`);
      if (name === 'home' && typeof value === 'string' && !value.startsWith('/'))
        throw invalid('home must be an absolute path.');
      if (name === 'shell' && typeof value === 'string' && /^[^/*]/.test(value))
        throw invalid('shell must be an absolute path.');
    }
    if (!isKnown(values)) return;
    const notAName = [...(values.groups ?? [])].find(
      (name) => isNumeric(name) || /^-|^$|,/.test(name),
    );
    if (notAName !== undefined)
      throw invalid(
        `groups cannot hold ${JSON.stringify(notAName)}.`,
        'List each group by its name.',
      );
    if (ctx.provisional) return;
    for (const group of [values.group ?? [], values.groups ?? []].flat())
      await idOf(ctx, 'group', group);
  }

  async apply(ctx: Context, changes: ChangeSet<User>): Promise<void> {
    const { uid, group, comment, home, shell } = changes.values;
    const groups = changes.has('groups') ? [...(this.groups ?? [])].join(',') : undefined;
    const options = flags({
      '--gid': group,
      '--groups': groups,
      '--comment': comment,
      '--home': home,
      '--shell': shell,
    });
    if (changes.actual) return changeAccounts(ctx, 'usermod', [...options, this.name]);

    const ownGroup = (await accounts(ctx, 'group')).has(this.name)
      ? ['--gid', this.name]
      : ['--user-group'];
    await changeAccounts(ctx, 'useradd', [
      ...flags({
        '--uid': uid,
        '--gid': group,
        '--groups': groups || undefined,
        '--comment': comment,
        '--home-dir': home,
        '--shell': shell,
      }),
      ...(group === undefined ? ownGroup : []),
      ...(this.system ? ['--system'] : []),
      (this.createHome ?? !this.system) ? '--create-home' : '--no-create-home',
      this.name,
    ]);
  }

  override async delete(ctx: Context): Promise<void> {
    if (!(await this.find(ctx))) return;
    const gid = (await accounts(ctx, 'group')).get(this.name)?.[2];
    await changeAccounts(ctx, 'userdel', [this.name]);
    // userdel also deletes the group of the user's name. Another task may declare it, so restore
    // it.
    if (gid !== undefined)
      await changeAccounts(ctx, 'groupadd', ['--force', '--gid', gid, this.name]);
  }
}
