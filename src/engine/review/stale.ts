import { TrueupError } from '../../core/errors.js';
import { addTo, isObject } from '../../core/objects.js';
import { isWithin, parsePath } from '../../core/paths.js';
import { listSome } from '../../core/text.js';
import { describeValue } from '../../diff/display/describe.js';
import { specialOf, type Plain } from '../../diff/display/plain.js';
import { hasWithheldLines, withholdLines } from '../../diff/display/withheld-lines.js';
import type {
  Action,
  FollowUp,
  OwnershipChange,
  Plan,
  PlannedChange,
  PlanTarget,
  StepJson,
} from '../types.js';
import { OPTION, sameBinding } from './bindings.js';
import type { Digests, SavedPlan } from './saved-plan.js';
import { changedSecrets, KEYED } from './secret-bindings.js';

/** What is compared between a reviewed plan and the one made under the lock. */
export interface ComparablePlan extends Pick<Plan, 'targets' | 'followUps' | 'ownership'> {
  readonly steps: readonly StepJson[];
  /** By task and field, digests of what was declared. They catch changes that no step shows. */
  readonly declared: Digests;
  /** Format 1 shows neither identities nor follow-ups. */
  readonly format: SavedPlan['format'];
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

/** Whether two changes found the same. One may withhold lines and the other not, as 0.1 never did. */
function startsAlike(reviewed: PlannedChange, now: PlannedChange, midRun: boolean): boolean {
  const [was, is] = [reviewed.actual, now.actual];
  if (matches(was, is, midRun)) return true;
  if (typeof was !== 'string' || typeof is !== 'string' || ![was, is].some(hasWithheldLines))
    return false;
  return withholdLines(was, reviewed.expected) === withholdLines(is, reviewed.expected);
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
  // The plan showed every value, and could not know whether there would be an object.
  if (reviewed?.unread && step.action !== 'delete' && step.action !== 'replace') return [];
  if (step.unread && reviewed)
    return ['its connection can no longer be made, and the plan had read it'];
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
  const found = otherIdentity(step, reviewed, midRun);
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
    const sameStart = here.filter((one) => startsAlike(one, change, midRun));
    if (sameStart.some(({ expected }) => matches(expected, change.expected, midRun))) continue;
    const segments = parsePath(change.path);
    const covering = unknowns.filter(({ path }) => isWithin(segments, parsePath(path)));
    // A value that was unknown as a whole now shows as its parts. A set's members share its path.
    if (covering.some(({ path, actual }) => path !== change.path || isObject(actual))) continue;
    found.push(describeDifference(change, sameStart[0], here[0]));
  }
  return found;
}

type Identified = Pick<StepJson, 'identity'>;

