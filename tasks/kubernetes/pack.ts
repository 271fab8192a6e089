/** What the core knows of this pack without loading it: a `PackDescriptor`. Keep it free of imports. */
export const kubernetes = {
  name: 'kubernetes',
  title: 'Kubernetes',
  connections: {
    kubernetes: {
      export: 'Kubernetes',
      options: { kubeconfig: 'path', context: 'text', namespace: 'text' },
    },
  },
  inventories: {
    kubernetes: {
      export: 'KubernetesInventory',
      options: {
        connection: { connection: 'kubernetes' },
        namespace: 'text',
        createNamespace: 'flag',
      },
    },
  },
  taskSources: {
    manifests: { export: 'manifestsEntry' },
    kustomization: { export: 'kustomizationEntry' },
    chart: {
      export: 'chartEntry',
      settings: {
        release: 'text',
        namespace: 'text',
        version: 'text',
        repo: 'text',
        values: 'map',
        valuesFiles: 'paths',
        kubeVersion: 'text',
        apiVersions: 'texts',
        clusterCapabilities: 'flag',
        isUpgrade: 'flag',
        patches: 'list',
      },
    },
  },
  otherFiles: [
    {
      keys: ['apiVersion', 'kind'],
      detail: 'This is a Kubernetes manifest, not a stack.',
      hint: 'Pass it with -f and --stack, or name it in a stack file with manifests:.',
    },
  ],
} as const;
