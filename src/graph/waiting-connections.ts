import { TrueupError, type ErrorCode } from '../core/errors.js';
import { siteOf } from '../core/site.js';
import { isLookup, isLookupOnly, labelOf } from '../model/declare.js';
import { isScope, liesIn, PLACE } from '../model/scopes/place.js';
import { listOf } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import type { WaitingConnection } from '../model/connections/waiting-connection.js';
import { isOutput, RECIPE } from '../values/output.js';
import { contains, visitTasks } from '../values/scan.js';
import type { ConnectionNode, Graph, Node } from './node.js';

/** Finds what a connection waits for, and marks that and its own tasks. Throws if it cannot be had. */
export function linkConnection(
  graph: Pick<Graph, 'nodes' | 'nodeOf'>,
  declared: WaitingConnection,
  own: readonly Node[],
): ConnectionNode {
  const refuse = (code: ErrorCode, detail: string, hint: string): TrueupError =>
    new TrueupError(code, `The connection ${declared.key} ${detail}.`, {
      hint,
      site: siteOf(declared.trace),
    });
  const find = (task: object): Node => {
    const node = graph.nodeOf(task);
    if (node) return node;
    const detail = `waits for ${labelOf(task as Task)}, which is not in the stack`;
    throw refuse('NOT_IN_STACK', detail, 'Add it with stack.add().');
  };
  const after = listOf(declared.after).flatMap((one) =>
    isScope(one)
      ? graph.nodes.filter(
          ({ connection, sources, options }) =>
            connection !== declared.name &&
            !options.absent &&
            sources.some(({ place }) => liesIn(place, one[PLACE])),
        )
      : find(one),
  );
  const needs = new Set(after);
  const options = declared.deferredOptions();
  visitTasks(options, 'options', (task) => needs.add(find(task)));
  const once = onceOutputIn(options);
  if (once !== undefined)
    throw refuse(
      'INVALID_VALUE',
      `is made in every run, so it cannot take ${once}, which is returned only once`,
      'Have a task keep the value, as a file does, and take it from there.',
    );
  const connection = { declared, after: [...new Set(after)], needs: [...needs] };
  for (const node of after) node.isAwaited = true;
  for (const node of own) node.via = connection;
  return connection;
}

function onceOutputIn(value: unknown): string | undefined {
  let found: string | undefined;
  contains(value, (one) => {
    const recipe = isOutput(one) && one[RECIPE]();
    if (recipe && 'inputs' in recipe) found = onceOutputIn(recipe.inputs);
    else if (recipe && 'field' in recipe && !isLookup(recipe.task) && !isLookupOnly(recipe.task)) {
      const { task, field } = recipe;
      if (schemaOf(classOf(task)).once.includes(field))
        found = `${field} of ${labelOf(task as Task)}`;
    }
    return found !== undefined;
  });
  return found;
}
