import { createRequire } from 'node:module';
import { relative, resolve } from 'node:path';
import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { getKey, isObject } from '../core/objects.js';
import { isStack, type Stack } from '../model/stack.js';
import { isEsm, isUserFile } from './files.js';
import { importModule } from './import-module.js';
import { toLoadError } from './load-error.js';

type Vars = Readonly<Record<string, string>>;

/**
 * Runs a stack module, anew at each call. Its default export is a stack, or a function that takes
 * `vars` and returns one. `varsRead` has each name that the function looked up.
 */
export async function importStack(
  given: string,
  vars: Vars,
): Promise<{ stack: Stack; varsRead: ReadonlySet<string> }> {
  const varsRead = new Set<string>();
  try {
    let exported = (await importModule(resolve(given), true)).default;
    // Compiled to CommonJS, the default export comes wrapped once more.
    if (isObject(exported) && !kindOf(exported) && 'default' in exported)
      exported = exported.default;
    const stack: unknown = await (typeof exported === 'function'
      ? (exported as (vars: Vars) => unknown)(trackReads({ ...vars }, varsRead))
      : exported);
    if (isStack(stack)) {
      if (isEsm(resolve(given))) refuseSecondCopy(stack);
      return { stack, varsRead };
    }
    throw new TrueupError('LOAD_FAILED', `${given} does not export a stack.`, {
      hint: 'End it with `export default stack`, or export a function that takes the --var values and returns one.',
    });
  } catch (error) {
    throw toLoadError(error, given);
  }
}

/**
 * Under tsx, an ES module that is both imported and required runs twice. Tasks that were added to
 * the other copy of its stack would count as no longer declared, and a prune would delete them.
 */
function refuseSecondCopy(stack: Stack): void {
  const isNamesake = (other: unknown): boolean => isStack(other) && other.name === stack.name;
  for (const [file, module] of Object.entries(createRequire(import.meta.url).cache)) {
    if (!isUserFile(file) || !isEsm(file)) continue;
    const exported: unknown[] = Object.values((module?.exports ?? {}) as object);
    if (exported.includes(stack) || !exported.some(isNamesake)) continue;
    const detail = `${relative('', file)} was required, and gave a second stack named ${stack.name}.`;
    throw new TrueupError('LOAD_FAILED', detail, {
      hint: 'Load it with import everywhere, or pass the stack to the CommonJS module that requires it.',
    });
  }
}

const trackReads = (vars: Vars, read: Set<string>): Vars =>
  new Proxy(vars, {
    get(target, name) {
      if (typeof name !== 'string') return undefined;
      read.add(name);
      return getKey(target, name) ?? Reflect.get(target, name);
    },
    has(target, name) {
      read.add(String(name));
      return Reflect.has(target, name);
    },
  });
