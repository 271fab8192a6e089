import type { Context } from '../../../src/index.js';
import { addressOf, findKind, type Kind } from '../client/discovery.js';
import { Kubernetes } from '../client/kubernetes.js';
import { checkName, checkNamespaceName } from '../client/names.js';
import type { ObjectRef } from './read-object.js';

/** How a task names its object, before the cluster is asked about the kind. */
export interface ObjectName {
  readonly kind: Kind;
  readonly name: string;
  /** Undefined for the connection's default. */
  readonly namespace: unknown;
  /** The namespace that the task's own name gives, which has to agree. */
  readonly namespaceInName: string | undefined;
}

export async function resolveNamespace(ctx: Context, object: ObjectName): Promise<string> {
  const name = object.namespace ?? (await ctx.use(Kubernetes).defaultNamespace());
  return checkNamespaceName(name, object.namespaceInName);
}

/** Undefined if the cluster does not serve the kind. */
export async function resolveRef(ctx: Context, object: ObjectName): Promise<ObjectRef | undefined> {
  const name = checkName('name', object.name);
  await ctx.use(Kubernetes).target();
  const served = await findKind(ctx, object.kind);
  if (!served) return undefined;
  const namespace = served.namespaced ? await resolveNamespace(ctx, object) : undefined;
  return { served, name, namespace };
}

/** A kind that is not served yet is taken to be namespaced. */
export async function resolveAddress(ctx: Context, object: ObjectName): Promise<string> {
  const ref = await resolveRef(ctx, object);
  const namespace = ref ? ref.namespace : await resolveNamespace(ctx, object);
  return addressOf(ctx, object.kind, namespace, object.name);
}
