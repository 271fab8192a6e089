import {
  CHECK_PLAN,
  field,
  MAY_CREATE,
  FIND_HOLDINGS,
  PREFER_AFTER,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
  type TaskLookup,
} from '../../../src/index.js';
import { lazily } from '../system/lazily.js';
import {
  accountAddress,
  holdingsOfNumber,
  refuseIfRoot,
  refuseTakenNumber,
} from './account-tools.js';
import { account, findLogin, type Account } from './database.js';
import { Group } from './group.js';
import { groupTasksOf, likelyGroupMakers, noteGroupsToCome } from './memberships.js';

const hooks = lazily(() => import('./user-hooks.js'));

/** A local user. Deleting it removes the stack's keys, and leaves its home, its files and its groups. */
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
  /** In place of `groups`: groups to add to those it has. It stays in one that leaves the list. */
  @field(t.set(t.string)) extraGroups?: string[];
  /** Changing it moves no files. */
  @field(t.string) home?: string;
  /** The absolute path of its login shell. */
  @field(t.string) shell?: string;
  /** Usually the full name. */
  @field(t.string) comment?: string;
  /** A crypt(3) hash, or `*` so that no password is valid. Setting it does not unlock the account. */
  @field(t.string, { secret: true }) passwordHash?: string;
  /** Whether its password is locked, as by `usermod -L`. Its SSH keys still work. */
  @field(t.boolean) locked?: boolean;
  /** Days that must pass between two changes of its password. -1 is no limit. */
  @field(t.integer) passwordMinDays?: number;
  /** Days after which its password has to be changed. -1 is no limit. */
  @field(t.integer) passwordMaxDays?: number;
  /** Days of warning before its password expires. -1 is none. */
  @field(t.integer) passwordWarnDays?: number;
  /** Lines for `~/.ssh/authorized_keys`. One that leaves the list is removed, and others' keys stay. */
  @field(t.set(t.string)) authorizedKeys?: string[];
  /** Removes every key that is not in `authorizedKeys`. */
  @field(t.boolean, { setting: true }) exclusiveKeys?: boolean;
  /** Takes its number from the range for system accounts. */
  @field(t.boolean, { createOnly: true }) system?: boolean;
  /** By default, a home directory is made for all but system users. */
  @field(t.boolean, { createOnly: true }) createHome?: boolean;

  /** Whether it is to be created, with no task before it that could free its number. */
  #needsFreeNumber = false;
  #reaches: ((address: string) => boolean) | undefined;

  override findDependencies(stack: TaskLookup): Task[] {
    noteGroupsToCome(stack, this, User);
    return groupTasksOf(stack, this);
  }

  override [PREFER_AFTER](stack: TaskLookup): Task[] {
    return likelyGroupMakers(stack, this, User);
  }

  override locate(ctx: Context): Promise<string> {
    return accountAddress(ctx, 'passwd', this.name);
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    return (await hooks()).needsOfUser(ctx, this);
  }

  override [FIND_HOLDINGS](ctx: Context, { uid }: Found<User>): Promise<Holding[]> {
    return holdingsOfNumber(ctx, 'passwd', this.name, uid);
  }

  async find(ctx: Context): Promise<Found<User> | undefined> {
    return (await hooks()).findUser(ctx, this);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<User>): Promise<void> {
    const { checkUser, reachOfUpdate } = await hooks();
    await checkUser(ctx, this, changes);
    this.#needsFreeNumber = !changes.actual && !ctx.mayAppear;
    if (changes.changed) this.#reaches = await reachOfUpdate(ctx, this, changes);
  }

  /** @internal An update makes no account. The `apply` of a subclass may make anything. */
  override [MAY_CREATE](other: Task, address: string): boolean {
    if (!this.#reaches || this.apply !== User.prototype.apply) return true;
    return !(other instanceof User || other instanceof Group) && this.#reaches(address);
  }

  override async [CHECK_PLAN](ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
    if (this.#needsFreeNumber) await refuseTakenNumber(ctx, 'passwd', this.uid, doomed);
  }

  async apply(ctx: Context, changes: ChangeSet<User>): Promise<void> {
    await (await hooks()).writeUser(ctx, this, changes);
  }

  // The first signature lets a subclass take every argument of the hook.
  override checkDelete(ctx: Context, actual: object, doomed: ReadonlySet<string>): Promise<void>;
  override async checkDelete(ctx: Context): Promise<void> {
    refuseIfRoot(this.name);
    const login = ctx.phase === 'plan' && (await findLogin(ctx, this.name));
    if (login) await (await hooks()).announceWithdrawal(ctx, login);
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).deleteUser(ctx, this.name);
  }
}
