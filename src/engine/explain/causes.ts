import { kindOf } from '../../core/brands.js';
import { getKey, isObject, isPlainObject } from '../../core/objects.js';
import { ANY, type Segment } from '../../core/paths.js';
import type { ChangeRecord } from '../../diff/change-set.js';
import type { Node } from '../../graph/graph.js';
import { isOutput, RECIPE } from '../../values/output.js';
import type { TaskResolver } from '../../values/resolve.js';
import { isContent } from '../../values/resource.js';
import { contains, isKnown } from '../../values/scan.js';
import type { Cause } from '../explanation.js';
import { resolveValue } from '../observe/resolve-value.js';
import { createResolver } from '../observe/task-resolver.js';
import type { PlannedTask } from '../plan/planned-task.js';
import type { Run } from '../run/run.js';
import { pick } from '../run/selected-task.js';

/** A run, and the tasks that it has planned. */
interface PlannedRun extends Pick<Run, 'graph' | 'redactor'> {
  readonly planned: ReadonlyMap<Node, PlannedTask>;
  readonly resolver: TaskResolver;
}

/** The changes that lead to a task's own, back to those that nothing else causes. */
export function causesOf(
  run: Pick<Run, 'graph' | 'redactor' | 'pinned' | 'otherOutputs'>,
  planned: ReadonlyMap<Node, PlannedTask>,
  start: PlannedTask,
): Cause[] {
  const all = { ...run, planned, resolver: createResolver(run, (node) => planned.get(node)) };
  const causes: Cause[] = [];
  const reached = new Set([start]);
  for (const task of reached) {
    for (const cause of directCauses(all, task)) {
      causes.push(cause);
      const other = plannedAs(all, run.graph.byKey.get(cause.task));
      if (other?.action) reached.add(other);
    }
  }
  return causes;
}

const plannedAs = ({ planned }: PlannedRun, node: Node | undefined): PlannedTask | undefined =>
  node && planned.get(node);

function directCauses(run: PlannedRun, task: PlannedTask): Cause[] {
  const { observation, changes, refreshedBy } = task;
  // An object that was looked for and not found has to be created, whatever happens upstream.
  if (!observation.actual && observation.unread !== 'unknown') return [];
  const paths = new Map<string, Set<string>>(refreshedBy.map((key) => [key, new Set()]));
  for (const change of changes?.records ?? []) {
    const path = run.redactor.text(change.shown.path);
    for (const { key } of sourcesOf(run, observation.node, change))
      paths.set(key, (paths.get(key) ?? new Set<string>()).add(path));
  }
  return Array.from(paths, ([key, affected]) => ({
    task: key,
    action: plannedAs(run, run.graph.byKey.get(key))?.action ?? 'none',
    affects: observation.key,
    paths: [...affected],
    refreshes: refreshedBy.includes(key),
  }));
}

/** The changing tasks from which a changed leaf gets a value that it did not have before. */
function sourcesOf(run: PlannedRun, node: Node, change: ChangeRecord): Node[] {
  if (change.removal) return [];
  const sources: Node[] = [];
  const collect = (found: object): boolean => {
    const recipe = isOutput(found) ? found[RECIPE]() : undefined;
    if (recipe && 'inputs' in recipe) return contains(recipe.inputs, collect);
    const task = recipe?.task ?? (kindOf(found) === 'task' ? found : undefined);
    const other = task && run.graph.nodeOf(task);
    const action = plannedAs(run, other)?.action;
    if (!other || !action || other === node) return false;
    const isNew = action === 'create' || action === 'replace';
    const isDerived = recipe !== undefined && 'derive' in recipe && action === 'update';
    if (isNew || isDerived || isPending(run, found)) sources.push(other);
    return false;
  };
  const declared = declaredAt(node.task, change.segments);
  contains(declared, collect);
  if (!isContent(declared) || isKnown(change.shown.expected)) return sources;
  // A lazy resource does not say which task it waits for, so any changing dependency may be the one.
  return pick(run.planned, node.dependencies).flatMap(({ action, observation }) =>
    action ? observation.node : [],
  );
}

const isPending = ({ resolver }: PlannedRun, value: object): boolean =>
  !isKnown(resolveValue('value', value, resolver).resolved.values);

/** The declared value at a path, or as far along the path as plain data goes. */
function declaredAt(task: object, [field, ...rest]: readonly Segment[]): unknown {
  let value = getKey(task, String(field));
  for (const key of rest) {
    const isPlain = Array.isArray(value) || (isPlainObject(value) && !kindOf(value));
    if (key === ANY || !isPlain || !isObject(value) || !Object.hasOwn(value, key)) break;
    value = getKey(value, key);
  }
  return value;
}
