import { checkOptionNames } from '../core/options.js';
import type { Stack } from '../model/stack.js';
import { checkStack, dryRun } from './api.js';
import { checkRunOptions, planOptionsOf, type RunOptions } from './options.js';
import type { Status } from './status/types.js';

const NAMES = [
  'target',
  'scope',
  'exclude',
  'lifecycles',
  'concurrency',
  'timeout',
  'signal',
  'drain',
  'logger',
  'onEvent',
] as const;

/** The options of `status`: those of a run that bear on reading. */
export type StatusOptions = Pick<RunOptions, (typeof NAMES)[number]>;

/** Enough to outlast a throttled request. A system that is down is reported within seconds. */
const MAX_RETRIES = 4;

/**
 * Reads what a stack declares and what it has recorded, and says of each object whether it is as
 * declared and ready. It takes no lock, writes nothing and does not wait. A task that fails is
 * reported with its `error`, and the others are still read.
 */
export async function status(stack: Stack, options: StatusOptions = {}): Promise<Status> {
  checkStack(stack, 'status');
  checkOptionNames('status', options, NAMES);
  checkRunOptions(options);
  const scope = planOptionsOf(stack, options);
  // With no tasks to select, the patterns select among the recorded objects.
  const runOptions =
    stack.tasks.length > 0 ? options : { ...options, target: undefined, exclude: undefined };
  // Loaded here, since every program that imports the library loads this module.
  const { readStatus } = await import('./status/read-status.js');
  return dryRun(stack, runOptions, (run) => readStatus(run, scope), { maxRetries: MAX_RETRIES });
}
