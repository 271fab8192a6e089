import { byText } from '../core/objects.js';
import { specialOf, toPlain, type Plain } from '../diff/display/plain.js';
import { REASONS, withKind } from '../diff/reasons.js';
import type { FieldChange } from '../model/changes.js';
import { siteOfTask } from '../model/declare.js';
import type { Task } from '../model/task.js';
import type { Redactor } from './redactor.js';
import type { TaskState } from './task-state.js';
import type { Action, PlannedChange, Step, StepJson, Summary } from './types.js';

const SECRET: Plain = Object.freeze({ $: 'secret' });

/** A change as data. If a known secret shows on one side, the other may hold its predecessor. */
export function plannedChange(redactor: Redactor, change: FieldChange): PlannedChange {
  const sides = [toPlain(change.actual), toPlain(change.expected)];
  const leaks = redactor.occursIn(sides);
  const valueless = (side: Plain): boolean =>
    side === null || ['absent', 'unknown'].includes(specialOf(side) ?? '');
  const [actual = null, expected = null] = sides.map((side) =>
    leaks && !valueless(side) ? SECRET : side,
  );
  const path = redactor.occursIn(change.path) ? redactor.text(change.path) : change.path;
  const setBy = change.setBy?.map((name) => redactor.text(name));
  const reason = redactor.text(change.reason);
  return withKind({ path, actual, expected, reason, ...(setBy && { setBy }) }, change.kind);
}

/** Working out a site is slow, so it is done only for those who ask. */
export function withSite<T extends object>(
  step: T,
  task: Task | undefined,
): T & Pick<Step, 'site'> {
  return Object.defineProperty(step, 'site', { get: () => task && siteOfTask(task) }) as T &
    Pick<Step, 'site'>;
}

/** Names the very object that a deletion is for, so that no other passes for it later. */
export function deletionOf(idField: string | undefined, id: unknown): PlannedChange[] {
  if (idField === undefined || id === undefined) return [];
  const sides = { actual: toPlain(id), expected: { $: 'absent' } };
  return [withKind({ path: idField, ...sides, reason: REASONS.deleted }, 'deleted')];
}

const ORDERS = {
  createFirst: 'the new one is created first',
  deleteFirst: 'the old one is deleted first',
};

export function stepOf(redactor: Redactor, state: TaskState, action: Action): Step {
  const { key, node, changes, schema, actual, refreshedBy } = state;
  const idField = schema.id?.name;
  const order = node.options.replace || undefined;
  const fixed = new Set(action === 'replace' ? changes?.immutable : []);
  const listed = (changes?.fields ?? []).map((change) => {
    const planned = plannedChange(redactor, change);
    if (!fixed.has(change)) return planned;
    const reason = `${planned.reason}; needs replacement`;
    return withKind({ ...planned, reason, forcesReplacement: true as const }, planned.kind);
  });
  const id = idField && actual?.values[idField];
  const replaced = action === 'replace' ? deletionOf(idField, id) : [];
  const step: StepJson = {
    task: key,
    action,
    changes:
      action === 'delete'
        ? deletionOf(idField, id)
        : sortChanges([...listed, ...replaced.map(asNewId)]),
    ...(action === 'delete' && { reason: 'declared absent' }),
    ...(action === 'replace' && order && { reason: ORDERS[order], order }),
    ...((action === 'update' || action === 'refresh') && refreshedBy.length > 0 && { refreshedBy }),
  };
  return withSite(step, node.task);
}

const asNewId = (change: PlannedChange): PlannedChange =>
  withKind({ ...change, expected: { $: 'unknown' }, reason: REASONS.unknown }, 'unknown');

/**
 * Fields stay in the order of their class. What follows is sorted, with numbers by value, so that
 * the order in which a system happens to list things does not show.
 */
function sortChanges(changes: readonly PlannedChange[]): PlannedChange[] {
  const fields = new Map<string, number>();
  const rows = changes.map((change) => {
    const field = /^[^.[]*/.exec(change.path)?.[0] ?? '';
    if (!fields.has(field)) fields.set(field, fields.size);
    return {
      change,
      field: fields.get(field)!,
      path: change.path.replace(/\d+/g, (n) => n.padStart(12, '0')),
    };
  });
  const values = ({ actual, expected }: PlannedChange): string =>
    JSON.stringify([actual, expected]);
  rows.sort(
    (a, b) =>
      a.field - b.field || byText(a.path, b.path) || byText(values(a.change), values(b.change)),
  );
  return rows.map(({ change }) => change);
}

export const byTask = (a: { task: string }, b: { task: string }): number => byText(a.task, b.task);

export function summarize(
  steps: readonly { action: Action | 'none' }[],
  unchanged: number,
): Summary {
  const summary = { create: 0, update: 0, replace: 0, delete: 0, refresh: 0, unchanged };
  for (const { action } of steps) if (action !== 'none') summary[action]++;
  return summary;
}
