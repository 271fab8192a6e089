import type { Data } from '../../core/objects.js';
import { checkOptionValues, checkTaskOptions, type AddOptions } from '../../model/task-options.js';
import type { Task } from '../../model/task.js';
import { TASK_OPTIONS } from '../format/task-options.js';
import type { YamlNode } from '../yaml/nodes.js';
import type { FileScope } from './composition/file-scope.js';
import { readScopeName } from './composition/scope-directives.js';
import { inScope } from './context.js';
import { directiveIn } from './directives.js';
import type { Members } from './error-collector.js';
import type { ValueReader } from './read-value.js';

/**
 * Returns the valid options of a task or of the current scope, and reports the others. For a task
 * that could not be made, only their types are checked.
 */
export function readTaskOptions(
  reader: ValueReader,
  members: Members,
  owner: Task | 'scope' | undefined,
): AddOptions {
  const { errors, scope } = reader.context;
  const options: Data = {};
  for (const [name, node] of members) {
    const field = TASK_OPTIONS[name as keyof AddOptions];
    // A scope cannot wait for one inside it, so it names scopes as the one around it does.
    const value =
      field === 'tasks'
        ? readDependencies(reader, node, name, owner === 'scope' ? scope.parent : scope)
        : reader.constant(node, field, name);
    if (value === undefined || !owner) continue;
    errors.attempt(node, () => {
      if (owner === 'scope') checkOptionValues({ [name]: value });
      else checkTaskOptions(owner, { [name]: value });
      options[name] = value;
    });
  }
  return options;
}

/** The tasks and scopes of an `after` or a `refreshOn`. Scopes are looked for from `from` outwards. */
export function readDependencies(
  reader: ValueReader,
  node: YamlNode,
  name: string,
  from = reader.context.scope,
): (Task | FileScope)[] {
  const { context } = reader;
  return (node.kind === 'list' ? node.items : [node]).flatMap((item): (Task | FileScope)[] => {
    const variable = directiveIn(item, '$var');
    const { owner, value } =
      (variable?.kind === 'scalar' && context.scope.variable(variable.text)) || {};
    // A component is handed what it waits for, as its caller names it.
    if (variable?.kind === 'scalar' && owner?.parent && typeof value === 'object') {
      owner.usedVariables.add(variable.text);
      context.budget.spendOnNode(value);
      return inScope(context, owner.parent, () => readDependencies(reader, value, name));
    }
    const path = directiveIn(item, '$scope');
    const key = path ? undefined : reader.text(directiveIn(item, '$ref') ?? item, name);
    const found = path ? readScopeName(reader, path, from) : key && context.refer(key, item);
    return found ? [found] : [];
  });
}
