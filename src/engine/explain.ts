import { TrueupError } from '../core/errors.js';
import type { Stack } from '../model/stack.js';
import { checkBooleans } from '../model/task-options.js';
import { checkStack, dryRun } from './api.js';
import type { Explanation } from './explanation.js';
import type { RunOptions, Selector } from './options.js';

/** The options of `explain`: those of the plan that it explains, and one more. */
export interface ExplainOptions extends Omit<RunOptions, 'destroy'> {
  /** Also show one-line text that no plan shows. It may be a secret that nobody has marked. */
  readonly reveal?: boolean | undefined;
}

/**
 * Plans the stack, and says why the plan does what it does to one task, or to an object that is no
 * longer declared. It writes nothing. If the plan fails after the task was read, it still resolves,
 * with the `error`.
 */
export async function explain(
  stack: Stack,
  task: Selector,
  options: ExplainOptions = {},
): Promise<Explanation> {
  checkStack(stack, 'explain');
  checkBooleans(options, ['reveal']);
  const { reveal = false, ...runOptions } = options;
  // Loaded here, since every program that imports the library loads this module.
  const { explainRun } = await import('./explain/explain-run.js');
  return dryRun(stack, runOptions, async (run) => {
    if (run.planOptions.destroy)
      throw new TrueupError('INVALID_OPTION', 'explain has no option destroy.');
    return explainRun(run, task, reveal);
  });
}
