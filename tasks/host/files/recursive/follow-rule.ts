import type { Context, Task } from '../../../../src/index.js';
import { lazily } from '../../system/lazily.js';
import { declaredBeside } from './declared-paths.js';
import { ruleAbove } from './rules.js';

const newPaths = lazily(() => import('./new-paths.js'));

/** For a task that has created its path: gives that what a recursive directory above it asks. */
export async function followRuleAbove(ctx: Context, task: Task, real: string): Promise<void> {
  const declared = declaredBeside(task);
  const rule = declared && ruleAbove(real, declared);
  if (rule) await (await newPaths()).applyToPath(ctx, rule, real);
}
