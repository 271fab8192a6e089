import { toBytes, type Bytes, type Range, type View } from './views.js';
import { WindowSet } from './window-set.js';

/** A shorter secret occurs by chance inside words, so it is masked only as a word of its own. */
export const SHORTEST = 4;

/** Such a secret, as `*` for a password, is not sought: a mask in known wording would only give it away. */
const PUNCTUATION_MARK = /^\s*[!-/:-@[-`{-~]\s*$/;

/** A shorter secret is masked in messages, but does not hide a value of a plan. */
export const DISTINCTIVE = 8;

/** So many bytes in a row of a secret are masked. For one of several lines, which has ordinary words too, more. */
const PIECE = 12;
export const PIECE_OF_LINES = 16;

/** The shortest start or end of a secret that is masked where output was cut. */
const SHORTEST_END = 6;

/** What a phrase is, as bits. */
const [SECRET, LINE, HEAD, TAIL] = [1, 2, 4, 8];

/** Not `trim()`, which takes the byte 0xa0 of a UTF-8 character for a space. */
export function trimmed(text: Bytes): Bytes {
  let [start, end] = [0, text.length];
  while (start < end && isSpace(text, start)) start++;
  while (end > start && isSpace(text, end - 1)) end--;
  return text.slice(start, end);
}

export function isSpace(text: Bytes, at: number): boolean {
  const code = text.charCodeAt(at);
  return code === 32 || (code >= 9 && code <= 13);
}

const keyAt = (text: Bytes, at: number): number =>
  (text.charCodeAt(at) << 24) |
  (text.charCodeAt(at + 1) << 16) |
  (text.charCodeAt(at + 2) << 8) |
  text.charCodeAt(at + 3);

const shortHash = (key: number): number => Math.imul(key, 0x9e3779b1) >>> 16;

/** Finds secrets, their lines and pieces of them in a view. */
export class SecretIndex {
  readonly #phrases = new Map<Bytes, number>();
  /** The lengths of the phrases that start with the same four bytes. */
  readonly #lengths = new Map<number, Set<number>>();
  /** Rules out most keys much faster than that map does. */
  readonly #maybeKeys = new Uint8Array(2 ** 16);
  readonly #tiny = new Set<Bytes>();
  readonly #pieces = new WindowSet(PIECE);
  readonly #piecesOfLines = new WindowSet(PIECE_OF_LINES);

  /** Adds a secret, and each of its lines, since output may quote one line of a private key. */
  add(secret: Bytes): void {
    const core = trimmed(secret);
    this.#addPhrase(secret, SECRET);
    this.#addPhrase(core, SECRET);
    if (core.length < SHORTEST) {
      // Noise would hold so short a secret by chance, so here the secret is encoded instead.
      for (const form of [secret, `${secret}\n`]) this.#addPhrase(btoa(form), SECRET);
    }
    if (core.includes('\n')) for (const line of core.split('\n')) this.addLine(trimmed(line));
  }

  /** An ordinary line does not hide the plans of other files that have it. A long token does. */
  addLine(line: Bytes): void {
    if (line.length < SHORTEST) return;
    const isToken = line.length >= 20 && !/[ \t]/.test(line);
    this.#addPhrase(line, isToken ? SECRET : line.length >= DISTINCTIVE ? LINE : HEAD | TAIL);
  }

  /** Lets what is left of a secret be found, after it was cut, wrapped or quoted in part. */
  addPieces(secret: Bytes): void {
    const core = trimmed(secret);
    if (core.includes('\n')) return this.#piecesOfLines.add(core);
    this.#pieces.add(core);
    for (let size = SHORTEST_END; size < Math.min(PIECE, core.length); size++) {
      this.#addPhrase(core.slice(0, size), HEAD);
      this.#addPhrase(core.slice(-size), TAIL);
    }
  }

  #addPhrase(phrase: Bytes, kind: number): void {
    if (PUNCTUATION_MARK.test(phrase)) return;
    if (phrase.length < SHORTEST) return void this.#tiny.add(phrase);
    this.#phrases.set(phrase, (this.#phrases.get(phrase) ?? 0) | kind);
    const key = keyAt(phrase, 0);
    this.#maybeKeys[shortHash(key)] = 1;
    this.#lengths.set(key, (this.#lengths.get(key) ?? new Set<number>()).add(phrase.length));
  }

  /** Whether the view holds a whole secret that is too long to be there by chance. */
  holdsSecret({ bytes }: View): boolean {
    let holds = false;
    this.#searchPhrases(bytes, ([start, end], kind) => {
      const counts = (kind & SECRET) !== 0 && end - start >= DISTINCTIVE;
      holds ||= counts;
      return counts;
    });
    return holds;
  }

  /** All that a message must not show. The ranges may overlap. */
  search({ bytes, noisy }: View): Range[] {
    const ranges: Range[] = [];
    const add = ([start, end]: Range): void => {
      const last = ranges.at(-1);
      if (!last || start < last[0] || start > last[1]) ranges.push([start, end]);
      else if (end > last[1]) ranges[ranges.length - 1] = [last[0], end];
    };
    this.#searchPhrases(bytes, (range, kind) => {
      const counts = noisy || (kind & (SECRET | LINE)) !== 0 || isCutOff(bytes, range, kind);
      if (counts) add(range);
      return counts;
    });
    for (const pieces of [this.#pieces, this.#piecesOfLines]) {
      pieces.search(bytes, (start) => {
        const range = [start, start + pieces.size] as const;
        if (!isMostlySpace(bytes, range)) add(range);
      });
    }
    for (const secret of noisy ? [] : this.#tiny) {
      for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1))
        if (isWord(bytes, [at, at + secret.length])) add([at, at + secret.length]);
    }
    return ranges;
  }

  /** `accept` says whether the phrase counts. */
  #searchPhrases(text: Bytes, accept: (range: Range, kind: number) => boolean): void {
    let coveredTo = 0;
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      const key = keyAt(text, at);
      const lengths = this.#maybeKeys[shortHash(key)] && this.#lengths.get(key);
      if (!lengths) continue;
      for (const length of lengths) {
        // Comparing a long phrase at each byte of a match would be quadratic in text that repeats.
        if (at + length > text.length || (length > 256 && at + 256 < coveredTo)) continue;
        const kind = this.#phrases.get(text.slice(at, at + length));
        if (kind && accept([at, at + length], kind)) coveredTo = Math.max(coveredTo, at + length);
      }
    }
  }
}

export function isMostlySpace(text: Bytes, [start, end]: Range): boolean {
  let spaces = 0;
  for (let at = start; at < end; at++) if (isSpace(text, at)) spaces++;
  return spaces * 2 > end - start;
}

/** The few bytes on each side of a range. The ends of the text count as line breaks. */
const around = (text: Bytes, [start, end]: Range): [before: Bytes, after: Bytes] => [
  `\n${text.slice(Math.max(0, start - 4), start)}`.slice(-4),
  `${text.slice(end, end + 4)}\n`,
];

/** Whether the range stands alone, or is the value of a flag as in `-pSECRET`. */
function isWord(text: Bytes, range: Range): boolean {
  const [before, after] = around(text, range);
  return /(?:\W|[^\w-]-[A-Za-z])$/.test(before) && /^\W/.test(after);
}

const ELLIPSIS = `\\.\\.\\.|${toBytes('…')}`;
const CUT_BEFORE = new RegExp(`(?:[\\s"'\`]|${ELLIPSIS})$`);
const CUT_AFTER = new RegExp(`^(?:[\\s"'\`]|${ELLIPSIS})`);
const BREAK_BEFORE = new RegExp(`(?:\\n|${ELLIPSIS})["']?$`);
const BREAK_AFTER = new RegExp(`^["']?(?:[\\r\\n]|${ELLIPSIS})`);
const ELIDED = new RegExp(ELLIPSIS);

/** Whether the start or the end of a secret stands where the rest seems to have been cut off. */
function isCutOff(text: Bytes, range: Range, kind: number): boolean {
  const [before, after] = around(text, range);
  const isCut =
    ((kind & HEAD) !== 0 && CUT_AFTER.test(after)) ||
    ((kind & TAIL) !== 0 && CUT_BEFORE.test(before));
  if (!isCut || !/^ ?[A-Z]?[a-z ]+$/.test(text.slice(...range))) return isCut;
  // To mask the word in "wrong password" would only tell that the secret starts with it.
  return (
    ELIDED.test(`${before} ${after}`) || (BREAK_BEFORE.test(before) && BREAK_AFTER.test(after))
  );
}
