import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { TrueupError, type YamlNode } from '../../../src/index.js';

const MAX_BYTES = 64 * 2 ** 20;
const MAX_VALUES = 2_000_000;

export function checkSize(size: number, file: string): void {
  if (size <= MAX_BYTES) return;
  throw new TrueupError('LOAD_FAILED', `${file} is larger than 64 MiB.`, {
    hint: 'Split it into several files.',
  });
}

/** The bytes of a file. A pipe or a device has no size, so it is read to just past the limit. */
export function readLimited(file: string): Buffer {
  const stats = statSync(file);
  checkSize(stats.size, file);
  if (stats.isFile()) return readFileSync(file);
  const [bytes, fd] = [Buffer.allocUnsafe(MAX_BYTES + 1), openSync(file, 'r')];
  try {
    let length = 0;
    for (let count; (count = readSync(fd, bytes, length, bytes.length - length, null)) > 0;)
      checkSize((length += count), file);
    return bytes.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}

/** Counts values across the files of a folder, each of which may expand by its own aliases. */
export class ValueCount {
  #values = 0;

  /** Adds all of a document. Each 100 characters of text count as one more value. */
  add(node: YamlNode): void {
    this.#values += 1 + (node.kind === 'scalar' ? node.text.length / 100 : 0);
    if (this.#values > MAX_VALUES) {
      throw new TrueupError('LOAD_FAILED', 'These manifests come to over 2 million values.', {
        site: node.site,
        hint: 'Use fewer aliases, or split them among several stacks.',
      });
    }
    if (node.kind === 'list') for (const item of node.items) this.add(item);
    if (node.kind !== 'map') return;
    for (const [key, { value }] of node.entries) {
      this.#values += key.length / 100;
      this.add(value);
    }
  }
}
