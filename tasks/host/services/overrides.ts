// A `unit` that takes the place of one that a package ships. The object that the stack creates, owns
// and deletes is then the file in /etc/systemd/system, and not the unit.
import type { Context } from '../../../src/index.js';
import type { DeclaredUnits } from './declared-units.js';
import { findNote } from './running/run-notes.js';
import { isMask, type UnitFiles } from './unit-files.js';
import { UNIT_DIR } from './unit-names.js';
import type { UnitState, WantedUnit } from './unit-state.js';

/** The regular file that the unit would have without its own, if any. */
export function shippedFileOf(files: UnitFiles, unit: string): string | undefined {
  const [path, entry] =
    files.candidatesFor(unit, new Map([[`${UNIT_DIR}/${unit}`, undefined]]))[0] ?? [];
  return entry?.type === 'file' && !isMask(entry) ? path : undefined;
}

/** By stack, the units whose lifecycle only reads. Only a plan tells a hook that. */
const readOnly = new WeakMap<DeclaredUnits, Set<string>>();

function isReadOnly(ctx: Context, { id, declared }: WantedUnit): boolean {
  if (!declared) return false;
  const units = readOnly.get(declared) ?? new Set<string>();
  readOnly.set(declared, units);
  if (ctx.phase === 'plan') units[ctx.readOnly ? 'add' : 'delete'](id);
  return units.has(id);
}

/** Whether the task stands for a file of its own: it has created one, or declares one. */
export function standsForFile(ctx: Context, wanted: WantedUnit): boolean {
  if (ctx.managedPaths) return true;
  const isIgnored = wanted.declared?.options.get(wanted.id)?.ignore?.includes('unit');
  return !!wanted.unit && !isIgnored && !isReadOnly(ctx, wanted);
}

/** Whether the task's object is missing, although there is a unit of its name. */
export async function lacksOverride(
  ctx: Context,
  wanted: WantedUnit,
  { links }: UnitState,
): Promise<boolean> {
  const { files } = links.facts;
  if (!standsForFile(ctx, wanted) || files.at(UNIT_DIR, wanted.id)) return false;
  if (!shippedFileOf(files, wanted.id)) return false;
  // A deletion is not done until the unit has been restarted without the file.
  return !(ctx.managedPaths && (await findNote(ctx, wanted.id, 'restart')));
}
