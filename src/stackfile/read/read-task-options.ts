import type { Field } from '../../core/field-types.js';
import type { Data } from '../../core/objects.js';
import { checkTaskOptions, LIFECYCLES, type TaskOptions } from '../../model/task-options.js';
import type { Task } from '../../model/task.js';
import { t } from '../../values/types.js';
import { directiveIn } from './directives.js';
import type { Members } from './error-collector.js';
import type { ValueReader } from './read-value.js';
import { FLAG, TEXT } from './context.js';

/** How a file spells each option of `stack.add`. `tasks` is one key, or a list of keys. */
export const TASK_OPTIONS: Readonly<Record<keyof TaskOptions, Field | 'tasks'>> = {
  lifecycle: { type: t.enum(LIFECYCLES) },
  after: 'tasks',
  refreshOn: 'tasks',
  ignore: { type: t.list(t.string) },
  replace: { type: t.enum(['deleteFirst', 'createFirst']) },
  absent: FLAG,
  adopt: FLAG,
  protect: FLAG,
  renamedFrom: TEXT,
  timeout: { type: t.duration },
  connection: TEXT,
};

/** Those of the options that are valid. With no task, only their spelling is checked. */
export function readTaskOptions(reader: ValueReader, members: Members, task?: Task): TaskOptions {
  const { scope } = reader;
  const options: Data = {};
  for (const [name, node] of members) {
    const field = TASK_OPTIONS[name as keyof TaskOptions];
    const value =
      field !== 'tasks'
        ? reader.fixed(node, field, name)
        : (node.kind === 'list' ? node.items : [node]).flatMap((item) => {
            const key = reader.text(directiveIn(item, '$ref') ?? item, name);
            return (key && scope.refer(key, item)) || [];
          });
    if (value === undefined || !task) continue;
    scope.mistakes.attempt(node, () => {
      checkTaskOptions(task, { [name]: value });
      options[name] = value;
    });
  }
  return options;
}
