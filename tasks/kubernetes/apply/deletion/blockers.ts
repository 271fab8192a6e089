// The cluster accepts the deletion of a volume that is in use, and then holds it until it is not.
// That cannot be undone, so what uses it is found first.
import type { Blocker, Context } from '../../../../src/index.js';
import { ignoreStatus } from '../../client/api-error.js';
import { addressOf, findKind, type Kind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { listCovering, objectPath } from '../read-object.js';
import { managerOf } from '../write-object.js';

const POD = { apiVersion: 'v1', kind: 'Pod' };
const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };

/** Owners can form a cycle. */
const MAX_OWNER_DEPTH = 8;

const isDeleted = (object: unknown): boolean =>
  valueAt(object, 'metadata', 'deletionTimestamp') !== undefined;

/** What keeps an object from going. `kind` is as `groupKind` spells it. */
export async function blockersOf(ctx: Context, kind: string, live: Json): Promise<Blocker[]> {
  if (kind === 'PersistentVolumeClaim') return usersOfClaim(ctx, live);
  if (kind === 'PersistentVolume') return claimOfVolume(ctx, live);
  return [];
}

/** As for the cluster, a pod counts from when it has a node, and also once it has ended. */
async function usersOfClaim(ctx: Context, claim: Json): Promise<Blocker[]> {
  const namespace = textAt(claim, 'metadata', 'namespace');
  const pods = await listCovering(ctx, (await findKind(ctx, POD))!, namespace);
  const key = `${namespace}/${textAt(claim, 'metadata', 'name')}`;
  const blockers = new Map<string | undefined, Blocker>();
  for (const pod of (pods && podsByClaim(pods).get(key)) ?? []) {
    const blocker = await blockerFor(ctx, pod);
    if (blocker && !blockers.has(blocker.address)) blockers.set(blocker.address, blocker);
  }
  return [...blockers.values()];
}

const indexes = new WeakMap<object, Map<string, Json[]>>();

function podsByClaim(pods: ReadonlyMap<string, Json>): ReadonlyMap<string, readonly Json[]> {
  let index = indexes.get(pods);
  if (index) return index;
  indexes.set(pods, (index = new Map<string, Json[]>()));
  for (const pod of pods.values()) {
    if (!textAt(pod, 'spec', 'nodeName') || isDeleted(pod)) continue;
    for (const volume of listAt(pod, 'spec', 'volumes')) {
      const name = textAt(volume, 'persistentVolumeClaim', 'claimName');
      if (name === undefined) continue;
      const key = `${textAt(pod, 'metadata', 'namespace')}/${name}`;
      if (!index.has(key)) index.set(key, []);
      index.get(key)!.push(pod);
    }
  }
  return index;
}

/**
 * Names a pod by the nearest controller above it that this stack writes, or else by the topmost.
 * Undefined if a controller is gone, since the cluster is then about to delete the pod.
 */
async function blockerFor(ctx: Context, pod: Json): Promise<Blocker | undefined> {
  const [namespace, podName = ''] = ['namespace', 'name'].map((k) => textAt(pod, 'metadata', k));
  let [object, top] = [pod, { ...POD, name: podName }];
  for (let depth = 0; depth < MAX_OWNER_DEPTH; depth++) {
    const writers = listAt(object, 'metadata', 'managedFields').map((e) => valueAt(e, 'manager'));
    const controller = listAt(object, 'metadata', 'ownerReferences').find(
      (one) => valueAt(one, 'controller') === true,
    ) as Reference | undefined;
    if (!controller || writers.includes(managerOf(ctx))) break;
    const owner = await readReferenced(ctx, controller, namespace);
    if (owner === 'gone') return undefined;
    top = controller;
    if (owner === 'unreadable') break;
    object = owner;
  }
  const scope = (await findKind(ctx, top))?.namespaced ? namespace : undefined;
  return {
    label: top.kind === 'Pod' ? `the pod ${podName}` : `a pod of the ${top.kind} ${top.name}`,
    address: await addressOf(ctx, top, scope, top.name),
  };
}

async function claimOfVolume(ctx: Context, volume: Json): Promise<Blocker[]> {
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((key) =>
    textAt(volume, 'spec', 'claimRef', key),
  );
  if (!name || !uid) return [];
  if ((await readReferenced(ctx, { ...CLAIM, name, uid }, namespace)) === 'gone') return [];
  const address = await addressOf(ctx, CLAIM, namespace, name);
  return [{ label: `the claim ${namespace}/${name}`, address }];
}

type Reference = Kind & { readonly name: string; readonly uid: string };

/** An object that is being deleted counts as gone. */
async function readReferenced(
  ctx: Context,
  reference: Reference,
  namespace: string | undefined,
): Promise<Json | 'gone' | 'unreadable'> {
  const served = await findKind(ctx, reference);
  if (!served) return 'unreadable';
  const { name, uid } = reference;
  const path = objectPath({ served, name, namespace: served.namespaced ? namespace : undefined });
  const object = await ctx.share(`kubernetes get ${path}`, async (signal) => {
    const read = ctx.use(Kubernetes).get(path, signal);
    return ignoreStatus(
      read.then((found) => found ?? {}),
      403,
    );
  });
  if (!object) return 'unreadable';
  return valueAt(object, 'metadata', 'uid') === uid && !isDeleted(object) ? object : 'gone';
}
