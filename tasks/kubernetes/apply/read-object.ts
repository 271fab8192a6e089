import type { Context } from '../../../src/index.js';
import { unless } from '../client/api-error.js';
import { pathOf, type Served } from '../client/discovery.js';
import type { Json } from '../client/plain-data.js';
import { Kubernetes } from '../client/kubernetes.js';
import { keyOf, objectKey, SEPARATE_NAMESPACES } from '../client/names.js';

/** Where an object is, or would be. */
export interface Place {
  readonly served: Served;
  /** Undefined for a kind that is not namespaced. */
  readonly namespace: string | undefined;
  readonly name: string;
}

export const objectPath = ({ served, namespace, name }: Place): string =>
  pathOf(served, namespace, name);

/**
 * A plan lists each kind. One object is fetched around a write, in a run for only a few tasks, and
 * for a user who may not list.
 */
export async function readObject(ctx: Context, place: Place): Promise<Json | undefined> {
  const { served, namespace, name } = place;
  if (ctx.phase === 'plan' && !ctx.narrow && served.verbs.includes('list')) {
    const listing = await listAround(ctx, served, namespace);
    if (listing) return listing.get(objectKey(namespace, name));
  }
  return ctx.use(Kubernetes).get(objectPath(place), ctx.signal);
}

type Listing = ReadonlyMap<string, Json>;

/** The objects of a kind, in at least this namespace. Undefined if the user may not list them. */
export async function listAround(
  ctx: Context,
  served: Served,
  namespace: string | undefined,
): Promise<Listing | undefined> {
  const key = `kubernetes namespaces of ${pathOf(served)}`;
  const separate = await ctx.share(key, async () => new Set<string | undefined>());
  if (separate.size < SEPARATE_NAMESPACES) separate.add(namespace);
  const wide = separate.has(namespace) ? undefined : await list(ctx, pathOf(served));
  return wide ?? list(ctx, pathOf(served, namespace));
}

function list(ctx: Context, path: string): Promise<Listing | undefined> {
  return ctx.share(`kubernetes list ${path}`, async (signal) => {
    const items = await unless(ctx.use(Kubernetes).list({ path, signal }), 403);
    return items && new Map(items.map((item) => [keyOf(item), item]));
  });
}
