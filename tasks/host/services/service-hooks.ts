// What the hooks of `Service` load on first use.
import { TrueupError, type Context, type Found } from '../../../src/index.js';
import { addressOf, machineOf, realPathOf } from '../system/host.js';
import { isMasked } from './masks.js';
import { lacksOverride } from './overrides.js';
import { UnitFiles } from './unit-files.js';
import { fileNamesOf, UNIT_DIR, VENDOR_DIRS } from './unit-names.js';
import { isRunning } from './unit-queries.js';
import type { UnitFields, UnitState, WantedUnit } from './unit-state.js';

export { refuseTakenAliases } from './links/plan-links.js';
export { checkService } from './service-checks.js';
export { refreshUnit, writeUnit } from './service-writes.js';
export { checkDeletion, deleteUnit } from './unit-deletion.js';
export { readUnit } from './unit-state.js';

export function fileOf(ctx: Context, id: string, dir = UNIT_DIR): Promise<string> {
  return realPathOf(ctx, `${dir}/${id}`);
}

export async function needsOfService(ctx: Context, wanted: WantedUnit): Promise<string[]> {
  if (wanted.masked === true) return [addressOf(ctx, await fileOf(ctx, wanted.id))];
  const needs = (wanted.unit ? [wanted.id] : fileNamesOf(wanted.id)).map(async (id) => {
    const vendorFiles = wanted.unit ? [] : await findVendorFiles(ctx, id);
    if (vendorFiles.length === 0) return [addressOf(ctx, await fileOf(ctx, id))];
    return vendorFiles.flatMap((file) => [addressOf(ctx, file), `${addressOf(ctx, file)}#shipped`]);
  });
  return (await Promise.all(needs)).flat();
}

async function findVendorFiles(ctx: Context, id: string): Promise<string[]> {
  const files = await UnitFiles.read(ctx);
  const dirs = VENDOR_DIRS.filter((dir) => files.at(dir, id));
  return Promise.all(dirs.map((dir) => fileOf(ctx, id, dir)));
}

/** Whether all that it declares can hold of a unit that has no file. */
function needsNoFile(wanted: WantedUnit): boolean {
  const { id, declared, unit, enabled, running, masked } = wanted;
  const isAbsent = declared?.services.get(id)?.absent;
  return masked !== undefined && !isAbsent && !unit && enabled !== true && running !== true;
}

/** `path` is that of its own file. */
export async function foundIn(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  path: string,
): Promise<Found<UnitFields> | undefined> {
  const { file, active, enabled } = state;
  if (file === undefined && !needsNoFile(wanted)) {
    // A task before it may bring the unit, and with it any state.
    if (wanted.unit || !ctx.provisional) return undefined;
    throw new TrueupError('UNKNOWN_VALUE', 'Its unit is not there yet.');
  }
  if (await lacksOverride(ctx, wanted, state)) return undefined;
  const hasOwnFile = state.links.facts.files.at(UNIT_DIR, wanted.id)?.type === 'file';
  // An activating unit, as in a crash loop, is neither running nor stopped, so it always differs.
  const running = active === 'activating' ? wanted.running === false : isRunning(active);
  return {
    unit: hasOwnFile ? machineOf(ctx).contentsOf(path) : undefined,
    enabled,
    running: active === undefined ? undefined : running,
    // A mask in /run ends with the next boot, so it meets neither value.
    masked: wanted.masked === true ? file === 'masked' : isMasked(file),
  };
}
