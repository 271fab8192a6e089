import type { ImpliedOptions } from '../model/scheduling.js';
import { checkTaskOptions, listOf, mayWrite, type AppliedOptions } from '../model/task-options.js';
import type { Task } from '../model/task.js';

/** The options of `stack.add` together with those that the task's fields ask for. */
export function withImpliedOptions(
  task: Task,
  given: AppliedOptions,
  { shared, lookupOnly, protect, replace, ignore = [], refreshOn = [] }: ImpliedOptions,
): AppliedOptions {
  const options: AppliedOptions = {
    ...given,
    ...(lookupOnly && mayWrite(given.lifecycle ?? 'Sync') && { lifecycle: 'ExistsAndValidates' }),
    ...(shared && { adopt: false }),
    ...(protect !== undefined && { protect: protect || (given.protect ?? false) }),
    ...(replace !== undefined && { replace: replace ? (given.replace ?? replace) : undefined }),
    ...(refreshOn.length > 0 && {
      refreshOn: [...listOf(given.refreshOn), ...(refreshOn as Task[])],
    }),
    ...(ignore.length > 0 && { ignore: [...(given.ignore ?? []), ...ignore] }),
  };
  checkTaskOptions(task, options);
  return options;
}
