import { resolve } from 'node:path';
import { TrueupError, type ErrorCode } from '../core/errors.js';
import { Stack } from '../model/stack.js';
import type { Flags } from './flags.js';

/** The stack that `-f` and `--stack` describe. Its inventory is in the cluster. */
export async function loadManifests(flags: Flags): Promise<Stack> {
  const { Kubernetes, KubernetesInventory, manifests } =
    await import('../../tasks/kubernetes/index.js');
  const { filename = [], kubeconfig, context, namespace, inventoryNamespace } = flags;
  const connection = new Kubernetes(omitUndefined({ kubeconfig, context, namespace }));
  const inventory = new KubernetesInventory(
    omitUndefined({ connection, namespace: inventoryNamespace }),
  );
  const stack = new Stack(flags.stack!, { connections: [connection], inventory });
  const options = omitUndefined({
    adopt: flags.adopt,
    replace: flags.replace && ('deleteFirst' as const),
  });
  for (const path of new Set(filename)) {
    // An empty path, as from an unset shell variable, must not resolve to the working directory.
    const input = path === '-' ? await readStdin() : path && resolve(path);
    stack.addAll(
      manifests(input, { source: path === '-' ? '<stdin>' : "-f ''" }),
      options as object,
    );
  }
  return stack;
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
const FLAG_HINTS: Partial<Record<ErrorCode, string>> = {
  IMMUTABLE_FIELD: 'Restore the value, or allow replacement with --replace.',
  NOT_OWNED: "If it is this stack's to delete, add --adopt.",
};

/** The same error, with a hint that suits a stack made from manifests. */
export function withFlagHint(error: unknown): unknown {
  if (!(error instanceof TrueupError)) return error;
  const { code, detail, task, site, cause } = error;
  const hint = error.hint && (FLAG_HINTS[code] ?? error.hint);
  const errors = error.errors.map(withFlagHint) as TrueupError[];
  return new TrueupError(code, detail, { hint, task, site, errors, cause: cause ?? error });
}
