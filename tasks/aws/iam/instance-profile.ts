import { field, t, task, TrueupError, type Context, type Found } from '../../../src/index.js';
import { ec2, globalAddress, iam } from '../client/api.js';
import { unlessMissing } from '../client/errors.js';
import { checkText, FORMS } from '../base/limits.js';
import { Role } from './role.js';
import { TaggedTask } from '../base/tagged-task.js';
import { tagList, tagMap, type Tags } from '../base/tags.js';

const LIVE_STATES = ['pending', 'running', 'stopping', 'stopped'];

/** An instance profile with the task's name. */
@task('aws.InstanceProfile')
export class InstanceProfile extends TaggedTask {
  static override readonly sideEffects: boolean = false;

  /** The one role that it holds. */
  @field(t.ref(() => Role)) role?: Role;
  /** Such as `/team/`. A new one has `/` without it. */
  @field(t.string, { immutable: true }) path?: string;
  /** Assigned by AWS. */
  @field(t.string, { output: true }) arn?: string;

  protected override readonly nameForm = FORMS.instanceProfileName;

  override locate(ctx: Context): Promise<string> {
    return globalAddress(ctx, `instance-profile/${this.name.toLowerCase()}`);
  }

  /** IAM's listing of profiles leaves out their tags, so each is read by itself. */
  async find(ctx: Context): Promise<Found<InstanceProfile> | undefined> {
    const read = iam(ctx).getInstanceProfile({ InstanceProfileName: this.name });
    const found = (await unlessMissing(read))?.InstanceProfile;
    if (!found) return undefined;
    const { Roles, Path: path, Arn: arn, Tags } = found;
    return { role: Roles?.[0]?.RoleId, path, arn, tags: tagMap(Tags) };
  }

  protected override checkFields(): void {
    checkText('path', this.path, FORMS.iamPath);
  }

  protected async create(ctx: Context, tags: Tags): Promise<void> {
    const input = { InstanceProfileName: this.name, Path: this.path, Tags: tagList(tags) };
    await iam(ctx).createInstanceProfile(input);
  }

  protected override async update(ctx: Context): Promise<void> {
    await this.#removeRoles(ctx);
    if (!this.role) return;
    const input = { InstanceProfileName: this.name, RoleName: this.role.name };
    await iam(ctx).addRoleToInstanceProfile(input);
  }

  async #removeRoles(ctx: Context): Promise<void> {
    const InstanceProfileName = this.name;
    const { InstanceProfile } = await iam(ctx).getInstanceProfile({ InstanceProfileName });
    for (const { RoleName } of InstanceProfile?.Roles ?? [])
      await unlessMissing(
        iam(ctx).removeRoleFromInstanceProfile({ InstanceProfileName, RoleName }),
      );
  }

  protected setTags(ctx: Context, tags: Tags): Promise<unknown> {
    return iam(ctx).tagInstanceProfile({ InstanceProfileName: this.name, Tags: tagList(tags) });
  }

  protected removeTags(ctx: Context, TagKeys: string[]): Promise<unknown> {
    return iam(ctx).untagInstanceProfile({ InstanceProfileName: this.name, TagKeys });
  }

  /**
   * Refuses while an instance uses the profile. IAM would allow it, and cut off its credentials.
   */
  protected async remove(ctx: Context, { arn }: Found<InstanceProfile>): Promise<void> {
    const { Reservations = [] } = await ec2(ctx).describeInstances({
      Filters: [{ Name: 'instance-state-name', Values: LIVE_STATES }],
      MaxResults: 1000,
    });
    const instance = Reservations.flatMap(({ Instances = [] }) => Instances).find(
      ({ IamInstanceProfile }) => IamInstanceProfile?.Arn === arn,
    );
    if (instance) {
      throw new TrueupError('DELETE_REFUSED', `The instance ${instance.InstanceId} uses it.`, {
        hint: 'Replace that instance, or give it another profile.',
      });
    }
    await this.#removeRoles(ctx);
    await iam(ctx).deleteInstanceProfile({ InstanceProfileName: this.name });
  }
}
