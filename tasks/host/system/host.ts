import { resolve } from 'node:path';
import {
  checkOptions,
  CLEAN_UP,
  Connection,
  t,
  TrueupError,
  type ConnectionOptions,
  type Context,
  type ErrorClass,
  type Feed,
  type Resource,
  type Target,
} from '../../../src/index.js';
import { hostCache, type AccountRows, type HostCache } from './cache.js';
import { errorCode, invalid } from './errors.js';
import { whenReady, type Eventually } from './eventually.js';
import { localMachine } from './local/local-machine.js';
import type { Chunks, FileInfo, Machine, PathFeed, ProgramResult, ProgramUser } from './machine.js';
import { cleanPath, describeType, occupied } from './paths.js';
import { resolvePath, resolveRoot } from './resolve.js';
import { realFolder } from './trace.js';

/** The options of a `Host` connection. */
export interface HostOptions extends ConnectionOptions {
  /** The folder that stands for `/`. Nothing outside it is touched. The default is `/`. */
  readonly root?: string;
}

/** The options of `host.run`. */
export interface HostRunOptions {
  /** A directory of the host. The default is its root. */
  readonly cwd?: string | undefined;
  /** Added to the environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** Its input. Give a secret here, since other users can see arguments. */
  readonly stdin?: string | Uint8Array | Resource | undefined;
  /** @internal */
  readonly user?: Omit<ProgramUser, 'root'> | undefined;
}

/** The options of `host.writeFile`. What is left out stays, or for a new file is the system's default. */
export interface HostWriteOptions {
  /** Such as `'0600'`, which a file with a secret needs. */
  readonly mode?: string | number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
}

const chunksOf = (ctx: Context, contents: string | Uint8Array | Resource): Chunks =>
  typeof contents === 'string' || contents instanceof Uint8Array
    ? [Buffer.from(contents)]
    : contents.stream(ctx.signal);

function bitsOf(mode: string | number): number {
  try {
    t.fileMode.check?.(mode);
    return parseInt(t.fileMode.canonical(mode), 8);
  } catch (error) {
    throw invalid(`The mode of host.writeFile ${(error as Error).message}.`);
  }
}

/** The machine that trueup runs on, or a folder on it that stands for a machine. */
export class Host extends Connection {
  static override readonly kind = 'host';
  readonly root: string;
  readonly #feeds = new Set<PathFeed>();

  constructor(options: HostOptions = {}) {
    super(options);
    checkOptions('Host', options, ['root'], ['name']);
    this.root = resolve(options.root ?? '/');
  }

  /** @internal */
  get machine(): Machine {
    return localMachine;
  }

  async target(): Promise<Target> {
    const { machine } = this;
    const { hostname, platform } = await machine.describe();
    if (platform === 'win32') throw new Error('host tasks need Linux or another Unix');
    const root = await realFolder(machine, this.root);
    return { id: machine.addressOf(root).replace(/^host:/, ''), label: `${hostname} (${root})` };
  }

  override classify(error: unknown): ErrorClass | undefined {
    const code = errorCode(error) ?? '';
    if (code === 'EACCES' || code === 'EPERM') return 'denied';
    return ['EAGAIN', 'EMFILE', 'ENFILE'].includes(code) ? 'retry' : undefined;
  }

