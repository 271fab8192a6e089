// What a run leaves on the host for the next one, in case it is killed. The notes are in /run, since
// a boot starts every unit with its latest settings, and so settles all that they are about.
import type { Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import type { FileInfo } from '../../system/machine.js';

/**
 * - `restart`: the unit may run with former settings, or has not been seen to survive its start.
 * - `stopped`: it lists the units that were stopped for the sake of this socket.
 * - `current`: the last write to the unit's file called for no restart.
 */
type Kind = 'restart' | 'stopped' | 'current';

const NOTES_DIR = '/run/trueup/units';

const pathOf = (unit: string, kind: Kind): string => `${NOTES_DIR}/${unit}.${kind}`;

/** A plan reads the notes of all units at once. */
export async function findNote(
  ctx: Context,
  unit: string,
  kind: Kind,
): Promise<FileInfo | undefined> {
  if (ctx.phase !== 'plan') return ctx.use(Host).stat(ctx, pathOf(unit, kind));
  const notes = await ctx.share('host unit notes', async () =>
    machineOf(ctx).list(await realPathOf(ctx, NOTES_DIR), { onDenied: () => {} }),
  );
  return notes.get(`${unit}.${kind}`);
}

export async function readNote(ctx: Context, unit: string, kind: Kind): Promise<string[]> {
  const text = (await ctx.use(Host).readFile(ctx, pathOf(unit, kind)))?.toString();
  return text?.split('\n').filter(Boolean) ?? [];
}

export const writeNote = (
  ctx: Context,
  unit: string,
  kind: Kind,
  lines: readonly string[] = [],
): Promise<void> =>
  ctx.use(Host).writeFile(ctx, pathOf(unit, kind), lines.join('\n'), { mode: 0o644 });

export async function removeNotes(ctx: Context, unit: string, ...kinds: Kind[]): Promise<void> {
  await Promise.all(kinds.map((kind) => ctx.use(Host).removeFile(ctx, pathOf(unit, kind))));
}
