import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';
import { importModule, MODULE_EXTENSIONS } from '../loader/import-module.js';
import { toLoadError } from '../loader/load-error.js';
import { isPolicy, type Policy } from '../model/policy.js';

const failed = (detail: string, hint: string): TrueupError =>
  new TrueupError('LOAD_FAILED', detail, { hint });

/** The policies of the files that `--policy` names. Each has to export at least one. */
export async function loadPolicies(files: readonly string[]): Promise<Policy[]> {
  const policies: Policy[] = [];
  for (const given of files) policies.push(...(await loadFile(given)));
  return policies;
}

async function loadFile(given: string): Promise<Policy[]> {
  const file = resolve(given);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw failed(`There is no file ${given}.`, 'Give --policy the path of a module.');
  if (!MODULE_EXTENSIONS.includes(extname(file)))
    throw failed(
      `${given} is not a module of policies.`,
      `Its name must end in ${MODULE_EXTENSIONS.join(', ')}.`,
    );
  let { default: exported } = await importModule(file).catch((error: unknown) => {
    throw toLoadError(error, given);
  });
  // Compiled to CommonJS, the default export comes wrapped once more.
  if (isObject(exported) && 'default' in exported) exported = exported.default;
  const list: unknown[] = Array.isArray(exported) ? Array.from(exported) : [exported];
  if (list.length > 0 && list.every(isPolicy)) return list;
  const stray = list.findIndex((one) => !isPolicy(one)) + 1;
  throw failed(
    list.some(isPolicy)
      ? `Item ${stray} of what ${given} exports is not a policy.`
      : `${given} does not export a policy.`,
    'End it with `export default policy(name, (review) => { … })`, or export a list of policies.',
  );
}
