// Starts, restarts, reloads and stops units.
import { TrueupError, type Context } from '../../../../src/index.js';
import { readNote, removeNotes, writeNote } from './run-notes.js';
import { unitError } from './start-errors.js';
import { control, inTurnFor, resetFailed, show, systemdVersion } from '../systemctl.js';
import { isUnderWay } from '../unit-queries.js';

type Verb = 'start' | 'restart' | 'reload';

/** The first version with `--show-transaction`. */
const MIN_VERSION_FOR_TRANSACTIONS = 242;

export const RELOAD_CURE = "Add ExecReload to its unit, or declare { refresh: 'restart' }.";

/** A unit that has crashed may have used up its start limit, which would refuse even a mended one. */
const mayBeAtLimit = (active: string | undefined): boolean =>
  active === 'failed' || active === 'activating';

async function run(ctx: Context, verb: Verb, unit: string): Promise<void> {
  try {
    await control(ctx, verb, unit);
  } catch (error) {
    if (!(error instanceof TrueupError) || error.code !== 'TASK_FAILED') throw error;
    const cause = error.detail.replace(/\nSee "systemctl status.*/, '');
    const cure = cause.includes('reload is not applicable') ? RELOAD_CURE : undefined;
    throw await unitError(ctx, unit, () => ({ cause, cure }));
  }
}

/** The one service that is handed all the connections of a socket. Undefined for any other unit. */
export async function serviceOfSocket(ctx: Context, unit: string): Promise<string | undefined> {
  if (!unit.endsWith('.socket')) return undefined;
  const { Accept, Triggers } = (await show(ctx, [unit], ['Accept', 'Triggers'])).get(unit) ?? {};
  // A socket that has yet to be written names none.
  return Accept === 'yes' ? undefined : Triggers || unit.replace(/socket$/, 'service');
}

/** Resolves to the units that have stopped with the two, because they require one of them. */
async function stopBoth(ctx: Context, socket: string, service: string): Promise<string[]> {
  const tells = (await systemdVersion(ctx)) >= MIN_VERSION_FOR_TRANSACTIONS;
  const flags = tells ? ['--show-transaction'] : [];
  const { stderr } = await control(ctx, 'stop', socket, service, ...flags);
  return [...stderr.matchAll(/auxiliary job \d+ (\S+)\/stop/g)].flatMap(([, unit]) => unit ?? []);
}

/** systemd refuses to start a socket while its service is active, so that is stopped meanwhile. */
async function runForSocket(
  ctx: Context,
  verb: Verb,
  socket: string,
  service: string,
): Promise<string[]> {
  const stopped = new Set(await readNote(ctx, socket, 'stopped'));
  const active = (await show(ctx, [service], ['ActiveState'])).get(service)?.ActiveState;
  if (mayBeAtLimit(active)) await resetFailed(ctx, [service]);
  if (isUnderWay(active)) {
    await writeNote(ctx, socket, 'stopped', [...stopped.add(service)]);
    for (const unit of await stopBoth(ctx, socket, service)) if (unit !== socket) stopped.add(unit);
    await writeNote(ctx, socket, 'stopped', [...stopped]);
  }
  // What was stopped is started again even if the socket fails, whose error then comes first.
  const errors: unknown[] = [];
  const keep = (error: unknown): void => void errors.push(error);
  await run(ctx, verb, socket).catch(keep);
  for (const unit of stopped) await run(ctx, 'start', unit).catch(keep);
  await removeNotes(ctx, socket, 'stopped');
  if (errors.length > 0) throw errors[0];
  return [socket, ...stopped];
}

/** `active` is the unit's state before. Resolves to the units that it has started, for `watchStart`. */
export async function runJob(
  ctx: Context,
  verb: Verb,
  unit: string,
  active: string | undefined,
): Promise<string[]> {
  if (mayBeAtLimit(active)) await resetFailed(ctx, [unit]);
  const service = verb === 'reload' ? undefined : await serviceOfSocket(ctx, unit);
  if (service) return inTurnFor(ctx, service, () => runForSocket(ctx, verb, unit, service));
  await inTurnFor(ctx, unit, () => run(ctx, verb, unit));
  return [unit];
}

export async function stop(ctx: Context, unit: string): Promise<void> {
  await inTurnFor(ctx, unit, () => control(ctx, 'stop', unit));
}
