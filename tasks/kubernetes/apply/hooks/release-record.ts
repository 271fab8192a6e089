// What the cluster holds about the hooks of a release: a ConfigMap for each side.
import { TrueupError, type Context } from '../../../../src/index.js';
import { textAt, type Json } from '../../client/plain-data.js';
import { markerOf, withMarker } from '../marker.js';
import { resolveRef, type ObjectName } from '../object-name.js';
import { ObjectWriter } from '../object-writer.js';
import { readObject } from '../read-object.js';
import { remove } from '../write-object.js';

export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };

export interface ReleaseRecord {
  /** A digest, without secrets, of the hooks and the names of the objects that were last applied. */
  readonly revision: string;
  /** The pre-install hooks have run, and the post-install hooks have not. */
  readonly installing: boolean;
  /** Some of the release's objects, by kind and name. They tell whether it is still there. */
  readonly witnesses: readonly Json[];
  /** Some of all its objects, as `Kind.group/namespace/name`. If one is still declared, it stays. */
  readonly members: readonly string[];
  /** Kept so that a destroy can run them without the chart. */
  readonly deleteHooks: readonly Json[];
  /** The delete hooks hold secrets, so they are in a Secret of the same name. */
  readonly hasSecrets: boolean;
}

export async function readLive(ctx: Context, name: ObjectName): Promise<Json | undefined> {
  const ref = await resolveRef(ctx, name);
  return ref && readObject(ctx, ref);
}

export async function readRecord(
  ctx: Context,
  name: ObjectName,
): Promise<ReleaseRecord | undefined> {
  const live = await readLive(ctx, name);
  if (!live) return undefined;
  try {
    const record = JSON.parse(textAt(live, 'data', 'record') ?? '') as ReleaseRecord;
    if (![record?.witnesses, record?.members, record?.deleteHooks].every(Array.isArray))
      throw new SyntaxError();
    if (!record.hasSecrets) return record;
    const stored = textAt(await readLive(ctx, { ...name, kind: SECRET }), 'data', 'deleteHooks');
    const text = stored === undefined ? '[]' : Buffer.from(stored, 'base64').toString();
    return { ...record, deleteHooks: JSON.parse(text) as Json[] };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new TrueupError('INVALID_VALUE', `The ConfigMap ${name.name} holds no record of hooks.`, {
      hint: 'If it was damaged, delete it: the next apply writes it again. Else rename the release.',
    });
  }
}

/** `before` is the record as it was last read. */
export async function writeRecord(
  ctx: Context,
  name: ObjectName,
  record: ReleaseRecord,
  before: ReleaseRecord | undefined,
): Promise<Json> {
  const { hasSecrets, deleteHooks } = record;
  const data = { record: JSON.stringify({ ...record, ...(hasSecrets && { deleteHooks: [] }) }) };
  const written = await put(ctx, name, { data });
  if (hasSecrets) {
    const owner = { ...CONFIG_MAP, name: name.name, uid: textAt(written, 'metadata', 'uid') };
    await put(
      ctx,
      { ...name, kind: SECRET },
      {
        metadata: { ownerReferences: [owner] },
        data: { deleteHooks: Buffer.from(JSON.stringify(deleteHooks)).toString('base64') },
      },
    );
  } else if (before?.hasSecrets) await removeSecret(ctx, name);
  return written;
}

async function put(ctx: Context, name: ObjectName, contents: Json): Promise<Json> {
  const live = await readLive(ctx, name);
  const object = withMarker(contents, live ? markerOf(live) : ctx.installation);
  return new ObjectWriter().write(ctx, name, { object, repeatsLiveValues: false }, live);
}

export async function removeSecret(ctx: Context, name: ObjectName): Promise<void> {
  const ref = await resolveRef(ctx, { ...name, kind: SECRET });
  const live = ref && (await readObject(ctx, ref));
  if (live && markerOf(live)) await remove(ctx, ref, textAt(live, 'metadata', 'uid') ?? '');
}
