export { Kubernetes, type KubernetesOptions } from './client/kubernetes.js';
export { KubernetesInventory, type KubernetesInventoryOptions } from './inventory.js';
export { manifest } from './manifests/manifest.js';
export { manifests, type ManifestOptions } from './manifests/manifests.js';
export { chart, type ChartOptions } from './manifests/chart.js';
export { clusterCapabilities } from './manifests/capabilities.js';
/** @internal For stack files. */
export { chartEntry, kustomizationEntry, manifestsEntry } from './manifests/entries.js';
export { kustomization } from './manifests/kustomization.js';
export type { ChartPatch } from './manifests/patches.js';

export type { KubernetesTask } from './kinds/kubernetes-task.js';
export { KubernetesObject } from './kinds/object.js';
export { ConfigMap } from './kinds/config-map.js';
export { Deployment } from './kinds/deployment.js';
export { Hooks } from './kinds/hooks.js';
export { HorizontalPodAutoscaler } from './kinds/horizontal-pod-autoscaler.js';
export { Namespace } from './kinds/namespace.js';
export { Secret } from './kinds/secret.js';
export { Service, type ServicePort } from './kinds/service.js';
