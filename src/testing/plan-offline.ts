import { toTrueupError, TrueupError } from '../core/errors.js';
import { getKey, hide, isNil, isObject, isPlainObject } from '../core/objects.js';
import { suggest } from '../core/text.js';
import { checkStack, previewOf, REFUSE_APPLY } from '../engine/api.js';
import { checkRunOptions, planOptionsOf, type RunOptions } from '../engine/options.js';
import { InventoryView } from '../engine/ownership/inventory-view.js';
import { UnfetchedContent } from '../engine/policy/unknown.js';
import type { Connections } from '../engine/run/connections.js';
import { Reporter } from '../engine/run/reporter.js';
import { withRun } from '../engine/run/run.js';
import type { Plan } from '../engine/types.js';
import { buildGraph, type Graph, type Node } from '../graph/graph.js';
import {
  CHECK_PLAN,
  DESCRIBE_DELETION,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  IS_SAME_OBJECT,
  READ_MARKER,
} from '../model/ownership.js';
import { MAY_CREATE } from '../model/scheduling.js';
import type { Stack } from '../model/stack.js';
import { classOf, schemaOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { isOwnOutput } from '../values/output.js';
import type { Content } from '../values/resource.js';
import { MemoryInventory } from './memory-inventory.js';

/** By task key, what `find` would return. A task that is not here has no object. */
export type FoundObjects = Readonly<Record<string, object | undefined>>;

/** The hooks that may read, or that go by what such a hook has left in the task. */
const READING_HOOKS = [
  ...['locate', 'checkChanges', 'checkDelete', 'findNeeds'],
  ...[CHECK_PLAN, FIND_BLOCKERS, FIND_HOLDINGS, IS_SAME_OBJECT],
  ...[DESCRIBE_DELETION, MAY_CREATE, READ_MARKER],
];

/**
 * Plans a stack against the objects in `found`, which count as its own, and runs its policies. It
 * reaches no system and no inventory. The plan cannot be applied or saved.
 */
export async function planOffline(
  stack: Stack,
  found: FoundObjects = {},
  options: RunOptions = {},
): Promise<Plan> {
  checkStack(stack, 'planOffline');
  checkRunOptions(options);
  const declared = buildGraph(stack);
  checkFound(declared, found);
  const graph = withStandIns(declared, found);
  const planOptions = planOptionsOf(stack, options);
  const inventory = await InventoryView.read(new MemoryInventory(), stack.name);
  const reporter = new Reporter(options, true);
  const setup = {
    stack,
    graph,
    planOptions,
    options,
    reporter,
    inventory,
    pinned: new NoFetching(),
  };
  try {
    const plan = await withRun(setup, (run) => {
      run.otherOutputs.assume();
      cutOff(run.connections);
      return previewOf(run);
    });
    hide(plan, REFUSE_APPLY, refuseUse);
    hide(plan, 'serialize', refuseUse);
    return plan;
  } catch (error) {
    throw reporter.redactor.error(toTrueupError(error));
  } finally {
    reporter.close();
  }
}

function checkFound({ byKey }: Graph, found: unknown): void {
  if (!isPlainObject(found)) {
    throw new TrueupError('INVALID_OPTION', 'planOffline takes the found objects by task key.', {
      hint: "Write planOffline(stack, { 'host.File//etc/motd': { contents: 'Hello' } }).",
    });
  }
  for (const [key, object] of Object.entries(found)) {
    if (!byKey.has(key)) {
      const named = [...byKey.values()].filter(({ task }) => task.name === key);
      throw new TrueupError(
        'NOT_IN_STACK',
        `planOffline was given ${key}, and no task has that key.`,
        {
          hint: named[0] ? `Did you mean ${named[0].key}?` : suggest(key, byKey.keys()),
        },
      );
    }
    if (isNil(object) || (isObject(object) && !(object instanceof Promise))) continue;
    throw new TrueupError('INVALID_VALUE', 'What planOffline was given for it is not found data.', {
      task: key,
      hint: "Give the object's fields as find returns them, or leave the key out if it is missing.",
    });
  }
}

/**
 * Puts a stand-in in the place of each task of a new graph. A stand-in needs no connection, so it
 * waits for none. The declared tasks are left as they are.
 */
function withStandIns(graph: Graph, found: FoundObjects): Graph {
  const nodes = new Map<object, Node>();
  for (const node of graph.nodes) {
    const task = standInFor(node.task, getKey(found, node.key));
    nodes.set(task, Object.assign(node, { task, via: undefined }));
  }
  return { ...graph, nodeOf: (task) => nodes.get(task) ?? graph.nodeOf(task) };
}

/** Its hooks are its own properties, so that the copies which a run makes of it have them too. */
function standInFor(task: Task, object: unknown): Task {
  const Class = classOf(task) as new () => Task;
  const standIn = Object.defineProperties(new Class(), Object.getOwnPropertyDescriptors(task));
  for (const { name } of schemaOf(Class).assigned)
    if (isOwnOutput(Reflect.get(task, name), task, name)) Reflect.set(standIn, name, undefined);
  for (const hook of READING_HOOKS) if (hook in task) Reflect.set(standIn, hook, undefined);
  return Object.assign(standIn, { find: async () => object, isMarked: () => true });
}

/** A run asks this for each download and each lazy resource, before it reads one. */
class NoFetching extends WeakMap<Content, Content> {
  override get(content: Content): Content {
    return new UnfetchedContent(content.origin ? content.measure() : undefined);
  }
}

/** No stand-in asks for a connection. Should anything else, it gets none, and none is made. */
function cutOff(connections: Connections): void {
  const refuse = (): never => {
    throw new TrueupError('NO_CONNECTION', 'An offline plan uses no connection.');
  };
  connections.resolve = connections.waiting.open = refuse;
  connections.waiting.waitOf = () => undefined;
}

function refuseUse(): never {
  throw new TrueupError('INVALID_PLAN', 'An offline plan cannot be applied or saved.', {
    hint: 'It has read nothing. Make one with plan().',
  });
}
