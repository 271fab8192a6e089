import { TrueupError, type Context } from '../../../../src/index.js';
import { ApiError, classifyError } from '../../client/api-error.js';
import { groupKind } from '../../client/discovery.js';
import { objectKey } from '../../client/names.js';
import { listAt, mapRecord, omit, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { isPremature, NO_DRY_RUN } from './prediction.js';
import { exceedsQuota, findQuotaShortage } from '../checks/quota.js';
import { listCovering, type ObjectRef } from '../read-object.js';
import { dryRunCreate } from '../write-object.js';

/** A replacement deletes first, so this throws unless the server would then accept the new object. */
export async function checkSuccessor(
  ctx: Context,
  ref: ObjectRef,
  successor: Json,
  old: Json,
): Promise<void> {
  const error = await dryRunCreate(
    ctx,
    ref,
    withoutHoldingsOf(old, groupKind(ref.served), successor),
  ).then(
    () => undefined,
    (thrown: unknown) => {
      if (thrown instanceof ApiError && classifyError(thrown) !== 'retry') return thrown;
      throw thrown;
    },
  );
  // Quotas are checked last, so with that refusal all else has passed.
  const overQuota = exceedsQuota(error) ? error : undefined;
  const isFinal = error && !overQuota && !NO_DRY_RUN.test(error.message);
  const obstacle = isFinal
    ? error.message
    : ((await findAddressInUse(ctx, ref, successor)) ??
      (await findQuotaShortage(ctx, ref, old, successor, overQuota)));
  if (obstacle === undefined) return;
  // It is checked again once its dependencies are written, and before anything is deleted.
  if (isPremature(ctx))
    return ctx.notice(
      `The cluster would refuse its successor now, unless this run cures that first: ${obstacle}`,
    );
  throw new TrueupError(
    classifyError(error) === 'denied' ? 'ACCESS_DENIED' : 'INVALID_VALUE',
    `Only a new object can have this change, and the cluster would refuse one: ${obstacle}`,
    { hint: 'Nothing was deleted. Correct the declaration, or what refuses it.' },
  );
}

/** A dry run checks that a Service's node ports are free, but not that its address is. */
async function findAddressInUse(
  ctx: Context,
  ref: ObjectRef,
  successor: Json,
): Promise<string | undefined> {
  const wanted = groupKind(ref.served) === 'Service' ? addressesOf(successor) : [];
  if (wanted.length === 0) return undefined;
  const services =
    (await listCovering(ctx, ref.served, undefined)) ??
    (await listCovering(ctx, ref.served, ref.namespace));
  for (const [key, service] of services ?? []) {
    const address = addressesOf(service).find((one) => wanted.includes(one));
    if (address && key !== objectKey(ref.namespace, ref.name))
      return `${address} is already allocated, to the Service ${key}.`;
  }
  return undefined;
}

const addressesOf = ({ spec }: Json): string[] =>
  [valueAt(spec, 'clusterIP'), ...listAt(spec, 'clusterIPs')]
    .flatMap((one) => textAt(one) ?? [])
    .filter((address) => address !== 'None');

/**
 * The successor without what only one object can have, where the old one has it. The server would
 * stop at that, before it has validated the rest.
 */
function withoutHoldingsOf(old: Json, kind: string, successor: Json): Json {
  if (kind === 'PriorityClass.scheduling.k8s.io' && old.globalDefault)
    return omit(successor, 'globalDefault');
  if (kind !== 'Service') return successor;
  const held = new Set([
    ...addressesOf(old),
    ...listAt(old, 'spec', 'ports').map((port) => valueAt(port, 'nodePort')),
    valueAt(old, 'spec', 'healthCheckNodePort'),
  ]);
  const without = (map: unknown, ...keys: string[]): Json =>
    mapRecord(map as Json, (value, key) =>
      keys.includes(key) && [value].flat().some((one) => held.has(one)) ? undefined : value,
    );
  const spec = without(successor.spec ?? {}, 'clusterIP', 'clusterIPs', 'healthCheckNodePort');
  const ports = listAt(spec, 'ports').map((port) => without(port, 'nodePort'));
  return { ...successor, spec: { ...spec, ports } };
}
