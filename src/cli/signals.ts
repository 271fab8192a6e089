import { constants } from 'node:os';
import type { Terminal } from './terminal.js';

/**
 * The first SIGINT or SIGTERM aborts the returned signal. The second ends the process at once, by
 * `process.exit`, on which the packs kill the programs that they are running.
 */
export function drainOnSignal(terminal: Terminal): AbortSignal {
  const drain = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (drain.signal.aborted) {
        terminal.stopProgress();
        process.exit(128 + constants.signals[name]);
      }
      terminal.logger.warn(
        'Stopping: running tasks finish, and no more start. Interrupt again to stop at once.',
      );
      drain.abort();
    });
  }
  return drain.signal;
}
