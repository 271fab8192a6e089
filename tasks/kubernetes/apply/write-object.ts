import { TrueupError, waitFor, type Context } from '../../../src/index.js';
import { hasStatus, ignoreStatus } from '../client/api-error.js';
import { groupKind, pathOf } from '../client/discovery.js';
import { Kubernetes } from '../client/kubernetes.js';
import { listAt, mergeAt, textAt, type Json } from '../client/plain-data.js';
import type { ApiRequest } from '../client/transport.js';
import { isBuiltIn } from './cascade.js';
import { LAST_APPLIED, ManagedFields } from './managed-fields.js';
import { MARKER, markerOf, PLACE_MARKER, withMarker } from './marker.js';
import { objectPath, type ObjectRef } from './read-object.js';
import { conditionOf, describeCondition, isTrue } from './readiness.js';

/** Each stack is a manager of its own, so two can set different fields of one object. */
export const managerOf = (ctx: Context): string => `trueup/${ctx.stack}`;

/** How often an update is sent before a conflict is left to the engine's retries. */
const UPDATE_ATTEMPTS = 5;

const MERGE_PATCH = { method: 'PATCH', contentType: 'application/merge-patch+json' } as const;

function applyRequest(ctx: Context, ref: ObjectRef, object: Json, dryRun?: 'All'): ApiRequest {
  const { served, namespace, name } = ref;
  const { apiVersion, kind } = served;
  return {
    method: 'PATCH',
    path: objectPath(ref),
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager: managerOf(ctx), force: 'true', fieldValidation: 'Strict', dryRun },
    body: mergeAt({ ...object, apiVersion, kind }, ['metadata'], { name, namespace }),
    signal: ctx.signal,
  };
}

/** What the object would be after an apply. Nothing is stored. */
export const dryRunApply = (ctx: Context, ref: ObjectRef, object: Json): Promise<Json> =>
  ctx.use(Kubernetes).request(applyRequest(ctx, ref, object, 'All'));

/**
 * Rejects if the server would refuse this as a new object. Validation and admission run before the
 * check for a name in use, so status 409 means that both passed. Nothing is stored.
 */
export async function dryRunCreate(ctx: Context, ref: ObjectRef, object: Json): Promise<void> {
  const { body, signal } = applyRequest(ctx, ref, object);
  const path = pathOf(ref.served, ref.namespace);
  const query = { fieldManager: managerOf(ctx), fieldValidation: 'Strict', dryRun: 'All' };
  await ignoreStatus(
    ctx.use(Kubernetes).request({ method: 'POST', path, query, body, signal }),
    409,
  );
}

/** Creates an object, and fails if someone else has created it since the plan. */
export async function create(ctx: Context, ref: ObjectRef, object: Json): Promise<Json> {
  // No object is ever at version 1, so this conflicts with any that exists. A create ignores it.
  const guarded = isBuiltIn(groupKind(ref.served), ref.name)
    ? object
    : mergeAt(object, ['metadata', 'resourceVersion'], '1');
  try {
    return await ctx.use(Kubernetes).write(ctx, applyRequest(ctx, ref, guarded));
  } catch (error) {
    if (!hasStatus(error, 409) || !error.message.includes('has been modified')) throw error;
    throw new TrueupError('OCCUPIED', 'Someone else has created it since the plan was made.', {
      hint: 'Plan again.',
    });
  }
}

/**
 * Updates the object with the UID of `live`, and with `repeatsLiveValues` only that version.
 *
 * It repeats the marker that the object has, whoever's that is: all installations of a stack are one
 * manager, so leaving it out could remove it. The version guards against undoing an adoption.
 */
