import type { Context } from '../../../src/index.js';
import { ignoreStatus } from '../client/api-error.js';
import { pathOf, type ServedKind } from '../client/discovery.js';
import { Kubernetes } from '../client/kubernetes.js';
import { keyOf, MAX_SEPARATE_NAMESPACES, objectKey } from '../client/names.js';
import type { Json } from '../client/plain-data.js';

/** Where an object is, or would be. */
export interface ObjectRef {
  readonly served: ServedKind;
  /** Undefined for a kind that is not namespaced. */
  readonly namespace: string | undefined;
  readonly name: string;
}

export const objectPath = ({ served, namespace, name }: ObjectRef): string =>
  pathOf(served, namespace, name);

/**
 * A plan reads from one shared list for each kind. The object is fetched alone during an apply, in
 * a run of only a few tasks, and for a user who may not list.
 */
export async function readObject(ctx: Context, ref: ObjectRef): Promise<Json | undefined> {
  const { served, namespace, name } = ref;
  if (ctx.phase === 'plan' && !ctx.narrow && served.verbs.includes('list')) {
    const listing = await listCovering(ctx, served, namespace);
    if (listing) return listing.get(objectKey(namespace, name));
  }
  return ctx.use(Kubernetes).get(objectPath(ref), ctx.signal);
}

type ObjectsByKey = ReadonlyMap<string, Json>;

/** The objects of a kind, in at least this namespace. Undefined if the user may not list them. */
export async function listCovering(
  ctx: Context,
  served: ServedKind,
  namespace: string | undefined,
): Promise<ObjectsByKey | undefined> {
  const key = `kubernetes namespaces of ${pathOf(served)}`;
  const separate = await ctx.share(key, async () => new Set<string | undefined>());
  if (separate.size < MAX_SEPARATE_NAMESPACES) separate.add(namespace);
  const clusterWide = separate.has(namespace) ? undefined : await list(ctx, pathOf(served));
  return clusterWide ?? list(ctx, pathOf(served, namespace));
}

function list(ctx: Context, path: string): Promise<ObjectsByKey | undefined> {
  return ctx.share(`kubernetes list ${path}`, async (signal) => {
    const items = await ignoreStatus(ctx.use(Kubernetes).list({ path, signal }), 403);
    return items && new Map(items.map((item) => [keyOf(item), item]));
  });
}
