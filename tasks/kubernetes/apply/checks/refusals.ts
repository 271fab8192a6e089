// What the refusal of a dry run says about a new object. A `Status` tells few of these cases apart,
// so they go by the server's text.
import type { Context } from '../../../../src/index.js';
import { classifyError, explainRefusal, type ApiError } from '../../client/api-error.js';
import { findKind, groupKind, type ServedKind } from '../../client/discovery.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { isManagedBy } from '../diff/managed-fields.js';
import { listCovering, type ObjectRef } from '../read-object.js';
import { managerOf } from '../write-object.js';

/**
 * - `invalid`: the object is at fault, whatever else the cluster holds.
 * - `held`: it needs something scarce, such as quota or a port, that another object has.
 * - `missing`: it names an account, a class or a role that does not exist.
 * - `rejected`: admission is against it.
 * - `unanswered`: admission could not be asked.
 * - `denied`: this user, or a webhook, allows no dry run.
 * - `transient`: the server should be asked again.
 */
export type Refusal =
  'invalid' | 'held' | 'missing' | 'rejected' | 'unanswered' | 'denied' | 'transient';

const UNANSWERED = /failed calling webhook|conversion webhook|serviceaccount "default" not found/;
const BY_POLICY = /admission webhook ".*" denied|AdmissionPolicy '.*' .*denied/;
const ALLOCATED = /is already allocated/;
const HELD = /exceeded quota|status unknown for quota|\balready\b/;
const MISSING = /" not found$|no PriorityClass with name/;
export const UNDECODABLE = /failed to convert new object/;

export function classifyRefusal(error: ApiError): Refusal {
  const { status, message, causes } = error;
  if (UNANSWERED.test(message)) return 'unanswered';
  if (classifyError(error) === 'denied' || message.includes('does not support dry run'))
    return 'denied';
  if (BY_POLICY.test(message)) return HELD.test(message) ? 'held' : 'rejected';
  if (causes.length > 0 && causes.every((cause) => ALLOCATED.test(cause.message))) return 'held';
  if (explainRefusal(error) !== error || UNDECODABLE.test(message)) return 'invalid';
  if (classifyError(error) === 'retry') return 'transient';
  if (status !== 403 && status !== 404) return 'unanswered';
  if (MISSING.test(message)) return 'missing';
  return HELD.test(message) ? 'held' : 'rejected';
}

/**
 * Whether the run may free what a `held` object needs: the stack has written the quota, or an
 * object that may be the holder. In doubt it may.
 */
export async function mayBeFreed(
  ctx: Context,
  { served, namespace }: ObjectRef,
  object: Json,
  { status }: ApiError,
): Promise<boolean> {
  // A pod's quota is held by the pods of any workload.
  if (groupKind(served) === 'Pod') return true;
  const list = async (kind: ServedKind, scope?: string): Promise<Json[] | undefined> => {
    const found = await listCovering(ctx, kind, scope);
    const isInScope = (one: Json): boolean =>
      scope === undefined || textAt(one, 'metadata', 'namespace') === scope;
    return found && [...found.values()].filter(isInScope);
  };
  const hasOwn = (objects: Json[] | undefined): boolean =>
    objects?.some((one) => isManagedBy(one, managerOf(ctx))) ?? true;
  if (status === 422) {
    const wanted = allocationsOf(object);
    const holds = (one: Json): boolean => allocationsOf(one).some((it) => wanted.includes(it));
    const holders = (await list(served))?.filter(holds);
    return holders?.length === 0 || hasOwn(holders);
  }
  const quotas = await findKind(ctx, { apiVersion: 'v1', kind: 'ResourceQuota' });
  return hasOwn(await list(served, namespace)) || hasOwn(await list(quotas!, namespace));
}

/** The ports and addresses of a Service that no other can have. */
const allocationsOf = ({ spec }: Json): unknown[] =>
  [
    ...listAt(spec, 'ports').map((port) => valueAt(port, 'nodePort')),
    ...listAt(spec, 'clusterIPs'),
    valueAt(spec, 'clusterIP'),
    valueAt(spec, 'healthCheckNodePort'),
  ].filter((one) => one && one !== 'None');
