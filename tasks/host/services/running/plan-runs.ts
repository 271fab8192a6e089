// What the plan of a `Service` says of reloading systemd, and of restarting or reloading the unit.
import type { ChangeSet, Context } from '../../../../src/index.js';
import { Host, realPathOf } from '../../system/host.js';
import { plannedContents } from '../../files/planned-contents.js';
import { REGISTER, type DeclaredUnits, type UnitSource } from '../declared-units.js';
import { RELOAD_CURE, serviceOfSocket } from './jobs.js';
import { isMasked } from '../masks.js';
import { findNote } from './run-notes.js';
import { UNIT_DIR } from '../unit-names.js';
import { isRunning, isUnderWay, UnitQueries } from '../unit-queries.js';
import { queriesFor, type UnitFields, type UnitState, type WantedUnit } from '../unit-state.js';
import { changesSettings, mayReload, newTextOf } from '../unit-text.js';

type Changes = ChangeSet<UnitFields>;

/** Work that no field shows. A plan lists each reason under the name that it has here. */
interface Work {
  readonly restart?: string | undefined;
  readonly daemonReload?: string | undefined;
}

/** By stack and unit. What the tasks before it write must not add to that in mid-run. */
const planned = new WeakMap<DeclaredUnits, Map<string, Work>>();

export const isRestartPlanned = ({ fields }: Changes): boolean =>
  fields.some(({ path }) => path === 'restart');

/** The `File` tasks that give the unit's file or a drop-in its contents. */
const filesOf = ({ id, declared }: WantedUnit): UnitSource[] =>
  (declared?.sourcesOf(id) ?? []).filter(
    ({ task, contents, absent }) => !(REGISTER in task) && contents && !absent,
  );

async function whichChange(ctx: Context, sources: readonly UnitSource[]): Promise<UnitSource[]> {
  if (sources.length === 0) return [];
  const contents = await plannedContents(ctx);
  const paths = await Promise.all(sources.map(({ path }) => realPathOf(ctx, path)));
  return sources.filter((_, at) => contents.has(paths[at] ?? ''));
}

/** Whether something else has written the declared `unit`, and left systemd and the unit as they were. */
async function runsOutdatedUnit(ctx: Context, wanted: WantedUnit): Promise<boolean> {
  const queries = queriesFor(ctx, wanted);
  if (!(await queries.needsDaemonReload())) return false;
  const written = (await ctx.use(Host).stat(ctx, `${UNIT_DIR}/${wanted.id}`))?.mtimeMs ?? 0;
  const current = await findNote(ctx, wanted.id, 'current');
  return !(current && current.mtimeMs >= written) && queries.startedBefore(written);
}

async function whyRestart(
  ctx: Context,
  wanted: WantedUnit,
  { active }: UnitState,
  restartsAnyway: boolean,
): Promise<string | undefined> {
  const { id, unit, running } = wanted;
  const isOwed =
    (await findNote(ctx, id, 'stopped')) ??
    ((running === true || isUnderWay(active)) && (await findNote(ctx, id, 'restart')));
  if (isOwed) return 'an earlier run did not see its restart through';
  if (unit && isRunning(active) && !restartsAnyway && (await runsOutdatedUnit(ctx, wanted)))
    return 'systemd has not loaded its latest unit';
  return undefined;
}

/** A refresh reloads systemd itself, so this is for the files that are not in `refreshOn`. */
async function whyDaemonReload(
  ctx: Context,
  wanted: WantedUnit,
  isLeftRunning: boolean,
): Promise<string | undefined> {
  const refreshOn = wanted.declared?.refreshOnOf(wanted.id) ?? [];
  const files = filesOf(wanted).filter(({ task }) => !refreshOn.includes(task));
  if (files.length === 0) return undefined;
  const changed = (await whichChange(ctx, files)).map(({ path }) => path).join(', ');
  if (!changed && !(await queriesFor(ctx, wanted).needsDaemonReload())) return undefined;
  if (isLeftRunning)
    ctx.notice(
      `A change to ${changed || 'its files'} does not restart it. For that, name the File in refreshOn.`,
    );
  return changed ? `${changed} changes` : 'systemd has not loaded its latest files';
}

