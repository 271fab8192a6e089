import { readFileSync, writeFileSync } from 'node:fs';
import { TrueupError, type Context } from '../../../src/index.js';
import { replaceFile } from '../system/disk.js';
import { errorCode, fileTypeOf, occupied, statOf } from '../system/paths.js';

const MAX_SIZE = 16 * 1024 * 1024;
const BOM = '\xef\xbb\xbf';

/** A shared file, edited by lines. Lines that are not touched keep their exact bytes. */
export class TextFile {
  /** Without their line breaks. */
  readonly lines: readonly string[];
  /** The lines in latin1, so one character for each byte, with their line breaks. */
  readonly #raw: string[];
  readonly #bom: string;

  constructor(readonly path: string) {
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
    this.#bom = bytes.startsWith(BOM) ? BOM : '';
    this.#raw = bytes.slice(this.#bom.length).match(/[^\n]*\n|[^\n]+$/g) ?? [];
    this.lines = this.#raw.map((line) =>
      Buffer.from(line.replace(/\r?\n$/, ''), 'latin1').toString(),
    );
  }

  /**
   * Writes the file without the lines at `positions`, and with `lines` in their place or at the
   * end.
   */
  async rewrite(
    ctx: Context,
    positions: readonly number[],
    lines: readonly string[],
    modeIfNew?: number,
  ): Promise<void> {
    const eol = this.#raw[0]?.endsWith('\r\n') ? '\r\n' : '\n';
    const added = lines.map((line) => Buffer.from(line + eol).toString('latin1')).join('');
    const gone = new Set(positions);
    let text = this.#raw
      .map((line, i) => (i === positions[0] ? added : gone.has(i) ? '' : line))
      .join('');
    if (positions.length === 0) text += (text === '' || text.endsWith('\n') ? '' : eol) + added;
    const bytes = Buffer.from(this.#bom + text, 'latin1');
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
