import { resolve } from 'node:path';
import { setKey } from '../../core/objects.js';
import { readDocument } from './data-file.js';
import { ErrorCollector } from './error-collector.js';
import { isNull, shownKey, type YamlMap } from '../yaml/nodes.js';

/** Keys that are not read: `x-…` holds anchors, and `$schema` is for editors. */
export const isIgnoredKey = (key: string): boolean => key.startsWith('x-') || key === '$schema';

/** The entries of variable files. A later file wins. */
export function readVariableFiles(
  files: readonly string[],
  errors: ErrorCollector,
  onRead: (path: string) => void,
): YamlMap['entries'] {
  const entries = files.flatMap((given) => {
    const file = resolve(given);
    onRead(file);
    return [...errors.entries(readDocument(file, errors), 'A variable file')];
  });
  return new Map(entries.filter(([name]) => !isIgnoredKey(name)));
}

/** Variable files for a module, which takes each value as the text that was written. */
export function variablesAsText(
  files: readonly string[],
  onRead: (path: string) => void,
): Record<string, string> {
  const errors = new ErrorCollector();
  const texts = {};
  for (const [name, { value }] of readVariableFiles(files, errors, onRead)) {
    if (value.kind === 'scalar' && !isNull(value)) setKey(texts, name, value.text);
    else {
      const hint = 'A module takes each variable as text. Put it in quotes.';
      errors.add(value, `The value of ${shownKey(name)} must be text.`, hint);
    }
  }
  errors.throwIfAny();
  return texts;
}
