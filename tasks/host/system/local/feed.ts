import { lstatSync, watch, type FSWatcher } from 'node:fs';
import { posix } from 'node:path';
import { localAddress, type Context, type Followed } from '../../../../src/index.js';
import { errorCode } from '../errors.js';
import type { PathFeed } from '../machine.js';
import { realFolderOf } from './reads.js';

/**
 * Changes whenever the path does. A directory's times change with its contents, so are left out.
 */
function signatureOf(path: string): string {
  try {
    const stats = lstatSync(path, { bigint: true });
    const { ino, mode, uid, gid, size, mtimeNs, ctimeNs } = stats;
    return [mode, uid, gid, ...(stats.isDirectory() ? [] : [ino, size, mtimeNs, ctimeNs])].join();
  } catch (error) {
    return String(errorCode(error));
  }
}

/** A path that is followed, or a directory on the way to one. */
interface PathNode {
  readonly path: string;
  readonly followers: Set<Followed>;
  readonly children: Map<string, PathNode>;
  watcher?: FSWatcher | undefined;
}

/**
 * File system events. Each directory from the root down to a followed path is watched, not the path
 * itself, so that no event is lost when a file is replaced or a directory is recreated.
 */
export class HostFeed implements PathFeed {
  readonly #nodes = new Map<string, PathNode>();
  /** By task and path, the signature that the task last saw. */
  readonly #signatures = new Map<string, string>();
  #rootPath: string | undefined;

  constructor(
    private readonly root: string,
    private readonly notice: (message: string) => void,
    private readonly onClose: () => void,
  ) {}

  recordRead(ctx: Context, path: string): void {
    const key = `${ctx.task}\0${path}`;
    if (ctx.phase === 'verify' || !this.#signatures.has(key))
      this.#signatures.set(key, signatureOf(path));
  }

  follow(followed: Followed): void {
    const prefix = localAddress('');
    if (!followed.address?.startsWith(prefix)) return;
    const addressed = followed.address.slice(prefix.length);
    // The address of a part of a file ends in #part, but so may the name of a file.
    for (const path of [addressed, addressed.replace(/#[^#/]*$/, '')]) {
      if (!this.#signatures.has(`${followed.key}\0${path}`)) continue;
      const { followers } = this.#nodeOf(path);
      if (!followers.has(followed)) this.#notify(followed, path);
      followers.add(followed);
    }
    // The root's parent is not watched, so no event tells that a missing root was created. Retry
    // here.
    const rootNode = this.#rootPath && this.#nodes.get(this.#rootPath);
    if (rootNode && !rootNode.watcher && rootNode.children.size > 0) this.#handleEvent(rootNode);
  }

  close(): void {
    for (const { watcher } of this.#nodes.values()) watcher?.close();
    this.#nodes.clear();
    this.onClose();
  }

  #nodeOf(path: string): PathNode {
    let node = this.#nodes.get(path);
    if (node) return node;
    this.#nodes.set(path, (node = { path, followers: new Set(), children: new Map() }));
    if (path === (this.#rootPath ??= realFolderOf(this.root)) || path === '/') return node;
    const parent = this.#nodeOf(posix.dirname(path));
    parent.children.set(posix.basename(path), node);
    if (parent.children.size === 1) this.#watchDirectory(parent);
    return node;
  }

  #watchDirectory(directory: PathNode): void {
    directory.watcher?.close();
    directory.watcher = undefined;
    try {
      directory.watcher = watch(directory.path, { persistent: false }, (_, name) => {
        const child = directory.children.get(name ?? '');
        if (child) this.#handleEvent(child);
        // An event about the directory itself comes under its own name.
        else if (!name || name === posix.basename(directory.path)) this.#handleEvent(directory);
      }).on('error', () => this.#handleEvent(directory));
    } catch (error) {
      const code = errorCode(error);
      if (code === 'ENOENT' || code === 'ENOTDIR') return;
      const why =
        code === 'ENOSPC' || code === 'EMFILE'
          ? 'the limits in fs.inotify are reached'
          : `this user may not (${code})`;
      this.notice(`Some directories cannot be watched: ${why}.`);
    }
  }

  /**
   * Notifies the followers at and below a path. A directory may have been replaced, so is
   * rewatched.
   */
  #handleEvent(node: PathNode): void {
    if (node.children.size > 0) this.#watchDirectory(node);
    for (const followed of node.followers) this.#notify(followed, node.path);
    for (const child of node.children.values()) this.#handleEvent(child);
  }

  #notify(followed: Followed, path: string): void {
    followed.changed(() => {
      const key = `${followed.key}\0${path}`;
      const [before, now] = [this.#signatures.get(key), signatureOf(path)];
      this.#signatures.set(key, now);
      return now !== before;
    });
  }
}
