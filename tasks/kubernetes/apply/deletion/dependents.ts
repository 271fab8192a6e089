// The cluster collects the objects whose owners are all deleted. Mostly a controller made those. One
// that a stack created or adopted must not go that way, since no plan shows it.
import { TrueupError, type Context } from '../../../../src/index.js';
import { ApiError } from '../../client/api-error.js';
import {
  addressOf,
  allVersions,
  groupKind,
  kindsIn,
  pathOf,
  type ServedKind,
} from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { MAX_SEPARATE_NAMESPACES } from '../../client/names.js';
import { listAt, textAt, type Json } from '../../client/plain-data.js';
import { METADATA_ONLY } from './cascade.js';
import { markerOf } from '../marker.js';

interface Dependent {
  readonly uid: string | undefined;
  readonly address: string;
  readonly label: string;
  readonly owners: readonly (string | undefined)[];
  /** The stack that created or adopted it, if one did. */
  readonly stack: string | undefined;
}

interface Family {
  /** By the UID of an owner. */
  readonly dependents: Map<string | undefined, Dependent[]>;
  /** By UID. */
  readonly addresses: Map<string | undefined, string>;
}

/**
 * Refuses to delete an object if the cluster would then collect one of any stack that the run does
 * not delete. It looks in the object's namespace, or for a cluster-wide one, among its like.
 */
export async function checkCollected(
  ctx: Context,
  live: Json,
  deleting: ReadonlySet<string>,
): Promise<void> {
  if (ctx.phase !== 'plan') return;
  const { dependents, addresses } = await familyIn(ctx, textAt(live, 'metadata', 'namespace'));
  const lost = new Set([textAt(live, 'metadata', 'uid')]);
  const goes = (uid: string | undefined): boolean =>
    lost.has(uid) || deleting.has(addresses.get(uid) ?? '');
  for (const owner of lost) {
    for (const { uid, address, label, owners, stack } of dependents.get(owner) ?? []) {
      if (!owners.every(goes)) continue;
      lost.add(uid);
      if (stack === undefined || deleting.has(address)) continue;
      throw new TrueupError(
        'DELETE_REFUSED',
        `It owns the ${label} of the stack ${stack}, which would be deleted with it.`,
        { hint: "First remove the entry from that object's ownerReferences, or delete it." },
      );
    }
  }
}

/** As for other reads, a run that deletes in many namespaces lists each kind once for them all. */
async function familyIn(ctx: Context, namespace: string | undefined): Promise<Family> {
  if (namespace === undefined) return readFamily(ctx, false, undefined);
  const separate = await ctx.share('kubernetes families', async () => new Set<string>());
  if (separate.size < MAX_SEPARATE_NAMESPACES) separate.add(namespace);
  const all = separate.has(namespace) ? undefined : await readFamily(ctx, true, undefined);
  return all?.addresses.size ? all : readFamily(ctx, true, namespace);
}

function readFamily(ctx: Context, namespaced: boolean, within?: string): Promise<Family> {
  return ctx.share(`kubernetes family ${namespaced} ${within}`, async (signal) => {
    const family: Family = { dependents: new Map(), addresses: new Map() };
    const read = async (served: ServedKind): Promise<void> => {
      const call = { path: pathOf(served, within), accept: METADATA_ONLY, signal };
      for (const item of await orNone(ctx.use(Kubernetes).list(call))) {
        const one = await describe(ctx, served, item);
        family.addresses.set(one.uid, one.address);
        if (textAt(item, 'metadata', 'deletionTimestamp')) continue;
        for (const owner of one.owners) {
          if (!family.dependents.has(owner)) family.dependents.set(owner, []);
          family.dependents.get(owner)!.push(one);
        }
      }
    };
    const kinds = await storedKinds(ctx);
    await Promise.all(kinds.filter((served) => served.namespaced === namespaced).map(read));
    return family;
  });
}

async function describe(ctx: Context, served: ServedKind, item: Json): Promise<Dependent> {
  const [uid, namespace, name = ''] = ['uid', 'namespace', 'name'].map((key) =>
    textAt(item, 'metadata', key),
  );
  const stack = markerOf(item)?.stack;
  // Controllers copy annotations, as from a Deployment to its ReplicaSets, but not who wrote them.
  const isWritten = listAt(item, 'metadata', 'managedFields').some(
    (entry) => textAt(entry, 'manager') === `trueup/${stack}`,
  );
  return {
    uid,
    address: await addressOf(ctx, served, namespace, name),
    label: `${served.kind} ${name}`,
    owners: listAt(item, 'metadata', 'ownerReferences').map((one) => textAt(one, 'uid')),
    stack: isWritten && !isPartOfOwner(served, item) ? stack : undefined,
  };
}

/** The record of a release's hooks keeps its secrets in such a Secret, which is meant to go with it. */
const isPartOfOwner = ({ kind }: ServedKind, item: Json): boolean =>
  kind === 'Secret' &&
  listAt(item, 'metadata', 'ownerReferences').some(
    (owner) =>
      textAt(owner, 'kind') === 'ConfigMap' &&
      textAt(owner, 'name') === textAt(item, 'metadata', 'name'),
  );

async function storedKinds(ctx: Context): Promise<ServedKind[]> {
  const versions = await orNone(allVersions(ctx));
  const served = await Promise.all(versions.map((version) => orNone(kindsIn(ctx, version))));
  const kinds = new Map(
    served
      .flat()
      .reverse()
      .map((one) => [groupKind(one), one]),
  );
  return [...kinds.values()].filter(
    ({ kind, verbs }) => kind !== 'Event' && verbs.includes('list') && verbs.includes('delete'),
  );
}

/** A kind that is forbidden, or whose API or conversion webhook is down, must not stop a deletion. */
const orNone = <T>(read: Promise<T[]>): Promise<T[]> =>
  read.catch((error: unknown) => {
    if (error instanceof ApiError && error.status !== 401) return [];
    throw error;
  });
