import { TrueupError, type Context } from '../../../src/index.js';
import { hasStatus } from './api-error.js';
import { at, listAt, textAt, type Json } from './plain-data.js';
import { Kubernetes } from './kubernetes.js';
import { objectKey } from './names.js';

export interface Kind {
  readonly apiVersion: string;
  readonly kind: string;
}

/** A kind as the cluster serves it. */
export interface Served extends Kind {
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
  served: Pick<Served, 'apiVersion' | 'plural'>,
  namespace?: string,
  name?: string,
): string {
  const scope = namespace === undefined ? [] : ['namespaces', namespace];
  const segments = [...scope, served.plural, ...(name === undefined ? [] : [name])];
  return `${rootOf(served.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

/** The kinds of one API version. Rejects with status 503 if an aggregated API is down. */
export async function kindsIn(ctx: Context, apiVersion: string): Promise<Served[]> {
  const answer = await discover(ctx, rootOf(apiVersion));
  return listAt(answer, 'resources').flatMap((resource) => {
    const [plural = '', kind = ''] = [textAt(resource, 'name'), textAt(resource, 'kind')];
    if (plural.includes('/')) return [];
    const namespaced = at(resource, 'namespaced') === true;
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
 * Where a kind is served: in the version asked for, else in another, since an object outlives the
 * version that it was written in. Only that group is asked, so no other can hold up a run.
 */
export async function findKind(ctx: Context, wanted: Kind): Promise<Served | undefined> {
  const { apiVersion, kind } = wanted;
  const servedIn = async (version: string): Promise<Served | undefined> =>
    (await kindsIn(ctx, version)).find((one) => one.kind === kind);
  const cluster = ctx.use(Kubernetes);
  try {
    // An answer that another task was waiting for may be older than this task's CRD.
    const exact =
      (await cluster.remember(`${apiVersion} ${kind}`, () => servedIn(apiVersion))) ??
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

/** Names one object, whatever task, version or connection reaches it. */
export async function addressOf(
  ctx: Context,
  kind: Kind,
  namespace: string | undefined,
  name: string,
): Promise<string> {
  const { id } = await ctx.use(Kubernetes).target();
  return `kubernetes:${id}:${groupKind(kind)}/${objectKey(namespace, name)}`;
}
