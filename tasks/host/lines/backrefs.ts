// Lines that are made from the groups of `match`.
import { invalid } from '../system/errors.js';
import { patternOf, type LineSpec } from './line-spec.js';
import { findLines, lineNumbers, severalLines } from './scope.js';
import type { TextFile } from './text-file.js';

/** `$1` and `$<name>` as in JavaScript, `\1` and `\g<name>` as in Ansible, and `$$` and `\\`. */
const REFERENCE = /[$\\](\d\d?)|(?:\$|\\g)<(\w+)>|\$(&)|\$\$|\\\\/g;

function expand(template: string, found: RegExpExecArray): string {
  return template.replace(REFERENCE, (text, number?: string, name?: string, whole?: string) => {
    const group = whole ? '0' : (number ?? name);
    if (group === undefined) return text[0]!;
    const isNumber = /^\d+$/.test(group);
    if (isNumber ? Number(group) < found.length : group in (found.groups ?? {}))
      return (isNumber ? found[Number(group)] : found.groups?.[group]) ?? '';
    throw invalid(
      `line has ${text}, but match has no such group.`,
      'Write $$ for a dollar sign, \\\\ for a backslash, and $<1>0 for a group before a digit.',
    );
  });
}

/** Throws if `line` names a group that `match` lacks. */
export function checkReferences(spec: LineSpec): void {
  // With an empty alternative it always matches, and lists all its groups.
  expand(spec.line ?? '', new RegExp(`${patternOf(spec, 'match').source}|`).exec('')!);
}

/** What a line becomes. One that does not match stays. */
export function rewritten(spec: LineSpec, line: string): string {
  const found = patternOf(spec, 'match').exec(line);
  return found ? expand(spec.line ?? '', found) : line;
}

/** The change that is due, if any. It throws unless that is the only one, now and in the next run. */
export function findRewrite(
  file: TextFile,
  spec: LineSpec,
): { position: number; from: string; to: string } | undefined {
  const positions = findLines(file, spec);
  const position = positions.find((at) => rewritten(spec, file.lines[at]!) !== file.lines[at]);
  if (position === undefined) return undefined;
  if (positions.length > 1) throw severalLines(file, spec, positions);
  const from = file.lines[position]!;
  const to = rewritten(spec, from);
  const place = `${lineNumbers(positions)} of ${spec.path}`;
  if (rewritten(spec, to) !== to) {
    throw invalid(
      `Every run would change ${place} again, since match also matches what it becomes.`,
      'Make match fail once the change is made, as with (?!.*word).',
    );
  }
  if (to.includes('\uFFFD'))
    throw invalid(
      `The groups of ${place} are not UTF-8.`,
      'Convert the file, or give the whole line.',
    );
  return { position, from, to };
}
