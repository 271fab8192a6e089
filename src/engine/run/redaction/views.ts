/**
 * Text is searched as bytes, since encodings work on those. They are held in a string with one
 * character for each byte, so that regular expressions and sets apply.
 */
export type Bytes = string;

export type Range = readonly [start: number, end: number];

export const toBytes = (text: string): Bytes => Buffer.from(text).toString('latin1');

/** What a text says once some encoding is undone. */
export interface View {
  readonly bytes: Bytes;
  /** From base64 or hex. All that was not in that encoding has turned into noise. */
  readonly noisy: boolean;
  /** The part of the original text that a part of this view came from. */
  origin(range: Range): Range;
}

/** The position of the last of the ascending `numbers` that is at most `limit`. */
function lastAtMost(numbers: readonly number[], limit: number): number {
  let [low, high] = [0, numbers.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (numbers[middle]! <= limit) low = middle;
    else high = middle - 1;
  }
  return low;
}

type Escaping = readonly [pattern: RegExp, decode: (escape: string) => Bytes];

const byte = (digits: string, radix: number): Bytes =>
  String.fromCharCode(parseInt(digits, radix) & 0xff);

const CONTROLS: Record<string, string> = {
  a: '\x07',
  b: '\b',
  e: '\x1b',
  E: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function decodeBackslash(escape: string): Bytes {
  const body = escape.slice(1);
  if (/^[0-7]/.test(body)) return byte(body, 8);
  if (body.length === 1) return CONTROLS[body] ?? body;
  return body.startsWith('x')
    ? byte(body.slice(1), 16)
    : toBytes(JSON.parse(`"${escape}"`) as string);
}

function decodeEntity(escape: string): Bytes {
  const name = escape.slice(1, -1);
  return ENTITIES[name] ?? toBytes(String.fromCodePoint(Number(`0${name.slice(1)}`)));
}

/** JSON, string literals and the shell's `printf %q`. Two `\u` are taken at once: they may be a pair. */
const BACKSLASH: Escaping = [
  /\\u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|[0-3][0-7]{2}|0|[^\d])/g,
  decodeBackslash,
];
const PERCENT: Escaping = [/%[\da-f]{2}/gi, (escape) => byte(escape.slice(1), 16)];

