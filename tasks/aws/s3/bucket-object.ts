import type { GetObjectAclOutput, HeadObjectOutput } from '@aws-sdk/client-s3';
import {
  field,
  READ_MARKER,
  t,
  task,
  Task,
  TryAgainLater,
  WRITE_MARKER,
  type ChangeSet,
  type Context,
  type Found,
  type Installation,
  type Resource,
} from '../../../src/index.js';
import { s3 } from '../client/api.js';
import { Bucket } from './bucket.js';
import { hasCode, occupied, unlessDenied, unlessMissing } from '../client/errors.js';
import { objectAddress, versionsIn, type ObjectVersion } from './object-versions.js';
import { checkOwner, installationFrom, isThisInstallation, placeTagValue } from '../base/tags.js';

/** The marker of an object is in its metadata, which is written and read with the object itself. */
const STACK_METADATA = 'trueup-stack';
const PLACE_METADATA = 'trueup-place';

const ownerOf = (ctx: Context, { Metadata }: HeadObjectOutput = {}): Installation | undefined =>
  installationFrom(ctx, Metadata?.[STACK_METADATA], Metadata?.[PLACE_METADATA]);

/** The metadata with this installation's marker, in place of any other. */
function withMarker(ctx: Context, metadata: Record<string, string> = {}): Record<string, string> {
  const marked: Record<string, string> = { ...metadata, [STACK_METADATA]: ctx.stack };
  const place = placeTagValue(ctx);
  if (place === undefined) delete marked[PLACE_METADATA];
  else marked[PLACE_METADATA] = place;
  return marked;
}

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

const preserved = (before: HeadObjectOutput): object =>
  Object.fromEntries(PRESERVED_ON_WRITE.map((key) => [key, before[key]]));

const GRANT_HEADERS = {
  GrantFullControl: 'FULL_CONTROL',
  GrantRead: 'READ',
  GrantReadACP: 'READ_ACP',
  GrantWriteACP: 'WRITE_ACP',
};

/** An ACL as a write takes it. The default one is left out, since a bucket without ACLs refuses it. */
function grantHeaders({ Owner, Grants = [] }: GetObjectAclOutput = {}): object {
  if (Grants.every(({ Grantee }) => Grantee?.ID === Owner?.ID)) return {};
  const granteesWith = (permission: string): string[] =>
    Grants.filter(({ Permission }) => Permission === permission).map(({ Grantee }) =>
      Grantee?.URI ? `uri="${Grantee.URI}"` : `id="${Grantee?.ID}"`,
    );
  return Object.fromEntries(
    Object.entries(GRANT_HEADERS).map(([header, permission]) => [
      header,
      granteesWith(permission).join(', ') || undefined,
    ]),
  );
}

const changedMeanwhile = (): TryAgainLater =>
  new TryAgainLater('It changed while it was being written.');

/** An S3 object that is small enough to hold in memory. */
@task('aws.BucketObject')
export class BucketObject extends Task {
  static override readonly sideEffects: boolean = false;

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

  async find(
    ctx: Context,
  ): Promise<(Found<BucketObject> & { stack?: string; place?: string }) | undefined> {
    const whole = this.body && (await unlessMissing(s3(ctx).getObject(this.#location())));
    const found = this.body ? whole : await unlessMissing(s3(ctx).headObject(this.#location()));
    return (
      found && {
        body: await whole?.Body?.transformToByteArray(),
        contentType: found.ContentType,
        cacheControl: found.CacheControl,
        stack: found.Metadata?.[STACK_METADATA],
        place: found.Metadata?.[PLACE_METADATA],
      }
    );
  }

  override isMarked(ctx: Context, actual: { stack?: string; place?: string }): boolean {
    return isThisInstallation(ctx, this[READ_MARKER](ctx, actual));
  }

  override [READ_MARKER](
    ctx: Context,
    { stack, place }: { stack?: string; place?: string },
  ): Installation | undefined {
    return installationFrom(ctx, stack, place);
  }

  /** Metadata changes only by a copy of the object onto itself, which keeps its tags but no ACL. */
  override async [WRITE_MARKER](ctx: Context): Promise<void> {
    const [api, location] = [s3(ctx), this.#location()];
    const before = await api.headObject(location);
    const acl = await unlessDenied(api.getObjectAcl(location));
    const copy = api.copyObject({
      ...location,
      ...preserved(before),
      ...grantHeaders(acl),
      CopySource: `${location.Bucket}/${encodeURIComponent(location.Key)}`,
      CopySourceIfMatch: before.ETag,
      MetadataDirective: 'REPLACE',
      Metadata: withMarker(ctx, before.Metadata),
      ContentType: before.ContentType,
      CacheControl: before.CacheControl,
    });
    await copy.catch((error: unknown) => {
      throw hasCode(error, 'PreconditionFailed') ? changedMeanwhile() : error;
    });
  }

  async apply(ctx: Context, { actual, merged }: ChangeSet<BucketObject>): Promise<void> {
    const before = actual && (await s3(ctx).getObject(this.#location()));
    const currentBody = await before?.Body?.transformToByteArray();
    const put = s3(ctx).putObject({
      ...this.#location(),
      ...(before
        ? { ...preserved(before), IfMatch: before.ETag }
        : { Metadata: withMarker(ctx), IfNoneMatch: '*' }),
      Body: (await this.body?.bytes()) ?? currentBody ?? new Uint8Array(),
      ContentType: merged.contentType,
      CacheControl: merged.cacheControl,
    });
    await put.catch((error: unknown) => {
      if (!hasCode(error, 'PreconditionFailed')) throw error;
      throw before ? changedMeanwhile() : occupied();
    });
  }

  override async checkDelete(
    ctx: Context,
    actual: { stack?: string; place?: string },
  ): Promise<void> {
    checkOwner(ctx, this[READ_MARKER](ctx, actual));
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
    return isThisInstallation(ctx, ownerOf(ctx, head));
  }
}
