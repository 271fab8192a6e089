// Shows apt other sources than those on disk.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import { readText, readTexts } from '../texts.js';
import { settingsToOptions } from './run-apt.js';
import { mapKeyrings } from './sources.js';

export const SOURCES = '/etc/apt/sources.list.d';
export const CREDENTIALS = '/etc/apt/auth.conf.d';
const MAIN_FILE = '/etc/apt/sources.list';

/** The text of each file from which apt reads sources, by its path on the host. */
export async function readSources(ctx: Context): Promise<Map<string, string>> {
  const [main, parts] = await Promise.all([
    readText(ctx, MAIN_FILE),
    readTexts(ctx, SOURCES, /^[\w:-][\w.:-]*\.(list|sources)$/),
  ]);
  return main === undefined ? parts : new Map([[MAIN_FILE, main], ...parts]);
}

/** apt reads the path in a `Signed-By` on its own machine, even for another root. */
async function intoRoot(
  ctx: Context,
  text: string,
  keys?: ReadonlyMap<string, string>,
): Promise<string> {
  const real = new Map<string, string>();
  mapKeyrings(text, (path) => real.set(path, path).get(path) ?? path);
  const resolve = async (path: string): Promise<unknown> =>
    real.set(
      path,
      keys?.get(path) ?? (await realPathOf(ctx, posix.normalize(path), { follow: true })),
    );
  await Promise.all([...real.keys()].map(resolve));
  return mapKeyrings(text, (path) => real.get(path) ?? path);
}

/**
 * Gives `use` the options with which `apt-get update` finds the keyrings of a root, and reads
 * `sources` in place of the host's files. `keys` has the real paths of keyrings that are not in their
 * place yet. Plans may call it.
 */
export async function withSources<T>(
  ctx: Context,
  use: (options: string[]) => Promise<T>,
  sources?: ReadonlyMap<string, string>,
  keys?: ReadonlyMap<string, string>,
): Promise<T> {
  if (ctx.use(Host).root === '/' && !sources) return use([]);
  const files = [...(sources ?? (await readSources(ctx)))];
  const joined = async (ending: string): Promise<Buffer[]> => {
    const texts = files.filter(([path]) => path.endsWith(ending)).map(([, text]) => text);
    return [Buffer.from(await intoRoot(ctx, texts.join('\n\n'), keys))];
  };
  const [lines, stanzas] = await Promise.all([joined('.list'), joined('.sources')]);
  const machine = machineOf(ctx);
  return machine.withTempFile('all.list', lines, (list) =>
    machine.withTempFile('all.sources', stanzas, (parts) =>
      use([
        '-o',
        `Dir::Etc::sourcelist=${list}`,
        '-o',
        `Dir::Etc::sourceparts=${posix.dirname(parts)}`,
      ]),
    ),
  );
}

/** Gives `use` the options with which apt logs in as if these files of credentials were written. */
export async function withLogins<T>(
  ctx: Context,
  written: Iterable<readonly [path: string, text: string]>,
  use: (options: string[]) => Promise<T>,
): Promise<T> {
  const [main = '', parts] = await Promise.all([
    readText(ctx, '/etc/apt/auth.conf'),
    readTexts(ctx, CREDENTIALS, /\.conf$/),
  ]);
  const logins = Buffer.from([main, ...new Map([...parts, ...written]).values()].join('\n'));
  return machineOf(ctx).withTempFile('logins', [logins], (file) =>
    use(
      settingsToOptions(`Dir::Etc::netrc=${file}`, `Dir::Etc::netrcparts=${posix.dirname(file)}`),
    ),
  );
}
