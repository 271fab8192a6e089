import { resolve } from 'node:path';
import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { getKey, isObject } from '../core/objects.js';
import { isStack, type Stack } from '../model/stack.js';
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
    if (isStack(stack)) return { stack, varsRead };
    throw new TrueupError('LOAD_FAILED', `${given} does not export a stack.`, {
      hint: 'End it with `export default stack`, or export a function that takes the --var values and returns one.',
    });
  } catch (error) {
    throw toLoadError(error, given);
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
