// Lets a plan judge by lists that it fetches to a temporary place.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, machineOf } from '../../system/host.js';
import { readTool } from '../../system/programs.js';
import type { Assumptions, StagedRepository } from '../manager.js';
import { runApt, settingsToOptions, stdoutOrThrow } from './run-apt.js';
import { readSources, withLogins, withSources } from './staging.js';

/** Whether every user can get into a real directory. */
async function isOpen(ctx: Context, path: string): Promise<boolean> {
  const isSearchable = (((await machineOf(ctx).stat(path))?.mode ?? 0) & 0o001) !== 0;
  return isSearchable && (path === '/' || isOpen(ctx, posix.dirname(path)));
}

/**
 * Calls `use` with an empty folder for apt to fetch into. apt does that as a user of its own if that
 * can get in. Where it could not read the keys of the root, the folder is closed to it too.
 */
export const withFetchFolder = <T>(ctx: Context, use: (folder: string) => Promise<T>): Promise<T> =>
  // The file is only there for its private folder.
  machineOf(ctx).withTempFile('anchor', [], async (file) => {
    const folder = `${file}.d`;
    await readTool(ctx, ['mkdir', '-m', '755', folder]);
    if (await isOpen(ctx, await ctx.use(Host).realRoot(undefined)))
      await readTool(ctx, ['chmod', 'a+x', posix.dirname(file)]);
    return use(folder);
  });

/** Puts the new keys in `folder`. Resolves to their real paths, by those that they will have. */
async function stageKeys(
  ctx: Context,
  repositories: readonly StagedRepository[],
  folder: string,
): Promise<Map<string, string>> {
  const stage = async ({
    path,
    bytes,
  }: {
    path: string;
    bytes: Buffer;
  }): Promise<[string, string]> => {
    const copy = posix.join(folder, posix.basename(path));
    await readTool(ctx, ['sh', '-c', 'umask 022; cat > "$0"', copy], { stdin: [bytes] });
    return [path, copy];
  };
  return new Map(await Promise.all(repositories.flatMap(({ key }) => key ?? []).map(stage)));
}

/** Calls `use` with the options that point apt at the lists which are assumed. */
export async function withAssumedLists<T>(
  ctx: Context,
  { freshLists: repositories }: Assumptions,
  use: (options: string[]) => Promise<T>,
): Promise<T> {
  if (!repositories) return use([]);
  const sources = await readSources(ctx);
  for (const path of repositories.flatMap(({ rivals }) => rivals)) sources.delete(path);
  for (const { file, text } of repositories) sources.set(file, text);
  const written = repositories.flatMap(({ credentials }) =>
    credentials ? [[credentials.path, credentials.text] as const] : [],
  );
  return withFetchFolder(ctx, async (folder) => {
    const lists = `${folder}/lists`;
    await readTool(ctx, ['mkdir', '-p', '-m', '755', lists, `${lists}/partial`]);
    const keys = await stageKeys(ctx, repositories, folder);
    const settings = settingsToOptions(`Dir::State::lists=${lists}`, 'Acquire::Languages=none');
    const fetch = async (options: string[]): Promise<T> => {
      const result = await runApt(ctx, ['apt-get', ...options, 'update'], { readOnly: true });
      stdoutOrThrow('apt-get update', result);
      return use(options);
    };
    if (repositories.length === 0) return withSources(ctx, (own) => fetch([...settings, ...own]));
    return withLogins(ctx, written, (logins) =>
      withSources(ctx, (own) => fetch([...settings, ...logins, ...own]), sources, keys),
    );
  });
}
