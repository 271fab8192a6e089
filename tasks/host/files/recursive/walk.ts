// The walk that recursive changes and removals share, and how a plan shows what it finds.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { joinPath, type Context } from '../../../../src/index.js';
import { machineOf } from '../../system/host.js';
import type { Entry } from '../../system/machine.js';

/** A plan names this many paths of one tree, and counts the rest. */
const MAX_SHOWN = 50;

export interface Walked {
  /** By real path, level by level. */
  readonly entries: ReadonlyMap<string, Entry>;
  /** What something is mounted on. These are neither listed nor entered. */
  readonly mountPoints: readonly string[];
}

/** A bind mount may have the device of its parent, so only the kernel's list shows it. */
export async function mountPoints(ctx: Context): Promise<Set<string>> {
  const table = (await machineOf(ctx).readFile('/proc/self/mountinfo'))?.toString() ?? '';
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  return new Set(
    table
      .split('\n')
      .flatMap((line) => line.split(' ')[4]?.replace(/\\([0-7]{3})/g, unescape) ?? []),
  );
}

/** What is below a directory, but not behind a link, a mount point, or a directory in `closed`. */
export async function walk(
  ctx: Context,
  top: string,
  closed?: ReadonlySet<string>,
): Promise<Walked> {
  const machine = machineOf(ctx);
  const [mounts, own] = await Promise.all([mountPoints(ctx), machine.stat(top)]);
  const walked = { entries: new Map<string, Entry>(), mountPoints: [] as string[] };
  for (let level = own?.type === 'directory' ? [top] : []; level.length > 0;) {
    const listings = await Promise.all(
      level.map(async (parent) => ({ parent, names: await machine.list(parent) })),
    );
    level = [];
    for (const { parent, names } of listings) {
      for (const [name, entry] of names) {
        const path = posix.join(parent, name);
        const isDirectory = entry.type === 'directory';
        // On an overlay, a file may report the device of its layer.
        if (mounts.has(path) || (isDirectory && entry.device !== own?.device))
          walked.mountPoints.push(path);
        else {
          walked.entries.set(path, entry);
          if (isDirectory && !closed?.has(path)) level.push(path);
        }
      }
    }
  }
  return walked;
}

/** The name in a plan of a real path below `top`. */
export const shownPath = (top: string, path: string): string =>
  joinPath('files', posix.relative(top, path));

/** The name in a plan of all that it does not list. */
export const THE_REST = joinPath('files', '…');

/** The items that a plan lists, and a count of the rest. Its digest binds a reviewed plan to those too. */
export function abridge<T>(
  items: readonly T[],
  textOf: (item: T) => string,
): { listed: readonly T[]; rest?: string } {
  if (items.length <= MAX_SHOWN + 1) return { listed: items };
  const hash = createHash('sha256');
  for (const item of items.slice(MAX_SHOWN)) hash.update(`${textOf(item)}\0`);
  const rest = `${items.length - MAX_SHOWN} more, with the digest ${hash.digest('hex').slice(0, 16)}`;
  return { listed: items.slice(0, MAX_SHOWN), rest };
}
