// A dry run counts a successor on top of the object that it replaces. This counts it instead of that.
import type { Context } from '../../../../src/index.js';
import { hasStatus, type ApiError } from '../../client/api-error.js';
import { findKind, groupKind } from '../../client/discovery.js';
import { textAt, valueAt, type Json } from '../../client/plain-data.js';
import { covers, formatAmount, parseUsage, toUsage, usageOf, type Usage } from './quota-usage.js';
import { listCovering, type ObjectRef } from '../read-object.js';

const EXCEEDED =
  /^\S+ "[^"]*" is forbidden: exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)$/;

export const exceedsQuota = (error: unknown): boolean =>
  hasStatus(error, 403) && EXCEEDED.test(error.message);

interface Quota {
  readonly name: string;
  readonly hard: Usage;
  readonly used: Usage;
  /** What the successor takes, and what the old object gives back. */
  readonly requested: Usage;
  readonly freed: Usage;
}

/** The quotas that the successor counts against. The server's refusal tells of one of them. */
async function quotasFor(
  ctx: Context,
  ref: ObjectRef,
  old: Json,
  successor: Json,
  refusal: ApiError | undefined,
): Promise<Quota[]> {
  const [, refuser, requestedText, usedText, hardText] =
    EXCEEDED.exec(refusal?.message ?? '') ?? [];
  const freed = usageOf(ref.served, old);
  // Admission gives a successor the class or the limits that it leaves out, as it did the old one.
  const storageClassName = valueAt(old, 'spec', 'storageClassName');
  const spec = { storageClassName, ...(successor.spec as Json | undefined) };
  const requested = new Map([
    ...(groupKind(ref.served) === 'Pod' ? freed : []),
    ...usageOf(ref.served, { spec }),
    ...(refuser ? parseUsage(requestedText) : []),
  ]);
  const served = await findKind(ctx, { apiVersion: 'v1', kind: 'ResourceQuota' });
  const listing = served && (await listCovering(ctx, served, ref.namespace));
  const quotas = [...(listing?.values() ?? [])].flatMap((quota): Quota[] => {
    const name = textAt(quota, 'metadata', 'name')!;
    if (textAt(quota, 'metadata', 'namespace') !== ref.namespace) return [];
    if (name !== refuser && !covers(quota, successor)) return [];
    const [hard, used] = [valueAt(quota, 'status', 'hard'), valueAt(quota, 'status', 'used')];
    const gives = covers(quota, old) ? freed : toUsage({});
    return [{ name, hard: toUsage(hard), used: toUsage(used), requested, freed: gives }];
  });
  if (!refuser || quotas.some(({ name }) => name === refuser)) return quotas;
  const [hard, used] = [parseUsage(hardText), parseUsage(usedText)];
  return [...quotas, { name: refuser, hard, used, requested, freed }];
}

/** By namespace, quota and resource: how much more each replacement in the plan will take. */
const plannedGrowth = (ctx: Context): Promise<Map<string, Map<string, bigint>>> =>
  ctx.share('kubernetes quota growth', async () => new Map<string, Map<string, bigint>>());

/** Why a quota would refuse the successor even once the old object is gone, if one would. */
export async function findQuotaShortage(
  ctx: Context,
  ref: ObjectRef,
  old: Json,
  successor: Json,
  refusal: ApiError | undefined,
): Promise<string | undefined> {
  if (ref.namespace === undefined) return undefined;
  const quotas = await quotasFor(ctx, ref, old, successor, refusal);
  const planned = ctx.phase === 'plan' ? await plannedGrowth(ctx) : undefined;
  for (const { name, hard, used, requested, freed } of quotas) {
    for (const [resource, limit] of hard) {
      const wanted = requested.get(resource) ?? 0n;
      if (wanted === 0n) continue;
      const given = freed.get(resource) ?? 0n;
      const key = `${ref.namespace} ${name} ${resource}`;
      const growth = planned?.get(key) ?? new Map<string, bigint>();
      growth.delete(ctx.task);
      const promised = [...growth.values()].reduce((sum, amount) => sum + amount, 0n);
      const left = limit - (used.get(resource) ?? 0n) + given - promised;
      if (wanted > left) {
        const others = promised > 0n ? ' and the other replacements are made' : '';
        return `exceeded quota: ${name}. It needs ${formatAmount(wanted)} of ${resource}, and ${formatAmount(left)} would be left once the old one is gone${others}.`;
      }
      if (wanted > given) planned?.set(key, growth.set(ctx.task, wanted - given));
    }
  }
  return undefined;
}
