import { isDeepStrictEqual } from 'node:util';
import { TrueupError, TryAgainLater, waitFor, type Context } from '../../../src/index.js';
import { hasStatus, ignoreStatus, isAdmissionRefusal } from '../client/api-error.js';
import { groupKind, pathOf } from '../client/discovery.js';
import { Kubernetes } from '../client/kubernetes.js';
import { listAt, mergeAt, textAt, valueAt, type Json } from '../client/plain-data.js';
import type { ApiRequest } from '../client/transport.js';
import { isBuiltIn } from './deletion/cascade.js';
import { ManagedFields, managerOfStack } from './diff/managed-fields.js';
import { MARKER, markerOf, PLACE_MARKER, withMarker } from './marker.js';
import { withoutBlankBundle } from './diff/placeholders.js';
import { exceedsQuota } from './checks/quota.js';
import { objectPath, type ObjectRef } from './read-object.js';
import { conditionOf, describeCondition, isTrue } from './readiness/readiness.js';

export const managerOf = (ctx: Context): string => managerOfStack(ctx.stack);

/** By the live object that a diff was made from: what its update has to take over first. */
const takeovers = new WeakMap<Json, ManagedFields>();

/** Has the `update` of this live object take over as its diff assumed. */
export function planTakeover(live: Json, managedFields: ManagedFields): void {
  takeovers.set(live, managedFields);
}

/** The manager of the stack that an object is adopted from, if that is another one. */
export function formerOwners(ctx: Context, live: Json): string[] {
  const stack = markerOf(live)?.stack;
  return stack === undefined || stack === ctx.stack ? [] : [managerOfStack(stack)];
}

/** How often an update is sent before a conflict is left to the engine's retries. */
const UPDATE_ATTEMPTS = 5;

/** How many milliseconds a quota may go on counting an object that was deleted. */
const QUOTA_LAG = 30_000;

const MERGE_PATCH = { method: 'PATCH', contentType: 'application/merge-patch+json' } as const;

function applyRequest(ctx: Context, ref: ObjectRef, object: Json): ApiRequest {
  const { served, namespace, name } = ref;
  const { apiVersion, kind } = served;
  const sent = withoutBlankBundle(groupKind(served), object);
  return {
    method: 'PATCH',
    path: objectPath(ref),
    contentType: 'application/apply-patch+yaml',
    query: { fieldManager: managerOf(ctx), force: 'true', fieldValidation: 'Strict' },
    body: mergeAt({ ...sent, apiVersion, kind }, ['metadata'], { name, namespace }),
    signal: ctx.signal,
  };
}

/** Sends a dry run. The server's warnings become notices, worded as those of a write. */
const dryRun = (ctx: Context, call: ApiRequest): Promise<Json> =>
  ctx.use(Kubernetes).request({
    ...call,
    query: { ...call.query, fieldManager: managerOf(ctx), dryRun: 'All' },
    signal: ctx.signal,
    onWarning: (text) => ctx.notice(`The cluster warns: ${text}`),
  });

/** What the object would be after an apply. Nothing is stored. */
export const dryRunApply = (ctx: Context, ref: ObjectRef, object: Json): Promise<Json> =>
  dryRun(ctx, applyRequest(ctx, ref, object));

/** What the object would be after a merge patch. Nothing is stored. */
export const dryRunPatch = (ctx: Context, ref: ObjectRef, body: Json): Promise<Json> =>
  dryRun(ctx, { ...MERGE_PATCH, path: objectPath(ref), body });

/**
 * Rejects if the server would refuse this as a new object. Validation and admission run before the
 * check for a name in use, so status 409 means that both passed. Nothing is stored.
 */
export async function dryRunCreate(ctx: Context, ref: ObjectRef, object: Json): Promise<void> {
  const { body } = applyRequest(ctx, ref, object);
  const [path, query] = [pathOf(ref.served, ref.namespace), { fieldValidation: 'Strict' }];
  try {
    await dryRun(ctx, { method: 'POST', path, query, body });
  } catch (error) {
    if (!hasStatus(error, 409) || isAdmissionRefusal(error)) throw error;
  }
}

