import { readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { codeOf, TrueupError } from '../../core/errors.js';
import type { Stack } from '../../model/stack.js';
import type { Flags } from '../flags.js';
import { loadManifests } from '../load-manifests.js';
import { loadStack } from '../load-stack.js';
import { withFreshModules } from '../../loader/reload.js';

/** A text that changes when the file does, or with `deep`, anything that `manifests()` reads in it. */
function stampOf(path: string, deep = true, seen = new Set<number>()): string {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory() || !deep)
      return [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
    if (seen.has(stats.ino)) return '';
    seen.add(stats.ino);
    return readdirSync(path)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .map((name) => `${name}(${stampOf(join(path, name), true, seen)})`)
      .join();
  } catch (error) {
    return String(codeOf(error));
  }
}

/**
 * The files that one stack is made from. They are polled, since file events miss a symlink that is
 * swapped, as in a mounted ConfigMap, and many changes on a network file system.
 */
export class StackSource {
  /** The name of the stack, once it has been loaded. */
  name = '';
  /** By path, its stamp when it was last read. */
  #fileStamps = new Map<string, string>();
  /** After a failed load, the stamps of the files' folders, where a missing import may appear. */
  #folderStamps = new Map<string, string>();
  #lastDifferences = '';

  /** With no `file`, the flags name manifests. */
  constructor(
    private readonly file: string | undefined,
    private readonly flags: Flags,
  ) {}

  /** True once the files have changed and have then stayed the same from one call to the next. */
  hasChanged(): boolean {
    const [now, before] = [this.#differences(), this.#lastDifferences];
    this.#lastDifferences = now;
    return now !== '' && now === before;
  }

  /** False if a file has changed since it was read, so that the load may have seen half of it. */
  get isCurrent(): boolean {
    return this.#differences() === '';
  }

  async load(): Promise<Stack> {
    const { file, flags } = this;
    const given = file === undefined ? (flags.filename ?? []) : [file, ...(flags.varFile ?? [])];
    // Standard input cannot be read twice. A reload would lack its objects, and --prune would
    // delete them, so no file is watched.
    const paths = given.includes('-') ? [] : given.map((path) => resolve(path));
    const before = new Map(
      [...paths, ...this.#fileStamps.keys()].map((path) => [path, stampOf(path)]),
    );
    const read = new Map(paths.map((path) => [path, before.get(path)!]));
    const onRead = (path: string): void => void read.set(path, before.get(path) ?? stampOf(path));
    this.#folderStamps = new Map();
    try {
      const stack = await this.#loadStack(onRead);
      if ((this.name ||= stack.name) !== stack.name) {
        throw new TrueupError('LOAD_FAILED', `The stack is now named ${stack.name}.`, {
          hint: 'That is another stack, with an inventory of its own. To watch it, start anew.',
        });
      }
      this.#fileStamps = read;
      return stack;
    } catch (error) {
      this.#fileStamps = new Map([...before, ...read]);
      const folders = [...this.#fileStamps.keys()].map((path) => dirname(path));
      this.#folderStamps = new Map(folders.map((path) => [path, stampOf(path, false)]));
      throw error;
    }
  }

  #loadStack(onRead: (path: string) => void): Promise<Stack> {
    const { file, flags } = this;
    if (file === undefined)
      return loadManifests(flags, flags.filename?.includes('-') ? undefined : onRead);
    return withFreshModules(() => loadStack(followModuleLink(file), flags, onRead), onRead);
  }

  #differences(): string {
    const changed = (stamps: Map<string, string>, deep: boolean): string[] =>
      [...stamps].flatMap(([path, stamp]) => {
        const now = stampOf(path, deep);
        return now === stamp ? [] : `${path} ${now}`;
      });
    return [...changed(this.#fileStamps, true), ...changed(this.#folderStamps, false)].join('\n');
  }
}

/** Resolves a symlink to a module, because Node caches the link's first target. */
function followModuleLink(file: string): string {
  try {
    const real = realpathSync.native(file);
    return /\.[cm]?[jt]s$/.test(file) && real !== resolve(file) ? real : file;
  } catch {
    return file;
  }
}