export async function announceSocketStart(ctx: Context, id: string): Promise<void> {
  const service = await serviceOfSocket(ctx, id);
  if (service && isUnderWay(await new UnitQueries(ctx, service).activeState()))
    ctx.notice(`A start or restart of ${id} restarts ${service} too, as systemd requires.`);
}

/** Whether the unit will be unable to reload, as far as that is known before the tasks before it have run. */
async function cannotReload(
  ctx: Context,
  wanted: WantedUnit,
  { file }: UnitState,
  changes: Changes,
): Promise<boolean> {
  const { id, declared } = wanted;
  if (declared?.isEdited(id) || (await whichChange(ctx, filesOf(wanted))).length > 0) return false;
  if (changes.has('unit')) {
    const text = await newTextOf(changes);
    const hasDropIns = declared?.sourcesOf(id).some(({ path }) => path.endsWith('.conf'));
    return text !== undefined && id.endsWith('.service') && !mayReload(text) && !hasDropIns;
  }
  const queries = queriesFor(ctx, wanted);
  if (file === undefined || ctx.triggered || (await queries.needsDaemonReload())) return false;
  return queries.cannotReload();
}

async function planWork(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  changes: Changes,
): Promise<Work> {
  if (ctx.readOnly || state.active === undefined || wanted.masked === true) return {};
  const staysUp = isUnderWay(state.active) && wanted.running !== false && !isMasked(state.file);
  const hasNewSettings = await changesSettings(changes);
  const restartsAnyway = hasNewSettings || ctx.triggered === true;
  if (staysUp && hasNewSettings) {
    const isSure = (await newTextOf(changes)) !== undefined;
    ctx.notice(`The change of unit ${isSure ? 'restarts' : 'may restart'} it.`);
  }
  const mayRestart = wanted.running !== false && !isMasked(state.file) && !!changes.actual;
  const restart = mayRestart ? await whyRestart(ctx, wanted, state, restartsAnyway) : undefined;
  const restarts = (staysUp && restartsAnyway) || restart !== undefined;
  // A hook cannot tell whether a refresh is planned, only that a task before it is written.
  const mayBeRefreshed =
    (ctx.provisional || changes.changed) && !!wanted.declared?.refreshOnOf(wanted.id).length;
  const reloads = mayBeRefreshed && wanted.refresh === 'reload';
  if (reloads && (await cannotReload(ctx, wanted, state, changes)))
    ctx.notice(`It cannot reload, so a refresh fails. ${RELOAD_CURE}`);
  if (restarts || changes.values.running === true || (staysUp && mayBeRefreshed && !reloads))
    await announceSocketStart(ctx, wanted.id);
  if (!changes.actual || restartsAnyway || restart) return { restart };
  return { daemonReload: await whyDaemonReload(ctx, wanted, staysUp) };
}

/** Adds the restart or the daemon-reload that is due although no field asks for it. */
export async function addWork(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  changes: Changes,
): Promise<void> {
  const { id, declared } = wanted;
  if (!declared || ctx.phase === 'verify') return;
  const byUnit = planned.get(declared) ?? new Map<string, Work>();
  planned.set(declared, byUnit);
  if (ctx.phase === 'plan') byUnit.set(id, await planWork(ctx, wanted, state, changes));
  const { restart, daemonReload } = byUnit.get(id) ?? {};
  // A unit that keeps crashing runs at one moment and not at the next, which would outdate any plan.
  if (restart && changes.has('running')) changes.drop('running');
  if (restart) changes.add({ path: 'restart', expected: true, reason: restart });
  if (daemonReload && (ctx.phase === 'plan' || (await queriesFor(ctx, wanted).needsDaemonReload())))
    changes.add({ path: 'daemonReload', expected: true, reason: daemonReload });
}
