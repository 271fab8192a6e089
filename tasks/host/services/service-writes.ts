// What a `Service` does to a host.
import type { ChangeSet, Context } from '../../../src/index.js';
import { machineOf, realPathOf } from '../system/host.js';
import { runJob, stop } from './running/jobs.js';
import { whyNotEnabled } from './links/plan-links.js';
import { disable, enable, followInstall, rememberLinks } from './links/write-links.js';
import { isMasked, unmask } from './masks.js';
import { isRestartPlanned } from './running/plan-runs.js';
import { findNote, removeNotes, writeNote } from './running/run-notes.js';
import { isBetweenCrashes, watchStart } from './running/start-watch.js';
import { control, daemonReload, lastDropInWrite, show } from './systemctl.js';
import { UNIT_DIR } from './unit-names.js';
import { isRunning, isUnderWay } from './unit-queries.js';
import {
  linkQueryFor,
  queriesFor,
  readUnit,
  type UnitFields,
  type UnitState,
  type WantedUnit,
} from './unit-state.js';
import { changesSettings } from './unit-text.js';

type Changes = ChangeSet<UnitFields>;

/** Resolves to whether there was one to write. */
async function writeUnitFile(ctx: Context, wanted: WantedUnit, changes: Changes): Promise<boolean> {
  if (!wanted.unit || !changes.has('unit')) return false;
  await rememberLinks(ctx, linkQueryFor(wanted));
  const replace = changes.actual?.unit !== undefined && !changes.has('masked');
  const mode = changes.isSecret('unit') ? 0o600 : replace ? undefined : 0o644;
  const file = await realPathOf(ctx, `${UNIT_DIR}/${wanted.id}`);
  await machineOf(ctx).writeFile(ctx, file, wanted.unit.stream(ctx.signal), { mode, replace });
  return true;
}

/** Resolves to whether systemd has yet to learn of a change. */
async function writeLinks(
  ctx: Context,
  wanted: WantedUnit,
  { file, links, enabled }: UnitState,
): Promise<boolean> {
  const query = linkQueryFor(wanted);
  if (wanted.enabled === false) return enabled && disable(ctx, query);
  if (wanted.enabled && !enabled) return !whyNotEnabled(file, links) && enable(ctx, query);
  const repairs = wanted.enabled === true;
  return (repairs || links.isTracked) && followInstall(ctx, query, { repairs });
}

/** It is stopped first, while systemd still has its ExecStop, and again if something has started it. */
async function mask(ctx: Context, wanted: WantedUnit, { active }: UnitState): Promise<void> {
  if (wanted.running === false && isUnderWay(active)) await stop(ctx, wanted.id);
  await control(ctx, 'mask', wanted.id);
}

/** Starts or restarts it. Until it has been seen to last, a note has the next run do that again. */
async function bringUp(
  ctx: Context,
  wanted: WantedUnit,
  verb: 'start' | 'restart',
  active: string | undefined,
): Promise<void> {
  const { id, running } = wanted;
  await writeNote(ctx, id, 'restart');
  try {
    await watchStart(ctx, await runJob(ctx, verb, id, active), running ? id : undefined);
  } catch (error) {
    // One that keeps crashing may look well at the moment when the next plan sees it.
    const now = await queriesFor(ctx, wanted)
      .activeState()
      .catch(() => active);
    if (!ctx.signal.aborted && !isUnderWay(now)) await removeNotes(ctx, id, 'restart');
    throw error;
  }
  await removeNotes(ctx, id, 'restart');
}

/** `isDue` is whether a unit that runs has to be restarted. Resolves to whether it now runs afresh. */
async function writeRunning(
  ctx: Context,
  wanted: WantedUnit,
  { file, active }: Pick<UnitState, 'file' | 'active'>,
  isDue: boolean,
): Promise<boolean> {
  const { id, running } = wanted;
  if (!(running ?? (isUnderWay(active) || (await findNote(ctx, id, 'stopped'))))) {
    if (isUnderWay(active)) await stop(ctx, id);
    await removeNotes(ctx, id, 'restart', 'stopped');
    return false;
  }
  if (!isUnderWay(active)) return bringUp(ctx, wanted, 'start', active).then(() => true);
  // `start` would join a start that is under way, with the old settings, or wait out RestartSec.
  const awaitsStart = running === true && !isRunning(active);
  const restarts =
    !isMasked(file) &&
    (isDue ||
      (awaitsStart && isBetweenCrashes((await show(ctx, [id], ['SubState'])).get(id) ?? {})));
  if (restarts || awaitsStart) await bringUp(ctx, wanted, restarts ? 'restart' : 'start', active);
  return restarts;
}

/** `wasActive` is its state when it was compared. Resolves to whether it was started or restarted. */
export async function writeUnit(
  ctx: Context,
  wanted: WantedUnit,
  changes: Changes,
  wasActive: string | undefined,
): Promise<boolean> {
  const { id } = wanted;
  if (changes.has('masked') && wanted.masked === false) await unmask(ctx, id);
  const hasNewSettings = await changesSettings(changes);
  // Once systemd has loaded the new file, nothing else shows that the unit still runs the old one.
  if (hasNewSettings && isUnderWay(wasActive)) await writeNote(ctx, id, 'restart');
  const hasNewFile = await writeUnitFile(ctx, wanted, changes);
  if (hasNewFile && !hasNewSettings && isUnderWay(wasActive)) await writeNote(ctx, id, 'current');
  let writtenAt = performance.now();
  const state = await readUnit(ctx, wanted);
  const hasNewLinks = await writeLinks(ctx, wanted, state);
  const masks = changes.has('masked') && wanted.masked === true;
  if (masks) await mask(ctx, wanted, state);
  if (hasNewLinks || masks || changes.has('enabled')) writtenAt = performance.now();
  if (state.active === undefined) return false;

  const queries = queriesFor(ctx, wanted);
  if (hasNewFile || hasNewLinks || (await queries.needsDaemonReload()))
    await daemonReload(ctx, writtenAt);
  else if (ctx.triggered) await daemonReload(ctx, lastDropInWrite(ctx));
  const active = masks ? await queries.activeState() : state.active;
  const isDue = hasNewSettings || isRestartPlanned(changes) || ctx.triggered === true;
  return writeRunning(ctx, wanted, { file: state.file, active }, isDue);
}

export async function refreshUnit(ctx: Context, wanted: WantedUnit): Promise<void> {
  const { id, running, refresh = 'restart' } = wanted;
  const queries = queriesFor(ctx, wanted);
  const [file, active] = await Promise.all([queries.fileState(), queries.activeState()]);
  if (file === undefined || active === undefined) return;
  if (ctx.triggered) await daemonReload(ctx, lastDropInWrite(ctx));
  if (await queries.needsDaemonReload()) await daemonReload(ctx);
  if (!isUnderWay(active)) return;
  if (isMasked(file)) return ctx.notice('It is masked, so it is not refreshed.');
  // Between crashes there is no process to reload.
  const verb = ctx.triggered || !isRunning(active) ? 'restart' : refresh;
  await watchStart(ctx, await runJob(ctx, verb, id, active), running ? id : undefined);
}
