// Protection belongs to an object, so it holds against every task that names that object.
import { TrueupError } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import type { Node } from '../../../graph/graph.js';
import { textOfKey } from '../../../inventory/entry.js';
import { objectKeyOf } from '../../../inventory/stored-tasks.js';
import type { Task } from '../../../model/task.js';
import type { Existing } from '../../observe/observation.js';
import { resolveUnread } from '../../observe/resolve-task.js';
import type { Run } from '../../run/run.js';
import { recordOf } from '../bookkeeping.js';

const indexes = new WeakMap<Run['graph'], Map<string, Node[]>>();

const nameOf = (instance: Task, { connection }: Node): string =>
  `${connection} ${textOfKey({ ...objectKeyOf(instance), id: undefined })}`;

/** By the name of its object, the tasks with `protect: true`. */
function protectingTasks(run: Run): Map<string, Node[]> {
  const known = indexes.get(run.graph);
  if (known) return known;
  const index = new Map<string, Node[]>();
  for (const node of run.graph.nodes) {
    const instance = node.options.protect && resolveUnread(run, node);
    if (instance) addTo(index, nameOf(instance, node), node);
  }
  indexes.set(run.graph, index);
  return index;
}

/** For a declared task that deletes or replaces its object. The other task need not be in the run. */
export function refuseIfAnotherProtects(run: Run, observation: Existing): void {
  const { inventory, matcher } = run;
  const { key, node, instance } = observation;
  const entry = { ...recordOf(run, observation).contents, slot: inventory.slotOf(key) ?? -1 };
  const [recorded] = node.options.protect === false ? [] : matcher.protectorsOf(entry);
  const protector =
    protectingTasks(run)
      .get(nameOf(instance, node))
      ?.find((other) => other !== node)?.key ?? recorded?.task;
  if (protector === undefined) return;
  const verb = node.options.absent ? 'deleted' : 'replaced';
  throw new TrueupError('PROTECTED', `It is protected as ${protector}, so it cannot be ${verb}.`, {
    hint: 'If that is meant, apply that task once with { protect: false }.',
  });
}
