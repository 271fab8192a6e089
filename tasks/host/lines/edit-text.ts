// Makes the edits of many tasks in the text of one file.
import { TrueupError } from '../../../src/index.js';
import { findRewrite } from './backrefs.js';
import { LineIndex } from './line-index.js';
import { isBlock, patternOf, type LineSpec } from './line-spec.js';
import {
  byRank,
  checkSection,
  findAnchors,
  findMisplacement,
  findPlace,
  needsHeader,
  opensSection,
  sideOf,
  type Placed,
} from './placement.js';
import { checkRemoval } from './removal.js';
import { findLines, findMeant, lineNumbers, scopeOf, severalLines } from './scope.js';
import { titleOf } from './sections.js';
import type { Splice, TextFile } from './text-file.js';

/** What one task does to a file. */
export type Change =
  | { readonly kind: 'create' | 'update'; readonly lines: readonly string[] }
  | { readonly kind: 'rewrite' }
  | { readonly kind: 'remove'; readonly isAbsent: boolean };

export type TextEdit = Placed & Change;

export interface EditedText<E> {
  readonly file: TextFile;
  /** The edits that could not be made. The others are made without them. */
  readonly errors: ReadonlyMap<E, unknown>;
}

/** The order of texts that go to one position. Within each kind it is the declared one. */
const ORDER = { after: 0, inSection: 1, atEnd: 2, before: 3 };

interface OrderedSplice extends Splice {
  readonly order?: number;
}

const hasScope = (file: TextFile, spec: LineSpec): boolean => scopeOf(file, spec).kind !== 'file';

function spliceFor(file: TextFile, edit: TextEdit): OrderedSplice | undefined {
  const { spec } = edit;
  if (edit.kind === 'rewrite') {
    const rewrite = findRewrite(file, spec);
    return rewrite && { positions: [rewrite.position], lines: [rewrite.to] };
  }
  const positions = (edit.kind === 'remove' ? findLines : findMeant)(file, spec);
  if (edit.kind === 'remove') {
    if (positions.length === 0) return undefined;
    checkRemoval(file, spec, positions, edit.isAbsent);
    return { positions, lines: [] };
  }
  const { lines } = edit;
  if (positions.length > 1 && !isBlock(spec)) throw severalLines(file, spec, positions);
  checkSection(file, spec);
  if (positions.length > 0 && !findMisplacement(file, edit, positions)) return { positions, lines };
  const at = findPlace(file, edit, positions);
  const side = findAnchors(file, edit, positions) && sideOf(spec);
  return {
    positions,
    lines,
    at,
    order: ORDER[side ?? (hasScope(file, spec) ? 'inSection' : 'atEnd')],
  };
}

/** Tells which of these edits are placed by a line that another of them is to write. */
function placedByOthers(edits: readonly TextEdit[]): (edit: TextEdit) => boolean {
  const coming = edits.flatMap((edit) =>
    'lines' in edit ? edit.lines.map((line) => ({ line, peers: edit.peers })) : [],
  );
  const index = new LineIndex(coming.map(({ line }) => line));
  const answers = new Map<TextEdit['peers'], boolean>();
  return ({ spec, peers }) => {
    const side = sideOf(spec);
    if (side && !answers.has(peers)) {
      const found = index.matching(patternOf(spec, side));
      answers.set(
        peers,
        found.some((position) => coming[position]!.peers !== peers),
      );
    }
    return answers.get(peers) ?? false;
  };
}

function withHeaders(file: TextFile, specs: readonly LineSpec[]): TextFile {
  const missing = specs.flatMap((spec) => (needsHeader(file, spec) ? spec.section! : []));
  const headers = new Map(missing.map((header) => [titleOf(header), header]));
  if (headers.size === 0) return file;
  const lines = [...headers.values()].flatMap((header) => ['', header]);
  if (!file.lines.at(-1)?.trim()) lines.shift();
  return file.splice([{ positions: [], lines, at: file.lines.length }]);
}

/**
 * One pass makes all the edits that do not touch each other, so the cost is that of a few passes
 * however many edits there are. An edit that another has to precede waits for the next pass.
 */
export function editText<E extends TextEdit>(
  original: TextFile,
  edits: readonly E[],
): EditedText<E> {
  const errors = new Map<E, unknown>();
  let file = original;
  /** Returns the edits that are left. */
  const pass = (todo: readonly E[], waits: (edit: E) => boolean): E[] => {
    const splices: (OrderedSplice & { readonly rank: number })[] = [];
    const taken = new Set<number>();
    // A header moves the end of a section, so headers go first, and what goes in a section waits.
    const headers = new Set(
      todo.filter((edit) => 'lines' in edit && opensSection(file, edit.spec.path, edit.lines)),
    );
    const unscoped = [...headers].filter(({ spec }) => !hasScope(file, spec));
    let hasHeader = false;
    const left = [...new Set([...unscoped, ...headers, ...todo])].filter((edit) => {
      try {
        if (edit.kind === 'create') refuseIfThere(original, edit.spec);
        if (waits(edit)) return true;
        const splice = spliceFor(file, edit);
        if (!splice) return false;
        if (hasHeader && splice.at !== undefined && hasScope(file, edit.spec)) return true;
        if (splice.positions.some((position) => taken.has(position))) return true;
        for (const position of splice.positions) taken.add(position);
        hasHeader ||= headers.has(edit);
        splices.push({ ...splice, rank: edit.rank });
      } catch (error) {
        errors.set(edit, error);
      }
      return false;
    });
    splices.sort((a, b) => (a.order ?? 0) - (b.order ?? 0) || byRank(a, b));
    if (splices.length > 0) file = file.splice(splices);
    return left.sort(byRank);
  };
  const lacksSection = (edit: E): boolean =>
    'lines' in edit && scopeOf(file, edit.spec).ranges.length === 0;
  const makeThoseWithPlace = (todo: E[]): E[] => {
    for (let count = Infinity; todo.length > 0 && todo.length < count;) {
      count = todo.length;
      const waits = placedByOthers(todo);
      todo = pass(todo, (edit) => lacksSection(edit) || waits(edit));
    }
    return todo;
  };

  let todo = makeThoseWithPlace([...edits].sort(byRank));
  // Only now, since an edit may bring the header of another's section.
  const specs = todo.flatMap((edit) => ('lines' in edit ? edit.spec : []));
  file = withHeaders(file, specs);
  todo = makeThoseWithPlace(todo);
  // What is left waits for each other, or for a section that nothing brings.
  while (todo.length > 0) todo = pass(todo, () => false);
  return { file, errors };
}

/** To replace a line that has turned up since the plan would make someone else's the stack's. */
function refuseIfThere(file: TextFile, spec: LineSpec): void {
  const positions = findLines(file, spec);
  if (positions.length === 0) return;
  throw new TrueupError(
    'OCCUPIED',
    `Something else has just written ${lineNumbers(positions.slice(0, 1))} of ${spec.path}.`,
    { hint: 'Plan and apply again.' },
  );
}
