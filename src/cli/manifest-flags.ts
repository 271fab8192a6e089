import type { Command } from 'commander';
import type { CommandLine, CommandSpec } from './command.js';
import { repeated, type Flags } from './flags.js';

/** Flags that are refused with a stack file, which sets its own connections and options. */
const MANIFESTS_ONLY = [
  'kubeconfig',
  'context',
  'namespace',
  'inventoryNamespace',
  'createNamespace',
  'adopt',
  'replace',
] as const;

export const usesManifests = ({ filename, kustomize, stack }: Flags): boolean =>
  filename !== undefined || kustomize !== undefined || stack !== undefined;

export function addManifestOptions(command: Command, spec: CommandSpec): void {
  command
    .optionsGroup('Kubernetes manifests, in place of a stack file:')
    .option('-f, --filename <path>', 'a file, a folder, or - for stdin (repeatable)', repeated)
    .option('-k, --kustomize <dir>', 'the folder of a kustomization (repeatable)', repeated)
    .option('--stack <name>', 'the name under which the cluster records these objects')
    .option('--kubeconfig <file>', 'default: KUBECONFIG, else ~/.kube/config')
    .option('--context <name>', 'default: the current context')
    .option('-n, --namespace <name>', "for objects that name none (default: the context's)")
    .option('--inventory-namespace <name>', 'where the record is kept (default: --namespace)');
  if (spec.stack === 'reads' || spec.name === 'destroy')
    command.option('--create-namespace', 'have an apply create those two; they are never deleted');
  if (spec.stack !== 'reads') return;
  command
    .option('--adopt', 'own the objects that exist already, so that they may be deleted')
    .option('--replace', 'delete and create again an object whose immutable field changes');
}

/** Checks that the command line gives either a stack file or manifests. Returns the message if not. */
export function stackUsageError(
  spec: CommandSpec,
  { file, args, flags }: CommandLine,
): string | undefined {
  const { filename, kustomize, stack } = flags;
  const input = kustomize && !filename ? '-k' : '-f';
  const wanted = (spec.arguments ?? []).map(([syntax]) => syntax);
  if (!usesManifests(flags)) {
    if (file === undefined) return "missing required argument 'file', or -f <path> --stack <name>";
    const misplaced = MANIFESTS_ONLY.find((name) => flags[name] !== undefined);
    const flag = misplaced?.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    if (flag) return `--${flag} goes with -f or -k; a stack file sets that itself`;
  } else {
    if (args.length > wanted.length && !wanted.at(-1)?.includes('...'))
      return `give a stack file or ${input} and --stack, not both; repeat ${input} for each path (got ${args[0]})`;
    if (stack === undefined)
      return `${input} needs --stack <name>, under which the objects are recorded`;
    if (flags.var) return '--var goes with a stack file';
    if (flags.varFile) return '--var-file goes with a stack file';
    if (!filename && !kustomize && spec.stack === 'reads' && !flags.destroy)
      return '--stack needs -f <path> or -k <dir>';
  }
  const missing = /^<(\w+)/.exec(wanted[args.length] ?? '')?.[1];
  return missing && `missing required argument '${missing}'`;
}
