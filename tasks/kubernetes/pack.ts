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
      options: { connection: { connection: 'kubernetes' }, namespace: 'text' },
    },
  },
  taskSources: { manifests: { export: 'manifests' } },
  otherFiles: [
    {
      keys: ['apiVersion', 'kind'],
      detail: 'This is a Kubernetes manifest, not a stack.',
      hint: 'Pass it with -f and --stack, or name it in a stack file with manifests:.',
    },
  ],
} as const;
