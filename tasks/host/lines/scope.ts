// The part of a file in which a task's line counts, and the search for the line there.
import { TrueupError } from '../../../src/index.js';
import { isBlock, patternOf, textOf, type LineSpec } from './line-spec.js';
import {
  braceDepths,
  hasBoundary,
  indentOf,
  isDirective,
  isGlobalTitle,
  isHeader,
  layoutOf,
  layoutOfHeader,
  outlineOf,
  sectionsUnder,
  titleOf,
  type Range,
} from './sections.js';
import { perFile, type TextFile } from './text-file.js';

export interface Scope {
  /** `global` is what holds for everyone in a file of OpenSSH. */
  readonly kind: 'file' | 'global' | 'section';
  /** Empty if the file lacks the section. */
  readonly ranges: readonly Range[];
  readonly contains: (position: number) => boolean;
}

/** Whether this text, in a file of OpenSSH, starts with a setting that is meant for everyone. */
export function isGlobalSetting(text: readonly string[]): boolean {
  const first = text.find(isDirective) ?? text[0] ?? '';
  return indentOf(first) === 0 && !isHeader(first, 'ssh');
}

const scopes = perFile(() => new Map<string, Scope>());

export function scopeOf(file: TextFile, spec: LineSpec): Scope {
  const { section, path } = spec;
  const layout = layoutOf(file, path);
  const isGlobal = layout === 'ssh' && isGlobalSetting(textOf(spec));
  const kind = section !== undefined ? 'section' : isGlobal ? 'global' : 'file';
  const key = `${kind} ${layout} ${section}`;
  let scope = scopes(file).get(key);
  if (scope) return scope;

  const ranges = section
    ? sectionsUnder(file, section)
    : kind === 'file'
      ? [{ start: 0, end: file.lines.length }]
      : outlineOf(file, layout).sections.filter(({ title }) =>
          kind === 'global' ? isGlobalTitle(title) : title === '',
        );
  // What lies in further braces belongs to those.
  const depths = section && layoutOfHeader(section) === 'braces' ? braceDepths(file) : [];
  const contains = (at: number): boolean =>
    ranges.some(({ start, end }) => start <= at && at < end && depths[at] === depths[start]);
  scopes(file).set(key, (scope = { kind, ranges, contains }));
  return scope;
}

/** Equal for two tasks whose scopes in one file may overlap. Undefined for the whole file. */
export function scopeName(spec: LineSpec, isSsh: boolean): string | undefined {
  if (spec.section === undefined) return isSsh && isGlobalSetting(textOf(spec)) ? '' : undefined;
  const title = titleOf(spec.section);
  return isGlobalTitle(title) ? '' : title;
}

/** The lines that equal `line`, or that `match` matches, in any section. */
export const findAnywhere = (file: TextFile, spec: LineSpec): readonly number[] =>
  spec.match === undefined
    ? file.equalTo(spec.line ?? '')
    : file.matching(patternOf(spec, 'match'));

/** The positions of a task's lines. Those of a block include its markers, wherever they are. */
export function findLines(file: TextFile, spec: LineSpec): readonly number[] {
  if (!isBlock(spec)) {
    const found = findAnywhere(file, spec);
    return found.length > 0 ? found.filter(scopeOf(file, spec).contains) : found;
  }
  const [begins, ends] = [file.markers('BEGIN', spec.name), file.markers('END', spec.name)];
  const [begin = -1, end = -1] = [begins[0], ends[0]];
  if (begins.length + ends.length === 0) return [];
  // Do not guess where the block ends: a wrong guess would delete lines that belong to others.
  if (begins.length !== 1 || ends.length !== 1 || end < begin)
    throw ambiguous(
      spec,
      'markers that do not pair up',
      [...begins, ...ends],
      'Mend them by hand.',
    );
  return Array.from({ length: end - begin + 1 }, (_, i) => begin + i);
}

/**
 * The lines that a task is to set. Where `match` also finds comments, as `^#?Port ` does, those are the
 * live ones, or else the first comment. A removal makes no such choice: the next run would find the rest.
 */
export function findMeant(file: TextFile, spec: LineSpec): readonly number[] {
  const found = findLines(file, spec);
  const { match, line } = spec;
  if (found.length < 2 || match === undefined || typeof line !== 'string' || !isDirective(line))
    return found;
  const live = found.filter((position) => isDirective(file.lines[position]!));
  if (live.length > 0) return live;
  return hasBoundary(file.lines.slice(found[0], found.at(-1)), line) ? found : found.slice(0, 1);
}

/** As in `line 3, 8`. */
export const lineNumbers = (positions: readonly number[]): string =>
  `line ${positions
    .slice(0, 10)
    .map((position) => position + 1)
    .join(', ')}`;

export const ambiguous = (
  { path }: LineSpec,
  what: string,
  positions: readonly number[],
  hint: string,
): TrueupError =>
  new TrueupError('AMBIGUOUS', `${path} has ${what}, at ${lineNumbers(positions)}.`, { hint });

export const areAlike = (file: TextFile, positions: readonly number[]): boolean =>
  positions.every((position) => file.lines[position] === file.lines[positions[0]!]);

/** For a task that would have to choose between these lines. */
export const severalLines = (
  file: TextFile,
  spec: LineSpec,
  positions: readonly number[],
): TrueupError =>
  ambiguous(
    spec,
    `${areAlike(file, positions) ? 'several' : 'different'} lines that match`,
    positions,
    "Say which is meant with section, as in section: 'Host b', or with a stricter match. Or remove the others.",
  );
