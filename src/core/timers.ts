import { formatDuration } from './duration.js';

/** How many milliseconds the end of a run waits for a connection to close, or a store to unlock. */
export const CLEANUP_TIMEOUT = 5000;

/** The longest delay that `setTimeout` takes. Node fires a longer timer at once. */
const LONGEST_DELAY = 2 ** 31 - 1;

export const startTimer = (ms: number, fire: () => void): NodeJS.Timeout =>
  setTimeout(fire, Math.min(ms, LONGEST_DELAY));

/** Settles as `promise` does, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Settles as `promise` does, or rejects after `ms`. The work behind it is abandoned, not stopped. */
export function withTimeout<T>(promise: Promise<T>, ms: number): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => {
    timer = startTimer(ms, () => reject(new Error(`it gave no answer in ${formatDuration(ms)}`)));
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await abortable(new Promise<void>((resolve) => (timer = startTimer(ms, resolve))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Calls `listener` when the signal aborts, or now if it has. Returns a function that stops
 * listening.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  signal?.addEventListener('abort', listener, { once: true });
  return () => signal?.removeEventListener('abort', listener);
}

/** The pause after `attempt` tries: it doubles up to `longest`, and its upper half is random. */
export function backoff(attempt: number, first = 100, longest = 10_000): number {
  const ceiling = Math.min(longest, first * 2 ** (attempt - 1));
  return ceiling / 2 + (Math.random() * ceiling) / 2;
}
