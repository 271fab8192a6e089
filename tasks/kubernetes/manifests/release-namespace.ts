import { CRD, groupKind, groupOf } from '../client/discovery.js';
import { isRecord, textAt, valueAt } from '../client/plain-data.js';
import type { SourceObject } from './release.js';

/** The kinds of Kubernetes itself whose objects have no namespace. */
const CLUSTER_SCOPED = new Set(
  `APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle CSIDriver
  CSINode CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress
  MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node
  PersistentVolume PodSecurityPolicy PriorityClass PriorityLevelConfiguration ResourceSlice
  RuntimeClass ServiceCIDR StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
  ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass`.split(/\s+/),
);

const kindOf = (object: unknown): { apiVersion: string; kind: string } => ({
  apiVersion: textAt(object, 'apiVersion') ?? '',
  kind: textAt(object, 'kind') ?? '',
});

/**
 * Puts the objects that name no namespace into the release's, in place. A namespace is part of a
 * task's key, so the cluster is not asked for a kind's scope: its answer changes once a definition
 * is installed. A kind that is defined elsewhere gets the namespace, which a run ignores if the
 * kind has none. With `isStandIn`, the release's namespace is left to the connection.
 */
export function placeInNamespace(
  objects: readonly SourceObject[],
  namespace: string,
  isStandIn: boolean,
): void {
  const defined = new Set(
    objects
      .filter(({ object }) => groupKind(kindOf(object)) === CRD)
      .map(({ object }) => valueAt(object, 'spec'))
      .filter((spec) => textAt(spec, 'scope') === 'Cluster')
      .map((spec) => `${textAt(spec, 'names', 'kind')}.${textAt(spec, 'group')}`),
  );
  for (const { object } of objects) {
    const [metadata, kind] = [valueAt(object, 'metadata'), kindOf(object)];
    if (!isRecord(metadata)) continue;
    const isBuiltIn = /^[^.]*$|\.k8s\.io$/.test(groupOf(kind.apiVersion));
    const hasNone = (isBuiltIn && CLUSTER_SCOPED.has(kind.kind)) || defined.has(groupKind(kind));
    metadata.namespace ||= namespace;
    if (hasNone || (isStandIn && metadata.namespace === namespace)) delete metadata.namespace;
  }
}
