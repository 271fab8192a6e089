import { statSync, type Stats } from 'node:fs';
import { LargeSecrets, readBytes } from './large-secrets.js';
import { DISTINCTIVE, isSpace, SecretIndex, trimmed } from './secret-index.js';
import { toBytes, viewsOf, type Bytes, type Range } from './views.js';

export const MASK = '(secret)';

/** How many bytes of long secrets are indexed by their pieces. Each takes about eight in the index. */
export const INDEX_BUDGET = 4 * 1024 * 1024;

/** A secret up to this size is always indexed. */
const SMALL = 4096;

/** The secrets of a run, as bytes. None is indexed until there is a text to search. */
export class KnownSecrets {
  readonly #all = new Set<Bytes>();
  readonly #pending: ((index: SecretIndex) => void)[] = [];
  #index: SecretIndex | undefined;
  readonly #large = new LargeSecrets();
  readonly #files = new Set<string>();
  #budget = INDEX_BUDGET;

  get isEmpty(): boolean {
    return this.#all.size === 0 && this.#large.isEmpty;
  }

  has(text: string): boolean {
    return this.#all.has(toBytes(text));
  }

  /** Without `pieces`, only the whole of it and its lines count. The first call for a secret decides. */
  add(secret: Bytes, pieces = true): void {
    if (this.#all.has(secret) || trimmed(secret) === '') return;
    this.#all.add(secret);
    this.#pending.push((index) => index.add(secret));
    if (!pieces) return;
    if (secret.length > SMALL) {
      if (secret.length > this.#budget) return this.#large.addText(secret);
      this.#budget -= secret.length;
    }
    this.#pending.push((index) => index.addPieces(secret));
  }

  /** It is read now if it fits, since a run may be about to overwrite it. */
  addFile(file: string): void {
    const stats = statOf(file);
    const version = `${stats?.ino} ${stats?.mtimeMs} ${stats?.size} ${file}`;
    if (!stats?.isFile() || this.#files.has(version)) return;
    this.#files.add(version);
    if (stats.size <= this.#budget) this.add(readBytes(file, 0, stats.size));
    // An archive or an image has no lines to quote, and would be read again for each message.
    else if (!readBytes(file, 0, SMALL).includes('\0')) this.#large.addFile(file);
  }

  /** Whether the text holds a whole secret that is too long to be there by chance. */
  occurIn(text: string): boolean {
    const bytes = toBytes(text);
    if (bytes.length < DISTINCTIVE) return false;
    const index = this.#indexed();
    for (const view of viewsOf(bytes)) if (index.holdsSecret(view)) return true;
    return false;
  }

  mask(text: string): string {
    const bytes = toBytes(text);
    const indexes = [
      this.#indexed(),
      ...(this.#large.isEmpty ? [] : [this.#large.quotedIn(bytes)]),
    ];
    const ranges: Range[] = [];
    for (const view of viewsOf(bytes)) {
      for (const range of indexes.flatMap((index) => index.search(view)))
        ranges.push(view.origin(range));
    }
    if (ranges.length === 0) return text;
    let [masked, shownFrom] = ['', 0];
    for (const range of merged(ranges)) {
      const [start, end] = fitted(bytes, range);
      if (start >= end || isInMask(bytes, [start, end])) continue;
      masked += bytes.slice(shownFrom, start) + MASK;
      shownFrom = end;
    }
    return Buffer.from(masked + bytes.slice(shownFrom), 'latin1').toString();
  }

  #indexed(): SecretIndex {
    this.#index ??= new SecretIndex();
    for (const addTo of this.#pending.splice(0)) addTo(this.#index);
    return this.#index;
  }
}

function statOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    // Masking must not fail. The task that needs the file reports that it cannot be read.
    return undefined;
  }
}

function merged(ranges: Range[]): Range[] {
  const result: [number, number][] = [];
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

/** Leaves the white space at the edges of a range, and takes in the rest of a character that it cuts. */
function fitted(text: Bytes, [start, end]: Range): Range {
  const continues = (at: number): boolean => (text.charCodeAt(at) & 0xc0) === 0x80;
  while (start < end && isSpace(text, start)) start++;
  while (end > start && isSpace(text, end - 1)) end--;
  while (continues(start)) start--;
  while (continues(end)) end++;
  return [start, end];
}

/** A text may be masked again, and a secret such as "secret" must not eat into the mask. */
const isInMask = (text: Bytes, [start, end]: Range): boolean =>
  end - start <= MASK.length &&
  text.slice(Math.max(0, end - MASK.length), start + MASK.length).includes(MASK);
