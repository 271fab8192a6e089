import { TrueupError } from '../../core/errors.js';
import { matchPattern } from '../../graph/select.js';
import { storeOf } from '../../inventory/project.js';
import { nothingRecorded } from '../inventory-checks.js';
import { isPartial, type PlanOptions } from '../options.js';
import { readOtherStacks } from '../outputs/other-stacks.js';
import { bookkeepingNotices } from '../plan/bookkeeping.js';
import { undeclaredEntries, type Candidate } from '../plan/orphans/orphan.js';
import { byTask } from '../plan/steps.js';
import type { Run } from '../run/run.js';
import type { Notice } from '../types.js';
import { hasRow, readTasks, statusOfTask, type TaskFindings } from './declared.js';
import { readRecorded } from './recorded.js';
import type { ObjectState, ObjectStatus, Status } from './types.js';

const HEALTHY: readonly ObjectState[] = ['ok', 'undeclared', 'skipped'];

/** `scope` has the caller's `target` and `exclude`, which a run with no tasks does not get. */
export async function readStatus(run: Run, scope: PlanOptions): Promise<Status> {
  const { stack, graph, inventory, reporter } = run;
  const compared = graph.nodes.length > 0;
  const entries = inventory.entries.filter(({ released }) => !released);
  if (entries.length === 0) {
    const message = await nothingRecorded(stack);
    // With nothing declared either, a mistyped name would pass for a healthy stack.
    if (!compared) throw new TrueupError('INVALID_OPTION', message);
    reporter.notice(message);
  }

  await readOtherStacks(run);
  const findings = await readTasks(run);
  throwIfStopped(run);
  const tasks = [...findings.values()];
  const candidates = compared && isPartial(scope) ? [] : select(unclaimed(run, tasks), scope);
  const recorded = await readRecorded(run, candidates);
  throwIfStopped(run);

  // Only now does the redactor know every secret that a row could show.
  const byKey = new Map(entries.flatMap((entry) => (entry.replaced ? [] : [[entry.task, entry]])));
  const declared = tasks
    .filter(hasRow)
    .map((one) => statusOfTask(run, one, findings, byKey.get(one.task.key)));
  const isWhole = !compared && !isPartial(scope);
  const objects = [...declared, ...(isWhole ? withUnfinished(run, recorded) : recorded)]
    .map((object) => masked(run, object))
    .sort(byTask);
  return {
    stack: stack.name,
    inventory: storeOf(stack).describe(stack.name),
    compared,
    healthy: objects.every(({ state }) => HEALTHY.includes(state)),
    summary: countStates(objects),
    objects,
    notices: noticesOf(run, tasks),
    targets: run.connections.targets,
  };
}

/** With nothing to compare, only the inventory can tell that a refresh or a hook has failed. */
function withUnfinished({ inventory }: Run, objects: readonly ObjectStatus[]): ObjectStatus[] {
  const owing = new Set(inventory.owing);
  const reason = 'an earlier run did not finish what it has to do after a change';
  const known = objects.map((object): ObjectStatus =>
    owing.delete(object.task) && object.state === 'ok'
      ? { ...object, state: 'drifted', reason }
      : object,
  );
  const missing = { state: 'missing', reason, owned: false, protected: false } as const;
  return [...known, ...Array.from(owing, (task) => ({ task, ...missing }))];
}

/** A cancellation or a wrong target is about the whole run, and leaves nothing to report. */
function throwIfStopped({ reporter: { draining } }: Run): void {
  if (draining.aborted) throw draining.reason as TrueupError;
}

/** The entries that no task has claimed, but for those of tasks that did not get as far as that. */
function unclaimed({ inventory }: Run, tasks: readonly TaskFindings[]): Candidate[] {
  const observations = tasks.flatMap(({ planned }) => planned?.observation ?? []);
  const unread = new Set(
    tasks.flatMap(({ task, planned }) =>
      !planned || planned.observation.unread === 'unknown' ? task.key : [],
    ),
  );
  return undeclaredEntries(inventory, observations).filter(
    ({ entry, replaced }) => !entry.released && (replaced || !unread.has(entry.task)),
  );
}

function select(candidates: Candidate[], { target, exclude }: PlanOptions): Candidate[] {
  const namesOf = ({ entry: { task, type, name } }: Candidate): Record<Part, string> => ({
    key: task,
    type,
    name,
  });
  const matching = (patterns: readonly string[], option: string): Set<Candidate> =>
    new Set(patterns.flatMap((pattern) => matchPattern(candidates, namesOf, pattern, option)));
  const [wanted, unwanted] = [matching(target, 'target'), matching(exclude, 'exclude')];
  return candidates.filter((one) => (target.length === 0 || wanted.has(one)) && !unwanted.has(one));
}

type Part = 'key' | 'type' | 'name';

function masked({ redactor }: Run, object: ObjectStatus): ObjectStatus {
  const { reason, notReady, error } = object;
  return {
    ...object,
    ...(reason !== undefined && { reason: redactor.text(reason) }),
    ...(notReady !== undefined && { notReady: redactor.text(notReady) }),
    ...(error && { error: redactor.error(error) }),
  };
}

function countStates(objects: readonly ObjectStatus[]): Status['summary'] {
  const unhealthy = { drifted: 0, missing: 0, notReady: 0, refused: 0, unknown: 0 };
  const counts = { ok: 0, ...unhealthy, undeclared: 0, skipped: 0 };
  for (const { state } of objects) counts[state]++;
  return counts;
}

/** The run's notices, but for those that tell what an apply would record. */
function noticesOf(run: Run, tasks: readonly TaskFindings[]): Notice[] {
  const planned = new Map(tasks.map((one) => [one.task.key, one.planned]));
  return run.reporter.notices.filter(({ task = '', message }) => {
    const decision = planned.get(task);
    return !decision || !bookkeepingNotices(run, decision).includes(message);
  });
}
