import { kindOf } from '../core/brands.js';
import { getKey, isObject, isPlainObject } from '../core/objects.js';
import { ANY, type Segment } from '../core/paths.js';
import type { ChangeRecord } from '../diff/change-set.js';
import { isOutput, RECIPE } from '../values/output.js';
import { resolveExpected } from '../values/resolve.js';
import { isContent } from '../values/resource.js';
import { holds, isKnown } from '../values/scan.js';
import type { Cause } from './explanation.js';
import { tableFor } from './outputs.js';
import type { Run } from './run.js';
import type { TaskState } from './task-state.js';
import { worldOf } from './world.js';

/** The changes that lead to a task's own, back to those that nothing else causes. */
export function causesOf(run: Run, start: TaskState): Cause[] {
  const causes: Cause[] = [];
  const reached = new Set([start]);
  for (const state of reached) {
    for (const cause of directCauses(run, state)) {
      causes.push(cause);
      const other = run.stateOf(run.graph.byKey.get(cause.task));
      if (other?.action) reached.add(other);
    }
  }
  return causes;
}

function directCauses(run: Run, state: TaskState): Cause[] {
  // An object that was looked for and not found has to be created, whatever happens upstream.
  if (!state.actual && state.unread !== 'unknown') return [];
  const paths = new Map<string, Set<string>>(state.refreshedBy.map((key) => [key, new Set()]));
  for (const entry of state.changes?.entries ?? []) {
    const path = run.reporter.redactor.text(entry.shown.path);
    for (const { key } of sourcesOf(run, state, entry))
      paths.set(key, (paths.get(key) ?? new Set<string>()).add(path));
  }
  return Array.from(paths, ([task, affected]) => ({
    task,
    action: run.stateOf(run.graph.byKey.get(task))?.action ?? 'none',
    affects: state.key,
    paths: [...affected],
    refreshes: state.refreshedBy.includes(task),
  }));
}

/** The changing tasks from which a changed leaf gets a value that it did not have before. */
function sourcesOf(run: Run, state: TaskState, entry: ChangeRecord): TaskState[] {
  if (entry.removal) return [];
  const sources: TaskState[] = [];
  const look = (found: object): boolean => {
    const recipe = isOutput(found) ? found[RECIPE]() : undefined;
    if (recipe && 'inputs' in recipe) return holds(recipe.inputs, look);
    const task = recipe?.task ?? (kindOf(found) === 'task' ? found : undefined);
    const other = task && run.stateOf(run.graph.nodeOf(task));
    if (!other?.action || other === state) return false;
    const renewed = other.action === 'create' || other.action === 'replace';
    const derived = recipe !== undefined && 'derive' in recipe && other.action === 'update';
    if (renewed || derived || isPending(run, found)) sources.push(other);
    return false;
  };
  const declared = declaredAt(state.declared, entry.segments);
  holds(declared, look);
  // Content that is not ready names no task. It waits for whatever the task does.
  if (isContent(declared) && !isKnown(entry.shown.expected))
    return run.statesOf(state.node.dependencies).filter(({ action }) => action);
  return sources;
}

function isPending(run: Run, value: object): boolean {
  return !isKnown(resolveExpected(tableFor('value'), { value }, worldOf(run)).values);
}

/** The declared value at a path, or the innermost one around it that can be told from the path. */
function declaredAt(task: object, [field, ...rest]: readonly Segment[]): unknown {
  let value = getKey(task, String(field));
  for (const key of rest) {
    const open = Array.isArray(value) || (isPlainObject(value) && !kindOf(value));
    if (key === ANY || !open || !isObject(value) || !Object.hasOwn(value, key)) break;
    value = getKey(value, key);
  }
  return value;
}
