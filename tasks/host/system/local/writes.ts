// The operations that a plan of files does without.
import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Machine } from '../machine.js';

export { awaitStoppedPrograms } from '../../../processes.js';
export { setAttributes } from './writes/attributes.js';
export { makeDirectory, removeDirectory, removeDrafts, removeFile } from './writes/directories.js';
export { writeLink } from './writes/links.js';
export { run } from './spawn.js';
export { writeFile } from './writes/write-file.js';

export const withTempFile: Machine['withTempFile'] = async (name, contents, use) => {
  const directory = mkdtempSync(join(tmpdir(), 'trueup-'));
  try {
    await pipeline(contents, createWriteStream(join(directory, name)));
    return await use(join(directory, name));
  } finally {
    rmSync(directory, { recursive: true });
  }
};
