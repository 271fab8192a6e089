import { readFileSync } from 'node:fs';
import { dirname, extname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { decodeText } from '../core/decode.js';
import { lazyPackage } from '../core/lazy.js';

const find = lazyPackage<typeof import('empathic/find')>('empathic/find');

/** The folders of this copy of trueup, which lie outside `node_modules` if it is linked. */
export const LIBRARY_URLS = ['../', '../../tasks/'].map(
  (path) => new URL(path, import.meta.url).href,
);
const LIBRARY_PATHS = LIBRARY_URLS.map((url) => fileURLToPath(url));

/** False for the files of trueup and of installed packages. */
export const isUserFile = (file: string): boolean =>
  !file.includes(`${sep}node_modules${sep}`) &&
  !LIBRARY_PATHS.some((folder) => file.startsWith(folder));

/** The file of this name in the folder of `file`, or in the nearest one above it. */
export const findNearest = (name: string, file: string): string | undefined =>
  find().file(name, { cwd: dirname(file) });

/** Node's rule: the extension decides, and for `.js` and `.ts` the `type` of the package. */
export function isEsm(file: string): boolean {
  const extension = extname(file);
  if (extension !== '.js' && extension !== '.ts') return ['.mjs', '.mts'].includes(extension);
  const manifest = findNearest('package.json', file);
  if (manifest === undefined) return false;
  return (JSON.parse(decodeText(readFileSync(manifest))) as { type?: string }).type === 'module';
}
