// What may be taken out of a file without harm to the lines of others.
import { TrueupError } from '../../../src/index.js';
import { isBlock, textOf, type LineSpec } from './line-spec.js';
import { opensSection } from './placement.js';
import { areAlike, findLines, lineNumbers, scopeName, severalLines } from './scope.js';
import { directivesFrom, hasBoundary, layoutOf, titleOf } from './sections.js';
import type { TextFile } from './text-file.js';

const refused = (detail: string, hint: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', detail, { hint });

/** What a task adds to the address of its file. */
export function partOf({ name, line, match, section }: LineSpec): string {
  if (line === undefined && match === undefined) return encodeURIComponent(`block ${name}`);
  const what = match === undefined ? `line ${line}` : `match ${match}`;
  return encodeURIComponent(section === undefined ? what : `in ${titleOf(section)}\n${what}`);
}

const scopeIn = (file: TextFile, spec: LineSpec): string =>
  scopeName(spec, layoutOf(file, spec.path) === 'ssh') ?? 'the whole file';

/** The parts of a file that a task needs. They go by text, since a line, a match and a block can all cover one. */
export function needsOf(file: TextFile, spec: LineSpec): string[] {
  const texts = [...textOf(spec), ...findLines(file, spec).map((at) => file.lines[at])];
  const kind = isBlock(spec) ? 'block' : 'line';
  const scope = scopeIn(file, spec);
  return texts.flatMap((text) => [`${kind} in ${scope}\n${text}`, `${kind} in any part\n${text}`]);
}

/** The needs of other tasks that would keep the lines at these positions. Two blocks share no line. */
export function rivalNeeds(file: TextFile, spec: LineSpec, positions: readonly number[]): string[] {
  const own = positions.map((position) => file.lines[position]!);
  const scope = isBlock(spec) ? 'the whole file' : scopeIn(file, spec);
  const scopes = scope === 'the whole file' ? ['any part'] : [scope, 'the whole file'];
  const kinds = isBlock(spec) ? ['line'] : ['line', 'block'];
  return own.flatMap((text) =>
    kinds.flatMap((kind) => scopes.map((one) => `${kind} in ${one}\n${text}`)),
  );
}

/** Throws unless all these lines may go. Without `isAbsent`, only the stack's own may. */
export function checkRemoval(
  file: TextFile,
  spec: LineSpec,
  positions: readonly number[],
  isAbsent: boolean,
): void {
  const [first] = positions;
  if (first === undefined || isBlock(spec)) return;
  const found = file.lines[first]!;
  if (positions.length > 1 && !isAbsent) {
    throw refused(
      `It is at ${lineNumbers(positions)} of ${spec.path}, and nothing tells which this stack wrote.`,
      'Remove the right one by hand, and run trueup forget.',
    );
  }
  const between = file.lines.slice(first, positions.at(-1));
  if (spec.match !== undefined && (!areAlike(file, positions) || hasBoundary(between, found)))
    throw severalLines(file, spec, positions);
  if (spec.line !== undefined && found !== spec.line) {
    throw refused(
      'It has been changed to a line that this stack did not write.',
      'To remove whatever matches, declare it absent with match and no line.',
    );
  }
}

/**
 * Throws if a header would go while settings below it stay, since those would join the section above.
 * `doomedParts` gives the parts of the file that the run deletes.
 */
export function refuseOrphanedSettings(
  file: TextFile,
  { path }: LineSpec,
  positions: readonly number[],
  doomedParts: () => readonly string[],
): void {
  const own = positions.map((position) => file.lines[position]!);
  if (!opensSection(file, path, own)) return;
  const next = positions.at(-1)! + 1;
  const staying = new Set(directivesFrom(file, next, layoutOf(file, path)));
  for (const part of staying.size > 0 ? doomedParts() : []) {
    const [, kind, text = ''] = /^(?:in .*\n)?(\w+) (.*)$/.exec(decodeURIComponent(part)) ?? [];
    const [begin = 0, end = 0] = (['BEGIN', 'END'] as const).map((w) => file.markers(w, text)[0]);
    if (kind === 'line') staying.delete(text);
    if (kind === 'block') for (const line of file.lines.slice(begin, end)) staying.delete(line);
    if (kind === 'match')
      for (const position of file.matching(new RegExp(text))) staying.delete(file.lines[position]!);
  }
  if (staying.size === 0) return;
  throw refused(
    `It opens a section, whose settings from ${lineNumbers([next])} of ${path} on would join the one above.`,
    'Move or remove those first.',
  );
}
