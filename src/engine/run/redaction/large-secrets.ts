import { closeSync, constants, openSync, readSync } from 'node:fs';
import { isMostlySpace, PIECE_OF_LINES, SecretIndex, SHORTEST, trimmed } from './secret-index.js';
import { viewsOf, type Bytes } from './views.js';
import { WindowSet } from './window-set.js';

const CHUNK = 1024 * 1024;

/** More than a piece or a short line, so that none is lost between two chunks. */
const OVERLAP = 256;

const REMEMBERED_MESSAGES = 256;

/** A line that is too short to hold a piece. */
const SHORT_LINE = new RegExp(`^[ \\t]*([^ \\t\\r\\n].{0,${PIECE_OF_LINES - 2}})[ \\t]*$`, 'gm');

/** Up to `size` bytes of a file. One that cannot be read has none: the task that needs it says so. */
export function readBytes(file: string, position: number, size: number): Bytes {
  let fd: number | undefined;
  try {
    fd = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const buffer = Buffer.allocUnsafe(size);
    return buffer.toString('latin1', 0, readSync(fd, buffer, 0, size, position));
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/**
 * Secrets that are too large to index. The search goes the other way: the message is indexed, and
 * each secret is read past it once, so memory depends on the message alone.
 */
export class LargeSecrets {
  readonly #texts: Bytes[] = [];
  readonly #files = new Set<string>();
  /** An error is masked several times on its way out, and a plan repeats a few reasons. */
  readonly #answers = new Map<Bytes, SecretIndex>();

  get isEmpty(): boolean {
    return this.#texts.length + this.#files.size === 0;
  }

  addText(text: Bytes): void {
    this.#texts.push(text);
    this.#answers.clear();
  }

  addFile(file: string): void {
    if (!this.#files.has(file)) this.#answers.clear();
    this.#files.add(file);
  }

  /** An index of just those pieces and lines that the message has. */
  quotedIn(message: Bytes): SecretIndex {
    if (this.#answers.size > REMEMBERED_MESSAGES) this.#answers.clear();
    const index = this.#answers.get(message) ?? this.#scan(message);
    this.#answers.set(message, index);
    return index;
  }

  #scan(message: Bytes): SecretIndex {
    const views = Array.from(viewsOf(message), ({ bytes }) => bytes);
    const windows = new Map<number, WindowSet>();
    const windowsOf = (size: number): WindowSet => {
      const known = windows.get(size);
      if (known) return known;
      const made = new WindowSet(size);
      for (const view of views) made.add(view);
      return windows.set(size, made).get(size)!;
    };
    const quoted = new Set<Bytes>();
    for (const chunk of this.#chunks()) {
      // A slice would keep its whole chunk in memory.
      const keep = (part: Bytes): unknown =>
        quoted.has(part) || quoted.add(Buffer.from(part, 'latin1').toString('latin1'));
      windowsOf(PIECE_OF_LINES).search(chunk, (start) => {
        const range = [start, start + PIECE_OF_LINES] as const;
        if (!isMostlySpace(chunk, range)) keep(chunk.slice(...range));
      });
      for (const match of chunk.matchAll(SHORT_LINE)) {
        const line = trimmed(match[1]!);
        if (line.length >= SHORTEST) windowsOf(line.length).search(line, () => keep(line));
      }
    }
    const index = new SecretIndex();
    for (const part of quoted) index.addLine(part);
    return index;
  }

  *#chunks(): Iterable<Bytes> {
    yield* this.#texts;
    for (const file of this.#files) {
      for (let position = 0; ; position += CHUNK) {
        const chunk = readBytes(file, position, CHUNK + OVERLAP);
        yield chunk;
        if (chunk.length <= CHUNK) break;
      }
    }
  }
}