export async function update(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  live: Json,
  repeatsLiveValues: boolean,
): Promise<Json> {
  const [cluster, uid] = [ctx.use(Kubernetes), textAt(live, 'metadata', 'uid')];
  let current = await takeOver(ctx, ref, live);
  for (let attempt = 1; ; attempt++) {
    const marker = markerOf(current);
    const resourceVersion = repeatsLiveValues || marker ? versionOf(current) : undefined;
    const guarded = mergeAt(withMarker(object, marker), ['metadata'], { uid, resourceVersion });
    try {
      return await cluster.write(ctx, applyRequest(ctx, ref, guarded));
    } catch (error) {
      if (!hasStatus(error, 409) || repeatsLiveValues || attempt === UPDATE_ATTEMPTS) throw error;
      const latest = await cluster.get(objectPath(ref), ctx.signal);
      if (!latest || textAt(latest, 'metadata', 'uid') !== uid) throw error;
      current = latest;
    }
  }
}

const versionOf = (object: Json): string | undefined =>
  textAt(object, 'metadata', 'resourceVersion');

/**
 * Makes the marker name this installation. A patch, unlike an apply, leaves the manager's other
 * fields alone. Resolves to the object to base an update on: that is still `live` if someone else
 * has written since it was read, so that the update's guard notices.
 */
export async function rewriteMarker(ctx: Context, ref: ObjectRef, live: Json): Promise<Json> {
  const { stack, place = null } = ctx.installation;
  const annotations = { [MARKER]: stack, [PLACE_MARKER]: place };
  const uid = textAt(live, 'metadata', 'uid');
  const patch = (resourceVersion?: string): Promise<Json> =>
    ctx.use(Kubernetes).write(ctx, {
      ...MERGE_PATCH,
      path: objectPath(ref),
      query: { fieldManager: managerOf(ctx) },
      body: { metadata: { uid, resourceVersion, annotations } },
    });
  const marked = await ignoreStatus(patch(versionOf(live)), 409);
  if (!marked) await patch();
  return marked ?? live;
}

/** Takes over the fields of `kubectl apply`, and removes its annotation, which may hold secrets. */
async function takeOver(ctx: Context, ref: ObjectRef, live: Json): Promise<Json> {
  const managedFields = new ManagedFields(live, managerOf(ctx));
  if (!managedFields.previousManager) return live;
  const metadata = {
    resourceVersion: versionOf(live),
    managedFields: managedFields.afterTakeover(),
    annotations: { [LAST_APPLIED]: null },
  };
  const call = { ...MERGE_PATCH, path: objectPath(ref), body: { metadata } };
  return ctx.use(Kubernetes).write(ctx, call);
}

/** Replaces a workload's pods, as `kubectl rollout restart` does. */
export async function restart(ctx: Context, ref: ObjectRef): Promise<void> {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
  const body = { spec: { template: { metadata: { annotations } } } };
  await ctx.use(Kubernetes).write(ctx, { ...MERGE_PATCH, path: objectPath(ref), body });
}

/** Deletes the object of this UID and no other, and waits until its finalizers have run. */
export async function remove(ctx: Context, ref: ObjectRef, uid: string): Promise<void> {
  const [cluster, path] = [ctx.use(Kubernetes), objectPath(ref)];
  const body = { preconditions: { uid }, propagationPolicy: 'Background' };
  await ignoreStatus(cluster.write(ctx, { method: 'DELETE', path, body }), 404).catch(
    async (error) => {
      const replaced = hasStatus(error, 409) && error.message.includes('UID in');
      if (!replaced) throw error;
    },
  );
  await until(ctx, 'it to be deleted', async () => {
    const live = await cluster.get(path, ctx.signal);
    if (textAt(live, 'metadata', 'uid') !== uid) return true;
    const finalizers = ['metadata', 'spec'].flatMap((part) => listAt(live, part, 'finalizers'));
    return finalizers.length > 0
      ? `held by the finalizers ${finalizers.join(', ')}`
      : 'terminating';
  });
}

/** Waits until a definition's kind is served. Its objects need that even with `wait: false`. */
export async function awaitEstablished(ctx: Context, ref: ObjectRef): Promise<void> {
  await until(ctx, 'it to be Established', async () => {
    const live = await ctx.use(Kubernetes).get(objectPath(ref), ctx.signal);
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
