import { setMaxListeners } from 'node:events';
import { milliseconds } from '../core/duration.js';
import { messageOf, toTrueupError, TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { abortable, onAbort } from '../core/timers.js';
import type { Stack } from '../model/stack.js';
import { checkBooleans } from '../model/task-options.js';
import { checkStack } from '../engine/api.js';
import { checkRunOptions } from '../engine/options.js';
import { Replica } from './election.js';
import { Supervisor } from './supervisor.js';
import { logWatchEvent } from './log.js';
import { RUN_OPTIONS, type WatchEvent, type WatchOptions } from './types.js';
import { StackVersion } from './stack-version.js';

const OWN_OPTIONS = ['interval', 'dryRun', 'lease', 'updates', 'onEvent'];

const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

function positive(duration: WatchOptions['interval'], name: string): number | undefined {
  const ms = duration === undefined ? undefined : milliseconds(duration, name);
  if (ms === 0) throw invalid(`${name} cannot be zero.`, 'Give a length of time, such as 30s.');
  return ms;
}

function checkStacks(stacks: readonly Stack[]): void {
  if (stacks.length === 0) throw invalid('watch needs at least one stack.');
  for (const stack of stacks) checkStack(stack, 'watch');
  const names = stacks.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined)
    throw invalid(`Two of the stacks are named ${repeated}.`, 'Give each a name of its own.');
}

/**
 * Keeps stacks true, or with `dryRun` reports their drift, until `signal` or `drain` aborts. It
 * rejects only if it cannot start, or if a listener or `updates` throws: all else is an event.
 */
export async function watch(
  stackOrStacks: Stack | readonly Stack[],
  options: WatchOptions = {},
): Promise<void> {
  const stacks = [stackOrStacks].flat();
  checkStacks(stacks);
  checkOptionNames('watch', options, [...RUN_OPTIONS, ...OWN_OPTIONS]);
  checkBooleans(options, ['dryRun']);
  const { interval, lease, dryRun = false, updates, onEvent, logger, ...perPass } = options;
  checkRunOptions(perPass);
  const timing = {
    interval: positive(interval, 'interval') ?? 60_000,
    lease: positive(lease, 'lease'),
  };
  const versions = stacks.map((stack) => new StackVersion(stack, perPass));

  const [draining, aborting] = [new AbortController(), new AbortController()];
  setMaxListeners(0, draining.signal, aborting.signal);
  let failure: TrueupError | undefined;
  const fail = (error: unknown): void => {
    failure ??= toTrueupError(error);
    draining.abort();
  };
  const emit = (event: WatchEvent): void => {
    try {
      if (logger) logWatchEvent(logger, event);
      onEvent?.(event);
    } catch (cause) {
      fail(
        new TrueupError('CANCELLED', `An event listener failed: ${messageOf(cause)}`, { cause }),
      );
    }
  };
  const shared = {
    ...timing,
    dryRun,
    replica: new Replica(),
    options: { ...perPass, drain: draining.signal, signal: aborting.signal },
  };
  const supervisors = new Map(
    versions.map((version) => {
      const stack = version.stack.name;
      return [
        stack,
        new Supervisor(version, { ...shared, emit: (event) => emit({ ...event, stack }) }),
      ];
    }),
  );
  const update = (stack: Stack): void => {
    checkStack(stack, 'updates');
    try {
      const supervisor = supervisors.get(stack.name);
      if (!supervisor)
        throw invalid(`No stack named ${stack.name} is watched.`, 'Start the watch anew.');
      supervisor.update(new StackVersion(stack, perPass));
      emit({ type: 'update', stack: stack.name });
    } catch (error) {
      emit({ type: 'update', stack: stack.name, error: toTrueupError(error) });
    }
  };

  const unsubscribe = [
    onAbort(options.drain, () => draining.abort()),
    onAbort(options.signal, () => [draining, aborting].forEach((one) => one.abort())),
  ];
  const running = [...supervisors.values()].map((supervisor) => supervisor.run());
  if (updates) running.push(consume(updates, update, draining.signal));
  await Promise.all(running.map((one) => one.catch(fail)));
  for (const stopListening of unsubscribe) stopListening();
  if (failure) throw failure;
}

/** Reads `source` until `stop` aborts. An iterator cannot be interrupted, so it is then abandoned. */
async function consume<T>(
  source: AsyncIterable<T>,
  take: (item: T) => void,
  stop: AbortSignal,
): Promise<void> {
  const all = async (): Promise<void> => {
    for await (const item of source) {
      if (stop.aborted) return;
      take(item);
    }
  };
  try {
    await abortable(all(), stop);
  } catch (error) {
    if (!stop.aborted) throw error;
  }
}
