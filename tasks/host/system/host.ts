import { realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { posix, resolve } from 'node:path';
import {
  checkOptions,
  Connection,
  localAddress,
  type ConnectionOptions,
  type Context,
  type ErrorClass,
  type Feed,
  type Target,
} from '../../../src/index.js';
import { awaitStoppedPrograms } from '../../processes.js';
import { HostFeed } from './feed.js';
import { cleanPath, errorCode, resolveUnder } from './paths.js';

/** The options of a `Host` connection. */
export interface HostOptions extends ConnectionOptions {
  /** The folder that stands for `/`. Nothing outside it is touched. The default is `/`. */
  readonly root?: string;
}

/** The real path of a folder, or the one that it will have once it exists. */
export function realFolder(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    return posix.join(realFolder(posix.dirname(path)), posix.basename(path));
  }
}

/** The machine that trueup runs on, or a folder on it that stands for a machine. */
export class Host extends Connection {
  static override readonly kind = 'host';
  readonly root: string;
  readonly #feeds = new Set<HostFeed>();

  constructor(options: HostOptions = {}) {
    super(options);
    checkOptions('Host', options, ['root'], ['name']);
    this.root = resolve(options.root ?? '/');
  }

  async target(): Promise<Target> {
    if (process.platform === 'win32') throw new Error('host tasks need Linux or another Unix');
    const root = realFolder(this.root);
    return { id: addressOf(root).replace(/^host:/, ''), label: `${hostname()} (${root})` };
  }

  override classify(error: unknown): ErrorClass | undefined {
    const code = errorCode(error) ?? '';
    if (code === 'EACCES' || code === 'EPERM') return 'denied';
    return ['EAGAIN', 'EMFILE', 'ENFILE'].includes(code) ? 'retry' : undefined;
  }

  override close(): Promise<void> {
    return awaitStoppedPrograms();
  }

  override watch(notice: (message: string) => void): Feed {
    const prefix = addressOf('');
    const feed: HostFeed = new HostFeed(
      () => realFolder(this.root),
      (address) => (address.startsWith(prefix) ? address.slice(prefix.length) : undefined),
      notice,
      () => this.#feeds.delete(feed),
    );
    this.#feeds.add(feed);
    return feed;
  }

  /**
   * Where a path of the host lies on this machine. Links in its directories are followed without
   * leaving the root; a link at its end is followed only with `follow`.
   */
  async resolve(ctx: Context, path: string, { follow = false } = {}): Promise<string> {
    return this.resolveWith(ctx, await hostCache(ctx), path, follow);
  }

  /** @internal As `resolve`, for a hook that already has the cache. */
  resolveWith(ctx: Context, cache: HostCache, path: string, follow = false): string {
    // Only a plan uses cached paths. An apply resolves again, in case a link has changed since.
    const real = this.#resolve(cleanPath(path), follow, ctx.phase === 'plan' ? cache : undefined);
    for (const feed of this.#feeds) feed.recordRead(ctx, real);
    return real;
  }

  #resolve(clean: string, follow: boolean, planned: HostCache | undefined): string {
    if (follow || clean === '/') return resolveUnder(realFolder(this.root), clean, planned?.links);
    const cut = clean.lastIndexOf('/');
    const parent = clean.slice(0, cut);
    let real = planned?.folders.get(parent);
    if (real === undefined) {
      real = resolveUnder(realFolder(this.root), `${parent}/`, planned?.links);
      planned?.folders.set(parent, real);
    }
    return real === parent ? clean : (real === '/' ? '' : real) + clean.slice(cut);
  }
}

/** Names a real path on this machine, whatever root it was reached through. */
export const addressOf = localAddress;

/** What the tasks on one host have read. It is filled on demand, and expires as a shared read does. */
export interface HostCache {
  /**
   * The targets that links will have, by real path, so that a plan reads what an apply will find.
   */
  readonly links: Map<string, string>;
  /** The real paths of folders. */
  readonly folders: Map<string, string>;
  /** The lines of the passwd and group files, by file and then by account name. */
  readonly accounts: Map<string, ReadonlyMap<string, readonly string[]>>;
}

/** All is in one shared read, so that a hook waits once and then works synchronously. */
export const hostCache = (ctx: Context): Promise<HostCache> =>
  ctx.share('host', async () => ({ links: new Map(), folders: new Map(), accounts: new Map() }));
