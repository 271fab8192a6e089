// Which lines of an authorized_keys file are the stack's, and what the file has to become. No state
// is kept elsewhere. A line that the stack wrote ends in its mark, which sshd takes for part of the
// key's comment. A key that it declared and that also has someone else's line gets a note, a comment
// line with the fingerprint, so that the key is not forgotten once it leaves the list.
import { isRemark, parseKey, type PublicKey } from './public-key.js';

/** It names the user too, since keys that were copied from another user's file are not the stack's. */
export const markOf = (stack: string, user: string): string => `trueup:${stack}:${user}`;

export interface WantedKeys {
  readonly mark: string;
  /** As declared. Those that are no keys are skipped. */
  readonly lines: readonly string[];
  readonly exclusive: boolean;
}

export interface KeyEdit {
  readonly contents: Buffer;
  /** The declared lines that need no writing. */
  readonly present: readonly string[];
  /** Declared keys for which someone else's line is taken, and that have yet to get their note. */
  readonly toBeNoted: readonly string[];
  /** The lines that go, each by fingerprint and comment. */
  readonly removed: readonly string[];
  /** Keys that the stack has declared, and no longer does, but that someone else's line lets in. */
  readonly lingering: readonly string[];
  /** Declared keys that someone else's line lets in with other options. */
  readonly contradicted: readonly string[];
  /** How many keys that are not the stack's stay. */
  readonly foreign: number;
}

interface FileLine {
  /** With its line break. One character for each byte, so that any encoding survives. */
  readonly raw: string;
  /** `shared` is another stack's line, which that stack may remove at any time. */
  readonly kind: 'own' | 'note' | 'remark' | 'shared' | 'foreign';
  /** Without the stack's mark. For a note, the fingerprint. */
  readonly text: string;
  readonly key: PublicKey | undefined;
}

const toRaw = (text: string): string => Buffer.from(`${text}\n`).toString('latin1');
const notePrefix = (mark: string): string => `# ${mark} has declared `;

function readLine(raw: string, mark: string): FileLine {
  const whole = Buffer.from(raw, 'latin1')
    .toString()
    .replace(/(?<![ \t\r\n])[ \t\r\n]+$/, '');
  if (whole.startsWith(notePrefix(mark)))
    return { raw, kind: 'note', text: whole.slice(notePrefix(mark).length), key: undefined };
  if (isRemark(whole)) return { raw, kind: 'remark', text: whole, key: undefined };
  const isOwn = whole.endsWith(` ${mark}`);
  const text = isOwn ? whole.slice(0, -mark.length - 1) : whole;
  const kind = isOwn ? 'own' : / trueup:\S+$/.test(whole) ? 'shared' : 'foreign';
  return { raw, kind, text, key: parseKey(text) };
}

const readLines = (contents: Buffer, mark: string): FileLine[] =>
  (contents.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? []).map((raw) => readLine(raw, mark));

export const holdsOnlyKeys = (contents: Buffer): boolean =>
  readLines(contents, '').every(({ kind, key }) => key !== undefined || kind === 'remark');

/** A line that is no key is not quoted, since it may be part of a private one. */
const describe = ({ key }: FileLine): string =>
  key ? `${key.fingerprint} ${key.comment}`.trim() : 'a line that is not a key';

const isOthers = ({ kind }: FileLine): boolean => kind === 'foreign' || kind === 'shared';

/** The file with the wanted keys. Lines that stay keep their bytes and their order. */
export function editKeys(before: Buffer, { mark, lines, exclusive }: WantedKeys): KeyEdit {
  const file = readLines(before, mark);
  const notes = new Set(file.flatMap(({ kind, text }) => (kind === 'note' ? text : [])));
  const declared = lines.flatMap((line) => {
    const [text, key] = [line.trim(), parseKey(line.trim())];
    if (!key) return [];
    const metBy =
      file.find((one) => one.kind === 'own' && one.text === text) ??
      file.find(
        (one) =>
          one.kind === 'foreign' &&
          one.key?.fingerprint === key.fingerprint &&
          one.key.type === key.type &&
          one.key.options === key.options,
      );
    return { line, text, key, metBy };
  });
  const used = new Set(declared.map(({ metBy }) => metBy));
  const goes = (line: FileLine): boolean =>
    !used.has(line) && (line.kind === 'own' || (exclusive && isOthers(line)));
  const others = file.filter((line) => isOthers(line) && !goes(line));

  const wanted = new Set(declared.map(({ key }) => key.fingerprint));
  const written = file.flatMap(({ kind, key }) => (kind === 'own' && key ? key.fingerprint : []));
  const known = new Set([...wanted, ...written, ...notes]);
  const twins = others.filter(({ key }) => key && known.has(key.fingerprint));
  const toNote = new Set(twins.map(({ key }) => key!.fingerprint));

  const kept = file.filter((line) => (line.kind === 'note' ? toNote.has(line.text) : !goes(line)));
  const added = new Map(declared.flatMap(({ metBy, text, key }) => (metBy ? [] : [[text, key]])));
  const contents = assemble(
    kept,
    added,
    mark,
    [...toNote].filter((one) => !notes.has(one)),
  );
  const hasOtherOptions = ({ key: theirs }: FileLine): boolean =>
    !declared.some(
      ({ key }) => key.fingerprint === theirs?.fingerprint && key.options === theirs.options,
    );
  const isWanted = ({ key }: FileLine): boolean => wanted.has(key!.fingerprint);
  return {
    contents,
    present: declared.flatMap(({ line, key, metBy }) =>
      metBy?.kind === 'own' || (metBy && notes.has(key.fingerprint)) ? line : [],
    ),
    toBeNoted: declared.flatMap(({ key, metBy }) =>
      metBy?.kind === 'foreign' && !notes.has(key.fingerprint) ? describe(metBy) : [],
    ),
    removed: file.filter(goes).map(describe),
    lingering: twins.filter((line) => !isWanted(line)).map(describe),
    contradicted: twins.filter((line) => isWanted(line) && hasOtherOptions(line)).map(describe),
    foreign: others.filter(({ key }) => key).length,
  };
}

/** sshd takes the first line that admits a key, so a new line goes before others' lines of its key. */
function assemble(
  kept: readonly FileLine[],
  added: ReadonlyMap<string, PublicKey>,
  mark: string,
  notes: readonly string[],
): Buffer {
  const pending = new Map(added);
  const take = (test: (key: PublicKey) => boolean): string[] =>
    [...pending].flatMap(([text, key]) =>
      test(key) && pending.delete(text) ? toRaw(`${text} ${mark}`) : [],
    );
  const head = kept
    .flatMap((line) => [
      ...take(({ fingerprint }) => isOthers(line) && fingerprint === line.key?.fingerprint),
      line.raw,
    ])
    .join('');
  const tail = [...take(() => true), ...notes.map((one) => toRaw(notePrefix(mark) + one))].join('');
  const lineBreak = head && tail && !head.endsWith('\n') ? '\n' : '';
  return Buffer.from(head + lineBreak + tail, 'latin1');
}
