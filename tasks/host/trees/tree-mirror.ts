// Works out what makes a folder mirror a source, for a plan and again for its apply.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import type { Attributes, Entry } from '../system/machine.js';
import { isAsDescribed, readFolder, typeOf, type Folder } from '../files/manifest.js';
import { holdersOf } from '../files/members.js';
import { compareMembers, isNeeded, type Comparison, type Member } from './compare-members.js';
import type { Location } from './folder-task.js';
import type { Exclusion } from './globs.js';
import {
  modeOfForeignFile,
  modeOfNewDirectory,
  modeOfNewFile,
  modeOfOwnDirectory,
  modeOfOwnFile,
} from './tree-modes.js';
import type { TreeSource } from './tree-source.js';

const SET_GROUP_ID = 0o2000;

export interface MirrorSettings {
  readonly source: TreeSource;
  readonly isExcluded: Exclusion;
  readonly owner: Attributes;
  readonly fileMode: number | undefined;
  readonly directoryMode: number | undefined;
  /** The paths that have tasks of their own. The folder itself is `.`. */
  readonly declared: ReadonlySet<string>;
  /** Whether something that the tree did not put at a path may be overwritten. */
  mayOverwrite(path: string): boolean;
}

export interface Mirror {
  readonly folder: Folder;
  readonly members: ReadonlyMap<string, Member>;
  readonly comparison: Comparison;
  /** The paths at which something foreign is overwritten. */
  readonly overwritten: ReadonlySet<string>;
  /** The folder itself, if the tree makes it or has made it. */
  readonly top: { readonly entry: Entry | undefined; readonly attributes: Attributes } | undefined;
}

export async function planMirror(
  ctx: Context,
  { folder: path, manifest, isNew }: Location,
  settings: MirrorSettings,
): Promise<Mirror> {
  const machine = machineOf(ctx);
  const { source, declared } = settings;
  const [folder, entry, above] = await Promise.all([
    readFolder(machine, path, manifest, isNew ? [] : source.members.keys()),
    isNew ? undefined : machine.stat(path),
    isNew ? undefined : machine.stat(posix.dirname(path)),
  ]);
  const overwritten = new Set<string>();
  const comparison = await compareMembers(ctx, folder, source.members, {
    isHandedOver: (inner, { type }) =>
      settings.isExcluded(inner, type === 'directory') ||
      declared.has(inner) ||
      isNeeded(ctx, path, inner),
    mayReplace(inner, present) {
      const was = folder.own.get(inner);
      const isSameKind = present.type === source.members.get(inner)!.entry.type;
      if (was && (isAsDescribed(present, was) || (isSameKind && typeOf(was) === present.type)))
        return true;
      if (settings.mayOverwrite(inner)) overwritten.add(inner);
      return overwritten.has(inner);
    },
    hint: 'Move it away, add it to exclude, or for a file or link, allow it with overwrite: true.',
  });
  if (!ctx.provisional) await refuseOthersMembers(ctx, folder, overwritten);

  const unfinished = new Map(manifest?.pending);
  const modes = new Map([['.', (entry ?? above)?.mode ?? 0]]);
  const directory = (inner: string, present: Entry | undefined, isFresh: boolean): Attributes => {
    // As with mkdir, a new directory takes the set-group-ID bit from the one above it.
    const inherited = (modes.get(posix.dirname(inner)) ?? 0) & SET_GROUP_ID;
    const inSource = (source.members.get(inner) ?? source).entry;
    const mode =
      settings.directoryMode ??
      (present && !isFresh
        ? modeOfOwnDirectory(inSource, present)
        : modeOfNewDirectory(inSource) | inherited);
    const isOthers = comparison.found.has(inner) || (declared.has(inner) && present !== undefined);
    modes.set(inner, (isOthers ? undefined : mode) ?? present?.mode ?? 0);
    return isOthers ? {} : { ...settings.owner, mode };
  };
  const top =
    !entry || manifest?.madeFolder
      ? { entry, attributes: directory('.', entry, !entry) }
      : undefined;
  const members = new Map<string, Member>();
  for (const [inner, member] of source.members) {
    const { description } = member;
    const present = comparison.removed.has(inner) ? undefined : folder.present.get(inner);
    let attributes = settings.owner;
    if (member.entry.type === 'file') {
      const mode =
        !present || settings.fileMode !== undefined
          ? modeOfNewFile(member, settings.fileMode)
          : comparison.found.has(inner)
            ? modeOfForeignFile(member, present, settings.owner)
            : modeOfOwnFile(member, present);
      attributes = { ...settings.owner, mode };
    } else if (member.entry.type === 'directory') {
      attributes = directory(inner, present, !present || unfinished.has(inner));
    }
    members.set(inner, { description, attributes });
  }
  return { folder, members, comparison, overwritten, top };
}

async function refuseOthersMembers(
  ctx: Context,
  folder: Folder,
  overwritten: ReadonlySet<string>,
): Promise<void> {
  const foreign = [...overwritten].filter((path) => !folder.own.has(path));
  const holders = await Promise.all(
    foreign.map((path) => holdersOf(ctx, posix.join(folder.path, path))),
  );
  const index = holders.findIndex(({ length }) => length > 0);
  const holder = holders[index]?.[0];
  if (!holder) return;
  throw new TrueupError(
    'OCCUPIED',
    `${foreign[index]} belongs to the ${holder.kind} in ${holder.folder}, which would change it back.`,
    { hint: `Add it to the exclude of one of the two, or prune the ${holder.kind} first.` },
  );
}
