import { TrueupError, type Context } from '../../../src/index.js';
import { hasStatus } from './api-error.js';
import { Kubernetes } from './kubernetes.js';
import { formatAddress } from './names.js';
import { listAt, textAt, valueAt, type Json } from './plain-data.js';

export interface Kind {
  readonly apiVersion: string;
  readonly kind: string;
}

/** A kind as the cluster serves it. */
export interface ServedKind extends Kind {
  readonly plural: string;
  readonly namespaced: boolean;
  readonly verbs: readonly unknown[];
}

/** The core group's name is empty. */
export const groupOf = (apiVersion: string): string =>
  apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

/** `Deployment.apps`, or `Secret` in the core group: the same in every version. */
export const groupKind = ({ apiVersion, kind }: Kind): string =>
  groupOf(apiVersion) ? `${kind}.${groupOf(apiVersion)}` : kind;

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

const rootOf = (apiVersion: string): string =>
  `${groupOf(apiVersion) ? '/apis' : '/api'}/${apiVersion}`;

export function pathOf(
  served: Pick<ServedKind, 'apiVersion' | 'plural'>,
  namespace?: string,
  name?: string,
): string {
  const scope = namespace === undefined ? [] : ['namespaces', namespace];
  const segments = [...scope, served.plural, ...(name === undefined ? [] : [name])];
  return `${rootOf(served.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

/** The kinds of one API version. Rejects with status 503 if an aggregated API is down. */
export async function kindsIn(ctx: Context, apiVersion: string): Promise<ServedKind[]> {
  const answer = await discover(ctx, rootOf(apiVersion));
  return listAt(answer, 'resources').flatMap((resource) => {
    const [plural = '', kind = ''] = [textAt(resource, 'name'), textAt(resource, 'kind')];
    if (plural.includes('/')) return [];
    const namespaced = valueAt(resource, 'namespaced') === true;
    return { apiVersion, kind, plural, namespaced, verbs: listAt(resource, 'verbs') };
  });
}

const discover = (ctx: Context, path: string): Promise<Json | undefined> =>
  ctx.share(`kubernetes ${path}`, (signal) => ctx.use(Kubernetes).get(path, signal));

const versionsIn = (group: unknown): string[] =>
  listAt(group, 'versions').flatMap((version) => textAt(version, 'groupVersion') ?? []);

/** Every API version of the cluster, the preferred one of each group first. */
export async function allVersions(ctx: Context): Promise<string[]> {
  return ['v1', ...listAt(await discover(ctx, '/apis'), 'groups').flatMap(versionsIn)];
}

/**
 * Finds a kind in the version asked for, else in another, since an object outlives the version that
 * it was written in. Only its own group is queried, so another API that is down blocks nothing.
 */
export async function findKind(ctx: Context, wanted: Kind): Promise<ServedKind | undefined> {
  const { apiVersion, kind } = wanted;
  const servedIn = async (version: string): Promise<ServedKind | undefined> =>
    (await kindsIn(ctx, version)).find((one) => one.kind === kind);
  const cluster = ctx.use(Kubernetes);
  try {
    // A miss is looked up again: a request shared with another task may predate this kind's CRD.
    const exact =
      (await cluster.cached(`${apiVersion} ${kind}`, () => servedIn(apiVersion))) ??
      (await servedIn(apiVersion));
    if (exact) return exact;
    const group = groupOf(apiVersion);
    for (const version of group ? versionsIn(await discover(ctx, `/apis/${group}`)) : ['v1']) {
      const other = await servedIn(version);
      if (other) return other;
    }
    return undefined;
  } catch (error) {
    if (!hasStatus(error, 503)) throw error;
    throw new TrueupError(
      'CONNECTION_FAILED',
      `The API ${apiVersion} is down, so ${kind} objects cannot be read.`,
      {
        hint: 'Repair its APIService, or leave these objects out with --exclude.',
      },
    );
  }
}

/** The address of an object, which is the same for every task, API version and connection. */
export const addressOf = (
  ctx: Context,
  kind: Kind,
  namespace: string | undefined,
  name: string,
): Promise<string> => addressOfGroupKind(ctx, groupKind(kind), namespace, name);

/** As `addressOf`, for a kind as `groupKind` spells it. */
export async function addressOfGroupKind(
  ctx: Context,
  kind: string,
  namespace: string | undefined,
  name: string,
): Promise<string> {
  return formatAddress(await ctx.targetId(Kubernetes), { kind, namespace, name });
}
