// The files of installed packages, and the copies that rpm makes of edited configuration files.
import type { Context } from '../../../../src/index.js';
import { machineOf, realPathOf } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { readTool } from '../../system/programs.js';
import type { InstalledPackage, RemovalOptions } from '../manager.js';
import { realPaths, withoutFullDirectories } from '../paths.js';
import { KEY_FORMAT, keysOf, queryAll } from './database.js';

interface PackagedFile {
  readonly path: string;
  readonly isConfiguration: boolean;
}

/** Directories are listed once for each package, which keeps the output of a large host small. */
const FORMAT = `@${KEY_FORMAT}\n[%{DIRNAMES}\n][%{DIRINDEXES} %{FILEFLAGS} %{BASENAMES}\n]`;
const CONFIGURATION_FLAG = 1;
const COPIES = ['.rpmsave', '.rpmnew', '.rpmorig'];

/** By the key of their package. Only a run that may delete something asks for them. */
const readFiles = (ctx: Context): Promise<ReadonlyMap<string, readonly PackagedFile[]>> =>
  ctx.share('host rpm files', async (signal) => {
    const all = new Map<string, PackagedFile[]>();
    let [folders, files]: [string[], PackagedFile[]] = [[], []];
    for (const line of (await queryAll(ctx, FORMAT, signal)).split('\n')) {
      const [, folder, flags, name] = /^(\d+) (\d+) (.+)/.exec(line) ?? [];
      if (line.startsWith('@')) {
        [folders, files] = [[], []];
        all.set(line.slice(1), files);
      } else if (line.startsWith('/')) folders.push(line);
      else if (name !== undefined) {
        const isConfiguration = (Number(flags) & CONFIGURATION_FLAG) !== 0;
        files.push({ path: `${folders[Number(folder)]}${name}`, isConfiguration });
      }
    }
    return all;
  });

/** Those that no package lists but these. */
async function ownFiles(ctx: Context, keys: readonly string[]): Promise<PackagedFile[]> {
  const all = await readFiles(ctx);
  const own = new Map(keys.flatMap((key) => all.get(key) ?? []).map((file) => [file.path, file]));
  for (const [key, files] of all)
    if (!keys.includes(key)) for (const { path } of files) own.delete(path);
  return [...own.values()];
}

const copiesOf = (files: readonly PackagedFile[]): string[] =>
  files.flatMap(({ path, isConfiguration }) =>
    isConfiguration ? COPIES.map((end) => path + end) : [],
  );

export async function filesOf(ctx: Context, installed: InstalledPackage): Promise<string[]> {
  const all = await readFiles(ctx);
  const files = keysOf(installed).flatMap((key) => all.get(key) ?? []);
  return realPaths(
    ctx,
    files.map(({ path }) => path),
  );
}

/** Configuration files count: rpm deletes those that are unedited, and renames the others. */
export async function removedFiles(
  ctx: Context,
  installed: InstalledPackage,
  { purge }: RemovalOptions,
): Promise<string[]> {
  const files = await ownFiles(ctx, keysOf(installed));
  const paths = [...files.map(({ path }) => path), ...(purge ? copiesOf(files) : [])];
  return withoutFullDirectories(ctx, await realPaths(ctx, paths));
}

/** The real paths at which rpm may leave copies of the configuration files of these packages. */
export const configurationCopies = async (
  ctx: Context,
  keys: readonly string[],
): Promise<string[]> => realPaths(ctx, copiesOf(await ownFiles(ctx, keys)));

/**
 * Unless a package says `noreplace`, rpm moves an edited configuration file aside for the new one.
 * This puts it back, and leaves the new one as `.rpmnew`. The file is never missing meanwhile.
 */
export async function restoreConfiguration(
  ctx: Context,
  { stdout, stderr }: ProgramResult,
): Promise<void> {
  const machine = machineOf(ctx);
  const moves = `${stdout}\n${stderr}`.matchAll(/ (\/.+) saved as \1(\.rpmsave|\.rpmorig)$/gm);
  const restore = async ([path, ending]: [string, string]): Promise<void> => {
    const real = await realPathOf(ctx, path);
    const entries = await Promise.all([machine.stat(real), machine.stat(real + ending)]);
    if (entries[0]?.type !== 'file' || entries[1] === undefined || entries[1].type === 'directory')
      return;
    const script = 'rm -f "$0.rpmnew"; ln "$0" "$0.rpmnew"; mv -f "$0$1" "$0"';
    await readTool(ctx, ['sh', '-ec', script, real, ending]);
  };
  const endings = new Map([...moves].map(([, path = '', ending = '']) => [path, ending]));
  await Promise.all([...endings].map(restore));
}