  override async [CLEAN_UP](ctx: Context, addresses: readonly string[]): Promise<void> {
    const root = (await this.realRoot()).replace(/\/?$/, '/');
    const prefix = this.machine.addressOf(root);
    const paths = addresses.flatMap((one) =>
      one.startsWith(prefix) && one !== prefix ? root + one.slice(prefix.length) : [],
    );
    // A `#` may start the name of a part, or be in the name of the file.
    const files = paths.map((path) => path.replace(/#[^#/]*$/, ''));
    await this.machine.removeDrafts(ctx, [...new Set([...paths, ...files])]);
  }

  override close(): Promise<void> {
    return this.machine.close();
  }

  override watch(notice: (message: string) => void): Feed {
    const feed: PathFeed = this.machine.watch(this.root, notice, () => this.#feeds.delete(feed));
    this.#feeds.add(feed);
    return feed;
  }

  /**
   * Runs a program with no shell, and resolves whatever its exit status. It starts in the root, but
   * is not confined to it. Before one that changes anything, call `ctx.assertWritable`.
   */
  async run(
    ctx: Context,
    argv: readonly string[],
    options: HostRunOptions = {},
  ): Promise<ProgramResult> {
    checkOptions('host.run', options, [], ['cwd', 'env', 'stdin', 'user']);
    const { cwd = '/', env, stdin, user } = options;
    if (!argv[0]) throw invalid('A command needs at least the name of a program.');
    const directory = await this.#realPath(ctx, cwd, true);
    if ((await this.machine.stat(directory))?.type !== 'directory')
      throw new TrueupError('NOT_FOUND', `There is no directory ${cwd} to run ${argv[0]} in.`);
    return this.machine.run(argv, {
      cwd: directory,
      env: { TRUEUP_ROOT: this.root, ...env },
      stdin: stdin === undefined ? undefined : chunksOf(ctx, stdin),
      user: user && { ...user, root: await this.realRoot() },
      signal: ctx.signal,
    });
  }

  /** What is at a path, if anything. A link at its end is followed only with `follow`. */
  async stat(ctx: Context, path: string, { follow = false } = {}): Promise<FileInfo | undefined> {
    const entry = await this.machine.stat(await this.#realPath(ctx, path, follow));
    if (!entry) return undefined;
    const { type, mode, uid, gid, size, mtimeMs, target } = entry;
    return { type, mode, uid, gid, size, mtimeMs, target };
  }

  /** The bytes of a file, or undefined if there is none. Links are followed. */
  async readFile(ctx: Context, path: string): Promise<Buffer | undefined> {
    return this.machine.readFile(await this.#realPath(ctx, path, true));
  }

  /** Creates or replaces a file atomically, with any missing parents. A link at the path is `OCCUPIED`. */
  async writeFile(
    ctx: Context,
    path: string,
    contents: string | Uint8Array | Resource,
    options: HostWriteOptions = {},
  ): Promise<void> {
    checkOptions('host.writeFile', options, [], ['mode', 'uid', 'gid']);
    const real = await this.#realPath(ctx, path, false);
    const type = (await this.machine.stat(real))?.type;
    if (type !== undefined && type !== 'file')
      throw occupied(`${path} is a ${describeType(type)}, not a regular file.`);
    const { mode, uid, gid } = options;
    const write = {
      mode: mode === undefined ? undefined : bitsOf(mode),
      uid,
      gid,
      replace: type !== undefined,
    };
    await this.machine.writeFile(ctx, real, chunksOf(ctx, contents), write);
  }

  /** Removes a file or a link, if it is there. */
  async removeFile(ctx: Context, path: string): Promise<void> {
    await this.machine.removeFile(ctx, await this.#realPath(ctx, path, false));
  }

  /**
   * Where a path of the host lies on this machine. Links in its directories are followed without
   * leaving the root; a link at its end is followed only with `follow`.
   */
  resolve(ctx: Context, path: string, { follow = false } = {}): Promise<string> {
    return this.#realPath(ctx, path, follow);
  }

  /**
   * The address of a path, for a task's `locate` or `findNeeds`. It is the one that `File` has, so
   * no prune deletes a path that the task names.
   */
  async locate(ctx: Context, path: string): Promise<string> {
    return this.machine.addressOf(await this.#realPath(ctx, path, false));
  }

  async #realPath(ctx: Context, path: string, follow: boolean): Promise<string> {
    return this.realPathWith(ctx, await hostCache(ctx), path, follow);
  }

  /** @internal As `realPathOf`, for a hook that has the cache. It waits only if it has to read. */
  realPathWith(ctx: Context, cache: HostCache, path: string, follow = false): Eventually<string> {
    // Only a plan uses cached paths. An apply resolves again, in case a link has changed since.
    const real = resolvePath(
      this,
      cleanPath(path),
      follow,
      ctx.phase === 'plan' ? cache : undefined,
    );
    if (this.#feeds.size === 0) return real;
    return whenReady(real, (found) => {
      for (const feed of this.#feeds) feed.recordRead(ctx, found);
      return found;
    });
  }

  /** @internal The real path of the root. A plan, which gives its cache, reads it once. */
  realRoot(planned?: HostCache): Eventually<string> {
    return resolveRoot(this, planned);
  }
}

export const machineOf = (ctx: Context): Machine => ctx.use(Host).machine;

/** Names a real path, whatever root it was reached through. */
export const addressOf = (ctx: Context, real: string): string => machineOf(ctx).addressOf(real);

/**
 * The path on the host's machine for a path under its root. Links in its directories are followed
 * without leaving the root; a link at its end is followed only with `follow`.
 */
export async function realPathOf(
  ctx: Context,
  path: string,
  { follow = false } = {},
): Promise<string> {
  return ctx.use(Host).realPathWith(ctx, await hostCache(ctx), path, follow);
}

export { hostCache, type AccountRows, type HostCache };
