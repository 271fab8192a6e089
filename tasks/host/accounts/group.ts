import {
  field,
  t,
  Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { accountAddress, changeAccounts, checkAccountName, flags } from './account-tools.js';
import { accounts, membersIn } from './database.js';

/** A local group. Its members are declared on their `User` tasks. */
@task('host.Group')
export class Group extends Task {
  static override readonly sideEffects: boolean = true;

  /** Immutable, because files would stay with the old number. */
  @field(t.integer, { immutable: true }) gid?: number;
  /** Takes its number from the range for system accounts. */
  @field(t.boolean, { createOnly: true }) system?: boolean;

  override locate(ctx: Context): Promise<string> {
    return accountAddress(ctx, 'group', this.name);
  }

  async find(ctx: Context): Promise<Found<Group> | undefined> {
    checkAccountName(this.name);
    const row = (await accounts(ctx, 'group')).get(this.name);
    return row && { gid: Number(row[2]) };
  }

  async apply(ctx: Context, changes: ChangeSet<Group>): Promise<void> {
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
    const primary = [...(await accounts(ctx, 'passwd'))].flatMap(([user, row]) =>
      Number(row[3]) === gid ? user : [],
    );
    // Members come from the group file, since a user of a directory service is not in passwd.
    for (const user of [...primary, ...membersIn((await accounts(ctx, 'group')).get(this.name))]) {
      const address = await accountAddress(ctx, 'passwd', user);
      // A declared user may leave the group earlier in the run, so the plan lets it pass. The apply
      // checks again.
      const mayLeave = ctx.phase === 'plan' && !primary.includes(user) && ctx.neededBy(address);
      if (mayLeave || doomed.has(address)) continue;
      throw new TrueupError('DELETE_REFUSED', `It still has the user ${user}.`, {
        hint: 'Move that user to another group first.',
      });
    }
  }

  override async delete(ctx: Context): Promise<void> {
    if (await this.find(ctx)) await changeAccounts(ctx, 'groupdel', [this.name]);
  }
}
