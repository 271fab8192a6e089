import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { TrueupError } from '../core/errors.js';
import { setKey } from '../core/objects.js';
import { suggest } from '../core/text.js';
import type { Stack } from '../model/stack.js';
import { MODULE_EXTENSIONS } from '../loader/import-module.js';
import { importStack } from '../loader/import-stack.js';
import { readStackFile } from '../stackfile/index.js';
import { shownKey } from '../stackfile/yaml/nodes.js';
import type { Flags } from './flags.js';

const DATA_EXTENSIONS = ['.yaml', '.yml', '.json'];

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
    (await import('../stackfile/read/variable-files.js')).variablesAsText(varFiles, onRead);
  const all = { ...fromFiles, ...vars };
  const { stack, varsRead } = await importStack(given, all);
  // A misspelt variable would silently leave its field unmanaged, or a task undeclared.
  const unread = Object.keys(all).find((name) => !varsRead.has(name));
  if (unread === undefined) return stack;
  const what = Object.hasOwn(vars, unread)
    ? `--var ${unread}`
    : `${shownKey(unread)} of --var-file`;
  throw new TrueupError('INVALID_OPTION', `${given} does not read ${what}.`, {
    hint:
      varsRead.size > 0
        ? suggest(unread, varsRead)
        : 'To take variables, export a function of them.',
  });
}

export function parseVars(assignments: readonly string[]): Record<string, string> {
  const vars = {};
  assignments.forEach((assignment, index) => {
    const equals = assignment.indexOf('=');
    // The message omits the argument, since it may be a password that lacks its name.
    if (equals < 1)
      throw new TrueupError('INVALID_OPTION', `--var number ${index + 1} has no name.`, {
        hint: 'Write --var name=value.',
      });
    setKey(vars, assignment.slice(0, equals), assignment.slice(equals + 1));
  });
  return vars;
}
