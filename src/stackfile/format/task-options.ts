import type { Field } from '../../core/field-types.js';
import { LIFECYCLES, type AddOptions } from '../../model/task-options.js';
import { t } from '../../values/types.js';
import { FLAG, TEXT } from './fields.js';

export { LOOKUP_OPTIONS, SCOPE_OPTIONS } from '../../model/scopes/defaults.js';

/** The type of each option of `stack.add` in a file. `tasks` is a task key or a `$scope`, or a list of them. */
export const TASK_OPTIONS: Readonly<Record<keyof AddOptions, Field | 'tasks'>> = {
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
