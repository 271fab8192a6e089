// Whoever may write to a directory can swap what is in it for a link while root works there, and so
// send root's write elsewhere. Below such a directory, root writes through a descriptor, not by name.
import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { TrueupError } from '../../../../../src/index.js';
import { statOf } from '../reads.js';

interface Pin {
  readonly fd: number;
  readonly directory: string;
  users: number;
}

/** Not /proc/self, since child processes get these paths too. */
const DESCRIPTORS = `/proc/${process.pid}/fd`;
export const descriptorPath = (fd: number): string => `${DESCRIPTORS}/${fd}`;
export const hasDescriptorPaths = process.platform === 'linux' && fs.existsSync(DESCRIPTORS);

/** By device and inode. Writes to one directory share a pin, so that they can share other work. */
const pins = new Map<string, Pin>();

/** Whether anyone but root can change where this path leads. */
function isExposed(directory: string): boolean {
  if (directory !== '/' && isExposed(dirname(directory))) return true;
  const stats = statOf(directory);
  if (!stats) return false;
  const isOpenToOthers = stats.isDirectory() && (stats.mode & 0o022) > 0 && !(stats.mode & 0o1000);
  return stats.uid !== 0 || isOpenToOthers;
}

/** Calls `use` with a path for `path` that stays in the same directory, which has to exist. */
export async function pinned<T>(path: string, use: (path: string) => Promise<T>): Promise<T> {
  const directory = dirname(path);
  if (!hasDescriptorPaths || process.geteuid?.() !== 0 || !isExposed(directory)) return use(path);
  const fd = fs.openSync(directory, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  const { dev, ino } = fs.fstatSync(fd, { bigint: true });
  const key = `${dev} ${ino} ${directory}`;
  const isReal = fs.readlinkSync(descriptorPath(fd)) === directory;
  const pin = pins.get(key) ?? { fd, directory, users: 0 };
  if (pin.fd !== fd || !isReal) fs.closeSync(fd);
  if (!isReal) {
    throw new TrueupError('OCCUPIED', `A link has appeared on the way to ${path}.`, {
      hint: 'Nothing was written. Find out who made it, and plan again.',
    });
  }
  pins.set(key, pin);
  pin.users++;
  try {
    return await use(`${descriptorPath(pin.fd)}/${basename(path)}`);
  } finally {
    if (--pin.users === 0 && pins.delete(key)) fs.closeSync(pin.fd);
  }
}

/** Text with the real paths in place of pinned ones. */
export function unpinned(text: string): string {
  for (const { fd, directory } of pins.values())
    text = text.replaceAll(`${descriptorPath(fd)}/`, () => `${directory}/`);
  return text;
}
