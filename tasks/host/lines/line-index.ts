const MARKER = / (?=(?:BEGIN|END) trueup: )/g;

/**
 * Text that every match of a pattern has to hold: its longest plain run outside any group. It is
 * empty if there is none, or if the pattern has syntax that is not understood here.
 */
export function requiredText({ source, flags }: RegExp): string {
  if (flags !== '' || /\\[ckpux\d]/.test(source)) return '';
  const tokens = source.match(/\\.|\[(?:\\.|[^\]])*\]|\{\d+,?\d*\}|./gs) ?? [];
  let [longest, run, depth] = ['', '', 0];
  for (const [i, token] of tokens.entries()) {
    if (token === '|' && depth === 0) return '';
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    const isPlain = /^(?:\\\W|[^\\^$.*+?()[\]{}|])$/.test(token);
    const isQuantified = /^[*+?{]/.test(tokens[i + 1] ?? '');
    run = depth === 0 && isPlain && !isQuantified ? run + token.slice(-1) : '';
    if (run.length > longest.length) longest = run;
  }
  return longest;
}

/** The length of the pieces of text by which lines are indexed for patterns. */
const PIECE = 3;

/** So many searches scan all lines. Only for more is an index worth building. */
const SCANS = 32;

function piecesOf(text: string): string[] {
  const length = Math.max(0, text.length - PIECE + 1);
  return Array.from({ length }, (_, i) => text.slice(i, i + PIECE));
}

/** The block markers that a line could be, each from its keyword to the end. */
function markersOf(line: string): string[] {
  return Array.from(line.matchAll(MARKER), ({ index }) => line.trimEnd().slice(index));
}

const whole = (line: string): string[] => [line];

/** Searches lines, so that thousands of tasks do not each scan them all. Positions come in order. */
export class LineIndex {
  readonly #indexes = new Map<unknown, Map<string, number[]>>();
  #scans = 0;

  /** `lines` are without their line breaks. */
  constructor(readonly lines: readonly string[]) {}

  equalTo(line: string): readonly number[] {
    return this.#indexBy(whole).get(line) ?? [];
  }

  markers(word: 'BEGIN' | 'END', name: string): readonly number[] {
    return this.#indexBy(markersOf).get(` ${word} trueup: ${name}`) ?? [];
  }

  matching(pattern: RegExp): readonly number[] {
    const pieces = ++this.#scans > SCANS ? piecesOf(requiredText(pattern)) : [];
    const found: number[] = [];
    const test = (position: number): unknown =>
      pattern.test(this.lines[position]!) && found.push(position);
    if (pieces.length === 0) this.lines.forEach((_, position) => test(position));
    else {
      const index = this.#indexBy(piecesOf);
      const candidates = pieces.map((piece) => index.get(piece) ?? []);
      candidates.reduce((a, b) => (b.length < a.length ? b : a)).forEach(test);
    }
    return found;
  }

  #indexBy(keysOf: (line: string) => string[]): ReadonlyMap<string, readonly number[]> {
    const known = this.#indexes.get(keysOf);
    if (known) return known;
    const index = new Map<string, number[]>();
    this.lines.forEach((line, position) => {
      for (const key of keysOf(line)) {
        const positions = index.get(key);
        if (!positions) index.set(key, [position]);
        else if (positions.at(-1) !== position) positions.push(position);
      }
    });
    this.#indexes.set(keysOf, index);
    return index;
  }
}
