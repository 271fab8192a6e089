// Keeps what other processes append to a file while trueup edits it.
import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TryAgainLater, type Context } from '../../../../../src/index.js';
import { flush } from './directories.js';
import { unpinned } from './pins.js';
import { withOpen } from '../reads.js';

const { O_APPEND, O_RDWR, O_WRONLY } = fs.constants;

/** A file that was written so many milliseconds ago may still be open for writing. */
const RECENT = 10_000;
/** How many milliseconds a process gets to close a file that has been replaced. */
const PATIENCE = 1000;

export const startsWith = (bytes: Buffer, start: Uint8Array): boolean =>
  bytes.subarray(0, start.length).equals(start);

const endsLine = (bytes: Uint8Array): boolean => bytes.length === 0 || bytes.at(-1) === 0x0a;

export const changedMeanwhile = (path: string): Error =>
  new TryAgainLater(`Another process is writing ${unpinned(path)}.`);

/** The whole lines that a file has gained after `basedOn`. Any other change is `TryAgainLater`. */
export function appendedSince(fd: number, path: string, basedOn: Uint8Array): Buffer {
  const now = fs.readFileSync(fd);
  const added = now.subarray(basedOn.length);
  if (startsWith(now, basedOn) && (added.length === 0 || (endsLine(basedOn) && endsLine(added))))
    return added;
  throw changedMeanwhile(path);
}

/** Adds to the end of a file as other appenders do, so that none of them loses anything. */
export function append(path: string, basedOn: Uint8Array, addition: Buffer): Promise<void> {
  const write = (fd: number): Promise<void> => {
    const size = basedOn.length + appendedSince(fd, path, basedOn).length;
    try {
      fs.writeFileSync(fd, addition);
    } catch (error) {
      // A full disk may have taken half a line.
      const rest = fs.readFileSync(path).subarray(size);
      if (startsWith(addition, rest)) fs.ftruncateSync(fd, size);
      throw error;
    }
    return flush(fd);
  };
  return withOpen(path, write, O_RDWR | O_APPEND);
}

/** The ID of a process that has a replaced file open for writing, as far as /proc tells. */
function findWriter(path: string): string | undefined {
  const attempt = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch {
      return undefined;
    }
  };
  const isWriting = (link: string): boolean =>
    fs.readlinkSync(link) === `${unpinned(path)} (deleted)` &&
    (fs.lstatSync(link).mode & 0o200) !== 0;
  return attempt(() => fs.readdirSync('/proc'))?.find(
    (pid) =>
      /^\d+$/.test(pid) &&
      attempt(() => fs.readdirSync(`/proc/${pid}/fd`))?.some((fd) =>
        attempt(() => isWriting(`/proc/${pid}/fd/${fd}`)),
      ),
  );
}

/** After a file was replaced: moves over what is still appended to the old one, which `fd` has read. */
export async function carryOver(ctx: Context, fd: number, path: string): Promise<void> {
  for (const end = performance.now() + PATIENCE; ; await sleep(20)) {
    const writer = Date.now() - fs.fstatSync(fd).mtimeMs < RECENT ? findWriter(path) : undefined;
    const late = fs.readFileSync(fd);
    const write = (target: number): Promise<void> => (
      fs.writeFileSync(target, late),
      flush(target)
    );
    if (late.length > 0) await withOpen(path, write, O_WRONLY | O_APPEND);
    if (writer === undefined) return;
    if (performance.now() < end) continue;
    const former = `the former ${unpinned(path)}`;
    return ctx.notice(`Warning: process ${writer} still writes to ${former}. Restart it.`);
  }
}
