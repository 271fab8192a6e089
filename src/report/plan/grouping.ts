import { addTo } from '../../core/objects.js';
import type { PlannedChange, PlanTarget, Step } from '../../engine/types.js';
import { shownChanges } from './change-lines.js';

/** Fewer than this read better one by one. */
export const MIN_GROUP = 3;

/** One task's step, or its identical steps on several connections. */
export interface Subject {
  readonly steps: readonly Step[];
  /** The task's key, without the connection if there are several. */
  readonly key: string;
  /** Empty for a single step. */
  readonly connections: readonly string[];
}

/** Changes that all of its subjects have. */
export interface Group {
  readonly subjects: readonly Subject[];
  readonly changes: readonly PlannedChange[];
  /** Whether these are only the changes that updates share, and each may have a group of its own. */
  readonly shared?: boolean;
  /** Whether more changes of its subject are in shared groups. */
  readonly hasShared?: boolean;
}

const alone = (step: Step): Subject => ({ steps: [step], key: step.task, connections: [] });

/** A group for each step. */
export const ungrouped = (steps: readonly Step[]): Group[] =>
  steps.map((step) => ({ subjects: [alone(step)], changes: shownChanges(step) }));

/** Groups what is identical: steps across connections, then creations, then single changes. */
export function groupSteps(steps: readonly Step[], targets: readonly PlanTarget[]): Group[] {
  const groups = acrossConnections(steps, targets).map((subject) => ({
    subjects: [subject],
    changes: shownChanges(subject.steps[0]!),
  }));
  return shareChanges(mergeSteps(groups));
}

/** All that a plan holds of a change, so two that are cut short to look alike still differ. */
const textOf = (change: PlannedChange): string =>
  JSON.stringify([change.path, change.actual, change.expected, change.reason, change.kind]);

/** Two secrets look alike whether or not they are. Quotes in a string are escaped, so none matches. */
const holdsSecret = (text: string): boolean => text.includes('{"$":"secret"}');

/** Items with one key in one list, where the first was. Too few, or those with no key, stay apart. */
function gather<T>(items: readonly T[], keyOf: (item: T) => string | undefined): T[][] {
  const keys = items.map(keyOf);
  const byKey = new Map<string | undefined, T[]>();
  items.forEach((item, index) => addTo(byKey, keys[index], item));
  return items.flatMap((item, index) => {
    const same = byKey.get(keys[index])!;
    if (keys[index] === undefined || same.length < MIN_GROUP) return [[item]];
    return same[0] === item ? [same] : [];
  });
}

function acrossConnections(steps: readonly Step[], targets: readonly PlanTarget[]): Subject[] {
  const named = new Set(targets.flatMap(({ connection }) => /@.*/s.exec(connection) ?? []));
  /** The `@name` that a key ends in. A task's own name may have an `@` too. */
  const suffixOf = (key: string): string => {
    for (let at = key.indexOf('@'); at >= 0; at = key.indexOf('@', at + 1))
      if (named.has(key.slice(at))) return key.slice(at);
    return '';
  };
  const same = gather(steps, (step) => {
    const suffix = suffixOf(step.task);
    if (suffix === '') return undefined;
    const { task, action, reason, identity, settings, refreshedBy = [] } = step;
    const keys = [task, ...refreshedBy].map((key) =>
      key.endsWith(suffix) ? [key.slice(0, -suffix.length)] : key,
    );
    return JSON.stringify([
      keys,
      action,
      reason,
      identity,
      settings,
      shownChanges(step).map(textOf),
    ]);
  });
  return same.map((all) => {
    const { task } = all[0]!;
    if (all.length === 1) return alone(all[0]!);
    const connections = all.map((step) => suffixOf(step.task).slice(1));
    return { steps: all, key: task.slice(0, -suffixOf(task).length), connections };
  });
}

const stepOf = ({ subjects }: Group): Step => subjects[0]!.steps[0]!;

export const isCreation = (group: Group): boolean => stepOf(group).action === 'create';

/** Joins identical creations. Deletions and replacements keep a line each. */
function mergeSteps(groups: readonly Group[]): Group[] {
  return gather(groups, (group) => {
    const { action, task } = stepOf(group);
    if (action !== 'create' || group.changes.length === 0) return undefined;
    const text = [task.slice(0, task.indexOf('/')), ...group.changes.map(textOf)].join();
    return holdsSecret(text) ? undefined : text;
  }).map((same) => ({ ...same[0]!, subjects: same.flatMap(({ subjects }) => subjects) }));
}

/** Takes the changes that updates share out of them, into a group for each set of updates. */
function shareChanges(groups: readonly Group[]): Group[] {
  const holders = new Map<string, { change: PlannedChange; indexes: number[] }>();
  const texts = groups.map((group, index) =>
    (stepOf(group).action === 'update' ? group.changes : []).map((change) => {
      const text = textOf(change);
      if (!holders.has(text)) holders.set(text, { change, indexes: [] });
      const { indexes } = holders.get(text)!;
      if (indexes.at(-1) !== index && !holdsSecret(text)) indexes.push(index);
      return text;
    }),
  );
  const bySubjects = new Map<string, Group & { changes: PlannedChange[] }>();
  for (const { change, indexes } of holders.values()) {
    if (indexes.length < MIN_GROUP) continue;
    const key = indexes.join();
    if (!bySubjects.has(key)) {
      const subjects = indexes.map((index) => groups[index]!.subjects[0]!);
      bySubjects.set(key, { subjects, changes: [], shared: true });
    }
    bySubjects.get(key)!.changes.push(change);
  }
  const rest = groups.flatMap((group, index) => {
    const step = stepOf(group);
    if (step.action !== 'update') return group;
    const changes = group.changes.filter(
      (_, i) => holders.get(texts[index]![i]!)!.indexes.length < MIN_GROUP,
    );
    if (changes.length === group.changes.length) return group;
    const saysMore = changes.length > 0 || step.refreshedBy || step.reason;
    return saysMore ? { ...group, changes, hasShared: true } : [];
  });
  const shared = [...bySubjects.values()].sort((a, b) => b.subjects.length - a.subjects.length);
  return [...shared, ...rest];
}
