import { isAbsolute, resolve } from 'node:path';
import type { BuildFailure } from 'esbuild';
import { messageOf, TrueupError } from '../core/errors.js';
import { lazyPackage } from '../core/lazy.js';
import { sitesOf, type Site } from '../core/site.js';
import { isUserFile } from './files.js';

const esbuild = lazyPackage<typeof import('esbuild')>('esbuild');

/** Hints for messages of Node and esbuild. */
const HINTS: readonly (readonly [message: RegExp, hint: string])[] = [
  [/Cannot find (?:package|module) 'trueup[/']/, "Install trueup in the stack file's project."],
  [/Top-level await/, 'Name the file .mts, or export an async function.'],
  [
    /Unknown file extension "\.[cm]?ts"/,
    'Give its whole name in the import, or write the stack in TypeScript.',
  ],
];

/** Wraps what loading or running the module `given` threw, and adds its site in the user's code. */
export function toLoadError(error: unknown, given: string): TrueupError {
  const site = error instanceof Error ? findSite(error, given) : undefined;
  if (error instanceof TrueupError) {
    const { code, detail, hint, task } = error;
    return new TrueupError(code, detail, { hint, task, site: error.site ?? site, cause: error });
  }
  const message = messageOf(error).replace(/\nRequire stack:[^]*/, '');
  const hint = HINTS.find(([pattern]) => pattern.test(message))?.[1];
  return new TrueupError('LOAD_FAILED', `${given} cannot be loaded: ${message}`, {
    site,
    hint,
    cause: error,
  });
}

function findSite(error: Error, given: string): Site | undefined {
  const frame = sitesOf(error).find(({ file }) => isUserFile(file));
  if (!(error instanceof SyntaxError)) return frame;
  // For CommonJS, Node starts the stack with the line that it could not parse.
  const [, file = '', line] = /^(.+):(\d+)\n/.exec(error.stack ?? '') ?? [];
  if (isAbsolute(file) && isUserFile(file)) return { file, line: Number(line) };
  return frame ?? findSyntaxError(given);
}

/** For an ES module Node does not give the line, so esbuild parses the user's modules again. */
function findSyntaxError(given: string): Site | undefined {
  try {
    esbuild().buildSync({
      entryPoints: [resolve(given)],
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      write: false,
      logLevel: 'silent',
    });
    return undefined;
  } catch (failure) {
    const location = (failure as Partial<BuildFailure>).errors?.[0]?.location;
    return location ? { file: resolve(location.file), line: location.line } : undefined;
  }
}
