import type { Data } from '../../core/objects.js';
import { checkTaskOptions, type TaskOptions } from '../../model/task-options.js';
import type { Task } from '../../model/task.js';
import { directiveIn } from './directives.js';
import type { Members } from './error-collector.js';
import type { ValueReader } from './read-value.js';
import { TASK_OPTIONS } from '../format/task-options.js';

/** Returns the valid options, and reports the others. Without a task, only their types are checked. */
export function readTaskOptions(reader: ValueReader, members: Members, task?: Task): TaskOptions {
  const { context } = reader;
  const options: Data = {};
  for (const [name, node] of members) {
    const field = TASK_OPTIONS[name as keyof TaskOptions];
    const value =
      field !== 'tasks'
        ? reader.constant(node, field, name)
        : (node.kind === 'list' ? node.items : [node]).flatMap((item) => {
            const key = reader.text(directiveIn(item, '$ref') ?? item, name);
            return (key && context.refer(key, item)) || [];
          });
    if (value === undefined || !task) continue;
    context.errors.attempt(node, () => {
      checkTaskOptions(task, { [name]: value });
      options[name] = value;
    });
  }
  return options;
}
