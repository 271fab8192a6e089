import { lazyPackage } from '../core/lazy.js';

const commonJsHook = lazyPackage<typeof import('tsx/cjs/api')>('tsx/cjs/api');
const hooked = { require: new Set<string | undefined>(), import: new Set<string | undefined>() };

/** From now on, `require` compiles TypeScript. */
export function compileRequires(tsconfig: string | undefined): void {
  // This hook takes its tsconfig only from the environment.
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig;
  if (!hooked.require.has(tsconfig)) commonJsHook().register();
  hooked.require.add(tsconfig);
}

/** The same for `import`. On Node 20 that starts a thread, which takes longer than a small plan. */
export async function compileImports(tsconfig: string | undefined): Promise<void> {
  if (!hooked.import.has(tsconfig))
    (await import('tsx/esm/api')).register({ tsconfig: tsconfig ?? false });
  hooked.import.add(tsconfig);
}
