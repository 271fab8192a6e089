import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import type { ErrorCollector } from './error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';
import { parseYaml } from '../yaml/parse-yaml.js';

const MAX_BYTES = 16 * 2 ** 20;

/** The bytes of a file. One that is larger than 16 MiB is refused. */
export function readLimited(file: string): Buffer {
  try {
    const stats = statSync(file);
    const bytes =
      stats.size <= MAX_BYTES && (stats.isFile() ? readFileSync(file) : readStart(file));
    if (bytes && bytes.length <= MAX_BYTES) return bytes;
  } catch (cause) {
    const detail =
      codeOf(cause) === 'ENOENT'
        ? `There is no file ${file}.`
        : `Cannot read ${file}: ${messageOf(cause)}.`;
    throw new TrueupError('LOAD_FAILED', detail, { hint: 'Check the path.', cause });
  }
  throw new TrueupError('LOAD_FAILED', `${file} is larger than 16 MiB.`, {
    hint: 'Keep large content in files of its own, and name them with $file.',
  });
}

/** A pipe or a device has no size, and may have no end, so it is read to just past the limit. */
function readStart(file: string): Buffer {
  const [bytes, fd] = [Buffer.allocUnsafe(MAX_BYTES + 1), openSync(file, 'r')];
  try {
    let length = 0;
    for (let count; (count = readSync(fd, bytes, length, bytes.length - length, null)) > 0;)
      length += count;
    return bytes.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}

/** The one document of a stack or variable file, or undefined if the file is empty. */
export function readDocument(file: string, errors: ErrorCollector): YamlNode | undefined {
  const onError = (error: TrueupError): void => errors.addError(error);
  const [document, second] = parseYaml(readLimited(file), file, { onError });
  if (second) {
    const hint = 'Join the two, or move one to a file of its own.';
    errors.add(second, 'This file may hold only one document.', hint, 'LOAD_FAILED');
  }
  return document;
}
