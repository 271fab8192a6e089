// What the hooks of `DropIn` load on first use.
import type { ChangeSet, Context, Resource, Task } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { Host, machineOf, realPathOf } from '../system/host.js';
import { servicesUsing, type DeclaredUnits } from './declared-units.js';
import { runJob } from './running/jobs.js';
import { readRecord, saveRecord } from './links/link-record.js';
import { listLinks } from './links/plan-links.js';
import { readLinks, type LinkQuery } from './links/read-links.js';
import { followInstall, rememberLinks } from './links/write-links.js';
import { isMasked } from './masks.js';
import { announceSocketStart } from './running/plan-runs.js';
import { watchStart } from './running/start-watch.js';
import { daemonReload, noteDropInWrite, show } from './systemctl.js';
import { UnitFiles } from './unit-files.js';
import { fileNamesOf } from './unit-names.js';
import { isUnderWay, UnitQueries } from './unit-queries.js';

/** Where a drop-in belongs. */
export interface Place {
  readonly unit: string;
  readonly path: string;
  /** Undefined if it is no longer declared. */
  readonly declared: DeclaredUnits | undefined;
}

/** Whether a run ended between its write and the reload. With a `Service`, the inventory knows that. */
export async function isNotLoaded(ctx: Context, dropIn: Place): Promise<boolean> {
  const units = dropIn.declared;
  if (ctx.readOnly || units?.services.has(dropIn.unit)) return false;
  const queries = new UnitQueries(ctx, dropIn.unit, units);
  return isUnderWay(await queries.activeState()) && queries.needsDaemonReload();
}

/**
 * For a drop-in that is to be written. The order of tasks is set before the host is read, so a
 * `Service` that knows the unit by another name cannot come after it by itself.
 */
export async function checkServices(ctx: Context, { unit, path, declared }: Place): Promise<void> {
  if ((await servicesUsing(ctx, unit)).size > 0) return;
  const files = await UnitFiles.read(ctx);
  const real = files.resolveAlias(unit);
  const [id] =
    [...(declared?.services ?? [])].find(
      ([one, { absent }]) =>
        !absent &&
        !fileNamesOf(one).includes(unit) &&
        fileNamesOf(files.resolveAlias(one)).includes(real),
    ) ?? [];
  if (id === undefined || !declared)
    return ctx.notice(
      `No Service keeps ${unit} up to date, so it is not restarted, and its links stay.`,
    );
  const own = declared.sourcesOf(unit).find((one) => one.path === path);
  if (declared.refreshOnOf(id).includes(own?.task)) return;
  throw invalid(
    `The Service ${id} is the same unit as ${unit} under another name, so this would not restart it.`,
    `Declare both the Service and the DropIn with the name ${real}.`,
  );
}

export async function writeDropIn(
  ctx: Context,
  dropIn: Place,
  changes: ChangeSet<Task & { contents?: Resource }>,
): Promise<void> {
  const services = await servicesUsing(ctx, dropIn.unit);
  for (const [unit, declared] of services) await rememberLinks(ctx, { unit, declared });
  const mode = changes.isSecret('contents') ? 0o600 : changes.actual ? undefined : 0o644;
  const [machine, file] = [machineOf(ctx), await realPathOf(ctx, dropIn.path)];
  const contents = changes.values.contents?.stream(ctx.signal);
  if (contents) await machine.writeFile(ctx, file, contents, { mode, replace: !!changes.actual });
  else await machine.setAttributes(ctx, file, { mode });
  noteDropInWrite(ctx);
  if (services.size === 0) await reload(ctx, dropIn);
}

async function reload(ctx: Context, dropIn: Place): Promise<void> {
  const since = performance.now();
  if (await new UnitQueries(ctx, dropIn.unit).activeState()) await daemonReload(ctx, since);
}

/**
 * What its deletion has to do itself. A `Service` does it all for one that is declared absent, but a
 * prune comes after the services, and refreshes none.
 */
async function aftermathOf(
  ctx: Context,
  dropIn: Place,
): Promise<{ queries: LinkQuery[]; running: string[] } | undefined> {
  const services = await servicesUsing(ctx, dropIn.unit);
  if (dropIn.declared && services.size > 0) return undefined;
  const changes = new Map([[dropIn.path, undefined]]);
  const units = [...new Set([dropIn.unit, ...services.keys()])];
  const restarts = [...services].map(async ([unit, declared]) => {
    const queries = new UnitQueries(ctx, unit, declared);
    const [file, active] = await Promise.all([queries.fileState(), queries.activeState()]);
    return isUnderWay(active) && !isMasked(file) ? [unit] : [];
  });
  return {
    queries: units.map((unit) => ({ unit, declared: services.get(unit), changes })),
    running: (await Promise.all(restarts)).flat(),
  };
}

export async function announceDeletion(ctx: Context, dropIn: Place): Promise<void> {
  const aftermath = ctx.phase === 'plan' ? await aftermathOf(ctx, dropIn) : undefined;
  if (aftermath?.running.length)
    ctx.notice(`Deleting it restarts ${aftermath.running.join(', ')}.`);
  for (const unit of aftermath?.running ?? []) await announceSocketStart(ctx, unit);
  for (const links of await Promise.all(
    aftermath?.queries.map((one) => readLinks(ctx, one)) ?? [],
  )) {
    if (!links.isEnabled || !links.hasChanged) continue;
    const { missing, stale } = links.changes;
    if (stale.size > 0) ctx.notice(`Deleting it removes ${listLinks(stale.keys())}.`);
    if (missing.size > 0) ctx.notice(`Deleting it brings back ${listLinks(missing.keys())}.`);
  }
}

export async function deleteDropIn(ctx: Context, dropIn: Place): Promise<void> {
  const host = ctx.use(Host);
  if (!(await host.stat(ctx, dropIn.path))) return;
  const aftermath = await aftermathOf(ctx, dropIn);
  if (!aftermath) {
    for (const [unit, declared] of await servicesUsing(ctx, dropIn.unit))
      await rememberLinks(ctx, { unit, declared });
    await host.removeFile(ctx, dropIn.path);
    return noteDropInWrite(ctx);
  }
  for (const query of aftermath.queries) {
    await followInstall(ctx, query, { repairs: false });
    if (!query.declared)
      await saveRecord(ctx, query.unit, undefined, await readRecord(ctx, query.unit));
  }
  if (aftermath.running.length > 0) {
    // The file stays, emptied, until the restart is done, so that a prune after a kill repeats that.
    await host.writeFile(ctx, dropIn.path, '');
    await daemonReload(ctx);
    await restartOnce(ctx, aftermath.running);
  }
  await host.removeFile(ctx, dropIn.path);
  await reload(ctx, dropIn);
}

/** Drop-ins that go together share the restart. */
async function restartOnce(ctx: Context, units: readonly string[]): Promise<void> {
  const started = new Set(units);
  await ctx.batch(`host restart ${units.join(' ')}`, undefined, async () => {
    for (const [unit, { ActiveState }] of await show(ctx, units, ['ActiveState']))
      for (const one of await runJob(ctx, 'restart', unit, ActiveState)) started.add(one);
  });
  await watchStart(ctx, [...started]);
}
