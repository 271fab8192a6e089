// A workload's status counts its pods. Only the pods, and events, say what is wrong with them.
import { TrueupError, type Context } from '../../../../src/index.js';
import { ignoreStatus } from '../../client/api-error.js';
import { pathOf } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { JOB } from './jobs.js';
import { conditionOf, isTrue, isWorkload, NOT_OBSERVED, readiness } from './readiness.js';
import { selectorQuery } from '../order/selectors.js';

/** Reasons of a container that is on its way. */
const STARTING = new Set<unknown>(['ContainerCreating', 'PodInitializing']);

/** These report a pod that they could not create only in an event. */
const SILENT = [JOB, 'StatefulSet.apps', 'DaemonSet.apps'];

/** Within one wait, a look at the pods is reused for this many milliseconds for each pod. */
const REUSE_PER_POD = 20;

interface Look {
  readonly trouble: string | undefined;
  readonly podCount: number;
}

const lastLooks = new WeakMap<Context, Look & { uid: unknown; until: number }>();

/**
 * As `readiness`, and the reason, or the error of a failure, also says what is wrong with the
 * object's pods. That part is left out if the user may not list pods or events.
 */
export async function explainReadiness(
  ctx: Context,
  kind: string,
  live: Json,
): Promise<true | string> {
  let state: true | string;
  try {
    state = readiness(kind, live);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const { trouble } = await lookAtPods(ctx, kind, live);
    if (!trouble) throw error;
    throw new TrueupError(error.code, `${error.detail.replace(/\.$/, '')}; ${trouble}.`, {
      hint: error.hint,
    });
  }
  if (state === true || state === NOT_OBSERVED) return state;
  const uid = valueAt(live, 'metadata', 'uid');
  let last = lastLooks.get(ctx);
  if (!last || last.uid !== uid || last.until <= performance.now()) {
    const look = await lookAtPods(ctx, kind, live);
    last = { ...look, uid, until: performance.now() + look.podCount * REUSE_PER_POD };
    lastLooks.set(ctx, last);
  }
  return last.trouble ? `${state}; ${last.trouble}` : state;
}

async function lookAtPods(ctx: Context, kind: string, live: Json): Promise<Look> {
  if (kind === 'Pod') return { trouble: troubleOf(live), podCount: 0 };
  if (!isWorkload(kind) && kind !== JOB) return { trouble: undefined, podCount: 0 };
  const selector = valueAt(live, 'spec', 'selector');
  const labelSelector = selectorQuery(
    kind === 'ReplicationController' ? { matchLabels: selector } : selector,
  );
  const all = await listBeside(ctx, live, 'pods', { labelSelector });
  // Only a Job is hurt by a pod that has failed. Other workloads have replaced it, maybe long ago.
  const pods = newestFirst(all, 'metadata', 'creationTimestamp').filter(
    (pod) =>
      !valueAt(pod, 'metadata', 'deletionTimestamp') &&
      (kind === JOB || valueAt(pod, 'status', 'phase') !== 'Failed'),
  );
  let trouble = pods.map(troubleOf).find(Boolean) ?? pods.map(unreadyIn).find(Boolean);
  const stuck =
    kind === 'StatefulSet.apps' && pods.find((pod) => isOutdated(pod, live) && troubleOf(pod));
  if (stuck)
    trouble = `${troubleOf(stuck)}. It is of an earlier revision, and Kubernetes does not replace a pod that is not ready: delete it`;
  // While a pod is starting, any refusal in the events is history.
  if (!trouble && SILENT.includes(kind) && !pods.some(isStarting))
    trouble = await lastRefusal(ctx, live);
  return { trouble, podCount: all.length };
}

function isOutdated(pod: Json, statefulSet: Json): boolean {
  const wanted = textAt(statefulSet, 'status', 'updateRevision');
  return (
    wanted !== undefined && textAt(pod, 'metadata', 'labels', 'controller-revision-hash') !== wanted
  );
}

async function listBeside(
  ctx: Context,
  live: Json,
  plural: string,
  query: Record<string, string>,
): Promise<Json[]> {
  const path = pathOf({ apiVersion: 'v1', plural }, textAt(live, 'metadata', 'namespace'));
  const items = ctx.use(Kubernetes).list({ path, query, signal: ctx.signal });
  return (await ignoreStatus(items, 403)) ?? [];
}

async function lastRefusal(ctx: Context, live: Json): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${textAt(live, 'metadata', 'uid')}`;
  const events = await listBeside(ctx, live, 'events', { fieldSelector });
  const [last] = newestFirst(events, 'lastTimestamp');
  return last?.reason === 'FailedCreate' ? `a pod cannot be created: ${why(last)}` : undefined;
}

const isStarting = (pod: Json): boolean =>
  valueAt(pod, 'status', 'phase') !== 'Succeeded' && !isTrue(conditionOf(pod, 'Ready'));

/** Times have whole seconds. Within one, the later in the list is taken to be newer. */
const newestFirst = (objects: readonly Json[], ...time: string[]): Json[] =>
  [...objects]
    .sort((a, b) => (textAt(a, ...time) ?? '').localeCompare(textAt(b, ...time) ?? ''))
    .reverse();

function why(state: unknown): string {
  const message = textAt(state, 'message');
  return `${textAt(state, 'reason')}${message ? ` (${message})` : ''}`;
}

/** A container's termination message is its own output, which may hold secrets, so it is not shown. */
function troubleOf(pod: Json): string | undefined {
  const name = textAt(pod, 'metadata', 'name');
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled && !isTrue(scheduled)) return `the pod ${name} has no node: ${why(scheduled)}`;
  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap((key) =>
    listAt(pod, 'status', key),
  );
  for (const container of containers) {
    const subject = `the container ${textAt(container, 'name')} of ${name}`;
    const [waiting, ended] = ['waiting', 'terminated'].map((k) => valueAt(container, 'state', k));
    if (waiting && (textAt(waiting, 'message') ?? !STARTING.has(valueAt(waiting, 'reason'))))
      return `${subject} is waiting: ${why(waiting)}`;
    const code = Number(valueAt(ended, 'exitCode') ?? 0);
    if (code !== 0) return `${subject} ended with ${textAt(ended, 'reason')}, exit code ${code}`;
  }
  return undefined;
}

function unreadyIn(pod: Json): string | undefined {
  const container = listAt(pod, 'status', 'containerStatuses').find(
    (one) => valueAt(one, 'state', 'running') && valueAt(one, 'ready') === false,
  );
  if (!container) return undefined;
  const [name, podName] = [textAt(container, 'name'), textAt(pod, 'metadata', 'name')];
  return `the container ${name} of ${podName} runs, but is not ready`;
}
