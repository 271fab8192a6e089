// `systemctl start` succeeds once a simple service is forked, so a unit is watched for a moment after.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../../../src/index.js';
import { unitError, whyDied, whyInactive } from './start-errors.js';
import { inTurnFor, show, type Properties } from '../systemctl.js';

/** How many milliseconds a process has to last. */
const WATCH_TIME = 1000;

const PROPERTIES = [
  ...['ActiveState', 'SubState', 'Job', 'Result', 'NRestarts', 'ExecMainStatus'],
  ...['Type', 'RemainAfterExit', 'ConditionResult', 'ConditionTimestampMonotonic'],
];

interface Watch {
  readonly units: readonly string[];
  readonly startedAt: number;
  /** By unit, what was seen at once, and at the end. */
  first?: ReadonlyMap<string, Properties>;
  last?: ReadonlyMap<string, Properties>;
}

export const isBetweenCrashes = ({ SubState }: Properties): boolean =>
  SubState?.startsWith('auto-restart') ?? false;

function hasDied(first: Properties, last: Properties): boolean {
  if (isBetweenCrashes(last) || Number(last.NRestarts) > Number(first.NRestarts)) return true;
  const hasFailed = !['success', 'exec-condition', undefined].includes(last.Result);
  return last.ActiveState === 'failed' || (last.ActiveState === 'deactivating' && hasFailed);
}

/** With a job, something else is restarting it. */
const isInactive = ({ ActiveState, Job }: Properties): boolean =>
  ActiveState === 'inactive' && !Job;

/** Only a service with a process can die. The others are not waited for. */
async function look(ctx: Context, watches: readonly Watch[]): Promise<void> {
  const first = await show(ctx, [...new Set(watches.flatMap(({ units }) => units))], PROPERTIES);
  const alive = [...first].flatMap(([unit, { SubState }]) =>
    unit.endsWith('.service') && SubState === 'running' ? unit : [],
  );
  const end = Math.max(...watches.map(({ startedAt }) => startedAt)) + WATCH_TIME;
  if (alive.length > 0) await sleep(Math.max(0, end - performance.now()));
  const last = new Map([...first, ...(await show(ctx, alive, PROPERTIES))]);
  for (const watch of watches) Object.assign(watch, { first, last });
}

/**
 * Throws if one of the units dies just after its start, or if `mustRun` ends in any way. Tasks that
 * ask at about the same time share the wait, and others go on meanwhile.
 */
export async function watchStart(
  ctx: Context,
  units: readonly string[],
  mustRun?: string,
): Promise<void> {
  const watch: Watch = { units, startedAt: performance.now() };
  await ctx.batch('host watch starts', watch, (watches) => look(ctx, watches));
  for (const unit of units) {
    const [first = {}, last = {}] = [watch.first?.get(unit), watch.last?.get(unit)];
    if (hasDied(first, last)) throw await unitError(ctx, unit, () => whyDied(unit, last));
    if (unit !== mustRun || !isInactive(last)) continue;
    // The task of its socket may have stopped it for a moment.
    const again = await inTurnFor(ctx, unit, () => show(ctx, [unit], PROPERTIES));
    if (isInactive(again.get(unit) ?? {}))
      throw await unitError(ctx, unit, (journal) => whyInactive(unit, last, journal));
  }
}
