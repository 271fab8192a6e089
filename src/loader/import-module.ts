import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { codeOf, messageOf, TrueupError } from '../core/errors.js';
import type { Data } from '../core/objects.js';
import { sitesOf, type Site } from '../core/site.js';
import { PACKS } from '../model/packs.js';
import { compileImports, compileRequires } from './compilers.js';

export const MODULE_EXTENSIONS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];
const LIBRARY = ['../', '../../tasks/'].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);

const isUsers = (file: string): boolean =>
  !LIBRARY.some((folder) => file.startsWith(folder)) && !file.includes(`${sep}node_modules${sep}`);

function nearest(dir: string, name: string): string | undefined {
  if (existsSync(join(dir, name))) return join(dir, name);
  return dirname(dir) === dir ? undefined : nearest(dirname(dir), name);
}

function isEsm(file: string): boolean {
  if (/\.[cm][jt]s$/.test(file)) return /\.m[jt]s$/.test(file);
  const manifest = nearest(dirname(file), 'package.json');
  return manifest !== undefined && /"type"\s*:\s*"module"/.test(readFileSync(manifest, 'utf8'));
}

/** For each module that has been run: its text then, and how often it has been run again. */
const loaded = new Map<string, { text: string; version: number }>();

/** Node runs the module of a URL only once, so each new run gets a URL of its own. */
function urlOf(file: string, again: boolean): URL {
  const text = readFileSync(file, 'utf8');
  const before = loaded.get(file);
  const changed = before !== undefined && (again || before.text !== text);
  const version = (before?.version ?? 0) + Number(changed);
  loaded.set(file, { text, version });
  if (changed) delete createRequire(file).cache[realpathSync(file)];
  const url = pathToFileURL(file);
  if (version > 0) url.searchParams.set('version', String(version));
  return url;
}

/**
 * The exports of a user's module, compiled if need be. It is run anew if its text has changed, or
 * with `again`. The modules that it imports are run only once. Those of CommonJS come as `default`.
 */
export async function importModule(file: string, again = false): Promise<Data> {
  const url = urlOf(file, again);
  if (isEsm(file) && file.endsWith('js')) {
    try {
      return (await import(url.href)) as Data;
    } catch (error) {
      // Both come before any of it runs. The compiler may cope, and else it says where the fault is.
      const needsCompiler = /^ERR_(UNKNOWN_FILE_EXTENSION|UNSUPPORTED_TYPESCRIPT)/.test(
        String(codeOf(error)),
      );
      if (!needsCompiler && !(error instanceof SyntaxError && sitesOf(error).length === 0))
        throw error;
      url.searchParams.set('compiled', '');
    }
  }
  const tsconfig = nearest(dirname(file), 'tsconfig.json');
  if (!isEsm(file)) return { default: await requireModule(file, tsconfig) };
  compileRequires(tsconfig);
  await compileImports(tsconfig);
  return (await import(url.href)) as Data;
}

async function requireModule(file: string, tsconfig: string | undefined): Promise<unknown> {
  const require = createRequire(file);
  preload(require, readFileSync(file, 'utf8'));
  compileRequires(tsconfig);
  const exported: unknown = require(file);
  const importsLater = (path: string): boolean =>
    isUsers(path) && existsSync(path) && /\bimport\s*\(/.test(readFileSync(path, 'utf8'));
  if (Object.keys(require.cache).some(importsLater)) await compileImports(tsconfig);
  return exported;
}

/** Otherwise tsx would compile the library anew for a CommonJS file, which is slow. */
function preload(require: NodeJS.Require, text: string): void {
  const packs = PACKS.map((pack) => `trueup/${pack}`);
  const named = packs.filter((entry) => text.includes(entry));
  for (const entry of ['trueup', ...(named.length > 0 ? named : packs)]) {
    try {
      require(entry);
    } catch {
      // The file's own import will say what is wrong.
    }
  }
}

/** Node keeps the place of a module's syntax error to itself, unless it is asked to check the file. */
function syntaxSite(error: Error, given: string): Site | undefined {
  if (!(error instanceof SyntaxError) || !given.endsWith('js')) return undefined;
  const file = resolve(given);
  const { stderr } = spawnSync(process.execPath, ['--check', file], { encoding: 'utf8' });
  const line = /:(\d+)\r?\n/.exec(stderr)?.[1];
  return line === undefined ? undefined : { file, line: Number(line) };
}

/** What loading or running the module `given` threw, with the place in the user's code. */
export function explain(error: unknown, given: string): TrueupError {
  const site =
    error instanceof Error
      ? (sitesOf(error).find(({ file }) => isUsers(file)) ?? syntaxSite(error, given))
      : undefined;
  if (error instanceof TrueupError) {
    const { code, detail, hint, task } = error;
    return new TrueupError(code, detail, { hint, task, site: error.site ?? site, cause: error });
  }
  const message = messageOf(error).replace(/\nRequire stack:[^]*/, '');
  const missing = /Cannot find (?:package|module) '(trueup)[/']/.test(message);
  const awaited = /Top-level await/.test(message);
  return new TrueupError('LOAD_FAILED', `${given} cannot be loaded: ${message}`, {
    site,
    cause: error,
    hint: missing
      ? "Install trueup in the stack file's project."
      : awaited
        ? 'Name the file .mts, or export an async function.'
        : undefined,
  });
}
