// `import()` under both hooks of tsx could load every module. The other routes and the preloading
// save start-up time: the figures are CPU time on Node 20, and docs/performance.md has the method.
// jiti is no substitute, because it runs a JavaScript module a second time if it throws.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Data } from '../core/objects.js';
import { PACKS } from '../model/packs.js';
import { findNearest, isEsm, isUserFile } from './files.js';
import { needsCompiler } from './needs-compiler.js';
import { currentUrl } from './reload.js';
import { registerImportHook, registerRequireHook } from './tsx.js';

export const MODULE_EXTENSIONS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];

/**
 * The exports of a user's module, compiled if need be. Those of CommonJS come as `default`. A later
 * call runs the module again only if its text has changed, or with `again`. The modules that it
 * imports run once, except under `withFreshModules`.
 */
export async function importModule(file: string, again = false): Promise<Data> {
  const url = currentUrl(file, again);
  const require = createRequire(file);
  const tsconfig = findNearest('tsconfig.json', file);
  const packs = packsNamedIn(file);
  if (!isEsm(file)) {
    // A pack that tsx compiled to CommonJS would be a second copy, so with none named, load them all.
    await preloadLibrary(file, packs.length > 0 ? packs : PACKS, require);
    registerRequireHook(tsconfig);
    // The import hook makes a load of 130 ms take 510 ms, so only a user of `import()` gets it.
    if (callsImport(file)) await registerImportHook(tsconfig);
    const exported: unknown = require(file);
    if (Object.keys(require.cache).filter(isUserFile).some(callsImport))
      await registerImportHook(tsconfig);
    return { default: exported };
  }
  if (await needsCompiler(file)) {
    await preloadLibrary(file, packs, (path) => import(pathToFileURL(path).href));
    registerRequireHook(tsconfig);
    await registerImportHook(tsconfig);
  }
  return (await import(url)) as Data;
}

const callsImport = (file: string): boolean =>
  existsSync(file) && /\bimport\s*\(/.test(readFileSync(file, 'utf8'));

function packsNamedIn(file: string): readonly string[] {
  const text = readFileSync(file, 'utf8');
  return PACKS.filter((pack) => text.includes(`trueup/${pack}`));
}

/**
 * Loads the user's copy of trueup before tsx can process its files too. That saves 140 ms for an ES
 * module, and 210 ms for CommonJS.
 */
async function preloadLibrary(
  file: string,
  packs: readonly string[],
  load: (path: string) => unknown,
): Promise<void> {
  for (const entry of ['trueup', ...packs.map((pack) => `trueup/${pack}`)]) {
    try {
      await load(createRequire(file).resolve(entry));
    } catch {
      // If the module needs this entry, its own import reports the error.
    }
  }
}
