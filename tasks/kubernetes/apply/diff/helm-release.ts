// Objects that Helm has installed. Only the names of a release's records are read, never their data.
import type { Context } from '../../../../src/index.js';
import { ignoreStatus } from '../../client/api-error.js';
import { groupKind, pathOf } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { textAt, type Json } from '../../client/plain-data.js';
import { HELM, isManagedBy } from './managed-fields.js';
import type { ObjectRef } from '../read-object.js';

interface Release {
  readonly name: string;
  readonly namespace: string;
}

/** What Helm allows. Any other text is no release's, and must not get into a command. */
const NAME = /^[a-z\d][a-z\d.-]*$/;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

function releaseOf(live: Json): Release | undefined {
  const [name = '', namespace = ''] = ['name', 'namespace'].map((key) =>
    textAt(live, 'metadata', 'annotations', `meta.helm.sh/release-${key}`),
  );
  return NAME.test(name) && NAME.test(namespace) ? { name, namespace } : undefined;
}

/**
 * Whether a chart has declared the object. Its hooks and `crds/` name no release. Neither does the
 * namespace of `--create-namespace`, whose label is no chart's, and which policies may select by.
 */
export const isFromChart = (ref: ObjectRef, live: Json): boolean =>
  isManagedBy(live, HELM) &&
  (groupKind(ref.served) !== 'Namespace' || releaseOf(live) !== undefined);

/** Says what is to be done about the release of this object, once in a plan for each release. */
export async function noticeRelease(ctx: Context, live: Json, takesOver: boolean): Promise<void> {
  const release = releaseOf(live);
  if (!release || ctx.phase !== 'plan') return;
  const { name, namespace } = release;
  const tellers = await ctx.share('kubernetes releases', async () => new Map<string, string>());
  const key = `${namespace}/${name} ${takesOver}`;
  if (!tellers.has(key)) tellers.set(key, ctx.task);
  if (tellers.get(key) !== ctx.task) return;

  const title = `Helm release ${name} (namespace ${namespace})`;
  if (!takesOver) {
    return ctx.notice(
      `It belongs to the ${title}. Until it is adopted, what Helm has set stays even if it is not declared, and helm uninstall deletes it.`,
    );
  }
  const kind = await findRecordKind(ctx, release);
  if (!kind) return;
  ctx.notice(
    `Warning: The ${title} is taken over, but its record (sh.helm.release.v1.${name}.*) stays. Do not run helm uninstall, upgrade or rollback: they would delete or overwrite the objects. After the apply, delete the record alone: kubectl delete ${kind} --namespace ${namespace} --selector ${selectorOf(release)}`,
  );
}

const selectorOf = ({ name }: Release): string => `owner=helm,name=${name}`;

/** Where Helm keeps the record, if there is one. For a user who may not look, it is the default. */
async function findRecordKind(ctx: Context, release: Release): Promise<string | undefined> {
  const isIn = async (plural: string): Promise<boolean | undefined> => {
    const listing = ctx.use(Kubernetes).list({
      path: pathOf({ apiVersion: 'v1', plural }, release.namespace),
      query: { labelSelector: selectorOf(release) },
      accept: METADATA_ONLY,
      signal: ctx.signal,
    });
    const records = await ignoreStatus(listing, 403);
    return records && records.length > 0;
  };
  const inSecrets = await isIn('secrets');
  if (!inSecrets && (await isIn('configmaps'))) return 'configmap';
  return inSecrets === false ? undefined : 'secret';
}
