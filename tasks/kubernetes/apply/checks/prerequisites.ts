import { TrueupError, type Context } from '../../../../src/index.js';
import { hasStatus } from '../../client/api-error.js';
import { findKind, groupOf, type Kind } from '../../client/discovery.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { isNamespaceToCome } from './new-namespaces.js';
import { readObject } from '../read-object.js';
import { pendingDefinition, versionOf } from './schema.js';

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
  const definition = await pendingDefinition(ctx, kind);
  if (definition) return checkVersion(kind, valueAt(definition, 'spec', 'versions'));
  ctx.notice(`${notServed(kind, served).detail} This fails unless a dependency installs it.`);
}

function checkVersion(kind: Kind, versions: unknown): void {
  const served = listAt(versions).filter((one) => valueAt(one, 'served'));
  const names = served.map((one) => textAt(one, 'name'));
  if (names.length === 0 || names.includes(undefined) || names.includes(versionOf(kind))) return;
  throw notServed(kind, { ...kind, apiVersion: `${groupOf(kind.apiVersion)}/${names[0]}` });
}

/** Refuses, at plan time, a missing or terminating namespace, unless a dependency may create it. */
export async function checkNamespaceExists(ctx: Context, name: string | undefined): Promise<void> {
  if (await isNamespaceToCome(ctx, name)) return;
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
