// The status of declared tasks, from the planning phase.
import { messageOf, type ErrorCode } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import type { Node } from '../../graph/graph.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { mayWrite } from '../../model/task-options.js';
import { exists, isExcused, isSkipped } from '../observe/observation.js';
import { hasRunAndGone } from '../observe/one-off.js';
import { PlanBuilder } from '../plan/plan-builder.js';
import { planTask } from '../plan/plan-task.js';
import type { PlannedTask } from '../plan/planned-task.js';
import { isTriggered, pendingRefreshes } from '../plan/refreshes.js';
import { stepOf } from '../plan/steps.js';
import type { Run } from '../run/run.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { PlannedChange } from '../types.js';
import { askReadiness, faultOf, type Fault, type Readiness } from './probe.js';
import { GONE, HAS_RUN, type ObjectStatus } from './types.js';

/** All that was found out about one task. */
export interface TaskFindings extends Readiness {
  readonly task: SelectedTask;
  /** Undefined if its object could not be read. */
  readonly planned: PlannedTask | undefined;
  readonly fault: Fault | undefined;
}

/** Plans each task and asks whether it is ready. Unlike in a plan, a failure skips no dependant. */
export async function readTasks(run: Run): Promise<Map<Node, TaskFindings>> {
  const faults = new Map<Node, Fault>();
  const readiness = new Map<Node, Readiness>();
  const { tasks, failures } = await PlanBuilder.survey(run, async (builder, task, ctx) => {
    const { node } = task;
    try {
      await planTask(run, builder, task, ctx);
    } catch (thrown) {
      faults.set(node, faultOf(run, ctx, thrown));
    }
    const observation = builder.tasks.get(node)?.observation;
    if (!observation || !exists(observation) || node.options.absent) return;
    if (node.implied?.passive) return;
    if (!faults.get(node)?.isUnreachable)
      readiness.set(node, await askReadiness(run, ctx, observation));
  });
  return new Map(
    run.tasks.map((task) => {
      const { node } = task;
      const error = failures.get(node)?.error;
      const fault = faults.get(node) ?? (error && { error, isUnreachable: false });
      return [node, { task, planned: tasks.get(node), fault, ...readiness.get(node) }];
    }),
  );
}

/** The object of a passive task is not expected to exist, so it is reported only if it does. */
export const hasRow = ({ task, planned }: TaskFindings): boolean =>
  !task.node.implied?.passive || !planned || exists(planned.observation);

/** `recorded` is an entry under the task's key, for a task that could not be read. */
export function statusOfTask(
  run: Run,
  findings: TaskFindings,
  all: ReadonlyMap<Node, TaskFindings>,
  recorded: InventoryEntry | undefined,
): ObjectStatus {
  const { task, planned, notReady } = findings;
  const { unread, wait } = planned?.observation ?? {};
  const seen = unread === 'unknown' || wait ? undefined : planned?.observation;
  const { state, ...why } = verdictOn(run, findings, all, recorded);
  return {
    task: task.key,
    state,
    // An adoption is only planned.
    owned: seen ? seen.owned !== undefined && !seen.adopts : recorded?.owned !== undefined,
    protected: seen?.isProtected ?? task.node.options.protect ?? recorded?.protect ?? false,
    ...(seen?.marker.other && { owner: seen.marker.other }),
    ...why,
    ...(notReady !== undefined && { notReady }),
  };
}

type Verdict = Pick<ObjectStatus, 'state' | 'reason' | 'changes' | 'error'>;

/** A task fails with these if it takes a value from one that was not read. */
const UNRESOLVED: readonly ErrorCode[] = ['NOT_IN_STACK', 'OUTPUT_MISSING'];

/** A plan refuses with these only after the changes are complete, and masked for other stacks. */
const AFTER_COMPARING: readonly ErrorCode[] = [
  'IMMUTABLE_FIELD',
  'NOT_OWNED',
  'PROTECTED',
  'VALIDATION_FAILED',
];

