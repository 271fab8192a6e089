// Where a new line or block goes, and whether one that exists is in its place.
import { TrueupError } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { isBlock, patternOf, textOf, type LineSpec } from './line-spec.js';
import { ambiguous, findLines, lineNumbers, scopeOf, type Scope } from './scope.js';
import {
  directivesFrom,
  indentOf,
  isDirective,
  isGlobalTitle,
  isHeader,
  layoutOf,
  layoutOfHeader,
  outlineOf,
  type Range,
} from './sections.js';
import { perFile, type TextFile } from './text-file.js';

export interface Ranked {
  readonly spec: LineSpec;
  /** Its place among the declarations of the stack. */
  readonly rank: number;
}

export const byRank = (a: { rank: number }, b: { rank: number }): number => a.rank - b.rank;

export interface Placed extends Ranked {
  /** The tasks of the same file with the same `section`, `before` and `after`. They share the array. */
  readonly peers: readonly Ranked[];
}

export const sideOf = ({ before, after }: LineSpec): 'before' | 'after' | undefined =>
  before !== undefined ? 'before' : after !== undefined ? 'after' : undefined;

/** The lines that the pattern of `before` or `after` matches, less those of the tasks placed by it. */
interface Anchors {
  readonly inScope: readonly number[];
  readonly elsewhere: readonly number[];
  /** By position, the rank of the task that has that line. */
  readonly ranks: ReadonlyMap<number, number>;
}

const knownAnchors = perFile(() => new Map<Scope, WeakMap<readonly Ranked[], Anchors>>());

function anchorsOf(file: TextFile, { spec, peers }: Placed, side: 'before' | 'after'): Anchors {
  const scope = scopeOf(file, spec);
  const byPeers = knownAnchors(file).get(scope) ?? new WeakMap<readonly Ranked[], Anchors>();
  knownAnchors(file).set(scope, byPeers);
  let anchors = byPeers.get(peers);
  if (anchors) return anchors;

  const ranks = new Map<number, number>();
  for (const peer of peers) {
    try {
      for (const position of findLines(file, peer.spec)) ranks.set(position, peer.rank);
    } catch {
      // That task reports its own fault.
    }
  }
  // A line can go right after the header of its section, and right before what ends that.
  const counts = (at: number): boolean =>
    scope.contains(at) ||
    scope.ranges.some(({ start, end }) => at === (side === 'after' ? start - 1 : end)) ||
    (spec.section !== undefined && scope.contains(side === 'after' ? at + 1 : at - 1));
  const all = file.matching(patternOf(spec, side)).filter((position) => !ranks.has(position));
  anchors = { inScope: all.filter(counts), elsewhere: all.filter((at) => !counts(at)), ranks };
  byPeers.set(peers, anchors);
  return anchors;
}

/** The first and the last match of `before` or `after`, if any. `own` are the task's own lines. */
export function findAnchors(
  file: TextFile,
  placed: Placed,
  own: readonly number[],
): { first: number; last: number } | undefined {
  const { spec } = placed;
  const side = sideOf(spec);
  if (!side) return undefined;
  const { inScope, elsewhere } = anchorsOf(file, placed, side);
  const isOther = (position: number): boolean => !own.includes(position);
  const first = inScope.find(isOther);
  if (first !== undefined) return { first, last: inScope.findLast(isOther) ?? first };
  if (side === 'before' || spec.section !== undefined || !elsewhere.some(isOther)) return undefined;
  throw invalid(
    `It is a global setting, but after matches only in a block, at ${lineNumbers(elsewhere)} of ${spec.path}.`,
    "To put it in a block, name that in section, as in section: 'Host b'.",
  );
}

export interface Misplacement {
  readonly field: 'section' | 'before' | 'after';
  /** The line that it is on the wrong side of. */
  readonly anchor?: number;
}

/** Why the lines at `own` have to move, if they do. Of identical copies, one in its place will do. */
export function findMisplacement(
  file: TextFile,
  placed: Placed,
  own: readonly number[],
): Misplacement | undefined {
  const { spec } = placed;
  if (own.length === 0) return undefined;
  if (isBlock(spec) && !scopeOf(file, spec).contains(own[0]!)) return { field: 'section' };
  const anchor = findAnchors(file, placed, own)?.first;
  const field = sideOf(spec);
  if (anchor === undefined || !field) return undefined;
  return (field === 'before' ? own[0]! > anchor : own.at(-1)! < anchor)
    ? { field, anchor }
    : undefined;
}

/** Whether the file lacks the task's section, and a header at its end would make one. */
export function needsHeader(file: TextFile, spec: LineSpec): boolean {
  if (!spec.section || scopeOf(file, spec).ranges.length > 0) return false;
  return ['ssh', 'ini'].includes(layoutOfHeader(spec.section));
}

