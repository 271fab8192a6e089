import { buffer } from 'node:stream/consumers';
import type { Context, Resource } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { machineOf } from '../../system/host.js';
import { localMachine } from '../../system/local/local-machine.js';
import type { Attributes, Chunks } from '../../system/machine.js';
import { isAsDescribed, readFolder, typeOf, type Folder } from '../../files/manifest.js';
import { isClosed } from '../../files/privacy.js';
import { adoptable } from '../adopt-members.js';
import { isExcluded, listMembers, type ArchiveContents } from './list-members.js';
import {
  compareMembers,
  isNeeded,
  some,
  type Comparison,
  type Member,
} from '../compare-members.js';
import type { Location } from '../folder-task.js';
import { inParallel, IN_MEMORY } from '../parallel.js';
import { readTar } from './read-tar.js';
import { removeMembers, writeMembers, type WriteFile } from '../write-members.js';

export interface Unpacking {
  readonly sha256: string;
  readonly strip: number;
  readonly exclude: readonly string[];
  readonly owner: Attributes;
  readonly adopts: boolean;
}

interface Survey {
  readonly contents: ArchiveContents;
  readonly keepsOldCount: boolean;
  readonly folder: Folder;
  /** Throws `OCCUPIED` if the archive cannot be unpacked there. */
  readonly compare: (folder: Folder) => Promise<Comparison>;
}

/** Reads an archive and its folder, and writes nothing. */
export async function survey(
  ctx: Context,
  archive: AsyncIterable<Uint8Array>,
  { folder: path, manifest }: Location,
  { strip, exclude, adopts }: Omit<Unpacking, 'sha256' | 'owner'>,
): Promise<Survey> {
  // Files must not move under what uses them, so a folder keeps its way of counting with its strip.
  const countsDots = !manifest || manifest.countsDots === true || manifest.strip !== strip;
  const contents = await listMembers(archive, { strip, exclude, countsDots });
  if (contents.members.size === 0)
    throw invalid('Nothing in the archive is left to unpack.', 'Check strip and exclude.');
  const keepsOldCount = !countsDots && contents.dotsMatter;
  const compare = (folder: Folder): Promise<Comparison> =>
    compareMembers(ctx, folder, contents.members, {
      isHandedOver: (inner) => isExcluded(inner, { exclude }) || isNeeded(ctx, path, inner),
      mayReplace: (inner) => folder.own.has(inner),
      hint: adopts
        ? 'It is not what the archive has. Move it away, or add it to exclude.'
        : 'Move it away, or add it to exclude. Files that were unpacked from this archive by hand need { adopt: true }.',
    });
  const found = await readFolder(machineOf(ctx), path, manifest, contents.members.keys());
  const folder = adopts ? await withAdopted(ctx, found, contents) : found;
  return { contents, keepsOldCount, folder, compare };
}

