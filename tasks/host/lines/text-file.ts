import { TrueupError, type Context } from '../../../src/index.js';
import { machineOf } from '../system/host.js';
import { LineIndex } from './line-index.js';

const MAX_SIZE = 16 * 1024 * 1024;
const BOM = '\xef\xbb\xbf';

/** A CR alone ends lines only in a file that has no LF. One that only ends the file is half a CRLF. */
function lineBreakOf(text: string): string {
  const first = text.indexOf('\n');
  if (first >= 0) return text[first - 1] === '\r' ? '\r\n' : '\n';
  return text.slice(0, -1).includes('\r') ? '\r' : text.endsWith('\r') ? '\r\n' : '\n';
}

/** Takes out the lines at `positions`, and puts `lines` in place of the first, or before `at`. */
export interface Splice {
  readonly positions: readonly number[];
  readonly lines: readonly string[];
  readonly at?: number;
}

/** The text of a shared file, edited by lines. Lines that are not touched keep their exact bytes. */
export class TextFile extends LineIndex {
  /** The lines in latin1, so one character for each byte, with their line breaks. */
  readonly #raw: readonly string[];
  readonly #bom: string;
  readonly #eol: string;

  private constructor(
    readonly path: string,
    readonly exists: boolean,
    bytes: string,
  ) {
    const bom = bytes.startsWith(BOM) ? BOM : '';
    const eol = lineBreakOf(bytes);
    const line = eol === '\r' ? /[^\r]*\r|[^\r]+$/g : /[^\n]*\n|[^\n]+$/g;
    const raw = bytes.slice(bom.length).match(line) ?? [];
    super(raw.map((one) => Buffer.from(one.replace(/\r?\n$|\r$/, ''), 'latin1').toString()));
    this.#eol = eol;
    this.#raw = raw;
    this.#bom = bom;
  }

  /** A file that is missing has no lines. */
  static async read(ctx: Context, path: string): Promise<TextFile> {
    const machine = machineOf(ctx);
    const stats = await machine.stat(path);
    const refuse = (fault: string): TrueupError =>
      new TrueupError('INVALID_VALUE', `${path} ${fault}, so it cannot be edited by lines.`, {
        hint: 'Manage it whole, with a File task.',
      });
    if (stats && stats.size > MAX_SIZE) throw refuse('is larger than 16 MiB');
    const bytes = stats && (await machine.readFile(path));
    if (bytes?.includes(0)) throw refuse('is binary or UTF-16');
    return new TextFile(path, bytes !== undefined, bytes?.toString('latin1') ?? '');
  }

  /** One read for all the tasks that ask. */
  static shared(ctx: Context, path: string): Promise<TextFile> {
    return ctx.share(`host lines ${path}`, () => TextFile.read(ctx, path));
  }

  get bytes(): Buffer {
    return Buffer.from(this.#bom + this.#raw.join(''), 'latin1');
  }

  /** The text after these splices, of which no two may have a position in common. */
  splice(splices: readonly Splice[]): TextFile {
    const eol = this.#eol;
    const raw = [...this.#raw];
    const inserted = new Map<number, string>();
    for (const { positions, lines, at } of splices) {
      const added = lines.map((line) => Buffer.from(line + eol).toString('latin1')).join('');
      for (const position of positions) raw[position] = '';
      if (at === undefined) raw[positions[0]!] = added;
      else inserted.set(at, (inserted.get(at) ?? '') + added);
    }
    const text = raw.map((line, position) => (inserted.get(position) ?? '') + line).join('');
    const appended = inserted.get(raw.length) ?? '';
    const isOpen = appended !== '' && text !== '' && !text.endsWith(eol.at(-1)!);
    const lineBreak = !isOpen ? '' : text.endsWith('\r') ? '\n' : eol;
    return new TextFile(this.path, this.exists, this.#bom + text + lineBreak + appended);
  }
}

/** Works a thing out once for each text, however many tasks ask. */
export function perFile<T>(compute: (file: TextFile) => T): (file: TextFile) => T {
  const known = new WeakMap<TextFile, T>();
  return (file) => {
    if (!known.has(file)) known.set(file, compute(file));
    return known.get(file) as T;
  };
}
