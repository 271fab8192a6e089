import type { Context } from '../../../src/index.js';
import { s3 } from '../client/api.js';
import { unlessMissing } from '../client/errors.js';

export interface ObjectVersion {
  readonly Key: string;
  /** The text `null` for what was written without versioning. */
  readonly VersionId: string | undefined;
  readonly isDeleteMarker: boolean;
}

/** In an address, `#` would make the object a part of another. */
export const objectAddress = (bucket: string, key: string): string =>
  `s3://${bucket}/${key.replace(/[%#]/g, encodeURIComponent)}`;

/** Every version and delete marker, a page at a time: a bucket may hold more than memory does. */
export async function* versionsIn(
  ctx: Context,
  Bucket: string,
  Prefix?: string,
): AsyncIterable<ObjectVersion> {
  for (let from = {}; ;) {
    const page = await unlessMissing(s3(ctx).listObjectVersions({ Bucket, Prefix, ...from }));
    for (const { Key = '', VersionId } of page?.Versions ?? [])
      yield { Key, VersionId, isDeleteMarker: false };
    for (const { Key = '', VersionId } of page?.DeleteMarkers ?? [])
      yield { Key, VersionId, isDeleteMarker: true };
    if (!page?.IsTruncated) return;
    from = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
  }
}
