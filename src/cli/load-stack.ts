import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { getKey, isObject, setKey } from '../core/objects.js';
import { suggest } from '../core/text.js';
import { isStack, type Stack } from '../model/stack.js';
import { explain, importModule, MODULE_EXTENSIONS } from '../loader/import-module.js';
import { readStackFile } from '../stackfile/index.js';
import { shownKey } from '../stackfile/yaml/nodes.js';
import type { Flags } from './flags.js';

const DATA_EXTENSIONS = ['.yaml', '.yml', '.json'];
const EXPORT_HINT =
  'End it with `export default stack`, or export a function that takes the --var values and returns one.';

const failed = (detail: string, hint?: string): TrueupError =>
  new TrueupError('LOAD_FAILED', detail, { hint });

export const isDataFile = (file: string): boolean =>
  DATA_EXTENSIONS.includes(extname(file).toLowerCase());

/**
 * Reads or runs a stack file, afresh at each call. `onRead` is told the absolute path of each file
 * and folder that the stack comes from, before it is read, so also if loading then fails.
 */
export async function loadStack(
  given: string,
  flags: Pick<Flags, 'var' | 'varFile'>,
  onRead: (path: string) => void = () => undefined,
): Promise<Stack> {
  const vars = parseVars(flags.var ?? []);
  const varFiles = flags.varFile ?? [];
  if (isDataFile(given)) return readStackFile(given, { vars, varFiles, onRead });
  const file = resolve(given);
  onRead(file);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw failed(`There is no file ${given}.`, 'Give the path of the stack file.');
  if (!MODULE_EXTENSIONS.includes(extname(file))) {
    const endings = [...MODULE_EXTENSIONS, ...DATA_EXTENSIONS].join(', ');
    throw failed(`${given} is not a stack file.`, `Its name must end in ${endings}.`);
  }
  const fromFiles =
    varFiles.length > 0 &&
    (await import('../stackfile/read/variables.js')).variablesAsText(varFiles, onRead);
  try {
    let exported = (await importModule(file, true)).default;
    // Compiled to CommonJS, the default export comes wrapped once more.
    if (isObject(exported) && !kindOf(exported) && 'default' in exported)
      exported = exported.default;
    const stack = await evaluate(exported, { ...fromFiles, ...vars }, given, vars);
    if (isStack(stack)) return stack;
    throw failed(`${given} does not export a stack.`, EXPORT_HINT);
  } catch (error) {
    throw explain(error, given);
  }
}

export function parseVars(assignments: readonly string[]): Record<string, string> {
  const vars = {};
  assignments.forEach((assignment, index) => {
    const equals = assignment.indexOf('=');
    // The argument is not quoted, since it may be a password that lacks its name.
    if (equals < 1)
      throw new TrueupError('INVALID_OPTION', `--var number ${index + 1} has no name.`, {
        hint: 'Write --var name=value.',
      });
    setKey(vars, assignment.slice(0, equals), assignment.slice(equals + 1));
  });
  return vars;
}

/** A misspelt variable would leave its field don't care, or a task undeclared, in silence. */
async function evaluate(
  exported: unknown,
  vars: Record<string, string>,
  given: string,
  onCommandLine: object,
): Promise<unknown> {
  const read = new Set<string>();
  const watched = new Proxy(vars, {
    get: (target, name) =>
      typeof name === 'string' && read.add(name)
        ? (getKey(target, name) ?? Reflect.get(target, name))
        : undefined,
    has: (target, name) => Boolean(read.add(String(name))) && Reflect.has(target, name),
  });
  const stack: unknown = await (typeof exported === 'function'
    ? (exported as (vars: object) => unknown)(watched)
    : exported);
  const unused = Object.keys(vars).find((name) => !read.has(name));
  if (unused === undefined || !isStack(stack)) return stack;
  const what = Object.hasOwn(onCommandLine, unused)
    ? `--var ${unused}`
    : `${shownKey(unused)} of --var-file`;
  throw new TrueupError('INVALID_OPTION', `${given} does not read ${what}.`, {
    hint: read.size > 0 ? suggest(unused, read) : 'To take variables, export a function of them.',
  });
}
