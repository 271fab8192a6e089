import { lstatSync, watch, type FSWatcher } from 'node:fs';
import { posix } from 'node:path';
import type { Context, Feed, Followed } from '../../../src/index.js';
import { errorCode } from './paths.js';

/** All of an entry that a task can see. A directory's times move with its contents, so they are left out. */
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
interface Entry {
  readonly path: string;
  readonly followers: Set<Followed>;
  readonly children: Map<string, Entry>;
  watcher?: FSWatcher | undefined;
}

/**
 * File system events. Each directory from the root down to a followed path is watched, not the path
 * itself, so that nothing is lost when a file is replaced or a directory is made anew.
 */
export class HostFeed implements Feed {
  readonly #entries = new Map<string, Entry>();
  /** By task and path, the entry as that task is known to have seen it. */
  readonly #seen = new Map<string, string>();
  #top: string | undefined;

  constructor(
    private readonly root: () => string,
    private readonly pathOf: (address: string) => string | undefined,
    private readonly notice: (message: string) => void,
    private readonly onClose: () => void,
  ) {}

  /** A task is about to read this path. What it reads after its own write is no news to it. */
  reading(ctx: Context, path: string): void {
    const key = `${ctx.task}\0${path}`;
    if (ctx.phase === 'verify' || !this.#seen.has(key)) this.#seen.set(key, signatureOf(path));
  }

  follow(followed: Followed): void {
    const named = followed.address && this.pathOf(followed.address);
    if (!named) return;
    // The address of a part of a file ends in #part, but so may the name of a file.
    for (const path of [named, named.replace(/#[^#/]*$/, '')]) {
      if (!this.#seen.has(`${followed.key}\0${path}`)) continue;
      const { followers } = this.#entryOf(path);
      if (!followers.has(followed)) this.#tell(followed, path);
      followers.add(followed);
    }
    // Nothing above the root is watched, so only a pass finds that it has come to be.
    const top = this.#top && this.#entries.get(this.#top);
    if (top && !top.watcher && top.children.size > 0) this.#renew(top);
  }

  close(): void {
    for (const { watcher } of this.#entries.values()) watcher?.close();
    this.#entries.clear();
    this.onClose();
  }

  #entryOf(path: string): Entry {
    let entry = this.#entries.get(path);
    if (entry) return entry;
    this.#entries.set(path, (entry = { path, followers: new Set(), children: new Map() }));
    if (path === (this.#top ??= this.root()) || path === '/') return entry;
    const parent = this.#entryOf(posix.dirname(path));
    parent.children.set(posix.basename(path), entry);
    if (parent.children.size === 1) this.#listen(parent);
    return entry;
  }

  #listen(directory: Entry): void {
    directory.watcher?.close();
    directory.watcher = undefined;
    try {
      directory.watcher = watch(directory.path, { persistent: false }, (_, name) => {
        const child = directory.children.get(name ?? '');
        if (child) this.#renew(child);
        // An event about the directory itself comes under its own name.
        else if (!name || name === posix.basename(directory.path)) this.#renew(directory);
      }).on('error', () => this.#renew(directory));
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

  /** Something has happened to an entry. If it is a directory, it may be another one now. */
  #renew(entry: Entry): void {
    if (entry.children.size > 0) this.#listen(entry);
    for (const followed of entry.followers) this.#tell(followed, entry.path);
    for (const child of entry.children.values()) this.#renew(child);
  }

  #tell(followed: Followed, path: string): void {
    followed.changed(() => {
      const key = `${followed.key}\0${path}`;
      const [before, now] = [this.#seen.get(key), signatureOf(path)];
      this.#seen.set(key, now);
      return now !== before;
    });
  }
}
