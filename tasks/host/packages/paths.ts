// The paths that a package lists, as they are on the host.
import { join } from 'node:path';
import type { Context } from '../../../src/index.js';
import { errorCode } from '../system/errors.js';
import { machineOf, realPathOf } from '../system/host.js';

export function realPaths(ctx: Context, paths: readonly string[]): Promise<string[]> {
  const realPath = (path: string): Promise<string> =>
    realPathOf(ctx, path).catch((error: unknown) => {
      // It cannot be resolved if a file has replaced a directory above it. That is no error.
      if (errorCode(error) !== 'OCCUPIED') throw error;
      return path;
    });
  return Promise.all(paths.map(realPath));
}

/** Of some real paths, those that exist, and are gone once the files among them are. */
export async function withoutFullDirectories(
  ctx: Context,
  paths: readonly string[],
): Promise<string[]> {
  const machine = machineOf(ctx);
  const contents = await Promise.all(
    paths.map(async (path) => {
      const type = (await machine.stat(path))?.type;
      return type && (type === 'directory' ? [...(await machine.list(path)).keys()] : []);
    }),
  );
  const byPath = new Map(paths.map((path, index) => [path, contents[index]]));
  const isRemoved = (path: string): boolean =>
    byPath.get(path)?.every((name) => isRemoved(join(path, name))) ?? false;
  return paths.filter(isRemoved);
}
