import type { Context } from '../../../src/index.js';
import { findKind, groupKind, type Kind } from '../client/discovery.js';
import { at, omit, put, type Json } from '../client/plain-data.js';
import { holds, type Ownership } from './managed-fields.js';
import { listAround, type Place } from './read-object.js';

export const REPLICAS = ['spec', 'replicas'];

export const AUTOSCALER = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };

/**
 * The object to send so that its replicas stay as they are, or undefined if they are to be applied
 * as declared. They stay under an autoscaler, and when they leave the declaration.
 */
export async function keepReplicas(
  ctx: Context,
  place: Place,
  object: Json,
  live: Json,
  ownership: Ownership,
): Promise<Json | undefined> {
  const [declared, current] = [at(object, ...REPLICAS), at(live, ...REPLICAS)];
  if (typeof current !== 'number' || declared === current) return undefined;
  const owned = holds(ownership.own, live, REPLICAS);
  // Left out by their only manager, they would fall back to 1.
  if (declared === undefined) return owned ? put(object, REPLICAS, current) : undefined;
  const autoscaled =
    (await hasAutoscaler(ctx, place)) ??
    ownership.changedBy(live, REPLICAS).includes('kube-controller-manager scale');
  if (!autoscaled) return undefined;
  if (owned) return put(object, REPLICAS, current);
  return { ...object, spec: omit(object.spec as Json, 'replicas') };
}

/** Undefined if this user may not list autoscalers. */
async function hasAutoscaler(ctx: Context, place: Place): Promise<boolean | undefined> {
  const served = place.namespace !== undefined && (await findKind(ctx, AUTOSCALER));
  if (!served) return false;
  const listing = await listAround(ctx, served, place.namespace);
  if (!listing) return undefined;
  return [...listing.values()].some((autoscaler) => {
    const target = at(autoscaler, 'spec', 'scaleTargetRef') as Kind & { name: string };
    return (
      at(autoscaler, 'metadata', 'namespace') === place.namespace &&
      target.name === place.name &&
      groupKind({ ...target, apiVersion: target.apiVersion ?? '' }) === groupKind(place.served)
    );
  });
}
