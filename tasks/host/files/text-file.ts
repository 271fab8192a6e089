import { readFileSync, writeFileSync } from 'node:fs';
import { TrueupError, type Context } from '../../../src/index.js';
import { replaceFile } from '../system/disk.js';
import { errorCode, fileTypeOf, occupied, statOf } from '../system/paths.js';
import { LineIndex } from './line-index.js';

const MAX_SIZE = 16 * 1024 * 1024;
const BOM = '\xef\xbb\xbf';

/** Takes out the lines at `positions`, and puts `lines` in place of the first, or at the end. */
export interface Replacement {
  readonly positions: readonly number[];
  readonly lines: readonly string[];
}

/** The text of a shared file, edited by lines. Lines that are not touched keep their exact bytes. */
export class TextFile extends LineIndex {
  /** The lines in latin1, so one character for each byte, with their line breaks. */
  readonly #raw: readonly string[];
  readonly #bom: string;

  private constructor(
    readonly path: string,
    bytes: string,
  ) {
    const bom = bytes.startsWith(BOM) ? BOM : '';
    const raw = bytes.slice(bom.length).match(/[^\n]*\n|[^\n]+$/g) ?? [];
    super(raw.map((line) => Buffer.from(line.replace(/\r?\n$/, ''), 'latin1').toString()));
    this.#raw = raw;
    this.#bom = bom;
  }

  /** A file that is missing has no lines. */
  static read(path: string): TextFile {
    const stats = statOf(path);
    if (stats && !stats.isFile())
      throw occupied(`${path} is a ${fileTypeOf(stats)}, not a regular file.`);
    const refuse = (fault: string): TrueupError =>
      new TrueupError('INVALID_VALUE', `${path} ${fault}, so it cannot be edited by lines.`, {
        hint: 'Manage it whole, with a File task.',
      });
    if (stats && stats.size > MAX_SIZE) throw refuse('is larger than 16 MiB');
    const bytes = stats ? readFileSync(path, 'latin1') : '';
    if (bytes.includes('\0')) throw refuse('is binary or UTF-16');
    return new TextFile(path, bytes);
  }

  /** The text after these replacements, of which no two may have a position in common. */
  replace(replacements: readonly Replacement[]): TextFile {
    const eol = this.#raw[0]?.endsWith('\r\n') ? '\r\n' : '\n';
    const raw = [...this.#raw];
    let appended = '';
    for (const { positions, lines } of replacements) {
      const added = lines.map((line) => Buffer.from(line + eol).toString('latin1')).join('');
      positions.forEach((position, i) => (raw[position] = i === 0 ? added : ''));
      if (positions.length === 0) appended += added;
    }
    const text = raw.join('');
    const needsBreak = appended !== '' && text !== '' && !text.endsWith('\n');
    return new TextFile(this.path, this.#bom + text + (needsBreak ? eol : '') + appended);
  }

  async write(ctx: Context, modeIfNew?: number): Promise<void> {
    const bytes = Buffer.from(this.#bom + this.#raw.join(''), 'latin1');
    const stats = statOf(this.path);
    try {
      await replaceFile(
        ctx,
        this.path,
        [bytes],
        stats ? { mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid } : { mode: modeIfNew },
      );
    } catch (error) {
      // A file that is a mount point, as /etc/hosts is in a container, can only be written in
      // place.
      if (errorCode(error) !== 'EBUSY') throw error;
      writeFileSync(this.path, bytes, { flush: true });
    }
  }
}
