// A workload's status counts its pods. Only the pods, and events, say what is wrong with them.
import { TrueupError, type Context } from '../../../src/index.js';
import { ignoreStatus } from '../client/api-error.js';
import { pathOf } from '../client/discovery.js';
import { Kubernetes } from '../client/kubernetes.js';
import { listAt, textAt, valueAt, type Json } from '../client/plain-data.js';
import { conditionOf, isTrue, isWorkload, NOT_OBSERVED, readiness } from './readiness.js';
import { selectorQuery } from './selectors.js';

/** Reasons of a container that is on its way. */
const STARTING = new Set<unknown>(['ContainerCreating', 'PodInitializing']);

/** These report a pod that they could not create only in an event. */
const SILENT = ['Job.batch', 'StatefulSet.apps', 'DaemonSet.apps'];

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
    const trouble = error instanceof TrueupError && (await findTrouble(ctx, kind, live));
    if (!trouble) throw error;
    throw new TrueupError(error.code, `${error.detail.replace(/\.$/, '')}; ${trouble}.`, {
      hint: error.hint,
    });
  }
  if (state === true || state === NOT_OBSERVED) return state;
  const trouble = await findTrouble(ctx, kind, live);
  return trouble ? `${state}; ${trouble}` : state;
}

async function findTrouble(ctx: Context, kind: string, live: Json): Promise<string | undefined> {
  if (kind === 'Pod') return troubleOf(live);
  if (!isWorkload(kind) && kind !== 'Job.batch') return undefined;
  const namespace = textAt(live, 'metadata', 'namespace');
  const list = async (plural: string, query: Record<string, string>): Promise<Json[]> => {
    const call = { path: pathOf({ apiVersion: 'v1', plural }, namespace), query };
    const items = ctx.use(Kubernetes).list({ ...call, signal: ctx.signal });
    return (await ignoreStatus(items, 403)) ?? [];
  };
  const selector = valueAt(live, 'spec', 'selector');
  const labelSelector = selectorQuery(
    kind === 'ReplicationController' ? { matchLabels: selector } : selector,
  );
  const pods = (await list('pods', { labelSelector })).filter(
    (pod) => !valueAt(pod, 'metadata', 'deletionTimestamp'),
  );
  for (const pod of newestFirst(pods, 'metadata', 'creationTimestamp')) {
    const trouble = troubleOf(pod);
    if (trouble) return trouble;
  }
  // While a pod is starting, any refusal in the events is history.
  if (!SILENT.includes(kind) || pods.some(isStarting)) return undefined;
  const fieldSelector = `involvedObject.uid=${textAt(live, 'metadata', 'uid')}`;
  const [last] = newestFirst(await list('events', { fieldSelector }), 'lastTimestamp');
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
