import { TrueupError } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import { nearest } from '../../core/text.js';
import { matchPattern } from '../../graph/select.js';
import { findType, typeNames } from '../../model/task-type.js';
import { describeType, type TypeInfo } from '../../report/type-catalog.js';
import { formatType, formatTypeList, formatTypeReference } from '../../report/type-text.js';
import { loadPacks } from '../../model/packs.js';
import type { Invocation } from '../command.js';
import type { Flags } from '../flags.js';

export async function run({ args: [pattern], flags, terminal }: Invocation): Promise<number> {
  // This needs no AWS or Kubernetes client: a pack loads its client only to make a call.
  await loadPacks();
  if (flags.from !== undefined) await loadTypesOf(flags.from, flags);
  const all = typeNames()
    .sort(byText)
    .map((name) => describeType(findType(name)!.Class));
  const types = pattern === undefined ? all : select(all, pattern);
  const { format } = terminal;
  if (flags.format === 'markdown') terminal.text(formatTypeReference(types));
  else if (pattern !== undefined)
    terminal.text(types.map((info) => formatType(info, format)).join('\n\n'));
  else terminal.text(formatTypeList(types, process.stdout.columns || Infinity, format));
  terminal.json({ types });
  return 0;
}

/** The types of a data file come from its imports, so the rest of it may still be unfinished. */
async function loadTypesOf(file: string, flags: Flags): Promise<void> {
  const { isDataFile, loadStack } = await import('../load-stack.js');
  if (isDataFile(file))
    await (await import('../../stackfile/read/read-stack.js')).readImports(file);
  else await loadStack(file, flags);
}

/** Matches the type name, else the pack or the class name, ignoring case. */
function select(all: readonly TypeInfo[], pattern: string): TypeInfo[] {
  const namesOf = (info: TypeInfo): { key: string; type: string; name: string } => {
    const key = info.type.toLowerCase();
    return { key, type: key.split('.')[0]!, name: info.class.toLowerCase() };
  };
  try {
    return matchPattern(all, namesOf, pattern.toLowerCase(), 'types');
  } catch {
    const meant = nearest(
      pattern,
      all.map(({ type }) => type),
    );
    throw new TrueupError('UNKNOWN_TYPE', `There is no task type ${pattern}.`, {
      hint: meant
        ? `Did you mean ${meant}?`
        : "trueup types lists them. For a stack file's own, add --from FILE.",
    });
  }
}
