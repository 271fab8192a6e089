import { resolve } from 'node:path';
import type { KubernetesTask } from '../../tasks/kubernetes/index.js';
import { TrueupError, type ErrorCode } from '../core/errors.js';
import type { ListedStack } from '../inventory/list-stacks.js';
import { Stack } from '../model/stack.js';
import type { Flags } from './flags.js';

/**
 * The stack that `-f`, `-k` and `--stack` describe. Its inventory is in the cluster. `onRead` is
 * told each folder that a kustomization is built from.
 */
export async function loadManifests(flags: Flags, onRead?: (path: string) => void): Promise<Stack> {
  const { Kubernetes, KubernetesInventory } = await import('../../tasks/kubernetes/index.js');
  const { kubeconfig, context, namespace, inventoryNamespace } = flags;
  const connection = new Kubernetes(omitUndefined({ kubeconfig, context, namespace }));
  const where = { connection, ...omitUndefined({ namespace: inventoryNamespace }) };
  const tasks = await readTasks(flags, onRead);
  const { NamespaceCreatingInventory } =
    await import('../../tasks/kubernetes/namespace-creating-inventory.js');
  const creates = flags.createNamespace && !flags.destroy;
  const creating = creates ? new NamespaceCreatingInventory(where, tasks) : undefined;
  const inventory = creating ?? new KubernetesInventory(where);
  const stack = new Stack(flags.stack!, { connections: [connection], inventory });
  const options = omitUndefined({
    adopt: flags.adopt,
    replace: flags.replace && ('deleteFirst' as const),
  });
  const neverOwned = new Set(flags.adopt ? await creating?.namespaceTasks() : []);
  for (const task of tasks) stack.add(task, neverOwned.has(task) ? {} : (options as object));
  return stack;
}

/** All inputs are installed together, so a hook in one runs around the objects of all. */
async function readTasks(
  { filename = [], kustomize = [] }: Flags,
  onRead: ((path: string) => void) | undefined,
): Promise<KubernetesTask[]> {
  const { manifestObjects } = await import('../../tasks/kubernetes/manifests/manifests.js');
  const { kustomizationObjects } =
    await import('../../tasks/kubernetes/manifests/kustomization.js');
  const { releaseTasks } = await import('../../tasks/kubernetes/manifests/release.js');
  const inputs = [];
  for (const path of new Set(filename)) {
    // An empty path, as from an unset shell variable, must not resolve to the working directory.
    const input = path === '-' ? await readStdin() : path && resolve(path);
    inputs.push(manifestObjects(input, path === '-' ? '<stdin>' : "-f ''"));
  }
  for (const dir of new Set(kustomize)) inputs.push(kustomizationObjects('.', dir, onRead));
  return inputs.length > 0 ? releaseTasks(inputs.flat(), undefined, 'release') : [];
}

/** The stacks whose inventories are in one namespace, or in all that the user may read. */
export async function listInCluster({
  kubeconfig,
  context,
  namespace,
}: Flags): Promise<{ stacks: readonly ListedStack[]; searched: string; notice?: never }> {
  const { Kubernetes, KubernetesInventory } = await import('../../tasks/kubernetes/index.js');
  const { listStacks } = await import('../inventory/list-stacks.js');
  const connection = new Kubernetes(omitUndefined({ kubeconfig, context, namespace }));
  const store = new KubernetesInventory({ connection });
  if (namespace === undefined) {
    const stacks = await listStacks(store).catch((error: TrueupError) => {
      if (error.code !== 'INVENTORY_FAILED') throw error;
      const hint = 'If your rights cover only some namespaces, name one with -n.';
      throw new TrueupError(error.code, error.detail, { hint, cause: error.cause });
    });
    return { stacks, searched: 'the namespaces that you may read' };
  }
  const [stacks, place] = [await listStacks(store), await store.place()];
  return { stacks: stacks.filter(({ where }) => where === place), searched: place };
}

/** More than `manifests` takes, so that it refuses an input which is cut off here. */
const MAX_STDIN_BYTES = 65 * 2 ** 20;

async function readStdin(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(Buffer.from(chunk));
    if ((length += chunk.length) > MAX_STDIN_BYTES) break;
  }
  return Buffer.concat(chunks);
}

const omitUndefined = <T extends object>(options: T): Partial<T> =>
  Object.fromEntries(
    Object.entries(options).filter(([, value]) => value !== undefined),
  ) as Partial<T>;

/** The engine's hints for these errors name options of `stack.add`, which are flags under `-f`. */
const FLAG_HINTS: Partial<Record<ErrorCode, (hint: string) => string>> = {
  IMMUTABLE_FIELD: () =>
    'Restore the value, or allow replacement with --replace, or with the annotation trueup/replace: "true" on this object.',
  NOT_OWNED: () => "If it is this stack's to delete, add --adopt.",
  PROTECTED: (hint) =>
    `${hint} In a manifest, protection is lifted by the annotation trueup/protect: "false".`,
};

/** The same error, with a hint that suits a stack made from manifests. */
export function withFlagHint(error: unknown): unknown {
  if (!(error instanceof TrueupError)) return error;
  const { code, detail, task, site, cause } = error;
  const hint = error.hint && (FLAG_HINTS[code]?.(error.hint) ?? error.hint);
  const errors = error.errors.map(withFlagHint) as TrueupError[];
  return new TrueupError(code, detail, { hint, task, site, errors, cause: cause ?? error });
}
