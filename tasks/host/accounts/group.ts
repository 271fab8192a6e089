import {
  CHECK_PLAN,
  field,
  FIND_HOLDINGS,
  t,
  Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
} from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { lazily } from '../system/lazily.js';
import {
  accountAddress,
  checkAccountName,
  holdingsOfNumber,
  groupListAddress,
  refuseIfRoot,
  refuseTakenNumber,
} from './account-tools.js';
import { accounts, membersIn } from './database.js';

const tools = lazily(() => import('./run-tools.js'));

/** A local group. Its members are declared on their `User` tasks. */
@task('host.Group')
export class Group extends Task {
  static override readonly sideEffects: boolean = true;

  /** Immutable, because files would stay with the old number. */
  @field(t.integer, { immutable: true }) gid?: number;
  /** Takes its number from the range for system accounts. */
  @field(t.boolean, { createOnly: true }) system?: boolean;

  /** Whether it is to be created, with no task before it that could free its number. */
  #needsFreeNumber = false;

  override locate(ctx: Context): Promise<string> {
    return accountAddress(ctx, 'group', this.name);
  }

  async find(ctx: Context): Promise<Found<Group> | undefined> {
    checkAccountName(this.name);
    const row = (await accounts(ctx, 'group')).get(this.name);
    return row && { gid: Number(row[2]) };
  }

  override [FIND_HOLDINGS](ctx: Context, { gid }: Found<Group>): Promise<Holding[]> {
    return holdingsOfNumber(ctx, 'group', this.name, gid);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Group>): Promise<void> {
    const { gid } = changes.values;
    if (typeof gid === 'number' && gid < 0) throw invalid('gid cannot be negative.');
    this.#needsFreeNumber = !changes.actual && !ctx.mayAppear;
  }

  override async [CHECK_PLAN](ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
    if (this.#needsFreeNumber) await refuseTakenNumber(ctx, 'group', this.gid, doomed);
  }

  async apply(ctx: Context, changes: ChangeSet<Group>): Promise<void> {
    const { changeAccounts, flags } = await tools();
    const options = [
      ...flags({ '--gid': changes.values.gid }),
      ...(this.system ? ['--system'] : []),
    ];
    await changeAccounts(ctx, 'groupadd', [...options, this.name]);
  }

  override async checkDelete(
    ctx: Context,
    { gid }: Found<Group>,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    refuseIfRoot(this.name);
    const primary = [...(await accounts(ctx, 'passwd'))].flatMap(([user, row]) =>
      Number(row[3]) === gid ? user : [],
    );
    // Members come from the group file, since a user of a directory service is not in passwd.
    for (const user of [...primary, ...membersIn((await accounts(ctx, 'group')).get(this.name))]) {
      const address = await accountAddress(ctx, 'passwd', user);
      // A user that declares `groups` leaves the others earlier in the run, so the plan lets it pass.
      // The apply checks again.
      const mayLeave =
        ctx.phase === 'plan' &&
        !primary.includes(user) &&
        ctx.neededBy(await groupListAddress(ctx, user));
      if (mayLeave || doomed.has(address)) continue;
      throw new TrueupError('DELETE_REFUSED', `It still has the user ${user}.`, {
        hint: 'Move that user to another group first.',
      });
    }
  }

  override async delete(ctx: Context): Promise<void> {
    if (await this.find(ctx)) await (await tools()).changeAccounts(ctx, 'groupdel', [this.name]);
  }
}
