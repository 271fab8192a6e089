/** The parsed flags of any command. */
export interface Flags {
  readonly var?: string[];
  readonly varFile?: string[];
  readonly filename?: string[];
  readonly kustomize?: string[];
  readonly stack?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly inventoryNamespace?: string;
  readonly createNamespace?: boolean;
  readonly adopt?: boolean;
  readonly replace?: boolean;
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly logFormat?: 'text' | 'json';
  readonly yes?: boolean;
  readonly target?: string[];
  readonly scope?: string[];
  readonly exclude?: string[];
  readonly acceptTarget?: string[];
  readonly policy?: string[];
  readonly concurrency?: number;
  readonly prune?: boolean;
  readonly destroy?: boolean;
  readonly maxDeletes?: number;
  readonly wait?: boolean;
  readonly timeout?: string;
  readonly summary?: boolean;
  readonly full?: boolean;
  readonly allNamespaces?: boolean;
  readonly lockTimeout?: string;
  readonly detailedExitcode?: boolean;
  readonly out?: string;
  readonly plan?: string;
  readonly interval?: string;
  readonly lease?: string;
  readonly listen?: string;
  readonly dryRun?: boolean;
  readonly format?: string;
  readonly reveal?: boolean;
  readonly showSecrets?: boolean;
  readonly changed?: boolean;
  readonly offline?: boolean;
  readonly from?: string;
}

/** Collects the values of a flag that may be given more than once. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Whether the flags of `list` choose a cluster's store. */
export const namesCluster = ({ namespace, allNamespaces, kubeconfig, context }: Flags): boolean =>
  [namespace, allNamespaces, kubeconfig, context].some((one) => one !== undefined);
