// All that the tasks of this pack do to a host. Each operation is coarse enough to be one command
// to a remote shell, and reads that are started together may share a round trip.
import type { Context, Feed, Resource } from '../../../src/index.js';
import type { Eventually } from './eventually.js';

/** The kinds of thing at a path. `special` is a device, a pipe or a socket. */
export type FileType = 'file' | 'directory' | 'symlink' | 'special';

/** What is at a path of a host. */
export interface FileInfo {
  readonly type: FileType;
  /** The permission bits, such as `0o644`. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** In bytes. */
  readonly size: number;
  /** When its contents last changed, in milliseconds since 1970. */
  readonly mtimeMs: number;
  /** Where a link points, as it is written. */
  readonly target?: string | undefined;
}

export interface Entry extends FileInfo {
  /** How many names it has. */
  readonly links: number;
  /** The file system that it is on. */
  readonly device: number;
  readonly inode: number;
  /** Of a file, if `contents` was asked for. It is for comparing: a large one is read only on demand. */
  readonly contents?: Buffer | Resource | undefined;
  /** Of a file, in hex, if `sha256` was asked for. */
  readonly sha256?: string | undefined;
}

/** What to read of a file along with its attributes. */
export type Detail = 'contents' | 'sha256';

/**
 * What is undefined stays as it is, or for a new thing gets the system's default. A change of owner
 * or group drops the set-ID bits of a file as chown(2) does, unless `mode` has them.
 */
export interface Attributes {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
  readonly mtimeMs?: number | undefined;
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface LinkOptions extends Attributes {
  /** Without it, anything that is at the path is `OCCUPIED`. */
  readonly replace?: boolean | undefined;
}

export interface WriteOptions extends LinkOptions {
  /** Gets the path of the finished temporary file, and throws to leave things as they were. */
  readonly validate?: ((tempPath: string) => Promise<void>) | undefined;
  /**
   * For an edit: the bytes that the new contents were made from. What has been appended to those
   * since is kept. If the file has changed otherwise, nothing is written, and it is `TryAgainLater`.
   */
  readonly basedOn?: Uint8Array | undefined;
}

export interface DirectoryOptions {
  /** Of the last directory, if it is made. */
  readonly mode?: number | undefined;
  /** Makes it `OCCUPIED` if anything is there but a directory that this process made as a parent. */
  readonly exclusive?: boolean | undefined;
}

export interface ListOptions {
  readonly recursive?: boolean | undefined;
  /** Called in place of an error for a directory that may not be read. */
  readonly onDenied?: ((relative: string) => void) | undefined;
}

/** Whom a program runs as. */
export interface ProgramUser {
  readonly uid: number;
  readonly gid: number;
  readonly groups: readonly number[];
  /** A real path at or above `cwd`. The rest of the way there is gone with the user's own rights. */
  readonly root: string;
}

export interface SpawnOptions {
  /** A real path. */
  readonly cwd?: string | undefined;
  /** Added to the environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  readonly stdin?: Chunks | undefined;
  /**
   * The program then inherits only PATH, TZ and the locale, and `env` takes effect only once root
   * rights are given up. Without those rights, it has to be the user that the operations run as.
   */
  readonly user?: ProgramUser | undefined;
  /** Also looks for the program in /usr/sbin and /sbin. */
  readonly sbin?: boolean | undefined;
  readonly signal: AbortSignal;
}

/** How a program ended, and what it printed. */
export interface ProgramResult {
  /** Undefined if a signal ended it. */
  readonly status: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

export interface MachineInfo {
  readonly hostname: string;
  /** As `process.platform` has it. */
  readonly platform: string;
  /** Whether the operations run with root rights. */
  readonly isRoot: boolean;
  readonly umask: number;
}

/** The events of the paths that tasks have read. */
export interface PathFeed extends Feed {
  /** Called before a task reads a path, also after its own write, which then does not count as drift. */
  recordRead(ctx: Context, path: string): void;
}

/**
 * Paths are real ones, as `realPathOf` gives them. No operation follows a link at the end of one.
 * A write asserts that `ctx` may write, is durable when it ends, and makes missing parents. If a
 * user has put a link on the way to its path since, it is `OCCUPIED`.
 */
export interface Machine {
  describe(): Promise<MachineInfo>;

  /** Names a path for `Task.locate`, whatever root it was reached through. */
  addressOf(path: string): string;

  /** A path with every link in it followed. Undefined if that leads to nothing. */
  realPath(path: string): Promise<string | undefined>;

  /** Undefined only if nothing is there. Any other failure rejects. */
  stat(path: string, detail?: Detail): Promise<Entry | undefined>;

  /** As `stat`, but a machine that has the answer at once makes no promise. It may throw. */
  quickStat(path: string, detail?: Detail): Eventually<Entry | undefined>;

  /**
   * What is in a directory, by relative path, sorted, each directory before what is in it. It is
   * empty if no directory is there.
   */
  list(path: string, options?: ListOptions): Promise<Map<string, Entry>>;

  /** The contents of a file, which are read when they are used. */
  contentsOf(path: string): Resource;

  /** The whole of a regular file. Undefined if nothing is there. */
  readFile(path: string): Promise<Buffer | undefined>;

  /**
   * Puts a file in place atomically. One that is replaced keeps its mode, owner, ACL and extended
   * attributes. A file that is a mount point cannot be renamed over, so it is written in place.
   */
  writeFile(ctx: Context, path: string, contents: Chunks, options: WriteOptions): Promise<void>;

  writeLink(ctx: Context, path: string, target: string, options: LinkOptions): Promise<void>;

  makeDirectory(ctx: Context, path: string, options?: DirectoryOptions): Promise<void>;

  /**
   * With `seen`, it is `TryAgainLater` unless that is still the file at the path, with the same owner
   * and number of names. That form is for whole trees, so it does not wait for the disk.
   */
  setAttributes(ctx: Context, path: string, attributes: Attributes, seen?: Entry): Promise<void>;

  /** Removes anything but a directory, if it is there. */
  removeFile(ctx: Context, path: string): Promise<void>;

  /** Removes what killed writes have left beside these paths. */
  removeDrafts(ctx: Context, paths: readonly string[]): Promise<void>;

  /** Removes a directory that holds nothing but temporary files. False if it holds more, and stays. */
  removeDirectory(ctx: Context, path: string): Promise<boolean>;

  /** Calls `use` with the path of a private file of this name, and removes it afterwards. Plans may too. */
  withTempFile<T>(name: string, contents: Chunks, use: (path: string) => Promise<T>): Promise<T>;

  /**
   * Runs a program with no shell. It rejects only if the program cannot start, or `signal` aborts,
   * and then not before it has ended with all that it started.
   */
  run(argv: readonly string[], options: SpawnOptions): Promise<ProgramResult>;

  watch(root: string, notice: (message: string) => void, onClose: () => void): PathFeed;

  /** Waits for programs that were aborted. */
  close(): Promise<void>;
}
