import { TrueupError, waitFor, type Context } from '../../../src/index.js';
import { hasStatus, unless } from '../client/api-error.js';
import { isBuiltIn } from './cascade.js';
import { groupKind, pathOf } from '../client/discovery.js';
import { at, listAt, put, textAt, type Json } from '../client/plain-data.js';
import { Kubernetes } from '../client/kubernetes.js';
import { LAST_APPLIED, Ownership } from './managed-fields.js';
import { conditionOf, describeCondition, isTrue } from './readiness.js';
import { objectPath, type Place } from './read-object.js';
import type { ApiRequest } from '../client/transport.js';

/** The annotation that names the stack which created an object. */
export const MARKER = 'trueup/created-by';

/** Each stack is a manager of its own, so two can set different fields of one object. */
export const managerOf = (ctx: Context): string => `trueup/${ctx.stack}`;

const MERGE_PATCH = { method: 'PATCH', contentType: 'application/merge-patch+json' } as const;

function applyCall(ctx: Context, place: Place, object: Json, dryRun?: 'All'): ApiRequest {
  const { served, namespace, name } = place;
  const { apiVersion, kind } = served;
  return {
    method: 'PATCH',
    path: objectPath(place),
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager: managerOf(ctx), force: 'true', fieldValidation: 'Strict', dryRun },
    body: put({ ...object, apiVersion, kind }, ['metadata'], { name, namespace }),
    signal: ctx.signal,
  };
}

/** What the object would be after an apply. Nothing is stored. */
export const dryRun = (ctx: Context, place: Place, object: Json): Promise<Json> =>
  ctx.use(Kubernetes).request(applyCall(ctx, place, object, 'All'));

/**
 * Rejects if the server would refuse this as a new object. It validates and admits one before it
 * finds that the name is taken. Nothing is stored.
 */
export async function dryCreate(ctx: Context, place: Place, object: Json): Promise<void> {
  const { body, signal } = applyCall(ctx, place, object);
  const path = pathOf(place.served, place.namespace);
  const query = { fieldManager: managerOf(ctx), fieldValidation: 'Strict', dryRun: 'All' };
  await unless(ctx.use(Kubernetes).request({ method: 'POST', path, query, body, signal }), 409);
}

/** Creates an object, and never takes one that someone else has made since the plan. */
export async function create(ctx: Context, place: Place, object: Json): Promise<Json> {
  // No object is ever at version 1, and the server ignores the version when it creates one.
  const guarded = isBuiltIn(groupKind(place.served), place.name)
    ? object
    : put(object, ['metadata', 'resourceVersion'], '1');
  try {
    return await ctx.use(Kubernetes).write(ctx, applyCall(ctx, place, guarded));
  } catch (error) {
    if (!hasStatus(error, 409) || !error.message.includes('has been modified')) throw error;
    throw new TrueupError('OCCUPIED', 'Someone else has created it since the plan was made.', {
      hint: 'Plan again.',
    });
  }
}

/** With `echoes`, `object` repeats values of `live`, so it is refused if that has changed. */
export async function update(
  ctx: Context,
  place: Place,
  object: Json,
  live: Json,
  echoes: boolean,
): Promise<Json> {
  const current = await takeOver(ctx, place, live);
  const guards = {
    uid: at(live, 'metadata', 'uid'),
    resourceVersion: echoes ? at(current, 'metadata', 'resourceVersion') : undefined,
  };
  return ctx.use(Kubernetes).write(ctx, applyCall(ctx, place, put(object, ['metadata'], guards)));
}

/** Inherits the fields of `kubectl apply`, and drops its copy of the manifest, secrets and all. */
async function takeOver(ctx: Context, place: Place, live: Json): Promise<Json> {
  const ownership = new Ownership(live, managerOf(ctx));
  if (!ownership.predecessor) return live;
  const metadata = {
    resourceVersion: at(live, 'metadata', 'resourceVersion'),
    managedFields: ownership.afterTakeover(),
    annotations: { [LAST_APPLIED]: null },
  };
  const call = { ...MERGE_PATCH, path: objectPath(place), body: { metadata } };
  return ctx.use(Kubernetes).write(ctx, call);
}

/** Replaces a workload's pods, as `kubectl rollout restart` does. */
export async function restart(ctx: Context, place: Place): Promise<void> {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
  const body = { spec: { template: { metadata: { annotations } } } };
  await ctx.use(Kubernetes).write(ctx, { ...MERGE_PATCH, path: objectPath(place), body });
}

/** Deletes the object of this UID and no other, and waits out its finalizers. */
export async function remove(ctx: Context, place: Place, uid: string): Promise<void> {
  const [cluster, path] = [ctx.use(Kubernetes), objectPath(place)];
  const body = { preconditions: { uid }, propagationPolicy: 'Background' };
  await unless(cluster.write(ctx, { method: 'DELETE', path, body }), 404).catch(async (error) => {
    const replaced = hasStatus(error, 409) && error.message.includes('UID in');
    if (!replaced) throw error;
  });
  await until(ctx, 'it to be deleted', async () => {
    const live = await cluster.get(path, ctx.signal);
    if (textAt(live, 'metadata', 'uid') !== uid) return true;
    const finalizers = ['metadata', 'spec'].flatMap((part) => listAt(live, part, 'finalizers'));
    return finalizers.length > 0
      ? `held by the finalizers ${finalizers.join(', ')}`
      : 'terminating';
  });
}

/** Dependants need this even when the run does not wait for readiness. */
export async function awaitEstablished(ctx: Context, place: Place): Promise<void> {
  await until(ctx, 'it to be Established', async () => {
    const live = await ctx.use(Kubernetes).get(objectPath(place), ctx.signal);
    if (isTrue(conditionOf(live, 'Established'))) return true;
    const names = conditionOf(live, 'NamesAccepted');
    if (!names || isTrue(names)) return 'not yet';
    throw new TrueupError('INVALID_VALUE', `${describeCondition(names)}.`, {
      hint: 'Give it names that no other definition in its group has.',
    });
  });
}

const until = (ctx: Context, what: string, read: () => Promise<true | string>): Promise<unknown> =>
  waitFor(what, read, { until: (state) => state === true, signal: ctx.signal });
