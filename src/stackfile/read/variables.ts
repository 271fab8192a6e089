import { resolve } from 'node:path';
import { TrueupError } from '../../core/errors.js';
import { setKey } from '../../core/objects.js';
import { suggest } from '../../core/text.js';
import { readDocument } from './data-file.js';
import { Mistakes } from './error-collector.js';
import { isNull, shownKey, type YamlMap, type YamlNode } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';
import { FLAG } from './context.js';

export const VARIABLE_NAME = /^[A-Za-z_][\w-]*$/;

/** Keys that hold anchors or speak to an editor. */
export const isIgnoredKey = (key: string): boolean => key.startsWith('x-') || key === '$schema';

/** The entries of variable files. A later file wins. */
export function readVariableFiles(
  files: readonly string[],
  mistakes: Mistakes,
  onRead: (path: string) => void,
): YamlMap['entries'] {
  const entries = files.flatMap((given) => {
    const file = resolve(given);
    onRead(file);
    return [...mistakes.entries(readDocument(file, mistakes), 'A variable file')];
  });
  return new Map(entries.filter(([name]) => !isIgnoredKey(name)));
}

/** Variable files for a module, which takes each value as the text that was written. */
export function variablesAsText(
  files: readonly string[],
  onRead: (path: string) => void,
): Record<string, string> {
  const mistakes = new Mistakes();
  const texts = {};
  for (const [name, { value }] of readVariableFiles(files, mistakes, onRead)) {
    if (value.kind === 'scalar' && !isNull(value)) setKey(texts, name, value.text);
    else {
      const hint = 'A module takes each variable as text. Put it in quotes.';
      mistakes.add(value, `The value of ${shownKey(name)} must be text.`, hint);
    }
  }
  mistakes.settle();
  return texts;
}

/** Fills the scope's variables: from `given`, else from the files, else by their defaults. */
export function declareVariables(
  reader: ValueReader,
  section: YamlNode | undefined,
  fromFiles: YamlMap['entries'],
  given: Readonly<Record<string, string>>,
): void {
  const { mistakes, variables, checking } = reader.scope;
  for (const [name, { key, value: node }] of mistakes.entries(section, 'variables')) {
    if (!VARIABLE_NAME.test(name) || isIgnoredKey(name)) {
      const hint =
        'Use letters, digits, dashes and underscores. Start with a letter, but not with x-.';
      mistakes.add(key, `${shownKey(name)} cannot name a variable.`, hint);
      continue;
    }
    if (node.kind !== 'map' && !isNull(node)) {
      mistakes.add(node, `The variable ${name} must be a map.`, `Write ${name}: { default: … }.`);
      variables.set(name, { value: undefined, secret: false });
      continue;
    }
    const members = mistakes.members(node, 'a variable', ['default', 'description', 'secret']);
    const secret = reader.fixed(members.get('secret'), FLAG, 'secret') === true;
    const description = reader.text(members.get('description'), 'description');
    const value = Object.hasOwn(given, name)
      ? given[name]
      : (fromFiles.get(name)?.value ?? members.get('default'));
    variables.set(name, { value, secret });
    if (value !== undefined || (secret && checking)) continue;
    const detail = `The variable ${name} has no value.${description ? ` (${description.trim()})` : ''}`;
    const hint = `Pass --var ${name}=… or --var-file, or give it a default.`;
    mistakes.add(key, detail, hint, 'INVALID_OPTION');
  }
  // A misspelt variable would leave its default in force, in silence.
  for (const name of new Set([...fromFiles.keys(), ...Object.keys(given)])) {
    if (variables.has(name)) continue;
    mistakes.keep(
      new TrueupError('INVALID_OPTION', `The stack has no variable ${shownKey(name)}.`, {
        site: fromFiles.get(name)?.key.site,
        hint: variables.size > 0 ? suggest(name, variables.keys()) : 'Declare it under variables.',
      }),
    );
  }
}
