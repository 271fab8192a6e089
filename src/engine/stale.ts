import { TrueupError } from '../core/errors.js';
import { addTo, isObject } from '../core/objects.js';
import { isWithin, parsePath } from '../core/paths.js';
import { describeValue } from '../diff/display/describe.js';
import { specialOf, type Plain } from '../diff/display/plain.js';
import type { Digests } from './plan/saved-plan.js';
import type { PlannedChange, PlanTarget, StepJson } from './types.js';

/** A plan that someone has agreed to. */
export interface Reviewed {
  readonly steps: readonly StepJson[];
  readonly targets: readonly PlanTarget[];
  /** By task and field, digests of what was declared. They catch changes that no step shows. */
  readonly declared?: Digests | undefined;
}

/** Whether `now` is what `agreed` showed, where anything may have come of an unknown. */
function agrees(agreed: Plain | undefined, now: Plain | undefined, midRun: boolean): boolean {
  if (specialOf(agreed) === 'unknown') return true;
  // A run learns more secrets as it goes, and masks more.
  if (midRun && specialOf(now) === 'secret') return true;
  if (!isObject(agreed) || !isObject(now)) return agreed === now;
  const [before, after] = [agreed as Record<string, Plain>, now as Record<string, Plain>];
  const keys = Object.keys(before);
  return (
    Array.isArray(agreed) === Array.isArray(now) &&
    keys.length === Object.keys(after).length &&
    keys.every((key) => agrees(before[key], after[key], midRun))
  );
}

const isOpen = ({ expected }: PlannedChange): boolean => specialOf(expected) === 'unknown';

/** The ways in which a step goes beyond the one that was agreed. Doing less is not one of them. */
export function departures(step: StepJson, agreed: StepJson | undefined, midRun = false): string[] {
  const milder =
    agreed &&
    ({ replace: ['update', 'refresh'], update: ['refresh'] } as Record<string, string[]>)[
      agreed.action
    ];
  if (!agreed || (agreed.action !== step.action && !milder?.includes(step.action))) {
    const paths =
      step.action === 'update'
        ? ` ${[...new Set(step.changes.map(({ path }) => path))].slice(0, 5).join(', ')}`
        : '';
    return [
      `it would now ${step.action}${paths}, and the plan ${agreed ? `was to ${agreed.action} it` : 'left it alone'}`,
    ];
  }
  const found: string[] = [];
  if (step.action === 'replace' && step.reason !== agreed.reason) found.push(`now ${step.reason}`);
  if (step.refreshedBy && !agreed.refreshedBy && agreed.action !== 'replace')
    found.push('it would now be refreshed too');

  const byPath = new Map<string, PlannedChange[]>();
  const exact = new Set<string>();
  const text = ({ path, actual, expected }: PlannedChange): string =>
    JSON.stringify([path, actual, expected]);
  for (const change of agreed.changes) {
    addTo(byPath, change.path, change);
    exact.add(text(change));
  }
  const open = agreed.changes.filter(isOpen);
  for (const change of step.changes) {
    if (exact.has(text(change))) continue;
    const here = byPath.get(change.path) ?? [];
    const sameStart = here.filter(({ actual }) => agrees(actual, change.actual, midRun));
    if (sameStart.some(({ expected }) => agrees(expected, change.expected, midRun))) continue;
    const segments = parsePath(change.path);
    const opened = open.filter(({ path }) => isWithin(segments, parsePath(path)));
    // What was unknown as a whole now shows part by part. A member of a set has the set's path.
    if (opened.some(({ path, actual }) => path !== change.path || isObject(actual))) continue;
    found.push(describeDeparture(change, sameStart[0], here[0]));
  }
  return found;
}

function describeDeparture(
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
export function checkAgainst(reviewed: Reviewed, now: Reviewed): void {
  const moved: string[] = [];
  for (const target of now.targets) {
    const before = reviewed.targets.find(({ connection }) => connection === target.connection);
    if (!before || before.id === target.id) continue;
    const same = before.label === target.label ? ', another system of that name' : '';
    moved.push(
      `The connection ${target.connection} now reaches ${target.label}${same}, and the plan was for ${before.label}.`,
    );
  }
  // An old object and its successor have one key.
  const agreedSteps = new Map<string, StepJson[]>();
  for (const step of reviewed.steps) addTo(agreedSteps, step.task, step);
  for (const step of now.steps) {
    const options = (agreedSteps.get(step.task) ?? [undefined]).map((agreed) =>
      departures(step, agreed),
    );
    const fewest = options.reduce((a, b) => (b.length < a.length ? b : a));
    const all = fewest.length > 0 ? fewest : redeclared(step.task, reviewed.declared, now.declared);
    for (const departure of all) moved.push(`${step.task}: ${departure}.`);
  }
  if (moved.length === 0) return;
  const more = moved.length > 20 ? [`And ${moved.length - 20} more.`] : [];
  const detail = [
    'Things have moved since the plan was made, so nothing was written.',
    ...moved.slice(0, 20),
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
