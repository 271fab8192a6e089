import { ABSENT, isAbsent } from '../../core/markers.js';
import { byText, hide, isNil } from '../../core/objects.js';
import { listSome } from '../../core/text.js';
import type { Changes } from '../../diff/change-set.js';
import { changesByName } from '../../diff/display/by-name.js';
import { specialOf, toPlain, type Plain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { REASONS, withKind } from '../../diff/reasons.js';
import type { Node } from '../../graph/graph.js';
import type { FieldChange } from '../../model/changes.js';
import { siteOfTask } from '../../model/declare.js';
import { valueAt } from '../../model/identity.js';
import { DESCRIBE_DELETION } from '../../model/ownership.js';
import { scopesOf } from '../../model/scopes/declaration.js';
import { classOf, schemaOf, type Schema } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';
import type { Observation } from '../observe/observation.js';
import type { Redactor } from '../run/redactor.js';
import type { Action, PlannedChange, Step, StepJson, Summary } from '../types.js';
import type { DeleteTarget } from './delete-target.js';
import type { Decision } from './planned-task.js';

const SECRET: Plain = Object.freeze({ $: 'secret' });

/** A change as data. A known secret on one side masks both, since the other may be the old secret. */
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

/** A step's changes, each with what reports show for it. Those in `immutable` force a replacement. */
function plannedChanges(
  redactor: Redactor,
  changes: Changes,
  immutable?: ReadonlySet<FieldChange>,
): PlannedChange[] {
  const { fields } = changes;
  const byName = changesByName(changes, fields, {
    occurIn: (text) => redactor.occursIn(text),
    mask: ({ actual, expected }) => redactor.occursIn([toPlain(actual), toPlain(expected)]),
  });
  return fields.map((source) => {
    const plan = (change: FieldChange): PlannedChange => {
      const planned = plannedChange(redactor, change);
      return immutable?.has(source) ? forcingReplacement(planned) : planned;
    };
    const [planned, shown] = [plan(source), byName.get(source)];
    // A saved plan holds these as they are, so their `kind` is enumerable.
    if (shown)
      hide(
        planned,
        'shownAs',
        shown.map(plan).map((one) => ({ ...one, kind: one.kind })),
      );
    return planned;
  });
}

/** Adds `site` as a getter, since working it out from a stack trace is slow. */
export function withSite<T extends object>(
  step: T,
  task: Task | undefined,
): T & Pick<Step, 'site'> {
  return Object.defineProperty(step, 'site', { get: () => task && siteOfTask(task) }) as T &
    Pick<Step, 'site'>;
}

/** The ID of an object that is to be deleted, so that a reviewed plan cannot delete another. */
function deletionOf({ id: field }: Schema, { values }: Resolved): PlannedChange[] {
  const id = field && values[field.name];
  if (!field || id === undefined) return [];
  const sides = { actual: toPlain(id), expected: { $: 'absent' } };
  return [withKind({ path: field.name, ...sides, reason: REASONS.deleted }, 'deleted')];
}

/** The ID of an object that is to be deleted, and what its type says goes with it. */
export function deletionShown(
  redactor: Redactor,
  { instance, actual }: DeleteTarget,
): PlannedChange[] {
  const along = Array.from(instance[DESCRIBE_DELETION]?.() ?? [], ([path, description]) => {
    const change = { path, actual: description, expected: ABSENT, reason: REASONS.deleted };
    return plannedChange(redactor, withKind(change, 'deleted'));
  });
  return [...deletionOf(schemaOf(classOf(instance)), actual), ...along];
}

/** The identity fields of an object that goes, where the task's name does not say which it is. */
export function identityShown(redactor: Redactor, instance: Task): Pick<StepJson, 'identity'> {
  const fields = schemaOf(classOf(instance)).identity.flatMap(({ path }) => {
    const value = path.join() === 'name' ? undefined : valueAt(instance, path);
    if (isNil(value) || isAbsent(value)) return [];
    const shown = toPlain(value);
    return [[path.join('.'), redactor.occursIn(shown) ? SECRET : shown] as const];
  });
  return fields.length > 0 ? { identity: Object.fromEntries(fields) } : {};
}

/** The fields that say what a task's refresh does. */
function settingsShown(
  redactor: Redactor,
  task: Task,
  changes: Changes,
): Pick<StepJson, 'settings'> {
  const { shownOnRefresh } = classOf(task) as typeof Task;
  const fields = (shownOnRefresh ? changes.fieldNodes() : []).flatMap((node) => {
    const path = node.key as string;
    if (!shownOnRefresh?.includes(path) || isNil(node.expected) || changes.has(path)) return [];
    const change = { path, actual: undefined, expected: present(node, node.expected), reason: '' };
    return [[path, plannedChange(redactor, change).expected] as const];
  });
  return fields.length > 0 ? { settings: Object.fromEntries(fields) } : {};
}

/** Marks the step of a task whose connection has yet to be made. */
function waitShown({ wait, entry }: Observation): Pick<StepJson, 'unread' | 'reason' | 'lostWith'> {
  if (!wait) return {};
  const { lostWith } = wait;
  if (!entry?.uses?.length) return { unread: true, reason: 'not read yet' };
  if (lostWith.length === 0) return { unread: true, reason: 'not read yet, but applied before' };
  const reason = `not read yet, and may be lost with ${listSome(lostWith)}`;
  return { unread: true, reason, lostWith };
}

const ORDERS = {
  createFirst: 'the new one is created first',
  deleteFirst: 'the old one is deleted first',
};

/** A decision as users see it, with secrets masked. */
export function stepOf(redactor: Redactor, decision: Decision): Step | undefined {
  const json = stepJson(redactor, decision);
  const { node } = decision.observation;
  return json && withSite({ ...json, ...scopesShown(node) }, node.task);
}

/** The member of a step that says which scopes declare its task, if any does. */
export function scopesShown(node: Node | undefined): { scopes?: string[] } {
  const scopes = node?.sources.some(({ place }) => place.parent) && scopesOf(node);
  return scopes ? { scopes } : {};
}

function stepJson(redactor: Redactor, decision: Decision): StepJson | undefined {
  const { action, observation, changes, refreshedBy } = decision;
  const { key: task, node, schema } = observation;
  if (action === undefined) return undefined;
  if (action === 'delete') {
    const reason = 'declared absent';
    const identity = identityShown(redactor, observation.instance);
    return { task, action, changes: deletionShown(redactor, observation), reason, ...identity };
  }
  if (action !== 'replace') {
    const listed = sortChanges(plannedChanges(redactor, changes));
    const refreshes = action !== 'create' && refreshedBy.length > 0;
    const refresh = refreshes && { refreshedBy, ...settingsShown(redactor, node.task, changes) };
    return { task, action, changes: listed, ...refresh, ...waitShown(observation) };
  }
  const immutable = new Set(changes.immutable);
  const listed = plannedChanges(redactor, changes, immutable);
  const newId = deletionOf(schema, observation.actual).map(asNewId);
  const { order } = decision;
  const lostWith = decision.lostWith.map(({ key }) => key).sort();
  const isOnlyLost = lostWith.length > 0 && immutable.size === 0;
  return {
    task,
    action,
    changes: sortChanges([...listed, ...newId]),
    reason: isOnlyLost ? `it is lost with ${listSome(lostWith)}` : ORDERS[order],
    order,
    ...identityShown(redactor, observation.instance),
    ...(lostWith.length > 0 && { lostWith }),
  };
}

const forcingReplacement = (change: PlannedChange): PlannedChange =>
  withKind(
    { ...change, reason: `${change.reason}; needs replacement`, forcesReplacement: true },
    change.kind,
  );

const asNewId = (change: PlannedChange): PlannedChange =>
  withKind({ ...change, expected: { $: 'unknown' }, reason: REASONS.unknown }, 'unknown');

/**
 * Fields stay in the order of their class. Changes within a field are sorted, with numbers by value,
 * so that the order in which a system lists things does not show in the plan.
 */
function sortChanges(changes: readonly PlannedChange[]): PlannedChange[] {
  const fields = new Map<string, number>();
  const rows = changes.map((change) => {
    const field = /^[^.[]*/.exec(change.path)?.[0] ?? '';
    const position = fields.get(field) ?? fields.size;
    fields.set(field, position);
    return {
      change,
      field: position,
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