function verdictOn(
  run: Run,
  findings: TaskFindings,
  all: ReadonlyMap<Node, TaskFindings>,
  recorded: InventoryEntry | undefined,
): Verdict {
  const { task, planned, fault, unreachable } = findings;
  const refusal = fault && { error: fault.error };
  const undecided = (): Verdict | undefined => dependsOnOthers(task.node, all);
  if (!planned || fault?.isUnreachable) {
    const isSecondary = fault !== undefined && UNRESOLVED.includes(fault.error.code);
    return (isSecondary ? undecided() : undefined) ?? { state: 'unknown', ...refusal };
  }
  const { observation } = planned;
  if (isSkipped(observation)) {
    const isIgnored = observation.unread === 'ignored';
    return { state: 'skipped', reason: isIgnored ? 'its lifecycle is Ignore' : 'access is denied' };
  }
  if (observation.wait) return { state: 'unknown', reason: observation.wait.reason };
  if (task.node.implied?.passive)
    return { state: 'skipped', reason: 'another task creates and deletes it as it runs' };
  if (hasRunAndGone(observation)) return { state: 'ok', reason: HAS_RUN };
  if (isExcused(observation)) return { state: 'ok', reason: 'it does not exist, and need not' };
  if (observation.unread === 'unknown' && (recorded || task.node.implied?.lookupOnly))
    return undecided() ?? { state: 'unknown' };
  if (task.node.options.absent) {
    return exists(observation)
      ? { state: 'drifted', reason: 'it exists, but is declared absent', ...refusal }
      : { state: 'ok', reason: 'absent, as declared' };
  }
  if (!exists(observation))
    return { state: 'missing', reason: whyMissing(planned, recorded), ...refusal };

  const isComparedInFull = !fault || AFTER_COMPARING.includes(fault.error.code);
  // Work that a change to other tasks sets off says nothing about this task's own object.
  const isSetOff = isTriggered(run.inventory, task, (node) => all.get(node)?.planned);
  const differences = isComparedInFull && !isSetOff ? changesOf(run, planned) : [];
  const changes = differences.filter(({ kind }) => kind !== 'unknown');
  if (changes.length > 0) {
    const isLeft = !fault && !mayWrite(task.lifecycle);
    const reason = isLeft ? 'its lifecycle leaves it so' : replacementIn(planned);
    return { state: 'drifted', ...(reason && { reason }), changes, ...refusal };
  }
  const triggers = pendingRefreshes(run.inventory, task);
  if (triggers.length > 0 && !fault)
    return {
      state: 'drifted',
      reason: `it has yet to follow a change of ${listSome(triggers, 3)}`,
    };
  if (unreachable) return { state: 'unknown', error: unreachable };
  if (findings.notReady !== undefined && (!fault || differences.length > 0))
    return { state: 'notReady' };
  if (differences.length > 0) return undecided() ?? { state: 'unknown' };
  return fault ? { state: 'refused', ...refusal } : { state: 'ok' };
}

/** Names the dependencies that have no final values yet. Undefined if there are none. */
function dependsOnOthers(node: Node, all: ReadonlyMap<Node, TaskFindings>): Verdict | undefined {
  const keys = node.dependencies.flatMap((other) => {
    const planned = all.get(other)?.planned;
    const isFinal = planned && !planned.outputsPending && exists(planned.observation);
    return isFinal ? [] : other.key;
  });
  if (keys.length === 0) return undefined;
  return { state: 'unknown', reason: `its values depend on ${listSome(keys.sort(), 3)}` };
}

function whyMissing({ observation }: PlannedTask, recorded: InventoryEntry | undefined): string {
  const { occupied, entry } = observation;
  if (occupied) return messageOf(occupied);
  if (entry && entry.creating === undefined && !entry.released) return GONE;
  return recorded && !entry ? 'its task now names another object' : 'it has not been created';
}

const replacementIn = ({ action }: PlannedTask): string | undefined =>
  action === 'replace' ? 'an apply replaces it' : undefined;

/** As a plan shows them, but for those that are only sent along with others. */
function changesOf({ redactor }: Run, planned: PlannedTask): readonly PlannedChange[] {
  const { observation, changes } = planned;
  if (!changes?.changed || !exists(observation)) return [];
  const step = stepOf(redactor, { action: 'update', observation, changes, refreshedBy: [] });
  const isDue = observation.resends !== undefined;
  return step?.changes.filter(({ kind }) => isDue || kind !== 'writeOnly') ?? [];
}
