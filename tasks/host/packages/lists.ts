// Keeps `update: true` to one update of the lists a run, unless the sources change in between.
import type { Context } from '../../../src/index.js';
import { machineOf, realPathOf } from '../system/host.js';
import type { PackageManager } from './manager.js';
import { runNotes } from './run-notes.js';

/** Where apt and dnf are told what to fetch. */
const SOURCES = [
  '/etc/apt/sources.list',
  '/etc/apt/sources.list.d',
  '/var/lib/dpkg/arch',
  '/etc/yum.repos.d',
];

/** A text that changes with any of those files. */
async function describeSources(ctx: Context): Promise<string> {
  const machine = machineOf(ctx);
  const describe = async (path: string): Promise<unknown> => {
    const real = await realPathOf(ctx, path, { follow: true });
    const [own, inside] = await Promise.all([machine.stat(real), machine.list(real)]);
    return [own, ...inside.values()].map((entry) => [entry?.size, entry?.mtimeMs]);
  };
  return JSON.stringify(await Promise.all(SOURCES.map(describe)));
}

/** Updates the lists, unless this run has done so for the same sources. True if it did. */
export async function updateIfNeeded(ctx: Context, manager: PackageManager): Promise<boolean> {
  const [notes, sources] = await Promise.all([runNotes(ctx), describeSources(ctx)]);
  const isNeeded = !notes.listsAreFresh || (notes.sources ?? sources) !== sources;
  if (isNeeded) await manager.updateLists(ctx);
  notes.listsAreFresh = true;
  notes.sources = sources;
  return isNeeded;
}
