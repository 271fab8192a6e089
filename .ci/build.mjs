// Compiles into an empty dist/, so that a deleted source file never ships, and then joins the
// modules into a few files: Node takes over a millisecond to load each one.
import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { rollup } from 'rollup';

const sourcemap = process.env.NODE_V8_COVERAGE !== undefined;
const [library, cli] = ['src/index', 'src/cli/main'];
const packs = readdirSync('tasks', { withFileTypes: true }).filter((entry) => entry.isDirectory());
/** The modules that something finds by their path. */
const entries = [
  ...[library, cli, 'src/testing/index', 'src/loader/reload-hooks'],
  ...packs.map(({ name }) => `tasks/${name}/index`),
];
const fileOf = (entry) => resolve('dist', `${entry}.js`);
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

rmSync('dist', { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const { status } = spawnSync(
  process.execPath,
  [tsc, ...(sourcemap ? ['--sourceMap', '--inlineSources'] : [])],
  {
    stdio: 'inherit',
  },
);
if (status !== 0) process.exit(status ?? 1);

const bundle = await rollup({
  input: Object.fromEntries(entries.map((entry) => [entry, fileOf(entry)])),
  external: (id) => !id.startsWith('.') && !isAbsolute(id),
  treeshake: false,
  onwarn(warning) {
    // The decorator helpers of tsc look for themselves on `this`.
    if (warning.code !== 'THIS_IS_UNDEFINED') throw new Error(warning.message);
  },
  plugins: [
    {
      name: 'compiled',
      load: (id) =>
        sourcemap
          ? { code: readFileSync(id, 'utf8'), map: readFileSync(`${id}.map`, 'utf8') }
          : null,
      // One character beyond ASCII makes V8 decode and scan the whole file at two bytes each.
      renderChunk: (code) => (sourcemap ? null : code.replace(/[\u0080-\uffff]/g, escaped)),
      // Each module keeps its own URL, so that paths relative to it hold wherever it ends up.
      resolveImportMeta(_, { chunkId, moduleId }) {
        const path = relative(dirname(resolve('dist', chunkId)), moduleId).replaceAll('\\', '/');
        return `new URL('./${path}', import.meta.url).href`;
      },
    },
  ],
});

/** Every module that an entry loads before it runs. */
function loadedBy(entry, { getModuleInfo }) {
  const ids = new Set([fileOf(entry)]);
  for (const id of ids) for (const next of getModuleInfo(id).importedIds) ids.add(next);
  return ids;
}

for (const name of readdirSync('dist', { recursive: true }))
  if (/\.js(\.map)?$/.test(name)) rmSync(resolve('dist', name));
let loaded;
await bundle.write({
  dir: 'dist',
  sourcemap,
  chunkFileNames: 'src/chunks/[name].js',
  minifyInternalExports: false,
  hoistTransitiveImports: false,
  // The library is one file, but for what `trueup --version` needs of it.
  manualChunks(id, graph) {
    loaded ??= [library, cli].map((entry) => loadedBy(entry, graph));
    if (loaded[0].has(id) && id !== fileOf(library)) return loaded[1].has(id) ? 'base' : 'library';
  },
});
chmodSync(fileOf(cli), 0o755);
