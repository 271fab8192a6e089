import type { Context } from '../../../src/index.js';
import type { Eventually } from './eventually.js';
import type { FileInfo } from './machine.js';

/** The lines of a passwd or group file, by name, each split into its columns. */
export type AccountRows = ReadonlyMap<string, readonly string[]>;

/** What the tasks on one host have read. It is filled on demand, and expires as a shared read does. */
export interface HostCache {
  /**
   * The targets that links will have, by real path, so that a plan reads what an apply will find.
   */
  readonly links: Map<string, string>;
  /** The real paths of folders. The key `/` is for the root. */
  readonly folders: Map<string, Eventually<string>>;
  /** What is at each real path that a plan has passed on the way to another. */
  readonly passed: Map<string, Promise<FileInfo | undefined>>;
  /** By the name of the file. */
  readonly accounts: Map<string, Eventually<AccountRows>>;
}

/** All is in one shared read, so that a hook waits once for what others have read already. */
export const hostCache = (ctx: Context): Promise<HostCache> =>
  ctx.share('host', async () => ({
    links: new Map(),
    folders: new Map(),
    passed: new Map(),
    accounts: new Map(),
  }));
