import { basename } from 'node:path';
import type { Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { localMachine } from '../system/local/local-machine.js';
import type { PackageManager } from './manager.js';
import { runNotes } from './run-notes.js';

/** Calls `use` with a function that gives, for the `source` of a request, its path on the host. */
export function withPackageFiles<T>(
  ctx: Context,
  requests: readonly { readonly source?: string | undefined }[],
  use: (pathOf: (source: string) => string) => Promise<T>,
): Promise<T> {
  const machine = machineOf(ctx);
  const copies = new Map<string, string>();
  const copy = ([source, ...rest]: readonly string[]): Promise<T> => {
    if (source === undefined) return use((one) => copies.get(one) ?? one);
    const contents = localMachine.contentsOf(source).stream(ctx.signal);
    return machine.withTempFile(basename(source), contents, (path) => {
      copies.set(source, path);
      return copy(rest);
    });
  };
  return copy(machine === localMachine ? [] : requests.flatMap(({ source }) => source ?? []));
}

/** Reads a `source` once a run. A second reading just before its write would miss the transaction. */
export async function readPackageFile(
  ctx: Context,
  manager: PackageManager,
  source: string,
): Promise<{ name: string; version: string }> {
  const [{ packageFiles }, real] = await Promise.all([
    runNotes(ctx),
    localMachine.realPath(source),
  ]);
  const entry = await localMachine.stat(real ?? source);
  const key = `${source} ${entry?.size} ${entry?.mtimeMs}`;
  const contents = packageFiles.get(key) ?? (await manager.readPackageFile(ctx, source));
  packageFiles.set(key, contents);
  return contents;
}
