import {
  field,
  isKnown,
  t,
  task,
  TrueupError,
  waitFor,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { createIdempotently, ec2, sharedRead } from '../client/api.js';
import { Ec2Task, type Query } from './ec2-task.js';
import { invalid, unlessDenied, unlessMissing } from '../client/errors.js';
import { tagMap, tagSpecifications, type Tags } from '../base/tags.js';

/** An EBS volume. */
@task('aws.Volume')
export class Volume extends Ec2Task {
  static override readonly sideEffects: boolean = false;

  /** Such as `eu-west-1a`. */
  @field(t.string, { immutable: true }) availabilityZone?: string;
  /** In GiB. It can only grow. */
  @field(t.integer) size?: number;
  /** Such as `gp3`. */
  @field(t.string) volumeType?: string;
  /** For the types whose IOPS can be set. */
  @field(t.integer) iops?: number;
  /** In MiB/s, for the types whose throughput can be set. */
  @field(t.integer) throughput?: number;
  /** Without it, `kmsKeyId`, the snapshot or the account's default decides. */
  @field(t.boolean, { immutable: true }) encrypted?: boolean;
  /** The key's ARN. */
  @field(t.string, { immutable: true }) kmsKeyId?: string;
  /** What a new volume starts from. */
  @field(t.string, { createOnly: true }) snapshotId?: string;
  /** `available` or `in-use` once it is ready. */
  @field(t.string, { output: true }) state?: string;

  protected readonly idFilter = 'volume-id';
  protected override readonly neededToCreate = ['availabilityZone'];

  protected async describe(
    ctx: Context,
    query: Query,
    signal: AbortSignal,
  ): Promise<Found<Volume>[]> {
    const { Volumes = [] } = await ec2(ctx, signal).describeVolumes(query);
    return Volumes.filter(({ State }) => !isDeleted(State)).map((volume) => ({
      id: volume.VolumeId,
      availabilityZone: volume.AvailabilityZone,
      size: volume.Size,
      volumeType: volume.VolumeType,
      iops: volume.Iops,
      throughput: volume.Throughput,
      encrypted: volume.Encrypted,
      kmsKeyId: volume.KmsKeyId,
      state: volume.State,
      tags: tagMap(volume.Tags),
    }));
  }

  protected override async checkFields(ctx: Context, changes: ChangeSet<Volume>): Promise<void> {
    const { size, kmsKeyId, snapshotId, id } = this;
    if (typeof kmsKeyId === 'string' && !/^arn:.*:key\//.test(kmsKeyId)) {
      throw invalid(
        "kmsKeyId must be the key's ARN.",
        'AWS reports the ARN, so an ID or an alias would always look like another key.',
      );
    }
    if (kmsKeyId !== undefined && this.encrypted === false)
      throw invalid('It has a kmsKeyId, but encrypted is false.', 'Leave one of the two out.');
    if (!changes.actual && (size ?? snapshotId ?? id) === undefined)
      throw invalid('It does not exist, and has no size.', 'Declare size or snapshotId.');
    if (size !== undefined && isKnown(size) && size < (changes.actual?.size ?? 0))
      changes.demandReplacement('size', 'a volume cannot shrink');
    // Where the account encrypts by default, each apply would replace it with another encrypted
    // volume.
    if (this.encrypted === false && changes.has('encrypted') && (await encryptsByDefault(ctx))) {
      throw invalid(
        'encrypted is false, but the account encrypts every new volume in this region.',
        'Leave encrypted out, or set it to true.',
      );
    }
  }

  protected create(ctx: Context, tags: Tags): Promise<Found<Volume>> {
    const input = {
      ...capacity(this),
      AvailabilityZone: this.availabilityZone,
      // EC2 refuses a key that comes without this.
      Encrypted: this.encrypted ?? (this.kmsKeyId === undefined ? undefined : true),
      KmsKeyId: this.kmsKeyId,
      SnapshotId: this.snapshotId,
      TagSpecifications: tagSpecifications('volume', tags),
    };
    return createIdempotently(ctx, input, async (request) => {
      const { VolumeId, State } = await ec2(ctx).createVolume(request);
      return { id: VolumeId, hasEnded: isDeleted(State) };
    });
  }

  protected override async update(ctx: Context, _: object, { id }: Found<Volume>): Promise<void> {
    await ec2(ctx).modifyVolume({ VolumeId: id, ...capacity(this) });
    // Until it is past `modifying`, the volume is described as it was.
    const hasTakenEffect = async (): Promise<boolean> => {
      const listed = await unlessMissing(
        ec2(ctx).describeVolumesModifications({ VolumeIds: [id!] }),
      );
      const { ModificationState = 'modifying', StatusMessage } =
        listed?.VolumesModifications?.at(-1) ?? {};
      if (ModificationState !== 'failed') return ModificationState !== 'modifying';
      throw new TrueupError('TASK_FAILED', `AWS could not modify it: ${StatusMessage}`, {
        hint: 'Remove the cause, and apply again.',
      });
    };
    await waitFor('the modification to take effect', hasTakenEffect, { signal: ctx.signal });
  }

  override async isReady(_: Context, { state }: Found<Volume>): Promise<boolean | string> {
    return state === 'available' || state === 'in-use' || `it is ${state}`;
  }

  protected remove(ctx: Context, { id }: Found<Volume>): Promise<unknown> {
    return ec2(ctx).deleteVolume({ VolumeId: id });
  }
}

const isDeleted = (state: string | undefined): boolean =>
  state === 'deleting' || state === 'deleted';

/** Whether the account encrypts every new volume. False if the credentials may not read that. */
async function encryptsByDefault(ctx: Context): Promise<boolean> {
  const read = sharedRead(ctx, 'encryption by default', (signal) =>
    ec2(ctx, signal).getEbsEncryptionByDefault({}),
  );
  return (await unlessDenied(read))?.EbsEncryptionByDefault ?? false;
}

const capacity = ({ size, volumeType, iops, throughput }: Volume): object => ({
  Size: size,
  VolumeType: volumeType,
  Iops: iops,
  Throughput: throughput,
});