/** Each is undone on its own, since a secret may itself hold what looks like another's escape. */
const OTHER_ESCAPINGS: readonly Escaping[] = [
  [/%[\da-f]{2}|\+/gi, (escape) => (escape === '+' ? ' ' : byte(escape.slice(1), 16))],
  [/'\\''|'"'"'|''/g, () => "'"],
  [/""/g, () => '"'],
  [/&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g, decodeEntity],
  // A terminal's colours, and the breaks of wrapped lines.
  [/\p{Cc}\[[\d;]*[mK]|\r?\n[ \t]*/gu, () => ''],
];

/** Undefined if there is nothing to undo. */
function unescaped(source: View, [pattern, decode]: Escaping): View | undefined {
  // After each escape: the position in the result, and how far the source is ahead of it.
  const [positions, leads] = [[0], [0]];
  let lead = 0;
  const bytes = source.bytes.replace(pattern, (escape: string, at: number) => {
    const decoded = decode(escape);
    positions.push(at - lead + decoded.length);
    leads.push((lead += escape.length - decoded.length));
    return decoded;
  });
  if (positions.length === 1) return undefined;
  const back = (at: number): number => at + leads[lastAtMost(positions, at)]!;
  return { bytes, noisy: false, origin: ([start, end]) => source.origin([back(start), back(end)]) };
}

/** The digits in a text, joined across whatever lies between them, such as line breaks. */
interface Digits {
  readonly digits: string;
  /** Widens to whole words or lines, since the digits at the edge of a secret hold bits of it. */
  readonly origin: (range: Range) => Range;
}

function collect(source: View, pattern: RegExp, read: (match: RegExpExecArray) => string): Digits {
  const [positions, starts, ends]: [number[], number[], number[]] = [[], [], []];
  let digits = '';
  for (const match of source.bytes.matchAll(pattern)) {
    positions.push(digits.length);
    starts.push(match.index);
    ends.push(match.index + match[0].length);
    digits += read(match);
  }
  return {
    digits,
    origin: ([start, end]) =>
      source.origin([starts[lastAtMost(positions, start)]!, ends[lastAtMost(positions, end - 1)]!]),
  };
}

/** One view for each digit of a group at which the encoded text may start. */
function* decoded({ digits, origin }: Digits, encoding: 'base64' | 'hex'): Iterable<View> {
  const [group, perByte] = encoding === 'hex' ? [2, 2] : [4, 4 / 3];
  for (let skip = 0; skip < Math.min(group, digits.length); skip++) {
    yield {
      bytes: Buffer.from(digits.slice(skip), encoding).toString('latin1'),
      noisy: true,
      origin: ([start, end]) =>
        origin([skip + Math.floor(start * perByte), skip + Math.ceil(end * perByte)]),
    };
  }
}

/** As `collect` for words that are nothing but digits. It is quicker: few texts need their origin. */
function collectWords(source: View, word: RegExp, gap: RegExp): Digits {
  let words: Digits | undefined;
  return {
    digits: source.bytes.replace(gap, ''),
    origin: (range) => (words ??= collect(source, word, ([, digits = '']) => digits)).origin(range),
  };
}

const base64Views = (source: View): Iterable<View> =>
  decoded(collectWords(source, /([\w+/-]+)=*/g, /[^\w+/-]+/g), 'base64');

/** A line of xxd, hexdump or od, with its offset and its column of text. */
const DUMP = /^[\da-f]{6,8}:?((?: {1,2}(?:[\da-f]{2}){1,2}(?!\S)){1,16}).*/gim;

/** A line of `od -c`. */
const CHARACTERS = /^\d{7}((?: {3}.| {2}\\.| [0-3][0-7]{2}){1,16})/gm;

function* dumpViews(source: View): Iterable<View> {
  const bare = collectWords(source, /(?:0x)?([\da-f]+(?!(?<=0)x))|0x/gi, /0x|[^\da-f]+/gi);
  yield* decoded(bare, 'hex');
  if (!/^[\da-f]{6}/im.test(source.bytes)) return;
  const lines = collect(source, DUMP, ([, line]) => line!.replaceAll(' ', '').slice(0, 32));
  yield* decoded(lines, 'hex');
  // By default, hexdump and `od -x` print little-endian words.
  const words = collect(source, /^[\da-f]{7}((?: [\da-f]{4}){1,8}) *$/gm, ([, line]) =>
    line!.replace(/ (..)(..)/g, '$2$1'),
  );
  yield* decoded(words, 'hex');
  const { digits, origin } = collect(source, CHARACTERS, ([, line]) =>
    line!.replace(/ {3}(.)| {2}\\(.)| (...)/g, (_, plain?: string, ...escapes: string[]) =>
      plain === undefined ? decodeBackslash(`\\${escapes[0] ?? escapes[1]}`) : plain,
    ),
  );
  if (digits) yield { bytes: digits, noisy: true, origin };
}

/**
 * The text, and what it says in each usual encoding. Decoding the text, rather than encoding each
 * secret, finds a secret whatever surrounds it, and however the encoder wraps, pads or escapes.
 */
export function* viewsOf(bytes: Bytes): Iterable<View> {
  // Any of them may be quoted in JSON, and that JSON in more JSON.
  let layer: View | undefined = { bytes, noisy: false, origin: (range) => range };
  for (let depth = 0; layer; layer = unescaped(layer, BACKSLASH), depth++) {
    yield layer;
    if (depth === 2) return;
    yield* base64Views(layer);
    yield* dumpViews(layer);
    const url = unescaped(layer, PERCENT);
    if (url) yield* [url, ...base64Views(url)];
    for (const escaping of OTHER_ESCAPINGS) {
      const view = unescaped(layer, escaping);
      if (view && view.bytes !== url?.bytes) yield view;
    }
  }
}
