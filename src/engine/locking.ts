import { milliseconds } from '../core/duration.js';
import { messageOf } from '../core/errors.js';
import { Lock } from '../inventory/lock.js';
import { storeOf } from '../inventory/project.js';
import type { Stack } from '../model/stack.js';
import type { RunOptions } from './options.js';
import { Recorder } from './ownership/recorder.js';
import type { Reporter } from './run/reporter.js';

/** Takes the stack's lock, reads the inventory, and gives `work` the recorder for it. */
export async function withLock<T>(
  stack: Stack,
  { lockTimeout = 0 }: RunOptions,
  reporter: Reporter,
  work: (recorder: Recorder) => Promise<T>,
): Promise<T> {
  const store = storeOf(stack);
  const lock = await Lock.acquire(store, stack.name, {
    timeout: milliseconds(lockTimeout),
    signal: reporter.draining,
    onWait: (holder) =>
      reporter.emit({ type: 'waiting', reason: `the stack is locked by ${holder}` }),
    onLost: (error) => reporter.abort(error),
  });
  try {
    return await work(await Recorder.open(stack, store, lock));
  } finally {
    await lock
      .release()
      .catch((error) => reporter.notice(`The lock stays until it expires. ${messageOf(error)}`));
  }
}