/** Makes a folder hold an archive, in place of what an earlier one put there. */
export async function unpack(
  ctx: Context,
  archive: Resource,
  location: Location,
  unpacking: Unpacking,
): Promise<void> {
  const machine = machineOf(ctx);
  const { manifestPath, manifest } = location;
  const { sha256, strip, exclude, owner } = unpacking;
  const surveyed = await survey(ctx, archive.stream(ctx.signal), location, unpacking);
  const { contents, keepsOldCount, compare } = surveyed;
  if (keepsOldCount)
    ctx.notice(
      `Its files stay where release 0.1 put them, which did not count ./ for strip as tar does. ` +
        `For that layout on every host, set strip to ${strip + 1}.`,
    );
  if (contents.stripped.length > 0)
    ctx.notice(`strip leaves no name of these, so they are left out: ${some(contents.stripped)}.`);

  let { folder } = surveyed;
  let comparison = await compare(folder);
  if (manifest?.unpacking !== undefined && manifest.unpacking !== sha256) {
    folder = await removeAbandoned(ctx, folder, comparison);
    comparison = await compare(folder);
  }
  // Only root can fill and empty a directory whatever its mode.
  const open = (await machine.describe()).isRoot ? 0 : 0o700;
  const members = new Map<string, Member>();
  for (const [inner, { description, mode, mtimeMs }] of contents.members) {
    const bits = mode !== undefined && typeOf(description) === 'directory' ? mode | open : mode;
    const attributes = comparison.found.has(inner) ? {} : { ...owner, mode: bits, mtimeMs };
    members.set(inner, { description, attributes });
  }
  // The manifest has the name and digest of every file.
  const hasPrivate = [...contents.members.values()].some(
    ({ description, mode }) => mode !== undefined && isClosed({ type: typeOf(description), mode }),
  );
  let replace = manifest !== undefined;
  await writeMembers(ctx, folder, comparison, {
    sha256,
    members,
    writeFiles: (paths, write) => writeFiles(ctx, archive, byPosition(contents, paths), write),
    async saveManifest(lists) {
      const text = JSON.stringify({
        format: 1,
        strip,
        exclude,
        countsDots: !keepsOldCount,
        ...(lists.pending && { unpacking: sha256 }),
        ...lists,
      });
      const options = { ...owner, mode: hasPrivate ? 0o600 : 0o644, replace };
      await machine.writeFile(ctx, manifestPath, [Buffer.from(text)], options);
      replace = true;
    },
  });
}

/** The folder with what `adopt` takes over as the archive's own, be it of this version or the last. */
async function withAdopted(
  ctx: Context,
  folder: Folder,
  { members }: ArchiveContents,
): Promise<Folder> {
  const wanted = Array.from(members, ([inner, { description }]) => [inner, description] as const);
  const adopted = await adoptable(ctx, folder, [...(folder.manifest?.found ?? []), ...wanted]);
  return { ...folder, own: new Map([...folder.own, ...adopted]) };
}

/**
 * Removes the files of another version that was never finished, as far as they would go anyway. A
 * full disk may have stopped it, and then nothing can be written before they make room.
 */
async function removeAbandoned(
  ctx: Context,
  folder: Folder,
  { written, removed }: Comparison,
): Promise<Folder> {
  const [present, own] = [new Map(folder.present), new Map(folder.own)];
  const abandoned = (folder.manifest?.pending ?? [])
    .filter(([inner, was]) => typeOf(was) === 'file' && isAsDescribed(present.get(inner), was))
    .map(([inner]) => inner)
    .filter((inner) => written.has(inner) || removed.has(inner));
  await removeMembers(ctx, folder, abandoned);
  for (const inner of abandoned) for (const map of [present, own]) map.delete(inner);
  return { ...folder, present, own };
}

/** The paths that each entry's contents go to. There are several for a file with hard links. */
function byPosition({ members }: ArchiveContents, paths: readonly string[]): Map<number, string[]> {
  const targets = new Map<number, string[]>();
  for (const path of paths) {
    const position = members.get(path)!.position!;
    if (!targets.has(position)) targets.set(position, []);
    targets.get(position)!.push(path);
  }
  return targets;
}

async function writeFiles(
  ctx: Context,
  archive: Resource,
  targets: ReadonlyMap<number, readonly string[]>,
  write: WriteFile,
): Promise<void> {
  /** Small files are handed on, to be written side by side. A large one is written as it is read. */
  async function* smallFiles(): AsyncIterable<[string, Chunks]> {
    let position = 0;
    for await (const { size, contents } of readTar(archive.stream(ctx.signal))) {
      const paths = targets.get(position++);
      if (!paths) continue;
      if (size <= IN_MEMORY) {
        const bytes = await buffer(contents);
        for (const path of paths) yield [path, [bytes]];
      } else if (paths.length === 1) await write(paths[0]!, contents);
      else
        await localMachine.withTempFile('member', contents, (copy) =>
          inParallel(paths, (path) =>
            write(path, localMachine.contentsOf(copy).stream(ctx.signal)),
          ),
        );
    }
  }
  if (targets.size > 0) await inParallel(smallFiles(), (file) => write(...file));
}
