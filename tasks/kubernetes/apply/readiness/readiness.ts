import { TrueupError } from '../../../../src/index.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';

/** True, or the reason to go on waiting. */
type Readiness = true | string;

export const conditionOf = (object: Json | undefined, type: string): unknown =>
  listAt(object, 'status', 'conditions').find((one) => valueAt(one, 'type') === type);

export const isTrue = (condition: unknown): boolean => valueAt(condition, 'status') === 'True';

export function describeCondition(condition: unknown): string {
  const why = ['reason', 'message'].flatMap((key) => textAt(condition, key) ?? []).join(': ');
  return `${textAt(condition, 'type')} is ${textAt(condition, 'status')}${why && ` (${why})`}`;
}

const count = (object: Json, name: string): number => Number(valueAt(object, 'status', name) ?? 0);
const replicasOf = (object: Json): number => Number(valueAt(object, 'spec', 'replicas') ?? 1);

function reached(object: Json, name: string, wanted: number, state: string): Readiness {
  const have = count(object, name);
  return have >= wanted || `${have} of ${wanted} pods are ${state}`;
}

const firstReason = (...states: Readiness[]): Readiness =>
  states.find((one) => one !== true) ?? true;

const hasRollingUpdates = (object: Json): boolean =>
  valueAt(object, 'spec', 'updateStrategy', 'type') !== 'OnDelete';

function deployment(object: Json): Readiness {
  const wanted = replicasOf(object);
  const old = count(object, 'replicas') - count(object, 'updatedReplicas');
  const paused = valueAt(object, 'spec', 'paused') === true;
  const state =
    paused ||
    firstReason(
      reached(object, 'updatedReplicas', wanted, 'up to date'),
      reached(object, 'availableReplicas', wanted, 'available'),
      old <= 0 || `${old} old pods are still running`,
    );
  if (state === true) return true;
  const [failure, progress] = ['ReplicaFailure', 'Progressing'].map((type) =>
    conditionOf(object, type),
  );
  const trouble = isTrue(failure) ? failure : !isTrue(progress) && progress;
  const reason = trouble ? `${state}; ${describeCondition(trouble)}` : state;
  if (!hasMissedDeadline(object, progress)) return reason;
  const why = trouble === progress ? reason : `${reason}; ${describeCondition(progress)}`;
  throw new TrueupError('TASK_FAILED', `The rollout has failed: ${why.replace(/\.$/, '')}.`, {
    hint: 'Mend or revert the change, and apply again. If its pods are only slow, raise progressDeadlineSeconds.',
  });
}

/**
 * The controller keeps the condition through a rollback or a change of scale, until it sees progress.
 * So one from before the last write counts only once that write has had the deadline too.
 */
function hasMissedDeadline(object: Json, progress: unknown): boolean {
  if (valueAt(progress, 'reason') !== 'ProgressDeadlineExceeded') return false;
  const timeOf = (part: unknown, key: string): number => Date.parse(textAt(part, key) ?? '') || 0;
  const writes = listAt(object, 'metadata', 'managedFields').filter(
    (entry) => !textAt(entry, 'subresource'),
  );
  const writtenAt = Math.max(-1, ...writes.map((entry) => timeOf(entry, 'time')));
  const seconds = Number(valueAt(object, 'spec', 'progressDeadlineSeconds'));
  // Times are cut to whole seconds.
  const isOver = Date.now() > writtenAt + (seconds + 1) * 1000;
  return isOver || timeOf(progress, 'lastUpdateTime') > writtenAt;
}

function statefulSet(object: Json): Readiness {
  const wanted = replicasOf(object);
  const held = Number(valueAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0);
  return firstReason(
    !hasRollingUpdates(object) || reached(object, 'updatedReplicas', wanted - held, 'up to date'),
    reached(object, 'readyReplicas', wanted, 'ready'),
  );
}

function daemonSet(object: Json): Readiness {
  const wanted = count(object, 'desiredNumberScheduled');
  return firstReason(
    !hasRollingUpdates(object) || reached(object, 'updatedNumberScheduled', wanted, 'up to date'),
    reached(object, 'numberAvailable', wanted, 'available'),
  );
}

const replicaSet = (object: Json): Readiness =>
  reached(object, 'availableReplicas', replicasOf(object), 'available');

const failedError = (kind: string, why: string): TrueupError =>
  new TrueupError('TASK_FAILED', `The ${kind} has failed: ${why}.`, {
    hint: 'Read its logs. To run it again, delete it and apply.',
  });

function job(object: Json): Readiness {
  const failed = conditionOf(object, 'Failed');
  if (isTrue(failed)) throw failedError('Job', describeCondition(failed));
  if (isTrue(conditionOf(object, 'Complete')) || valueAt(object, 'spec', 'suspend') === true)
    return true;
  const [active, succeeded, lost] = ['active', 'succeeded', 'failed'].map((name) =>
    count(object, name),
  );
  return `it is not complete: ${active} pods active, ${succeeded} succeeded, ${lost} failed`;
}

function pod(object: Json): Readiness {
  const phase = textAt(object, 'status', 'phase');
  if (phase === 'Succeeded') return true;
  if (phase === 'Failed')
    throw failedError(
      'Pod',
      textAt(object, 'status', 'reason') ?? 'a container ended with an error',
    );
  return conditionOf(object, 'Ready') ? readyCondition(object) : `it is ${phase ?? 'Pending'}`;
}

function readyCondition(object: Json): Readiness {
  const ready = conditionOf(object, 'Ready');
  if (!ready) return true;
  if (isBehind(object, valueAt(ready, 'observedGeneration'))) return NOT_OBSERVED;
  return isTrue(ready) || describeCondition(ready);
}

export const NOT_OBSERVED = 'its controller has not seen the latest change';

const isBehind = (object: Json, observed: unknown): boolean =>
  Number(observed) < Number(valueAt(object, 'metadata', 'generation'));

/** By the conventions of custom controllers. `Stalled` may clear by itself, so it is waited out. */
function custom(object: Json): Readiness {
  if (isBehind(object, valueAt(object, 'status', 'observedGeneration'))) return NOT_OBSERVED;
  const [stalled, reconciling] = ['Stalled', 'Reconciling'].map((type) =>
    conditionOf(object, type),
  );
  return firstReason(
    !isTrue(stalled) || describeCondition(stalled),
    readyCondition(object),
    !isTrue(reconciling) || describeCondition(reconciling),
  );
}

const WORKLOADS: Readonly<Record<string, (object: Json) => Readiness>> = {
  'Deployment.apps': deployment,
  'StatefulSet.apps': statefulSet,
  'DaemonSet.apps': daemonSet,
  'ReplicaSet.apps': replicaSet,
  ReplicationController: replicaSet,
};

export const isWorkload = (kind: string): boolean => Object.hasOwn(WORKLOADS, kind);

/** `kind` is as `groupKind` spells it. An object that reports nothing is ready once it exists. */
export function readiness(kind: string, object: Json): Readiness {
  if (valueAt(object, 'metadata', 'deletionTimestamp')) return 'it is being deleted';
  const observed = valueAt(object, 'status', 'observedGeneration');
  const workload = isWorkload(kind) ? WORKLOADS[kind] : undefined;
  if (workload) return isBehind(object, observed ?? 0) ? NOT_OBSERVED : workload(object);
  if (kind === 'Job.batch') return job(object);
  if (kind === 'Pod') return pod(object);
  return custom(object);
}
