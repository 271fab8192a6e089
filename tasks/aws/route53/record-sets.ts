import type { ResourceRecordSet, RRType } from '@aws-sdk/client-route-53';
import { t, type Context } from '../../../src/index.js';
import { sharedRead, route53 } from '../client/api.js';
import { unlessMissing } from '../client/errors.js';

/** Route 53 may hold names that `t.dnsName` refuses. Those equal no declared name. */
export function canonicalName(name: string | undefined): string {
  try {
    return t.dnsName.canonical(name);
  } catch {
    return String(name);
  }
}

export const recordAddress = (
  zoneId: string,
  name: string | undefined,
  type: string | undefined,
): string => `route53://${zoneId}/${canonicalName(name)}/${type}`;

/** The record sets of a zone. With `wanted`, those of that name and type. */
export async function recordSets(
  ctx: Context,
  HostedZoneId: string,
  wanted?: { name: string; type: string },
): Promise<ResourceRecordSet[]> {
  const name = wanted && canonicalName(wanted.name);
  const all = await sharedRead(ctx, `records of ${HostedZoneId}`, async (signal, single) => {
    // Seek only to names that need no escaping. The sort order of the others is uncertain, and a
    // missed record would look absent.
    const one = single && /^[\w.-]+$/.test(name ?? '') && wanted;
    const sets: ResourceRecordSet[] = [];
    let from: object = one
      ? { StartRecordName: name, StartRecordType: one.type as RRType, MaxItems: 1 }
      : {};
    for (;;) {
      const page = await unlessMissing(
        route53(ctx, signal).listResourceRecordSets({ HostedZoneId, ...from }),
      );
      sets.push(...(page?.ResourceRecordSets ?? []));
      if (one || !page?.IsTruncated) return sets;
      from = {
        StartRecordName: page.NextRecordName,
        StartRecordType: page.NextRecordType,
        StartRecordIdentifier: page.NextRecordIdentifier,
      };
    }
  });
  return all.filter(
    (set) => !wanted || (set.Type === wanted.type && canonicalName(set.Name) === name),
  );
}
