// Tells clusters apart. Only some users may read the UID of kube-system, and a URL may lead to
// another cluster tomorrow, so a cluster is recorded with all that its users can see of it.
import { createHash } from 'node:crypto';
import type { TargetRecognizer } from '../../../src/index.js';
import { readPem, type Cluster } from './kubeconfig-file.js';
import { urlOf } from './kubeconfig.js';
import { parseAddress, type ObjectAddress } from './names.js';
import { listAt, textAt, type Json } from './plain-data.js';

type Objects = Parameters<TargetRecognizer['holdsAny']>[0];

/** A cluster as one user reaches it. */
export interface ClusterView {
  /** The UID of kube-system, or else the URL. */
  readonly id: string;
  readonly cluster: Cluster;
  /** The default one. */
  readonly namespace: string;
  /** Resolves to undefined for what is missing, or hidden from this user. */
  read(path: string, accept?: string): Promise<Json | undefined>;
}

interface Traits {
  /** The UID of kube-system. */
  readonly system?: string | undefined;
  /** A namespace in which the user works, as `name/UID`. */
  readonly namespace?: string | undefined;
  /** A digest of the authority that the cluster publishes in each namespace. */
  readonly rootCa?: string | undefined;
  /** A digest of the authority that the kubeconfig trusts. */
  readonly serverCa?: string | undefined;
  readonly url?: string | undefined;
}

/** So many namespaces or objects are tried, which keeps a wrong cluster quick to refuse. */
const MAX_NAMESPACES = 3;
const MAX_OBJECTS = 20;
/** Keeps the values of a Secret on the server. */
const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, */*';

const digest = (pem: string | undefined): string | undefined =>
  pem && createHash('sha256').update(pem.replace(/\s/g, '')).digest('hex').slice(0, 32);

const traitsOfId = (id: string): Traits => (id.includes('://') ? { url: id } : { system: id });

/**
 * But for kube-system, no one trait proves two clusters different: a namespace may be made again, an
 * authority rotated, and a URL changed. Nor is an authority proof of sameness: clusters may share one.
 */
function compare(here: Traits, there: Traits): boolean | undefined {
  const agree = (trait: keyof Traits): boolean | undefined =>
    here[trait] && there[trait] ? here[trait] === there[trait] : undefined;
  const sameAuthority = agree('rootCa') ?? agree('serverCa') ?? true;
  const sameName = here.namespace?.split('/')[0] === there.namespace?.split('/')[0];
  if (agree('system') !== undefined) return agree('system');
  if (agree('namespace') || (agree('url') && sameAuthority)) return true;
  return sameName && agree('rootCa') === false ? false : undefined;
}

/** Reads what the role `view` shows in one namespace: the default, else one that has objects. */
async function namespaceTraits(view: ClusterView, objects: Objects): Promise<Traits> {
  const names = new Set([view.namespace]);
  for (const { address } of objects) {
    if (names.size === MAX_NAMESPACES) break;
    names.add(parseAddress(address)?.namespace ?? view.namespace);
  }
  for (const name of names) {
    const path = `/api/v1/namespaces/${encodeURIComponent(name)}`;
    const uid = textAt(await view.read(path), 'metadata', 'uid');
    if (!uid) continue;
    const published = await view.read(`${path}/configmaps/kube-root-ca.crt`);
    return { namespace: `${name}/${uid}`, rootCa: digest(textAt(published, 'data', 'ca.crt')) };
  }
  return {};
}

/** The UID of the object at an address, in the preferred version of its kind. */
async function uidAt(
  read: ClusterView['read'],
  { kind: groupKind, namespace, name }: ObjectAddress,
): Promise<string | undefined> {
  const [, kind, group] = /^([^.]*)\.?(.*)$/.exec(groupKind)!;
  const version = group && textAt(await read(`/apis/${group}`), 'preferredVersion', 'groupVersion');
  if (version === undefined) return undefined;
  const root = group ? `/apis/${version}` : '/api/v1';
  const plural = listAt(await read(root), 'resources')
    .filter((resource) => textAt(resource, 'kind') === kind)
    .map((resource) => textAt(resource, 'name'))
    .find((one) => !one?.includes('/'));
  if (!plural) return undefined;
  const segments = [...(namespace ? ['namespaces', namespace] : []), plural, name];
  const path = `${root}/${segments.map(encodeURIComponent).join('/')}`;
  return textAt(await read(path, METADATA_ONLY), 'metadata', 'uid');
}

async function holdsAny(view: ClusterView, objects: Objects): Promise<boolean> {
  const answers = new Map<string, Promise<Json | undefined>>();
  const read: ClusterView['read'] = (path, accept) =>
    answers.get(path) ?? answers.set(path, view.read(path, accept)).get(path)!;
  const identified = objects.filter(({ id }) => id !== undefined);
  // They are taken from all over the list, since neighbours tend to be hidden or deleted together.
  const stride = Math.ceil(identified.length / MAX_OBJECTS);
  for (const { address, id } of identified.filter((_, index) => index % stride === 0)) {
    const object = parseAddress(address);
    if (object && (await uidAt(read, object)) === id) return true;
  }
  return false;
}

export async function recognizeCluster(
  view: ClusterView,
  objects: Objects,
): Promise<TargetRecognizer> {
  const here: Traits = {
    ...traitsOfId(view.id),
    ...(await namespaceTraits(view, objects)),
    serverCa: digest(readPem(view.cluster.ca)),
    url: urlOf(view.cluster),
  };
  return {
    traits: Object.fromEntries(Object.entries(here).filter(([, value]) => value)),
    matches: ({ id, traits }) => compare(here, { ...traitsOfId(id), ...traits }),
    holdsAny: (recorded) => holdsAny(view, recorded),
  };
}
