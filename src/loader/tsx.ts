// tsx compiles the user's modules. It caches the output by content, in a folder of the temporary
// directory that it uses only if no other user can read or write it.
import { lazyPackage } from '../core/lazy.js';

const tsxForRequire = lazyPackage<typeof import('tsx/cjs/api')>('tsx/cjs/api');
/** Both are by the path of the tsconfig. */
const requireHooks = new Set<string | undefined>();
const importHooks = new Map<string | undefined, Promise<unknown>>();

/** Makes `require` compile TypeScript, for the rest of the process. */
export function registerRequireHook(tsconfig: string | undefined): void {
  if (requireHooks.has(tsconfig)) return;
  // This hook takes its tsconfig only from the environment.
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig;
  tsxForRequire().register();
  requireHooks.add(tsconfig);
}

/** Makes `import` compile TypeScript, for the rest of the process. On Node 20 it starts a thread. */
export async function registerImportHook(tsconfig: string | undefined): Promise<void> {
  if (!importHooks.has(tsconfig))
    importHooks.set(
      tsconfig,
      import('tsx/esm/api').then(({ register }) => register({ tsconfig: tsconfig ?? false })),
    );
  await importHooks.get(tsconfig);
}
