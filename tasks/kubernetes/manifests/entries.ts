// The sources of tasks, as a stack file names them.
import { resolve } from 'node:path';
import { Kubernetes } from '../client/kubernetes.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { clusterCapabilities } from './capabilities.js';
import { chartIn, type ChartOptions } from './chart.js';
import { kustomizationObjects } from './kustomization.js';
import { manifests } from './manifests.js';
import { releaseTasks } from './release.js';

/** The core's `SourceEntry`. */
interface Entry {
  readonly text: string;
  readonly folder: string;
  readonly settings: ChartOptions & { readonly clusterCapabilities?: boolean };
  readonly connection: Kubernetes | undefined | null;
  readonly onRead: (path: string) => void;
}

export function manifestsEntry({ text, folder, onRead }: Entry): KubernetesTask[] {
  onRead(resolve(folder, text));
  return manifests(resolve(folder, text));
}

export const kustomizationEntry = ({ text, folder, onRead }: Entry): KubernetesTask[] =>
  releaseTasks(kustomizationObjects(folder, text, onRead));

export async function chartEntry(entry: Entry): Promise<KubernetesTask[]> {
  const { text, folder, onRead, connection = new Kubernetes() } = entry;
  const { clusterCapabilities: asksCluster, ...options } = entry.settings;
  if (!connection) {
    // This stack is only checked, and never run.
    const mayLackInput = asksCluster === true;
    return chartIn(text, options, { folder, onRead, defaultNamespace: 'default', mayLackInput });
  }
  if (asksCluster) {
    const { kubeVersion, apiVersions } = await clusterCapabilities(connection);
    options.kubeVersion ??= kubeVersion;
    options.apiVersions = [...apiVersions, ...(options.apiVersions ?? [])];
  }
  // Without a kubeconfig the stack can still be read, and a run reports what is missing.
  const defaultNamespace =
    options.namespace ?? (await connection.defaultNamespace().catch(() => undefined));
  return chartIn(text, options, { folder, onRead, defaultNamespace });
}
