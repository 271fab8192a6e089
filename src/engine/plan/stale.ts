import { TrueupError } from '../../core/errors.js';
import { addTo, isObject } from '../../core/objects.js';
import { isWithin, parsePath } from '../../core/paths.js';
import { describeValue } from '../../diff/display/describe.js';
import { specialOf, type Plain } from '../../diff/display/plain.js';
import type { Digests } from './saved-plan.js';
import type { Action, PlannedChange, PlanTarget, StepJson } from '../types.js';

/** What is compared between a reviewed plan and the one made under the lock. */
export interface ComparablePlan {
  readonly steps: readonly StepJson[];
  readonly targets: readonly PlanTarget[];
  /** By task and field, digests of what was declared. They catch changes that no step shows. */
  readonly declared?: Digests | undefined;
}

/** Whether `now` is the value that was reviewed. An unknown in that stands for any value. */
function matches(reviewed: Plain | undefined, now: Plain | undefined, midRun: boolean): boolean {
  if (specialOf(reviewed) === 'unknown') return true;
  // The run may have learned since the plan that this value is a secret.
  if (midRun && specialOf(now) === 'secret') return true;
  if (!isObject(reviewed) || !isObject(now)) return reviewed === now;
  const [before, after] = [reviewed as Record<string, Plain>, now as Record<string, Plain>];
  const keys = Object.keys(before);
  return (
    Array.isArray(reviewed) === Array.isArray(now) &&
    keys.length === Object.keys(after).length &&
    keys.every((key) => matches(before[key], after[key], midRun))
  );
}

const isUnknownChange = ({ expected }: PlannedChange): boolean => specialOf(expected) === 'unknown';

/** What a step may turn into without a new review. */
const LESSER_ACTIONS: Partial<Record<Action, readonly Action[]>> = {
  replace: ['update', 'refresh'],
  update: ['refresh'],
};

/** The ways in which a step goes beyond the reviewed one, as clauses. Doing less is allowed. */
export function differencesFromReviewed(
  step: StepJson,
  reviewed: StepJson | undefined,
  midRun = false,
): string[] {
  if (
    !reviewed ||
    (reviewed.action !== step.action && !LESSER_ACTIONS[reviewed.action]?.includes(step.action))
  ) {
    const paths =
      step.action === 'update'
        ? ` ${[...new Set(step.changes.map(({ path }) => path))].slice(0, 5).join(', ')}`
        : '';
    return [
      `it would now ${step.action}${paths}, and the plan ${reviewed ? `was to ${reviewed.action} it` : 'left it alone'}`,
    ];
  }
  const found: string[] = [];
  if (step.action === 'replace' && reviewed.order && step.order !== reviewed.order)
    found.push(`now ${step.reason}`);
  if (step.refreshedBy && !reviewed.refreshedBy && reviewed.action !== 'replace')
    found.push('it would now be refreshed too');

  const byPath = new Map<string, PlannedChange[]>();
  const exact = new Set<string>();
  const text = ({ path, actual, expected }: PlannedChange): string =>
    JSON.stringify([path, actual, expected]);
  for (const change of reviewed.changes) {
    addTo(byPath, change.path, change);
    exact.add(text(change));
  }
  const unknowns = reviewed.changes.filter(isUnknownChange);
  for (const change of step.changes) {
    if (exact.has(text(change))) continue;
    const here = byPath.get(change.path) ?? [];
    const sameStart = here.filter(({ actual }) => matches(actual, change.actual, midRun));
    if (sameStart.some(({ expected }) => matches(expected, change.expected, midRun))) continue;
    const segments = parsePath(change.path);
    const covering = unknowns.filter(({ path }) => isWithin(segments, parsePath(path)));
    // A value that was unknown as a whole now shows as its parts. A set's members share its path.
    if (covering.some(({ path, actual }) => path !== change.path || isObject(actual))) continue;
    found.push(describeDifference(change, sameStart[0], here[0]));
  }
  return found;
}

function describeDifference(
  now: PlannedChange,
  sameStart?: PlannedChange,
  samePath?: PlannedChange,
): string {
  const [actual, expected] = [describeValue(now.actual, 60), describeValue(now.expected, 60)];
  if (sameStart)
    return `${now.path} would now become ${expected}, and the plan had ${describeValue(sameStart.expected, 60)}`;
  if (samePath)
    return `${now.path} is now ${actual}, and the plan saw ${describeValue(samePath.actual, 60)}`;
  return `${now.path} would now change from ${actual} to ${expected}, which the plan did not have`;
}

/** Throws unless all that would be done now lies within what was reviewed. */
export function checkNotStale(reviewed: ComparablePlan, now: ComparablePlan): void {
  const problems: string[] = [];
  for (const target of now.targets) {
    const before = reviewed.targets.find(({ connection }) => connection === target.connection);
    if (!before || before.id === target.id) continue;
    const same = before.label === target.label ? ', another system of that name' : '';
    problems.push(
      `The connection ${target.connection} now reaches ${target.label}${same}, and the plan was for ${before.label}.`,
    );
  }
  // An old object and its successor have one key.
  const reviewedSteps = new Map<string, StepJson[]>();
  for (const step of reviewed.steps) addTo(reviewedSteps, step.task, step);
  for (const step of now.steps) {
    const options = (reviewedSteps.get(step.task) ?? [undefined]).map((one) =>
      differencesFromReviewed(step, one),
    );
    const fewest = options.reduce((a, b) => (b.length < a.length ? b : a));
    const all = fewest.length > 0 ? fewest : redeclared(step.task, reviewed.declared, now.declared);
    for (const difference of all) problems.push(`${step.task}: ${difference}.`);
  }
  if (problems.length === 0) return;
  const more = problems.length > 20 ? [`And ${problems.length - 20} more.`] : [];
  const detail = [
    'Things have moved since the plan was made, so nothing was written.',
    ...problems.slice(0, 20),
    ...more,
  ];
  throw new TrueupError('PLAN_STALE', detail.join('\n'), {
    hint: 'Plan again, and review the new plan.',
  });
}

function redeclared(task: string, before: Digests | undefined, now: Digests | undefined): string[] {
  const [was, is] = [before?.[task], now?.[task]];
  if (!was || !is) return [];
  const fields = [...new Set([...Object.keys(was), ...Object.keys(is)])].filter(
    (field) => was[field] !== is[field],
  );
  return fields.length > 0 ? [`the declaration of ${fields.join(', ')} has changed`] : [];
}
