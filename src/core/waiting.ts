import { inspect } from 'node:util';
import { formatDuration, milliseconds, type Duration } from './duration.js';
import { codeOf, TrueupError } from './errors.js';
import { abortable, backoff, onAbort, sleep, startTimer } from './timers.js';

interface Polling {
  /** The pause between reads. By default it grows from 50 ms to 2 s. */
  readonly interval?: Duration;
  /** In a hook, pass `ctx.signal`, which carries the task's deadline. */
  readonly signal?: AbortSignal;
}

/** The options of `waitFor`. */
export interface WaitForOptions<T> extends Polling {
  /** By default, any truthy value ends the wait. */
  readonly until?: (value: T) => boolean;
  /** The default is ten minutes, or no limit of its own if there is a `signal`. */
  readonly timeout?: Duration;
}

/** The options of `holdsFor`. */
export interface HoldsForOptions<T> extends Polling {
  /** By default, every value must be truthy. */
  readonly that?: (value: T) => boolean;
  readonly duration: Duration;
}

// Strings are not truncated: a run can mask a secret in this text only if it is whole.
const describe = (value: unknown): string =>
  inspect(value, { breakLength: Infinity, maxStringLength: null });

const pauseAfter = (attempt: number, { interval }: Polling): number =>
  interval === undefined ? backoff(attempt, 50, 2000) : milliseconds(interval, 'interval');

/**
 * Reads until a condition holds, and returns the value that met it. The first read is at once.
 * `what` completes "waiting for …". Rejects with `TIMEOUT`, which tells the last value seen.
 */
export async function waitFor<T>(
  what: string,
  read: () => T | Promise<T>,
  options: WaitForOptions<T> = {},
): Promise<T> {
  const { until = Boolean, signal, timeout = signal ? Infinity : '10m' } = options;
  const started = performance.now();
  const over = new AbortController();
  const timer = startTimer(milliseconds(timeout, 'timeout'), () => over.abort());
  const stopListening = onAbort(signal, () => over.abort());
  let last: { value: T } | undefined;
  try {
    for (let attempt = 1; ; attempt++) {
      last = { value: await abortable(Promise.resolve(read()), over.signal) };
      if (until(last.value)) return last.value;
      await sleep(pauseAfter(attempt, options), over.signal);
    }
  } catch (error) {
    if (!over.signal.aborted) throw error;
    if (signal?.aborted && codeOf(signal.reason) !== 'TIMEOUT') throw signal.reason;
    const seen = last ? `The last value was ${describe(last.value)}.` : 'No read finished.';
    const waited = formatDuration(performance.now() - started);
    throw new TrueupError('TIMEOUT', `Gave up after ${waited} of waiting for ${what}. ${seen}`, {
      hint: 'If it only needs longer, raise the timeout.',
    });
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

/**
 * Reads for the whole of `duration`, and returns the last value. Rejects with `CONDITION_BROKEN`
 * at the first value that fails the condition.
 */
export async function holdsFor<T>(
  what: string,
  read: () => T | Promise<T>,
  options: HoldsForOptions<T>,
): Promise<T> {
  const { that = Boolean, signal } = options;
  const duration = milliseconds(options.duration, 'duration');
  const started = performance.now();
  for (let attempt = 1; ; attempt++) {
    const elapsed = performance.now() - started;
    const value = await abortable(Promise.resolve(read()), signal);
    if (!that(value)) {
      throw new TrueupError(
        'CONDITION_BROKEN',
        `Expected ${what} for ${formatDuration(duration)}, but after ${formatDuration(elapsed)} the value was ${describe(value)}.`,
      );
    }
    if (elapsed >= duration) return value;
    await sleep(Math.min(pauseAfter(attempt, options), duration - elapsed), signal);
  }
}
