// Decides what has to happen in a folder for it to hold certain members. It writes nothing.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../src/index.js';
import { pathsKeptByOthers } from '../files/deletion/kept-paths.js';
import {
  byDepth,
  isAsDescribed,
  typeOf,
  type Description,
  type Folder,
} from '../files/manifest.js';
import { addressOf, machineOf } from '../system/host.js';
import type { Attributes, Entry, Machine } from '../system/machine.js';
import { isTempFile } from '../system/paths.js';

/** A file, link or directory that a folder is to hold. */
export interface Member {
  readonly description: Description;
  readonly attributes: Attributes;
}

export interface Rules {
  /** Whether a member that is no longer wanted is someone else's from now on. */
  isHandedOver(path: string, entry: Entry): boolean;
  /** Whether something that differs from the wanted member may give way to it. */
  mayReplace(path: string, entry: Entry): boolean;
  /** The cure for a path that is taken. */
  readonly hint?: string;
}

/** Why a member that is no longer wanted is not removed. */
export type Reprieve = 'handed over' | 'edited' | 'not empty';

export interface Comparison {
  /** The wanted members that are missing, or differ in more than their attributes. */
  readonly written: ReadonlySet<string>;
  /** The wanted members that are there, although the task has not written them. */
  readonly found: ReadonlySet<string>;
  /** What goes, also to make way for another kind of thing. */
  readonly removed: ReadonlySet<string>;
  readonly left: ReadonlyMap<string, Reprieve>;
}

/** Throws `OCCUPIED`, with each path that is taken, unless all of it can be done. */
export async function compareMembers(
  ctx: Context,
  folder: Folder,
  wanted: ReadonlyMap<string, Pick<Member, 'description'>>,
  rules: Rules,
): Promise<Comparison> {
  const [written, found, removed] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const left = new Map<string, Reprieve>();
  const taken = new Set<string>();
  for (const [path, { description }] of wanted) {
    const entry = folder.present.get(path);
    if (isAsDescribed(entry, description)) {
      if (!folder.own.has(path)) found.add(path);
      continue;
    }
    written.add(path);
    if (!entry) continue;
    if (!rules.mayReplace(path, entry)) taken.add(path);
    else if (entry.type !== typeOf(description)) removed.add(path);
  }
  const unwanted = [...folder.own].filter(([path]) => !wanted.has(path));
  const real = (path: string): string => posix.join(folder.path, path);
  const kept =
    unwanted.length > 0 &&
    (await pathsKeptByOthers(
      ctx,
      unwanted.map(([path]) => real(path)),
    ));
  for (const [path, description] of unwanted) {
    const entry = folder.present.get(path)!;
    if (rules.isHandedOver(path, entry) || (kept && kept.has(real(path))))
      left.set(path, 'handed over');
    else if (isAsDescribed(entry, description)) removed.add(path);
    else left.set(path, 'edited');
  }
  for (const path of await directoriesThatStay(machineOf(ctx), folder, removed)) {
    removed.delete(path);
    if (wanted.has(path)) taken.add(path);
    else left.set(path, 'not empty');
  }
  if (taken.size > 0)
    throw inTheWay(folder, [...taken], adviceForLink(folder, wanted, taken) ?? rules.hint);
  return { written, found, removed, left };
}

/** Those of `removed` that hold something which is not removed. */
export async function directoriesThatStay(
  machine: Machine,
  folder: Folder,
  removed: ReadonlySet<string>,
): Promise<Set<string>> {
  const directories = byDepth(removed)
    .flat()
    .filter((path) => removed.has(path) && folder.present.get(path)?.type === 'directory')
    .reverse();
  const listings = await Promise.all(
    directories.map((path) => machine.list(posix.join(folder.path, path))),
  );
  const staying = new Set<string>();
  for (const [index, path] of directories.entries()) {
    const stays = (name: string): boolean =>
      staying.has(`${path}/${name}`) || !(removed.has(`${path}/${name}`) || isTempFile(name));
    if ([...listings[index]!.keys()].some(stays)) staying.add(path);
  }
  return staying;
}

/** The system may need a link that stands for a directory, as it does /bin. */
function adviceForLink(
  { present }: Folder,
  wanted: ReadonlyMap<string, Pick<Member, 'description'>>,
  taken: ReadonlySet<string>,
): string | undefined {
  const link = [...taken].find(
    (path) =>
      present.get(path)?.type === 'symlink' && wanted.get(path)?.description === 'directory',
  );
  return (
    link &&
    `${link} is a link to ${present.get(link)?.target}, and links in the folder are not followed. ` +
      'Give its files the path that it leads to, or add it to exclude.'
  );
}

/** The first few of a list that may be long. */
export const some = (paths: readonly string[]): string =>
  paths.slice(0, 10).join(', ') + (paths.length > 10 ? ` and ${paths.length - 10} more` : '');

const inTheWay = (folder: Folder, paths: readonly string[], hint = 'Move it away.'): TrueupError =>
  new TrueupError(
    'OCCUPIED',
    `${folder.path} has something that this task did not put there at or in ${some(paths)}.`,
    { hint: `Nothing was overwritten. ${hint}` },
  );

/** The attributes in which an entry differs from those that are wanted. */
export const differingAttributes = (entry: Entry, wanted: Attributes): (keyof Attributes)[] =>
  (['mode', 'uid', 'gid', 'mtimeMs'] as const).filter(
    (key) => wanted[key] !== undefined && wanted[key] !== Math.round(entry[key]),
  );

/** For a hook that writes: whether another task has or needs a member's path. */
export const isNeeded = (ctx: Context, folder: string, path: string): boolean =>
  (ctx.neededBy(addressOf(ctx, posix.join(folder, path))) ?? ctx.task) !== ctx.task;

/** The path of a member's line in a plan. */
export const changePathOf = (path: string): string => `files[${JSON.stringify(path)}]`;
