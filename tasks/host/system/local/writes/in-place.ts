import * as fs from 'node:fs';
import { occupied } from '../../paths.js';
import type { Attributes } from '../../machine.js';
import { applyAttributes } from './attributes.js';
import { flush } from './directories.js';
import { unpinned } from './pins.js';
import { withOpen } from '../reads.js';

const MAX_SIZE = 16 * 1024 * 1024;

/** Writes all of `bytes`. One call may write only a part. */
function writeAt(fd: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length;)
    done += fs.writeSync(fd, bytes, done, bytes.length - done, position + done);
}

/**
 * Copies a draft into a file that is a mount point, as /etc/hosts is in a container. The file grows
 * first, so a full disk stops the write before any old byte is lost.
 */
export function overwrite(path: string, tempPath: string, attributes: Attributes): Promise<void> {
  const write = (fd: number): Promise<void> => {
    const { size, mode } = fs.fstatSync(fd);
    if (Math.max(size, fs.lstatSync(tempPath).size) > MAX_SIZE)
      throw occupied(
        `${unpinned(path)} is a mount point, and too large to be written in place safely.`,
      );
    const [bytes, old] = [fs.readFileSync(tempPath), fs.readFileSync(fd)];
    // Until it is written, only those who may read both the old and the new contents may read it.
    if (attributes.mode !== undefined) fs.fchmodSync(fd, mode & attributes.mode);
    try {
      writeAt(fd, bytes.subarray(old.length), old.length);
      writeAt(fd, bytes.subarray(0, old.length), 0);
      fs.ftruncateSync(fd, bytes.length);
      applyAttributes(fd, attributes);
    } catch (error) {
      fs.ftruncateSync(fd, old.length);
      writeAt(fd, old, 0);
      if (attributes.mode !== undefined) fs.fchmodSync(fd, mode & 0o7777);
      throw error;
    }
    return flush(fd);
  };
  return withOpen(path, write, fs.constants.O_RDWR);
}
