import { TrueupError } from '../core/errors.js';
import { siteOf } from '../core/site.js';
import { labelOf } from '../model/declare.js';
import type { Stack } from '../model/stack.js';
import type { Task } from '../model/task.js';
import { visitTasks } from '../values/scan.js';

/** An error for each named output that refers to a task outside the stack. */
export function strayOutputs(stack: Stack): TrueupError[] {
  return stack.outputs.flatMap(({ name, value, trace }) => {
    let stray: Task | undefined;
    visitTasks(value, name, (task) => {
      if (stack.keyOf(task as Task) === undefined) stray ??= task as Task;
    });
    if (!stray) return [];
    const detail = `The output ${name} refers to ${labelOf(stray)}, which is not in the stack.`;
    return new TrueupError('NOT_IN_STACK', detail, {
      site: siteOf(trace),
      hint: 'Add it with stack.add().',
    });
  });
}
