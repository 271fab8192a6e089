import type { Context } from '../../../../src/index.js';
import { findKind, groupKind, type Kind } from '../../client/discovery.js';
import { mergeAt, omit, valueAt, type Json } from '../../client/plain-data.js';
import { containsPath } from './field-set.js';
import type { FieldManager, ManagedFields } from './managed-fields.js';
import { listCovering, type ObjectRef } from '../read-object.js';

export const REPLICAS = ['spec', 'replicas'];

export const AUTOSCALER = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };

/**
 * The object to send so that its replicas stay as they are, or undefined if they are to be applied
 * as declared. They stay if an autoscaler targets the object, or if they are no longer declared.
 */
export async function keepReplicas(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  live: Json,
  managedFields: ManagedFields,
): Promise<Json | undefined> {
  const [declared, current] = [valueAt(object, ...REPLICAS), valueAt(live, ...REPLICAS)];
  if (typeof current !== 'number' || declared === current) return undefined;
  const managed = containsPath(managedFields.own, live, REPLICAS);
  if (current === 0) await noticeIfSwitchedOff(ctx, ref);
  // If their only manager left the replicas out, the server would reset them to 1.
  if (declared === undefined) return managed ? mergeAt(object, REPLICAS, current) : undefined;
  const autoscalers = await autoscalersOf(ctx, ref);
  const autoscaled = autoscalers
    ? autoscalers.length > 0
    : managedFields.changedBy(live, REPLICAS).some(isAutoscaler);
  if (!autoscaled) return undefined;
  if (managed) return mergeAt(object, REPLICAS, current);
  return { ...object, spec: omit(object.spec as Json, 'replicas') };
}

const isAutoscaler = ({ name, subresource }: FieldManager): boolean =>
  name === 'kube-controller-manager' && subresource === 'scale';

/** An autoscaler takes 0 replicas for a pause, unless it may scale to 0 itself. */
async function noticeIfSwitchedOff(ctx: Context, ref: ObjectRef): Promise<void> {
  const [autoscaler] = (await autoscalersOf(ctx, ref)) ?? [];
  const minimum = Number(valueAt(autoscaler, 'spec', 'minReplicas') ?? 1);
  if (!autoscaler || minimum === 0) return;
  const target = `${groupKind(ref.served).toLowerCase()}/${ref.name}`;
  ctx.notice(
    `It has 0 replicas, and its autoscaler does not scale up from 0, so it stays off. To start it: kubectl scale ${target} --namespace ${ref.namespace} --replicas ${minimum}`,
  );
}

/** Undefined if this user may not list autoscalers. */
async function autoscalersOf(ctx: Context, ref: ObjectRef): Promise<Json[] | undefined> {
  const served = ref.namespace !== undefined && (await findKind(ctx, AUTOSCALER));
  if (!served) return [];
  const listing = await listCovering(ctx, served, ref.namespace);
  if (!listing) return undefined;
  return [...listing.values()].filter((autoscaler) => {
    const target = valueAt(autoscaler, 'spec', 'scaleTargetRef') as Kind & { name: string };
    return (
      valueAt(autoscaler, 'metadata', 'namespace') === ref.namespace &&
      target.name === ref.name &&
      groupKind({ ...target, apiVersion: target.apiVersion ?? '' }) === groupKind(ref.served)
    );
  });
}
