// eslint-disable-next-line import-x/no-restricted-paths -- plain data, which imports no code
import { packs } from '../../tasks/index.js';
import type { Data } from '../core/objects.js';

/**
 * How a stack file gives an option. With `connection`, the file names one of the stack's
 * connections of that kind, and the constructor gets the connection itself.
 */
export type OptionType = 'text' | 'path' | 'duration' | { readonly connection: string };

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
  /** For `- KEY: PATH` under a stack file's `tasks`: by key, the export that turns a path into tasks. */
  readonly taskSources?: Readonly<Record<string, { readonly export: string }>>;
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
