import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { lazyPackage } from '../core/lazy.js';
import { isUserFile } from './files.js';

const lexer = lazyPackage<typeof import('es-module-lexer')>('es-module-lexer');

const COMPILED = /\.([cm]?ts|[jt]sx)$/;
const JAVASCRIPT = /\.[cm]?js$/;
const NEVER_COMPILED = /^(node:|trueup(\/|$))/;
const NAMES_TYPESCRIPT = /\.[cm]?ts['"`]/;
const REQUIRE = /\brequire\(\s*['"`]([^'"`]+)/g;

/**
 * Whether an ES module leads to code that Node cannot load by itself. In doubt it does not: tsx
 * takes 370 ms where Node takes 90 ms, and it changes how JavaScript is resolved and required.
 * This is decided beforehand, because a second attempt could run the user's code twice.
 */
export async function needsCompiler(entry: string): Promise<boolean> {
  const files = new Set([entry]);
  for (const file of files) {
    if (COMPILED.test(file)) return true;
    if (!isUserFile(file) || !JAVASCRIPT.test(file)) continue;
    if (!existsSync(file)) {
      if (existsSync(file.replace(/js$/, 'ts'))) return true;
      continue;
    }
    const text = readFileSync(file, 'utf8');
    // The function that `createRequire` returns may have any name.
    if (text.includes('createRequire') && NAMES_TYPESCRIPT.test(text)) return true;
    const [imports = []] = unlessBroken(() => lexer().parse(text)) ?? [];
    const follow = (find: () => string): unknown => files.add(unlessBroken(find) ?? file);
    for (const { type, specifier } of imports) {
      if (type === 'dynamic' && !specifier && NAMES_TYPESCRIPT.test(text)) return true;
      if (!specifier || NEVER_COMPILED.test(specifier)) continue;
      const { resolve } = await import('import-meta-resolve');
      follow(() => fileURLToPath(resolve(specifier, pathToFileURL(file).href)));
    }
    for (const [, specifier = ''] of text.matchAll(REQUIRE))
      follow(() => createRequire(file).resolve(specifier));
  }
  return false;
}

/** What is no file, or cannot be found or parsed, is left for Node to load or to report. */
function unlessBroken<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