function otherIdentity(now: Identified, reviewed: Identified, midRun = false): string[] {
  if (!now.identity || !reviewed.identity || matches(reviewed.identity, now.identity, midRun))
    return [];
  const [is, was] = [now.identity, reviewed.identity].map((one) => describeValue(one, 120));
  return [`it is now the object ${is}, and the plan was for ${was}`];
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

/** Of a deletion, format 1 has the ID alone, and nothing of what goes with the object. */
function asInFormat1(step: StepJson, reviewed: StepJson | undefined): StepJson {
  if (step.action !== 'delete') return step;
  const paths = new Set(reviewed?.changes.map(({ path }) => path));
  return { ...step, changes: step.changes.filter(({ path }) => paths.has(path)) };
}

/** Throws unless all that would be done now lies within what was reviewed. */
export function checkNotStale(
  reviewed: ComparablePlan,
  now: ComparablePlan,
  stillReaches: (target: PlanTarget) => boolean,
): void {
  const problems: string[] = [];
  for (const target of now.targets) {
    const before = reviewed.targets.find(({ connection }) => connection === target.connection);
    if (!before || stillReaches(before)) continue;
    const same = before.label === target.label ? ', another system of that name' : '';
    problems.push(
      `The connection ${target.connection} now reaches ${target.label}${same}, and the plan was for ${before.label}.`,
    );
  }
  // An old object and its successor have one key.
  const reviewedSteps = new Map<string, StepJson[]>();
  for (const step of reviewed.steps) addTo(reviewedSteps, step.task, step);
  const followUps = new Map(reviewed.followUps.map((one) => [one.task, one]));
  const toDo = new Set(now.steps.map(({ task }) => task));
  const wasUnread = (task: string): boolean => reviewedSteps.get(task)?.[0]?.unread === true;
  const differing = new Set<string>();
  const report = (task: string, differences: readonly string[]): void => {
    if (differences.length > 0) differing.add(task);
    for (const difference of differences) problems.push(`${task}: ${difference}.`);
  };
  for (const step of now.steps) {
    const candidates = reviewedSteps.get(step.task) ?? [];
    const options = (candidates.length > 0 ? candidates : [undefined]).map((one) =>
      differencesFromReviewed(reviewed.format === 1 ? asInFormat1(step, one) : step, one),
    );
    const fewest = options.reduce((a, b) => (b.length < a.length ? b : a));
    const followUp = followUps.get(step.task);
    // An earlier try at this plan has written a task that this one was shown to follow.
    const hasFollowed = followUp?.after.some((key) => !toDo.has(key)) && allows(followUp, step);
    if (fewest.length > 0 && !hasFollowed) report(step.task, fewest);
    // One reviewed deletion is consent for one object.
    else if (step.action === 'delete' && fewest.length === 0)
      candidates.splice(options.indexOf(fewest), 1);
  }
  for (const one of reviewed.format > 1 ? now.followUps : []) {
    const shown =
      followUps.get(one.task) ??
      reviewedSteps.get(one.task)?.find(({ action }) => action === 'delete');
    if (!(shown && allows(shown, one)) && !(one.action === 'update' && wasUnread(one.task)))
      report(one.task, [
        `it may now be ${one.action}d after ${listSome(one.after)}, which the plan did not show`,
      ]);
  }
  const changes = new Set(reviewed.ownership.map(changeKey));
  for (const change of now.ownership) {
    // It needs no consent, and is recorded even if the plan is refused.
    if (change.kind === 'protect') continue;
    const follows =
      change.kind === 'adopt' && followUps.get(change.task)?.after.some((key) => !toDo.has(key));
    // The options that ask for it are bound.
    if (wasUnread(change.task) && !change.from) continue;
    const isShown =
      changes.has(changeKey(change)) ||
      (reviewed.format === 1 && changes.has(changeKey({ task: change.task, kind: change.kind })));
    if (!isShown && !follows)
      report(change.task, [`it would now ${WHAT[change.kind]}, which the plan did not show`]);
  }
  for (const task of Object.keys(now.declared))
    if (!differing.has(task)) report(task, redeclared(task, reviewed.declared, now.declared));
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

const WHAT: Readonly<Record<Exclude<OwnershipChange['kind'], 'protect'>, string>> = {
  adopt: 'be adopted',
  unprotect: 'lose its protection',
  release: 'be given up',
};

const changeKey = ({ task, kind, from }: OwnershipChange): string =>
  JSON.stringify([task, kind, from?.stack, from?.place]);

/** Whether a step is one that a follow-up has shown to be possible. */
export const allows = (followUp: FollowUp | StepJson, step: FollowUp | StepJson): boolean =>
  step.action === 'delete'
    ? followUp.action === 'delete' && otherIdentity(step, followUp).length === 0
    : followUp.action === 'update' && step.action !== 'replace';

function redeclared(task: string, before: Digests, now: Digests): string[] {
  const [was, is] = [before[task], now[task]];
  if (!was || !is) return [];
  const changed = [...new Set([...Object.keys(was), ...Object.keys(is)])].filter(
    (name) => !name.startsWith(KEYED) && !sameBinding(was[name], is[name]),
  );
  const fields = changed.filter((name) => !name.startsWith(OPTION));
  const options = changed.flatMap((name) => (name.startsWith(OPTION) ? name.slice(1) : []));
  return [
    ...(fields.length > 0 ? [`the declaration of ${fields.join(', ')} has changed`] : []),
    ...(options.length > 0 ? [`the option ${options.join(', ')} has changed`] : []),
    ...changedSecrets(was, is),
  ];
}
