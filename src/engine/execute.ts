import { combine, toTrueupError, type TrueupError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import { storeOf } from '../inventory/project.js';
import type { ApplyOptions } from './apply/execution.js';
import { outcomesOfPlanning } from './apply/outcome.js';
import { recordProtection } from './apply/standing-records.js';
import type { WritingRun } from './apply/writing-context.js';
import { objectIdOf } from './observe/observation.js';
import type { Operation, Outcomes } from './operations.js';
import { digestsOfFormat1 } from './review/digests.js';
import type { ExecutionPlan } from './plan/execution-plan.js';
import { isDeleted } from './plan/orphans/orphan.js';
import { originOf, publicPlan } from './review/public-plan.js';
import { FORMAT } from './review/saved-plan.js';
import { checkNotStale } from './review/stale.js';
import { checkSameOutputs } from './review/taken-outputs.js';
import type { Report } from './result/result.js';
import type { Run } from './run/run.js';
import type { Plan } from './types.js';

export interface ExecuteOptions extends Pick<ApplyOptions, 'readiness'> {
  /** A plan that someone has agreed to. Nothing outside it is done. */
  readonly reviewed?: Plan | undefined;
}

/**
 * Plans under the lock, checks that against the reviewed plan, and carries it out. It never throws:
 * the report has the error, with secrets masked.
 */
export async function execute(
  run: WritingRun,
  operation: Operation,
  { reviewed, readiness }: ExecuteOptions,
): Promise<Report & { readonly error: TrueupError | undefined }> {
  const { recorder, ...readOnly } = run;
  const masked = (error: unknown): TrueupError => run.redactor.error(toTrueupError(error));
  const planning = await operation.plan(readOnly);
  const { judge } = planning;
  const protects =
    (planning.plan || operation.protectsIfRefused) && recordProtection(run, planning);
  const notStarted = async (error: unknown): Promise<Report & { error: TrueupError }> => {
    judge?.close();
    const errors = separate(masked(error));
    if (protects) await recorder.finish().catch((thrown) => errors.push(masked(thrown)));
    const tasks = outcomesOfPlanning(run.tasks, planning);
    return { started: false, tasks, orphans: untouched(planning.plan), error: combine(errors) };
  };
  if (!planning.plan) return notStarted(planning.error);
  try {
    approve(readOnly, planning.plan, reviewed);
  } catch (error) {
    return notStarted(error);
  }

  const shown = reviewed && originOf(reviewed).saved?.format === 1 ? [] : planning.plan.followUps;
  const followUps = new Map(shown.map((one) => [one.task, one]));
  const options = { readiness, reviewed: reviewed !== undefined, followUps, judge };
  const { error, ...outcomes } = await operation.carryOut(run, planning, options);
  judge?.close();
  const errors = error === undefined ? [] : separate(masked(error));
  await recorder.finish().catch((thrown) => {
    // A store or a lock that failed the run fails here too, and one report of that is enough.
    const last = toTrueupError(thrown);
    if (!errors.some(({ code }) => code === last.code)) errors.push(last);
  });
  return { started: true, ...outcomes, error: errors.length > 0 ? combine(errors) : undefined };
}

const separate = (error: TrueupError): TrueupError[] =>
  error.errors.length > 0 ? [...error.errors] : [error];

const untouched = (plan: ExecutionPlan | undefined): Outcomes['orphans'] =>
  (plan?.orphans ?? []).map((orphan) => ({
    orphan,
    planned: isDeleted(orphan),
    deleted: false,
    written: undefined,
    failure: undefined,
  }));

/** Taking the lock may have made an object that the reviewed plan was to create. That is no news. */
function besidesStoreObjects(
  run: Run,
  plan: ExecutionPlan,
  { steps, ownership }: Plan,
  reviewed: Plan,
): Pick<Plan, 'steps' | 'ownership'> {
  const ids = storeOf(run.stack).createdIds?.() ?? [];
  if (ids.length === 0) return { steps, ownership };
  const made = plan.tasks
    .filter(({ observation }) => ids.includes(objectIdOf(observation) ?? ''))
    .map(({ observation }) => observation.key)
    .filter((key) =>
      reviewed.steps.some(({ task, action }) => task === key && action === 'create'),
    );
  return {
    steps: steps.filter(({ task, action }) => action !== 'update' || !made.includes(task)),
    ownership: ownership.filter(({ task }) => !made.includes(task)),
  };
}

/** Throws if the plan goes beyond the reviewed one, or if the caller stops the run on seeing it. */
function approve(run: Run, plan: ExecutionPlan, reviewed: Plan | undefined): void {
  const now = publicPlan(run, plan);
  if (reviewed) {
    const { saved, digests } = originOf(reviewed);
    const format = saved?.format ?? FORMAT;
    const declared =
      format === 1 ? digestsOfFormat1(run.redactor, plan.tasks) : originOf(now).digests();
    checkNotStale(
      { ...reviewed, format, declared: digests() },
      { ...now, ...besidesStoreObjects(run, plan, now, reviewed), format, declared },
      (target) => run.connections.reaches(target.connection, target) === true,
    );
    checkSameOutputs(originOf(reviewed).taken, originOf(now).taken);
    const needed = new Set(now.steps.map(({ task }) => task));
    const dropped = reviewed.steps
      .filter(({ task }) => !needed.has(task))
      .map(({ task, action }) => `${action} ${task}`);
    if (dropped.length > 0)
      run.reporter.notice(`In the plan, but no longer called for: ${listSome(dropped)}.`);
  }
  run.reporter.emit({ type: 'plan', plan: now });
  run.failures.throwIfAny();
}
