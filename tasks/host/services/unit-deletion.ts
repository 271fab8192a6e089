// Deletes a unit's own file, and leaves nothing running from it or linked to it.
import { posix } from 'node:path';
import { TrueupError, type Context, type Found } from '../../../src/index.js';
import { refuseIfNeeded } from '../system/errors.js';
import { addressOf, Host, realPathOf } from '../system/host.js';
import { addressOfService, DeclaredUnits } from './declared-units.js';
import { runJob, stop } from './running/jobs.js';
import { readRecord, saveRecord } from './links/link-record.js';
import { listLinks } from './links/plan-links.js';
import { disable, followInstall, redirectLinks } from './links/write-links.js';
import { isMasked } from './masks.js';
import { shippedFileOf, standsForFile } from './overrides.js';
import { announceSocketStart } from './running/plan-runs.js';
import { removeNotes, writeNote } from './running/run-notes.js';
import { watchStart } from './running/start-watch.js';
import { control, daemonReload, resetFailed, showAll } from './systemctl.js';
import { UnitFiles } from './unit-files.js';
import { isTemplate, UNIT_DIR, VENDOR_DIRS, withInstance } from './unit-names.js';
import { isUnderWay, UnitQueries } from './unit-queries.js';
import { readUnit, type UnitFields, type UnitState, type WantedUnit } from './unit-state.js';

/** The loaded instances that have no file but the template's: all of them, and those that run. */
async function instancesOf(
  ctx: Context,
  files: UnitFiles,
  template: string,
): Promise<{ loaded: string[]; running: string[] }> {
  const all = await showAll(ctx, [withInstance(template, '*')], ['Id', 'ActiveState']);
  const own = all.filter(({ Id }) => Id && !files.hasFileNamed(Id));
  const idsOf = (units: typeof own): string[] => units.flatMap(({ Id }) => Id ?? []).sort();
  return { loaded: idsOf(own), running: idsOf(own.filter((one) => isUnderWay(one.ActiveState))) };
}

/** Says what a deletion does beyond the unit itself. */
async function announce(ctx: Context, files: UnitFiles, id: string): Promise<void> {
  const shipped = shippedFileOf(files, id);
  if (!shipped && !isTemplate(id)) return;
  const active = await new UnitQueries(ctx, id).activeState();
  if (shipped) {
    if (isUnderWay(active)) await announceSocketStart(ctx, id);
    const restart = isUnderWay(active) ? ', and is restarted' : '';
    return ctx.notice(`Only ${UNIT_DIR}/${id} goes. The unit of ${shipped} stays${restart}.`);
  }
  const running = active === undefined ? [] : (await instancesOf(ctx, files, id)).running;
  if (running.length > 0) ctx.notice(`Deleting it stops ${running.join(', ')}.`);
  const links = files.linksTo(id);
  if (links.length > 0) ctx.notice(`Deleting it removes ${listLinks(links)}.`);
}

export async function checkDeletion(
  ctx: Context,
  wanted: WantedUnit,
  { unit, masked }: Found<UnitFields>,
): Promise<void> {
  const { id } = wanted;
  refuseIfNeeded(ctx.neededBy(addressOf(ctx, await realPathOf(ctx, `${UNIT_DIR}/${id}`))));
  if (masked) {
    throw new TrueupError('DELETE_REFUSED', 'It is masked, and deleting never unmasks.', {
      hint: 'Declare { masked: false } first.',
    });
  }
  const files = await UnitFiles.read(ctx);
  const mayGo = shippedFileOf(files, id)
    ? standsForFile(ctx, wanted) && files.at(UNIT_DIR, id)?.type !== 'symlink'
    : unit && !VENDOR_DIRS.some((dir) => files.at(dir, id));
  if (mayGo) return ctx.phase === 'plan' ? announce(ctx, files, id) : undefined;
  const override = unit ? ` To remove only ${UNIT_DIR}/${id}, declare it absent with a unit.` : '';
  throw new TrueupError('DELETE_REFUSED', 'It is a unit that a package ships.', {
    hint: `Declare { enabled: false, running: false }, or remove the package.${override}`,
  });
}

/** The units in Also that other services of the stack declare. They stay as they are. */
async function declaredAmong(ctx: Context, { links }: UnitState): Promise<DeclaredUnits> {
  const units = [...links.facts.wanted.units.keys()];
  const addresses = await Promise.all(units.map((unit) => addressOfService(ctx, unit)));
  const declared = new DeclaredUnits();
  for (const [at, unit] of units.entries())
    if (ctx.neededBy(addresses[at] ?? ''))
      declared.services.set(unit, { enabled: true, masked: false, absent: false });
  return declared;
}

const removeRecord = async (ctx: Context, unit: string): Promise<void> =>
  saveRecord(ctx, unit, undefined, await readRecord(ctx, unit));

/** The unit stays as enabled and as running as it was, with the settings of `shipped`. */
async function deleteOverride(
  ctx: Context,
  id: string,
  state: UnitState,
  shipped: string,
): Promise<void> {
  const { active } = state;
  const path = `${UNIT_DIR}/${id}`;
  const query = { unit: id, declared: await declaredAmong(ctx, state) };
  await followInstall(ctx, { ...query, changes: new Map([[path, undefined]]) }, { repairs: false });
  await redirectLinks(ctx, id, shipped);
  await removeRecord(ctx, id);
  if (isUnderWay(active)) await writeNote(ctx, id, 'restart');
  await ctx.use(Host).removeFile(ctx, path);
  if (active !== undefined) await daemonReload(ctx);
  if (!isUnderWay(active)) return;
  const started = await runJob(ctx, 'restart', id, active);
  // If the package's unit keeps crashing, that is reported once, and does not hold up the next run.
  await removeNotes(ctx, id, 'restart');
  await watchStart(ctx, started);
}

/** Stops what runs from the unit's file, while systemd still has its ExecStop. */
async function stopAll(ctx: Context, id: string, { active, links }: UnitState): Promise<void> {
  if (!isTemplate(id)) {
    if (isUnderWay(active)) await stop(ctx, id);
    return resetFailed(ctx, [id]);
  }
  const { loaded, running } = await instancesOf(ctx, links.facts.files, id);
  if (running.length > 0) await control(ctx, 'stop', ...running);
  await resetFailed(ctx, loaded);
}

async function deleteOwn(ctx: Context, id: string, state: UnitState): Promise<void> {
  if (state.active !== undefined) await stopAll(ctx, id, state);
  // Without a record, it was not this stack that enabled the units in the Also of an indirect one.
  if (state.file === 'enabled' || (state.enabled && state.links.facts.record))
    await disable(ctx, { unit: id, declared: await declaredAmong(ctx, state) });
  const linked = state.links.facts.files.linksTo(id).map((path) => posix.basename(path));
  for (const unit of new Set([id, ...(isTemplate(id) ? linked : [])]))
    await removeRecord(ctx, unit);
  await redirectLinks(ctx, id, undefined);
  await ctx.use(Host).removeFile(ctx, `${UNIT_DIR}/${id}`);
  if (state.active !== undefined) await daemonReload(ctx);
}

export async function deleteUnit(ctx: Context, id: string): Promise<void> {
  const state = await readUnit(ctx, { id, declared: undefined });
  if (isMasked(state.file)) return;
  const shipped = shippedFileOf(state.links.facts.files, id);
  await (shipped ? deleteOverride(ctx, id, state, shipped) : deleteOwn(ctx, id, state));
  if (state.active !== undefined) await removeNotes(ctx, id, 'restart', 'stopped', 'current');
}
