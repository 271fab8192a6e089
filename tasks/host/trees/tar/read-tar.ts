// The entries of an archive as node-tar parses them, with a mark on those that it reads otherwise
// than GNU tar does.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { ReadEntry } from 'tar';
import type { TrueupError } from '../../../../src/index.js';
import { errorCode, invalid } from '../../system/errors.js';

const BLOCK = 512;

export interface TarEntry {
  readonly name: string;
  readonly type: 'file' | 'directory' | 'symlink' | 'hard link' | 'sparse file' | 'other';
  /** What a link of either kind points at. */
  readonly target: string;
  /** Whether the name or target is not the stored one. */
  readonly isMisread: boolean;
  readonly mode: number;
  readonly mtimeMs: number | undefined;
  readonly size: number;
  /** It can be read only until the next entry is asked for. */
  readonly contents: AsyncIterable<Buffer>;
}

const TYPES: Partial<Record<ReadEntry['type'], TarEntry['type']>> = {
  File: 'file',
  OldFile: 'file',
  ContiguousFile: 'file',
  Directory: 'directory',
  GNUDumpDir: 'directory',
  SymbolicLink: 'symlink',
  Link: 'hard link',
  SparseFile: 'sparse file',
};

/** By how they start, in hex. */
const OTHER_FORMATS: Readonly<Record<string, string>> = {
  fd377a585a00: 'compressed with xz',
  '425a68': 'compressed with bzip2',
  '28b52ffd': 'compressed with zstd',
  '504b0304': 'a zip file',
  '377abcaf271c': 'a 7z file',
  '213c617263683e': 'a .deb or another ar file',
  edabeedb: 'an RPM package',
  '7f454c46': 'a program',
};

const formatOf = (start: string): string | undefined =>
  Object.entries(OTHER_FORMATS).find(([magic]) => start.startsWith(magic))?.[1];

function damaged({ message }: Error, start: string): TrueupError {
  const format = formatOf(start);
  return invalid(
    `The source is not a tar.gz archive: ${format ? `it is ${format}` : message}.`,
    `Nothing was unpacked. Correct source${format ? ', or unpack it with a Command' : ''}.`,
  );
}

/**
 * The archive without its gzip, in whole blocks. The parser decodes a long name chunk by chunk, so
 * it would garble a character that a chunk cuts in two.
 */
async function* blocksOf(archive: AsyncIterable<Uint8Array>): AsyncIterable<Buffer> {
  const chunks = archive[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  const whole = Readable.from({ [Symbol.asyncIterator]: () => chunks });
  whole.unshift(first.value);
  const isGzip = first.value[0] === 0x1f && first.value[1] === 0x8b;
  // A failure of either side of the pipeline reaches its reader.
  const plain = isGzip ? pipeline(whole, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : whole;
  let rest = Buffer.alloc(0);
  for await (const chunk of plain as AsyncIterable<Uint8Array>) {
    const held = Buffer.concat([rest, chunk]);
    rest = held.subarray(held.length - (held.length % BLOCK));
    if (held.length >= BLOCK) yield held.subarray(0, held.length - rest.length);
  }
  if (rest.length > 0) yield rest;
}

/** `extended` is the text of the pax headers and long names before it. */
function describe(entry: ReadEntry, extended: string): Omit<TarEntry, 'contents'> {
  const sparseName = /^\d+ GNU\.sparse\.name=(.*)/m.exec(extended)?.[1];
  const isSparse = /^\d+ GNU\.sparse\./m.test(extended);
  // The parser skips a pax record with a line break or a byte that is not UTF-8.
  const isSkipped = (record: string): boolean =>
    /^\d+ (link)?path=/.test(record) && parseInt(record, 10) !== Buffer.byteLength(record) + 1;
  const [name, target] = [sparseName ?? entry.path, entry.linkpath ?? ''];
  return {
    name,
    type: isSparse ? 'sparse file' : (TYPES[entry.type] ?? 'other'),
    target,
    isMisread: `${name}${target}`.includes('\ufffd') || extended.split('\n').some(isSkipped),
    mode: (entry.mode ?? 0o644) & 0o7777,
    mtimeMs: entry.header.mtime?.getTime(),
    size: entry.size,
  };
}

/** It ends at the first block of zeros, as tar does. */
export async function* readTar(archive: AsyncIterable<Uint8Array>): AsyncIterable<TarEntry> {
  const { Parser } = await import('tar');
  const parser = new Parser({ strict: true });
  let start = '';
  async function* noteStart(): AsyncIterable<Uint8Array> {
    for await (const chunk of archive) {
      start ||= Buffer.from(chunk.subarray(0, 8)).toString('hex');
      yield chunk;
    }
  }
  const source = Readable.from(blocksOf(noteStart()));
  const entries = new Readable({ objectMode: true, read() {} });
  let extended: string[] = [];
  let hasEnded = false;
  const take = (entry: ReadEntry): void => {
    if (!hasEnded) entries.push([entry, extended.join('\n')]);
    extended = [];
  };
  const end = (error?: Error): void => {
    if (error && !hasEnded) entries.destroy(error);
    else if (!hasEnded) entries.push(null);
    hasEnded = true;
  };
  async function* contentsOf(entry: ReadEntry): AsyncIterable<Buffer> {
    yield* entry;
    if (entries.errored) throw entries.errored;
  }
  parser.on('meta', (text: string) => extended.push(text));
  parser.on('entry', take).on('ignoredEntry', take);
  parser.on('nullBlock', () => end()).on('end', () => end());
  parser.on('error', (error: Error) => end(damaged(error, start)));
  source.on('error', (error) => {
    // The parser itself tries zstd, which not every Node has.
    end(errorCode(error)?.startsWith('Z_') || formatOf(start) ? damaged(error, start) : error);
    // This ends the entry that is being read.
    parser.end();
  });
  source.pipe(parser);
  try {
    for await (const [entry, text] of entries as AsyncIterable<[ReadEntry, string]>) {
      yield { ...describe(entry, text), contents: contentsOf(entry) };
      // The parser holds back the next entry until this one has been read to its end.
      entry.resume();
    }
  } finally {
    source.destroy();
  }
}
