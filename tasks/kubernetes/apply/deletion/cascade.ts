import { TrueupError, type Context } from '../../../../src/index.js';
import { hasStatus } from '../../client/api-error.js';
import {
  addressOf,
  allVersions,
  findKind,
  groupKind,
  groupOf,
  kindsIn,
  pathOf,
  type Kind,
  type ServedKind,
} from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { HOOK } from '../hooks/hook.js';
import { isProtected, whyKept } from '../policy/keep-marks.js';
import { markerOf } from '../marker.js';

/** Objects, each by its `addressOf`. */
type Addresses = ReadonlySet<string>;

export const METADATA_ONLY =
  'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const API_SERVICE = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };

const refuse = (why: string, hint: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', why, { hint });

/** Whether the cluster creates this object in every namespace. */
export const isBuiltIn = (kind: string, name: string | undefined): boolean =>
  (kind === 'ServiceAccount' && name === 'default') ||
  (kind === 'ConfigMap' && name === 'kube-root-ca.crt');

/** Whether the cluster made an object and gave it no owner, as with a Service's Endpoints. */
function isDerived(kind: string, item: Json): boolean {
  const writers = listAt(item, 'metadata', 'managedFields').map((entry) =>
    valueAt(entry, 'manager'),
  );
  const byController =
    writers.length > 0 && writers.every((one) => one === 'kube-controller-manager');
  return (
    (kind === 'Endpoints' && byController) || isBuiltIn(kind, textAt(item, 'metadata', 'name'))
  );
}

/** Whether one of the stack's delete hooks left the object, which they do after the plan is made. */
const isLeftByHook = ({ installation }: Context, kind: string, item: Json): boolean =>
  /-delete\b/.test(textAt(item, 'metadata', 'annotations', HOOK) ?? '') &&
  markerOf(item)?.stack === installation.stack &&
  markerOf(item)?.place === installation.place &&
  !whyKept(kind, [item]) &&
  !isProtected([item]);

/** Refuses to delete a Namespace that holds more than the run's deletions and their dependents. */
export async function checkNamespace(
  ctx: Context,
  name: string,
  deleting: Addresses,
): Promise<void> {
  const kinds = new Map<string, ServedKind>();
  for (const version of await allVersions(ctx)) {
    for (const served of await kindsUnlessDown(ctx, version, deleting))
      if (served.namespaced && !kinds.has(groupKind(served))) kinds.set(groupKind(served), served);
  }
  for (const events of ['Event', 'Event.events.k8s.io']) kinds.delete(events);
  const stored = [...kinds.values()].filter(({ verbs }) =>
    ['list', 'delete'].every((verb) => verbs.includes(verb)),
  );
  // An owner in this namespace is either gone or checked itself, so its dependents need no check.
  const isCheckedSeparately = (owner: Kind): boolean => kinds.has(groupKind(owner));
  const found = stored.map((served) =>
    foreignObjects(ctx, served, name, deleting, isCheckedSeparately),
  );
  refuseIfAny((await Promise.all(found)).flat());
}

async function kindsUnlessDown(
  ctx: Context,
  version: string,
  deleting: Addresses,
): Promise<ServedKind[]> {
  try {
    return await kindsIn(ctx, version);
  } catch (error) {
    if (!hasStatus(error, 503)) throw error;
    const service = `${version.split('/')[1]}.${groupOf(version)}`;
    // A plan may count on the run deleting that APIService, but the deletion needs it gone.
    if (ctx.phase === 'plan' && deleting.has(await addressOf(ctx, API_SERVICE, undefined, service)))
      return [];
    throw refuse(
      `It may hold objects of ${version}, which is down.`,
      `Repair or delete the APIService ${service}.`,
    );
  }
}

/** Refuses to delete a CustomResourceDefinition that has objects which this run does not delete. */
export async function checkDefinition(ctx: Context, crd: Json, deleting: Addresses): Promise<void> {
  const version = listAt(crd, 'spec', 'versions').find((one) => valueAt(one, 'served') === true);
  const apiVersion = `${textAt(crd, 'spec', 'group')}/${textAt(version, 'name')}`;
  const kind = textAt(crd, 'spec', 'names', 'kind') ?? '';
  if (!version)
    throw refuse('It serves no version, so its objects cannot be listed.', 'Serve one.');
  const plural = textAt(crd, 'spec', 'names', 'plural') ?? '';
  const served = { apiVersion, kind, plural };
  refuseIfAny(await foreignObjects(ctx, served, undefined, deleting, () => false));
}

/** The objects of a kind that the deletion would remove, although the run does not delete them. */
async function foreignObjects(
  ctx: Context,
  served: Kind & Pick<ServedKind, 'plural'>,
  within: string | undefined,
  deleting: Addresses,
  isCheckedSeparately: (owner: Kind) => boolean,
): Promise<string[]> {
  const call = { path: pathOf(served, within), accept: METADATA_ONLY, signal: ctx.signal };
  const items = await ctx
    .use(Kubernetes)
    .list(call)
    .catch((error) => {
      if (!hasStatus(error, 403)) throw error;
      throw refuse(
        `It may hold ${served.plural}, which this user cannot list.`,
        'Delete it as a user who can.',
      );
    });
  const foreign: string[] = [];
  for (const item of items) {
    const [namespace, name = ''] = ['namespace', 'name'].map((key) =>
      textAt(item, 'metadata', key),
    );
    if (valueAt(item, 'metadata', 'deletionTimestamp') || isDerived(groupKind(served), item))
      continue;
    if (isLeftByHook(ctx, groupKind(served), item)) continue;
    if (deleting.has(await addressOf(ctx, served, namespace, name))) continue;
    const isDeletedToo = async (owner: Kind & { name: string }): Promise<boolean> => {
      if (isCheckedSeparately(owner)) return true;
      const scope = (await findKind(ctx, owner))?.namespaced ? namespace : undefined;
      return deleting.has(await addressOf(ctx, owner, scope, owner.name));
    };
    const owners = listAt(item, 'metadata', 'ownerReferences') as (Kind & { name: string })[];
    if (owners.length > 0 && (await Promise.all(owners.map(isDeletedToo))).every(Boolean)) continue;
    foreign.push(`${served.kind} ${namespace && !within ? `${namespace}/` : ''}${name}`);
  }
  return foreign;
}

function refuseIfAny(foreign: readonly string[]): void {
  if (foreign.length === 0) return;
  const more = foreign.length > 5 ? ` and ${foreign.length - 5} more` : '';
  throw refuse(
    `It would take along what this run does not delete: ${foreign.slice(0, 5).join(', ')}${more}.`,
    'Delete or move those first. To leave it be, run trueup forget.',
  );
}
