import { checkOptionNames } from '../core/options.js';
import { breakLock } from '../inventory/lock.js';
import { storeOf } from '../inventory/project.js';
import type { Stack } from '../model/stack.js';
import { checkStack } from './api.js';

/** The options of `unlock`. */
export interface UnlockOptions {
  /** Asked with a description of the holder. The lock stays unless it agrees. */
  readonly confirm?: (holder: string) => boolean | Promise<boolean>;
}

/**
 * Removes a stack's lock. A holder that is still running stops before its next write.
 * Resolves to a description of the holder, or to undefined if no lock was removed.
 */
export async function unlock(
  stack: Stack,
  options: UnlockOptions = {},
): Promise<string | undefined> {
  checkStack(stack, 'unlock');
  checkOptionNames('unlock', options, ['confirm']);
  return breakLock(storeOf(stack), stack.name, options.confirm ?? (() => true));
}
