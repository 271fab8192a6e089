// What a CommonJS module needs, beyond tsx, to load TypeScript. Node 20 has no public hooks for
// `require`, so this wraps the same private functions as tsx does.
import Module from 'node:module';
import { isObject, type Data } from '../core/objects.js';
import { isUserFile, listImports } from './files.js';

interface Loader {
  _resolveFilename: (specifier: string, ...rest: unknown[]) => string;
  prototype: {
    _compile: (this: object, code: string, file: string, ...rest: unknown[]) => unknown;
  };
}

const loader = Module as unknown as Loader;

/** Lets `require('./a.js')` find `a.ts` if there is no `a.js`, which tsx does only in TypeScript. */
export function resolveJsToTs(): void {
  const resolve = loader._resolveFilename.bind(loader);
  loader._resolveFilename = (specifier, ...rest) => {
    try {
      return resolve(specifier, ...rest);
    } catch (notFound) {
      try {
        return resolve(specifier.replace(/(\.[cm]?)js$/, '$1ts'), ...rest);
      } catch {
        throw notFound;
      }
    }
  };
}

/** Makes each `import()` in the user's CommonJS modules wait for `prepare`. */
export function beforeDynamicImport(prepare: () => Promise<unknown>): void {
  const compile = loader.prototype._compile;
  const wrapImport = (load: () => Promise<Data>): Promise<Data> =>
    prepare().then(load).then(withNamedExports);
  loader.prototype._compile = function (code, file, ...rest) {
    if (!isUserFile(file) || !/\bimport\s*\(/.test(code))
      return compile.call(this, code, file, ...rest);
    return compile.call(Object.assign(this, { wrapImport }), redirectImports(code), file, ...rest);
  };
}

function redirectImports(code: string): string {
  // The new name is as long as `import`, so that positions and source maps stay right.
  for (const { type, importStart: at } of listImports(code) ?? [])
    if (type === 'dynamic') code = `${code.slice(0, at)}$mport${code.slice(at + 6)}`;
  return `${code}\nfunction $mport(a, b) { return module.wrapImport(() => import(a, b)); }`;
}

/** Node 20 gives TypeScript that was compiled to CommonJS a `default` export and no other. */
function withNamedExports(namespace: Data): Data {
  const { default: value } = namespace;
  if (Object.keys(namespace).length > 1 || !isObject(value) || !value.__esModule) return namespace;
  return Object.create(value, { default: { value, enumerable: true } }) as Data;
}
