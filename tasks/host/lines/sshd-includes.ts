// sshd takes the first value of a keyword, so a file that it includes earlier overrides a line.
import { posix } from 'node:path';
import type { Context } from '../../../src/index.js';
import { machineOf, realPathOf } from '../system/host.js';
import { normalizePath } from '../system/paths.js';
import { textOf, type LineSpec } from './line-spec.js';
import { findMisplacement, findPlace, type Placed } from './placement.js';
import { findMeant, lineNumbers, scopeName } from './scope.js';
import { isGlobalTitle, isHeader, titleOf } from './sections.js';
import { TextFile } from './text-file.js';

/** Keywords whose values add up, or of which the last counts. */
const NOT_FIRST_ONLY =
  /^(?:port|listenaddress|hostkey|hostcertificate|acceptenv|(?:allow|deny)(?:users|groups)|subsystem|maxstartups|ipqos)$/;

interface Setting {
  /** In lower case. */
  readonly keyword: string;
  readonly words: readonly string[];
  readonly position: number;
}

/** The settings among these lines that hold for everyone. */
function globalSettings(lines: readonly string[]): Setting[] {
  let isGlobal = true;
  return lines.flatMap((line, position) => {
    if (isHeader(line, 'ssh')) isGlobal = isGlobalTitle(titleOf(line));
    const [, name, rest = ''] = /^\s*(?!match\b)(\w+)[\s=]+(.*)$/i.exec(line) ?? [];
    if (!isGlobal || name === undefined) return [];
    const keyword = name.toLowerCase().replace(/^challengeresponse/, 'kbdinteractive');
    const words = rest.replace(/\s#.*/, '').match(/"[^"]*"|\S+/g) ?? [];
    return { keyword, words: words.map((word) => word.replaceAll('"', '')), position };
  });
}

/** The files that an `Include` names, in order. `own` is among them although it may not exist yet. */
async function expand(ctx: Context, pattern: string, own: string): Promise<string[]> {
  const path = posix.resolve('/etc/ssh', pattern);
  const [folder, glob] = [posix.dirname(path), posix.basename(path)];
  if (!/[*?[]/.test(glob)) return [path];
  const real = await realPathOf(ctx, folder, { follow: true });
  const listed = await ctx.share(`host sshd includes ${real}`, () => machineOf(ctx).list(real));
  const names = new Set(listed.keys());
  if (posix.dirname(own) === folder) names.add(posix.basename(own));
  const source = glob
    .replace(/[.+^$(){}|\\]/g, '\\$&')
    .replaceAll('?', '.')
    .replaceAll('*', '.*')
    .replaceAll('[!', '[^');
  const matches = new RegExp(`^${glob.startsWith('.') ? '' : '(?!\\.)'}${source}$`);
  return [...names]
    .filter((name) => matches.test(name))
    .sort()
    .map((name) => posix.join(folder, name));
}

/** A line of a file that may be yet to be written. `path` is the declared one. */
interface Place {
  readonly path: string;
  readonly file: TextFile;
  readonly position: number;
}

type Firsts = Map<string, Setting & { readonly path: string }>;

/** By keyword, the first setting that sshd reads in other files on its way from `main` to the place. */
async function settingsBefore(ctx: Context, main: string, own: Place): Promise<Firsts | undefined> {
  const firsts: Firsts = new Map();
  const seen = new Set<string>();
  /** Resolves to whether it has come to the place. */
  const visit = async (path: string): Promise<boolean> => {
    const real = await realPathOf(ctx, path, { follow: true });
    if (seen.has(real)) return false;
    seen.add(real);
    const isOwn = real === own.file.path;
    const lines = isOwn ? own.file.lines.slice(0, own.position) : await linesIn(ctx, real);
    for (const setting of globalSettings(lines)) {
      if (setting.keyword === 'include') {
        for (const pattern of setting.words)
          for (const one of await expand(ctx, pattern, own.path)) if (await visit(one)) return true;
      } else if (!isOwn && !firsts.has(setting.keyword))
        firsts.set(setting.keyword, { ...setting, path });
    }
    return isOwn;
  };
  return (await visit(main)) ? firsts : undefined;
}

/** A file that cannot be read, as by a plan without root rights, is passed over. */
const linesIn = (ctx: Context, path: string): Promise<readonly string[]> =>
  TextFile.shared(ctx, path).then(
    ({ lines }) => lines,
    () => [],
  );

const settingsOf = (spec: LineSpec): Setting[] =>
  scopeName(spec, true) === ''
    ? globalSettings(textOf(spec)).filter(({ keyword }) => !NOT_FIRST_ONLY.test(keyword))
    : [];

/** For a line or block that is to be written. It quotes no text, since either may be a secret. */
export async function warnIfOverridden(
  ctx: Context,
  file: TextFile,
  placed: Placed,
): Promise<void> {
  const { spec } = placed;
  const path = normalizePath(spec.path);
  const main = /^(.*\/sshd_config)(?:\.d\/[^/]+)?$/.exec(path)?.[1];
  const settings = main === undefined || spec.section ? [] : settingsOf(spec);
  if (main === undefined || settings.length === 0) return;
  const own = findMeant(file, spec);
  const stays = own.length > 0 && !findMisplacement(file, placed, own);
  const position = stays ? own[0]! : findPlace(file, placed, own);
  // An `Include` that cannot be followed is for sshd to refuse, and must not stop the edit.
  const firsts = await settingsBefore(ctx, main, { path, file, position }).catch(() => undefined);
  for (const { keyword, words } of settings) {
    const first = firsts?.get(keyword);
    if (!first || first.words.join(' ') === words.join(' ')) continue;
    ctx.notice(
      `Warning: a setting has no effect while ${lineNumbers([first.position])} of ${first.path} has its keyword, since sshd takes the first value. Change that line, or put the setting before it.`,
    );
  }
}
