import {
  field,
  t,
  task,
  Task,
  TryAgainLater,
  type ChangeSet,
  type Context,
  type Found,
  type Resource,
} from '../../../src/index.js';
import { s3 } from '../client/api.js';
import { Bucket } from './bucket.js';
import { hasCode, occupied, unlessMissing } from '../client/errors.js';
import { objectAddress, versionsIn, type ObjectVersion } from './object-versions.js';
import { checkOwner } from '../base/tags.js';

/** The marker of an object is in its metadata, which is written and read with the object itself. */
const STACK_METADATA = 'trueup-stack';

/** Settings that have no field, and that PutObject resets unless they are sent again. */
const PRESERVED_ON_WRITE = [
  'Metadata',
  'BucketKeyEnabled',
  'ContentDisposition',
  'ContentEncoding',
  'ContentLanguage',
  'Expires',
  'ServerSideEncryption',
  'SSEKMSKeyId',
  'StorageClass',
  'WebsiteRedirectLocation',
] as const;

/** An S3 object that is small enough to hold in memory. */
@task('aws.BucketObject')
export class BucketObject extends Task {
  /** The bucket that holds it. */
  @field(t.ref(() => Bucket), { identity: true, required: true }) bucket!: Bucket;
  /** Its whole key, such as `config/app.yaml`. */
  @field(t.string, { identity: true, required: true }) key!: string;
  /** Without it, a new object is empty and an existing one keeps what it holds. */
  @field(t.resource) body?: Resource;
  /** Its `Content-Type` header. */
  @field(t.string) contentType?: string;
  /** Its `Cache-Control` header. */
  @field(t.string) cacheControl?: string;

  #location(): { Bucket: string; Key: string } {
    return { Bucket: this.bucket.name, Key: this.key };
  }

  override async locate(): Promise<string> {
    return objectAddress(this.bucket.name, this.key);
  }

  async find(ctx: Context): Promise<(Found<BucketObject> & { stack?: string }) | undefined> {
    const whole = this.body && (await unlessMissing(s3(ctx).getObject(this.#location())));
    const found = this.body ? whole : await unlessMissing(s3(ctx).headObject(this.#location()));
    return (
      found && {
        body: await whole?.Body?.transformToByteArray(),
        contentType: found.ContentType,
        cacheControl: found.CacheControl,
        stack: found.Metadata?.[STACK_METADATA],
      }
    );
  }

  override isMarked(ctx: Context, { stack }: { stack?: string }): boolean {
    return stack === ctx.stack;
  }

  async apply(ctx: Context, { actual, merged }: ChangeSet<BucketObject>): Promise<void> {
    const before = actual && (await s3(ctx).getObject(this.#location()));
    const currentBody = await before?.Body?.transformToByteArray();
    const put = s3(ctx).putObject({
      ...this.#location(),
      ...(before
        ? {
            ...Object.fromEntries(PRESERVED_ON_WRITE.map((key) => [key, before[key]])),
            IfMatch: before.ETag,
          }
        : { Metadata: { [STACK_METADATA]: ctx.stack }, IfNoneMatch: '*' }),
      Body: (await this.body?.bytes()) ?? currentBody ?? new Uint8Array(),
      ContentType: merged.contentType,
      CacheControl: merged.cacheControl,
    });
    await put.catch((error: unknown) => {
      if (!hasCode(error, 'PreconditionFailed')) throw error;
      throw before ? new TryAgainLater('It changed while it was being written.') : occupied();
    });
  }

  override async checkDelete(ctx: Context, { stack }: { stack?: string }): Promise<void> {
    checkOwner(ctx, stack, `its ${STACK_METADATA} metadata`);
  }

  /**
   * In a versioned bucket, the versions that this stack wrote are deleted permanently. Any others
   * are kept.
   */
  override async delete(ctx: Context): Promise<void> {
    const location = this.#location();
    const versions: ObjectVersion[] = [];
    for await (const version of versionsIn(ctx, location.Bucket, location.Key))
      if (version.Key === location.Key) versions.push(version);
    const own: ObjectVersion[] = [];
    for (const version of versions) {
      // A sole version is read as the current object, which does not need s3:GetObjectVersion.
      const VersionId = versions.length > 1 ? version.VersionId : undefined;
      if (!version.isDeleteMarker && (await this.#isOwnVersion(ctx, VersionId))) own.push(version);
    }
    const hasOtherVersions = own.length < versions.length;
    // Add a delete marker first, so that an older foreign version never becomes the current one.
    if (hasOtherVersions && (await unlessMissing(s3(ctx).headObject(location))))
      await s3(ctx).deleteObject(location);
    for (const { VersionId } of own.toReversed()) {
      // While versioning is suspended, the new delete marker has taken the ID `null`.
      if (!hasOtherVersions || VersionId !== 'null')
        await s3(ctx).deleteObject({ ...location, VersionId });
    }
  }

  async #isOwnVersion(ctx: Context, VersionId: string | undefined): Promise<boolean> {
    const head = await unlessMissing(s3(ctx).headObject({ ...this.#location(), VersionId }));
    return head?.Metadata?.[STACK_METADATA] === ctx.stack;
  }
}
