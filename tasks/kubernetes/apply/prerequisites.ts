import { TrueupError, type Context } from '../../../src/index.js';
import { hasStatus } from '../client/api-error.js';
import { findKind, groupKind, groupOf, type Kind } from '../client/discovery.js';
import { textAt, valueAt, type Json } from '../client/plain-data.js';
import { readObject } from './read-object.js';

const plannedKinds = (ctx: Context): Promise<Set<string>> =>
  ctx.share('kubernetes planned kinds', async () => new Set<string>());

/** Records the kind that a CustomResourceDefinition adds, for the tasks planned after it. */
export async function notePlannedKind(ctx: Context, crd: Json): Promise<void> {
  const [kind, group] = [textAt(crd, 'spec', 'names', 'kind'), textAt(crd, 'spec', 'group')];
  if (ctx.phase === 'plan') (await plannedKinds(ctx)).add(`${kind}.${group}`);
}

/** `other` is the same kind in another version. */
export function notServed({ apiVersion, kind }: Kind, other: Kind | undefined): TrueupError {
  return new TrueupError('NOT_FOUND', `The cluster does not serve ${kind} in ${apiVersion}.`, {
    hint: other
      ? `Write it as ${other.apiVersion}.`
      : 'Check the spelling, or add its CustomResourceDefinition to the stack.',
  });
}

/** Refuses, at plan time, a kind that the cluster lacks and that no dependency can install. */
export async function checkServed(
  ctx: Context,
  kind: Kind,
  served: Kind | undefined,
): Promise<void> {
  if (ctx.phase !== 'plan' || served?.apiVersion === kind.apiVersion) return;
  // Only a group with a dot in its name can be added to a cluster.
  if (!ctx.provisional || !groupOf(kind.apiVersion).includes('.')) throw notServed(kind, served);
  if ((await plannedKinds(ctx)).has(groupKind(kind))) return;
  ctx.notice(`${notServed(kind, served).detail} This fails unless a dependency installs it.`);
}

/** Refuses, at plan time, a missing or terminating namespace, unless a dependency may create it. */
export async function checkNamespaceExists(ctx: Context, name: string | undefined): Promise<void> {
  if (name === undefined || ctx.phase !== 'plan' || ctx.provisional) return;
  const served = (await findKind(ctx, { apiVersion: 'v1', kind: 'Namespace' }))!;
  let namespace: Json | undefined;
  try {
    namespace = await readObject(ctx, { served, namespace: undefined, name });
  } catch (error) {
    if (hasStatus(error, 403)) return;
    throw error;
  }
  if (namespace && !valueAt(namespace, 'metadata', 'deletionTimestamp')) return;
  throw new TrueupError(
    'NOT_FOUND',
    `Its namespace, ${name}, ${namespace ? 'is being deleted' : 'does not exist'}.`,
    {
      hint: namespace
        ? 'Wait until it is gone, and then create it again.'
        : 'Add that Namespace to the stack, or create it first.',
    },
  );
}
