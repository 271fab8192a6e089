// eslint-disable-next-line import-x/no-restricted-paths -- plain data, which imports no code
import { packs } from '../../tasks/index.js';
import type { Data } from '../core/objects.js';

/**
 * How a stack file gives an option. With `connection`, the file names one of the stack's
 * connections of that kind, and the constructor gets the connection itself.
 */
export type OptionType = 'text' | 'path' | 'duration' | 'flag' | { readonly connection: string };

/** How a stack file gives a setting of a task source. A `map` or a `list` may hold secrets. */
export type SettingType = 'text' | 'texts' | 'paths' | 'flag' | 'map' | 'list';

/** What the export of a task source is called with. It returns tasks, or a promise of them. */
export interface SourceEntry {
  /** What stands after the key. */
  readonly text: string;
  /** Where a relative path in `text` starts. */
  readonly folder: string;
  readonly settings: Data;
  /** The tasks' connection: undefined for the pack's default, and null if it must not be used. */
  readonly connection: object | undefined | null;
  /** To be called with each file and folder that the tasks come from, before it is read. */
  readonly onRead: (path: string) => void;
}

/** An entry `- KEY: TEXT` under a stack file's `tasks`. */
export interface SourceDescriptor {
  /** The name under which the pack's index exports a function of a `SourceEntry`. */
  readonly export: string;
  /** The other keys that the entry may have, besides `options`. */
  readonly settings?: Readonly<Record<string, SettingType>>;
}

/** A connection class or an inventory store of a pack. */
export interface ComponentDescriptor {
  /** The name under which the pack's index exports the class. */
  readonly export: string;
  readonly options: Readonly<Record<string, OptionType>>;
}

/** A kind of data file that a user may give in place of a stack file, and the error for that. */
interface OtherFile {
  /** A document with all of these keys is such a file. */
  readonly keys: readonly string[];
  readonly detail: string;
  readonly hint: string;
}

/**
 * What the core knows of a pack without loading it. Each pack has one in its `pack.ts`, listed in
 * `tasks/index.ts`. Every program loads them all, so they are plain data and import nothing.
 */
export interface PackDescriptor {
  /** The folder in `tasks/`, the prefix of its task types, and the name of its page in `docs/`. */
  readonly name: string;
  /** The name as the manual writes it. */
  readonly title: string;
  /** By their `type` in a stack file, which for a connection is its `kind`. */
  readonly connections?: Readonly<Record<string, ComponentDescriptor>>;
  readonly inventories?: Readonly<Record<string, ComponentDescriptor>>;
  /** By their key in a stack file. */
  readonly taskSources?: Readonly<Record<string, SourceDescriptor>>;
  readonly otherFiles?: readonly OtherFile[];
}

export const PACK_DESCRIPTORS: readonly PackDescriptor[] = packs;

/** The names of the built-in packs. */
export const PACKS: readonly string[] = PACK_DESCRIPTORS.map(({ name }) => name);

/** The pack that a task type belongs to, if it is a built-in one. */
export const packOf = (type: string): string | undefined =>
  PACKS.find((pack) => type.startsWith(`${pack}.`));

/** The exports of a pack. Its code is loaded only when something names one of its types. */
export const loadPack = (pack: string): Promise<Data> =>
  import(new URL(`../../tasks/${pack}/index.js`, import.meta.url).href) as Promise<Data>;

export const loadPacks = (): Promise<unknown> => Promise.all(PACKS.map(loadPack));
