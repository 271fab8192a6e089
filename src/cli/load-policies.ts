import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { TrueupError } from '../core/errors.js';
import { MODULE_EXTENSIONS } from '../loader/import-module.js';
import { importPolicies } from '../loader/import-policies.js';
import type { Policy } from '../model/policy.js';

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
  return importPolicies(file, given);
}
