import { makeTable } from '../../core/field-table.js';
import { DECLARED_OPTIONS, optionsOfConnection } from '../../model/connections/connection.js';
import type { Stack } from '../../model/stack.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Graph } from '../../graph/graph.js';
import { ANY_TYPE } from '../../values/field.js';
import { declaredSecrets } from '../../values/resolve.js';
import type { Redactor } from './redactor.js';

type Source = Parameters<typeof declaredSecrets>;

const LOOSE_VALUE = makeTable('value', new Map([['value', { type: ANY_TYPE }]]));

/** What holds a secret, so that each pass of a watch need not go through the whole stack. */
const holders = new WeakMap<Graph, readonly Source[]>();

/**
 * Learns every secret that the stack declares. A program may print that of a task which the run
 * leaves out, ignores or has not reached, as when it reads a file that the task once wrote.
 */
export function learnDeclaredSecrets(redactor: Redactor, stack: Stack, graph: Graph): void {
  redactor.learn(process.env.TRUEUP_KEY?.trim());
  const holding: Source[] = [];
  for (const source of holders.get(graph) ?? sourcesOf(stack, graph)) {
    const found = declaredSecrets(...source);
    if (found.secrets.length === 0) continue;
    holding.push(source);
    redactor.learnResolved(found);
    redactor.learn(found.secrets, true);
  }
  holders.set(graph, holding);
}

function* sourcesOf(stack: Stack, { nodes }: Graph): Iterable<Source> {
  const { outputs, connections, waitingConnections } = stack;
  for (const one of waitingConnections) yield [LOOSE_VALUE, { value: one.deferredOptions() }];
  for (const { task } of nodes) yield [schemaOf(classOf(task)).table, task];
  for (const { value } of outputs) yield [LOOSE_VALUE, { value }];
  for (const one of connections)
    yield [
      LOOSE_VALUE,
      { value: (Reflect.get(one, DECLARED_OPTIONS) as unknown) ?? optionsOfConnection(one) },
    ];
}
