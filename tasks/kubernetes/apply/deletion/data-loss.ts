// What deleting or replacing an object means for the data on volumes.
import type { Context } from '../../../../src/index.js';
import { ignoreStatus } from '../../client/api-error.js';
import { findKind, groupKind } from '../../client/discovery.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { listCovering, readObject, type ObjectRef } from '../read-object.js';

/** Warns of each volume that goes, or is left behind, with this object. */
export async function warnOfDataLoss(
  ctx: Context,
  ref: ObjectRef,
  live: Json,
  verb: 'replacing' | 'deleting' = 'replacing',
): Promise<void> {
  const warn = (text: string): void => ctx.notice(`Warning: ${verb} it ${text}`);
  switch (groupKind(ref.served)) {
    case 'PersistentVolumeClaim':
      if (isBound(live)) warn(`gives up ${await describeVolumeOf(ctx, live)}`);
      return;
    case 'PersistentVolume':
      return warn(describeReplacedVolume(ref.name, live));
    case 'StatefulSet.apps':
      return warnOfClaims(ctx, ref, live, warn);
  }
}

const isBound = (claim: Json): boolean =>
  textAt(claim, 'spec', 'volumeName') !== undefined &&
  textAt(claim, 'status', 'phase') !== 'Pending';

const policyOf = (volume: unknown): string | undefined =>
  textAt(volume, 'spec', 'persistentVolumeReclaimPolicy');

async function describeVolumeOf(ctx: Context, claim: Json): Promise<string> {
  const name = textAt(claim, 'spec', 'volumeName')!;
  const served = await findKind(ctx, { apiVersion: 'v1', kind: 'PersistentVolume' });
  const volume =
    served && (await ignoreStatus(readObject(ctx, { served, namespace: undefined, name }), 403));
  const size =
    textAt(claim, 'status', 'capacity', 'storage') ??
    textAt(claim, 'spec', 'resources', 'requests', 'storage');
  const policy = policyOf(volume);
  const fate =
    policy === undefined
      ? 'Its reclaim policy cannot be read. Unless that is Retain, all its data will be lost.'
      : policy === 'Retain'
        ? 'Its reclaim policy is Retain: the data stays on it, but no new claim gets it until its claimRef is removed.'
        : `Its reclaim policy is ${policy}: all its data will be lost.`;
  return `the volume ${name} (${size}). ${fate}`;
}

function describeReplacedVolume(name: string, volume: Json): string {
  const [size, policy] = [textAt(volume, 'spec', 'capacity', 'storage'), policyOf(volume)];
  const fate =
    policy === 'Retain'
      ? 'the data stays in the storage behind it, and a new volume has it only if it names the same storage'
      : 'all its data may be lost';
  const claim = ['namespace', 'name'].map((key) => textAt(volume, 'spec', 'claimRef', key));
  const bound =
    textAt(volume, 'status', 'phase') === 'Bound'
      ? ` The deletion waits until its claim, ${claim.join('/')}, is gone.`
      : '';
  return `deletes the volume ${name} (${size}). Its reclaim policy is ${policy}: ${fate}.${bound}`;
}

/** With `whenDeleted: Delete` the controller makes a StatefulSet the owner of its claims. */
async function warnOfClaims(
  ctx: Context,
  ref: ObjectRef,
  live: Json,
  warn: (text: string) => void,
): Promise<void> {
  const policy = textAt(live, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted');
  const prefixes = listAt(live, 'spec', 'volumeClaimTemplates').map(
    (template) => `${textAt(template, 'metadata', 'name')}-${ref.name}-`,
  );
  if (policy !== 'Delete' || prefixes.length === 0) return;
  const served = await findKind(ctx, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' });
  const claims = served && (await listCovering(ctx, served, ref.namespace));
  if (!claims) return warn('deletes its claims (whenDeleted: Delete), and may lose their data.');
  for (const claim of claims.values()) {
    const name = textAt(claim, 'metadata', 'name') ?? '';
    const isItsOwn =
      valueAt(claim, 'metadata', 'namespace') === ref.namespace &&
      prefixes.includes(name.replace(/\d+$/, ''));
    if (!isItsOwn || !isBound(claim)) continue;
    warn(
      `deletes the claim ${name} (whenDeleted: Delete), and gives up ${await describeVolumeOf(ctx, claim)}`,
    );
  }
}