/** Throws if the section that is meant cannot be told, or the text would not lie in it. */
export function checkSection(file: TextFile, spec: LineSpec): void {
  const { section, path } = spec;
  if (!section) return;
  const layout = layoutOfHeader(section);
  const first = textOf(spec).find(isDirective) ?? '';
  if ((layout === 'ssh' || layout === 'ini') && isHeader(first, layout))
    throw invalid(`It starts with a header, so it cannot lie in ${section}.`, 'Leave out section.');
  const headers = scopeOf(file, spec).ranges.map(({ start }) => start - 1);
  if (headers.length > 1)
    throw ambiguous(spec, `the section ${section} several times`, headers, 'Merge them by hand.');
  const header = file.lines[headers[0] ?? -1];
  if (header === undefined || layout !== 'indented') return;
  if (textOf(spec).some((line) => line.trim() !== '' && indentOf(line) <= indentOf(header))) {
    throw invalid(
      `The section ${section} of ${path} holds the lines that are indented more than its header.`,
      'Indent the text so.',
    );
  }
}

/** The position of the line before which the task's text goes. Its section has to exist. */
export function findPlace(file: TextFile, placed: Placed, own: readonly number[]): number {
  const { spec, rank } = placed;
  const { kind, ranges } = scopeOf(file, spec);
  if (!ranges[0]) {
    throw new TrueupError('NOT_FOUND', `${spec.path} has no section ${spec.section}.`, {
      hint: 'Give its header line as the file has it. Only [name], Host and Match sections are created.',
    });
  }
  const [anchors, side] = [findAnchors(file, placed, own), sideOf(spec)];
  const fits = (at: number): boolean =>
    ranges.some(({ start, end }) => start <= at && at <= end) &&
    (!anchors || (side === 'after' ? at > anchors.last : at <= anchors.first));
  let at = kind === 'file' ? file.lines.length : endOf(file, ranges[0], kind);
  if (anchors && side) {
    const { ranks } = anchorsOf(file, placed, side);
    at = side === 'after' ? anchors.last + 1 : anchors.first;
    if (side === 'after') while ((ranks.get(at) ?? Infinity) < rank && fits(at + 1)) at++;
    else while ((ranks.get(at - 1) ?? -1) > rank && fits(at - 1)) at--;
  } else if (kind === 'file') refuseStrayIndented(file, spec);
  at = outsideBlocks(file, spec, at, fits);
  refuseCapture(file, spec, own[0] === at ? at + own.length : at);
  return at;
}

/** Blank lines at the end of a section, and comments right above the next header, are not its own. */
function endOf({ lines }: TextFile, { start, end }: Range, kind: Scope['kind']): number {
  if (end === lines.length && kind === 'global') return end;
  const isBlank = (line: string): boolean => line.trim() === '';
  const isRemark = (line: string): boolean => !isDirective(line) && !isBlank(line);
  let at = end;
  while (end < lines.length && at > start && isRemark(lines[at - 1]!)) at--;
  if (at === start) at = end;
  while (at > start && isBlank(lines[at - 1]!)) at--;
  return at;
}

/** By position, the marked block that a line put there would lie in. */
const blocksAround = perFile((file) => {
  const blocks = new Map<number, Range>();
  file.lines.forEach((line, start) => {
    const name = / BEGIN trueup: (.*)$/.exec(line.trimEnd())?.[1];
    const last = name === undefined ? -1 : (file.markers('END', name)[0] ?? -1);
    for (let at = start + 1; at <= last; at++) blocks.set(at, { start, end: last + 1 });
  });
  return blocks;
});

/** A block's task would remove a line between its markers. */
function outsideBlocks(
  file: TextFile,
  spec: LineSpec,
  at: number,
  fits: (at: number) => boolean,
): number {
  const block = blocksAround(file).get(at);
  if (!block) return at;
  const found = [block.end, block.start].find(fits);
  if (found !== undefined) return found;
  throw invalid(
    `Its place in ${spec.path} is within the marked block that starts at ${lineNumbers([block.start])}.`,
    'Put the text in that block.',
  );
}

/** An indented line may or may not be meant for the block that happens to come last. */
function refuseStrayIndented(file: TextFile, spec: LineSpec): void {
  const first = textOf(spec).find(isDirective);
  if (first === undefined || layoutOf(file, spec.path) !== 'ssh' || isHeader(first, 'ssh')) return;
  const { title, start } = outlineOf(file, 'ssh').sections.at(-1)!;
  if (isGlobalTitle(title)) return;
  const header = file.lines[start - 1]!.trim();
  throw invalid(
    `At the end of ${spec.path} it would hold only for ${header}.`,
    `If that is meant, give section: '${header}'. For a global setting, do not indent it.`,
  );
}

/** Whether these lines have a header of the file's layout. */
export const opensSection = (file: TextFile, path: string, lines: readonly string[]): boolean =>
  lines.some((line) => isHeader(line, layoutOf(file, path)));

/** Throws if the text has a header that would take in the lines of others from `next` on. */
export function refuseCapture(file: TextFile, spec: LineSpec, next: number): void {
  if (!opensSection(file, spec.path, textOf(spec))) return;
  const layout = layoutOf(file, spec.path);
  if (layout === 'ini' && outlineOf(file, layout).sections.length === 1) return;
  if (directivesFrom(file, next, layout).length === 0) return;
  throw invalid(
    `It opens a section, which would take in the settings from ${lineNumbers([next])} of ${spec.path} on.`,
    'Give the section a task of its own, placed before another header or at the end.',
  );
}
