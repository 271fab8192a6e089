import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';
import { isPolicy, type Policy } from '../model/policy.js';
import { importModule } from './import-module.js';
import { toLoadError } from './load-error.js';

/** The policies that a module exports, of which there has to be one. Errors call it `given`. */
export async function importPolicies(file: string, given: string): Promise<Policy[]> {
  let { default: exported } = await importModule(file).catch((error: unknown) => {
    throw toLoadError(error, given);
  });
  // Compiled to CommonJS, the default export comes wrapped once more.
  if (isObject(exported) && 'default' in exported) exported = exported.default;
  const list: unknown[] = Array.isArray(exported) ? Array.from(exported) : [exported];
  if (list.length > 0 && list.every(isPolicy)) return list;
  const stray = list.findIndex((one) => !isPolicy(one)) + 1;
  throw new TrueupError(
    'LOAD_FAILED',
    list.some(isPolicy)
      ? `Item ${stray} of what ${given} exports is not a policy.`
      : `${given} does not export a policy.`,
    {
      hint: 'End it with `export default policy(name, (review) => { … })`, or export a list of policies.',
    },
  );
}