/** Creates an object, and fails if someone else has created it since the plan. */
export async function create(ctx: Context, ref: ObjectRef, object: Json): Promise<Json> {
  // No object is ever at version 1, so this conflicts with any that exists. A create ignores it.
  const guarded = isBuiltIn(groupKind(ref.served), ref.name)
    ? object
    : mergeAt(object, ['metadata', 'resourceVersion'], '1');
  const cluster = ctx.use(Kubernetes);
  try {
    return await cluster.write(ctx, applyRequest(ctx, ref, guarded));
  } catch (error) {
    if (exceedsQuota(error) && (await wasJustDeleted(ctx, ref)))
      throw new TryAgainLater('Its quota still counts the object that it replaces.');
    if (!hasStatus(error, 409) || !error.message.includes('has been modified')) throw error;
    // A request whose answer was lost is sent again, and then meets the object that it has created.
    const [found, marker] = [await cluster.get(objectPath(ref), ctx.signal), markerOf(object)];
    const isLive = found && !valueAt(found, 'metadata', 'deletionTimestamp');
    if (isLive && marker && isDeepStrictEqual(markerOf(found), marker)) return found;
    throw new TrueupError('OCCUPIED', 'Someone else has created it since the plan was made.', {
      hint: 'Plan again.',
    });
  }
}

/** When this run deleted each object, by path. */
const deletions = (ctx: Context): Promise<Map<string, number>> =>
  ctx.use(Kubernetes).cached('deletions', async () => new Map<string, number>());

async function wasJustDeleted(ctx: Context, ref: ObjectRef): Promise<boolean> {
  const deletedAt = (await deletions(ctx)).get(objectPath(ref));
  return deletedAt !== undefined && performance.now() - deletedAt < QUOTA_LAG;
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
 * fields alone. The former owner's fields pass to this stack in the same write, since afterwards
 * nothing says who that was. Resolves to the object to base an update on: that is still `live` if
 * someone else has written since it was read, so that the update's guard notices.
 */
export async function rewriteMarker(ctx: Context, ref: ObjectRef, live: Json): Promise<Json> {
  const { stack, place = null } = ctx.installation;
  const [cluster, uid] = [ctx.use(Kubernetes), textAt(live, 'metadata', 'uid')];
  const patch = (current: Json): Promise<Json> => {
    const managers = formerOwners(ctx, current);
    const fields = new ManagedFields(current, managerOf(ctx), { managers });
    const inherits = fields.previousManagers.some((name) => managers.includes(name));
    const takeover = inherits ? fields.takeoverPatch(ref.served.apiVersion) : {};
    const annotations = {
      ...(takeover.annotations as Json | undefined),
      [MARKER]: stack,
      [PLACE_MARKER]: place,
    };
    return cluster.write(ctx, {
      ...MERGE_PATCH,
      path: objectPath(ref),
      query: { fieldManager: managerOf(ctx) },
      body: { metadata: { ...takeover, uid, resourceVersion: versionOf(current), annotations } },
    });
  };
  const marked = await ignoreStatus(patch(live), 409);
  if (!marked) await patch(await cluster.request({ path: objectPath(ref), signal: ctx.signal }));
  return marked ?? live;
}

/** Becomes the manager of the fields that the apply is to remove. It changes no value of theirs. */
async function takeOver(ctx: Context, ref: ObjectRef, live: Json): Promise<Json> {
  const fields = takeovers.get(live) ?? new ManagedFields(live, managerOf(ctx));
  if (!fields.takesOver) return live;
  const takeover = fields.takeoverPatch(ref.served.apiVersion);
  const body = { metadata: { ...takeover, resourceVersion: versionOf(live) } };
  return ctx.use(Kubernetes).write(ctx, { ...MERGE_PATCH, path: objectPath(ref), body });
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
  (await deletions(ctx)).set(path, performance.now());
}

/** Waits until a definition's kind is served. Its objects need that even with `wait: false`. */
export async function awaitEstablished(ctx: Context, ref: ObjectRef): Promise<void> {
  await until(ctx, 'it to be Established', async () => {
    const live = await ctx.use(Kubernetes).get(objectPath(ref), ctx.signal);
    const established = conditionOf(live, 'Established');
    if (isTrue(established)) return true;
    const names = conditionOf(live, 'NamesAccepted');
    if (!names || isTrue(names)) return established ? describeCondition(established) : 'not yet';
    throw new TrueupError('INVALID_VALUE', `${describeCondition(names)}.`, {
      hint: 'Give it names that no other definition in its group has.',
    });
  });
}

const until = (ctx: Context, what: string, read: () => Promise<true | string>): Promise<unknown> =>
  waitFor(what, read, { until: (state) => state === true, signal: ctx.signal });
