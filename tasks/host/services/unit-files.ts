// The files in systemd's search path, and which of them make up a unit.
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { machineOf, realPathOf } from '../system/host.js';
import type { FileInfo } from '../system/machine.js';
import {
  fileNamesOf,
  instanceOf,
  isUnitId,
  SEARCH_DIRS,
  UNIT_DIR,
  withInstance,
} from './unit-names.js';

/** What is at a path, or will be. */
export type UnitEntry = Pick<FileInfo, 'type' | 'size' | 'target'>;

/** An empty unit file masks a unit too. */
export const isMask = (entry: UnitEntry | undefined): boolean =>
  entry?.target === '/dev/null' || (entry?.type === 'file' && entry.size === 0);

export class UnitFiles {
  /** By the path of each search directory, what is below it. Two paths may lead to one directory. */
  private constructor(
    private readonly listings: ReadonlyMap<string, ReadonlyMap<string, UnitEntry>>,
  ) {}

  /** A hook that writes gets a fresh listing, and others share one. */
  static read(ctx: Context): Promise<UnitFiles> {
    const list = async (dir: string): Promise<[string, Map<string, UnitEntry>]> => {
      const real = await realPathOf(ctx, dir, { follow: true });
      return [dir, await machineOf(ctx).list(real, { recursive: true, onDenied: () => {} })];
    };
    const read = async (): Promise<UnitFiles> =>
      new UnitFiles(new Map(await Promise.all(SEARCH_DIRS.map(list))));
    return ctx.phase === 'apply' ? read() : ctx.share('host unit files', read);
  }

  at(dir: string, name: string): UnitEntry | undefined {
    return this.listings.get(dir)?.get(name);
  }

  /** The links that enable units, by their path below /etc/systemd/system, with their targets. */
  get links(): [path: string, target: string][] {
    return [...(this.listings.get(UNIT_DIR) ?? [])].flatMap(([path, { target }]) =>
      target !== undefined &&
      target !== '/dev/null' &&
      /^([^/]+\.(wants|requires|upholds)\/)?[^/]+$/.test(path)
        ? [[path, target]]
        : [],
    );
  }

  /** Those of `links` that lead to a unit's file, but for the links of an instance with its own file. */
  linksTo(unit: string): string[] {
    return this.links.flatMap(([path, target]) => {
      const name = posix.basename(path);
      const isOwnMatter = name !== unit && this.hasFileNamed(name);
      return posix.basename(target) === unit && path !== unit && !isOwnMatter ? path : [];
    });
  }

  hasFileNamed(name: string): boolean {
    return SEARCH_DIRS.some((dir) => this.at(dir, name)?.type === 'file');
  }

  /** The unit that a name stands for, which is another only for an alias. */
  resolveAlias(unit: string): string {
    const name = posix.basename(this.candidatesFor(unit)[0]?.[1].target ?? '');
    return isUnitId(name) ? withInstance(name, instanceOf(unit) ?? '') : unit;
  }

  /** All that could be the unit's file, by path. The first one counts. */
  candidatesFor(unit: string, overlay: Overlay = new Map()): [path: string, entry: UnitEntry][] {
    return fileNamesOf(unit).flatMap((name) =>
      SEARCH_DIRS.flatMap((dir): [string, UnitEntry][] => {
        const path = `${dir}/${name}`;
        const entry = overlay.has(path) ? overlay.get(path) : this.at(dir, name);
        return entry ? [[path, entry]] : [];
      }),
    );
  }

  /** The paths of a unit's drop-ins, in the order in which they are read. One name counts once. */
  dropInsOf(unit: string, overlay: Overlay): string[] {
    const byName = new Map<string, string | undefined>();
    for (const name of fileNamesOf(unit)) {
      for (const dir of SEARCH_DIRS) {
        const folder = `${dir}/${name}.d`;
        const listed = this.at(dir, `${name}.d`) ? (this.listings.get(dir) ?? []) : [];
        const entries = new Map([
          ...[...listed].map(([path, entry]) => [`${dir}/${path}`, entry] as const),
          ...overlay,
        ]);
        for (const [path, entry] of entries) {
          const base = posix.basename(path);
          const counts = entry && entry.type !== 'directory' && /^[^.].*\.conf$/.test(base);
          if (counts && path === `${folder}/${base}` && !byName.has(base))
            byName.set(base, isMask(entry) ? undefined : path);
        }
      }
    }
    return [...byName.keys()].sort().flatMap((base) => byName.get(base) ?? []);
  }
}

/** By path, the files that will differ from the listing. Undefined stands for one that will be gone. */
export type Overlay = ReadonlyMap<string, (UnitEntry & { readonly text: string }) | undefined>;
