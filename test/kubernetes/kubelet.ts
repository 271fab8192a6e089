/** A stand-in for a node: it binds pods and writes their status. It runs nothing. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kubernetes } from '../../tasks/kubernetes/index.js';

/**
 * What becomes of a pod. `running` is also ready. `waiting` is a container's reason, such as
 * `ImagePullBackOff`, or `Unschedulable`, which leaves the pod without a node.
 */
export type PodOutcome =
  | 'succeeded'
  | 'failed'
  | 'running'
  | 'unready'
  | 'pending'
  | { waiting: string; message?: string };

export interface KubeletOptions {
  /** The default is the whole cluster. */
  namespace?: string;
  /**
   * Asked once a pod has what it mounts, and again on each round until the pod has ended.
   * Undefined is the default: `running` under `restartPolicy: Always`, else `succeeded`.
   */
  outcome?: (pod: any) => PodOutcome | undefined | void | Promise<PodOutcome | undefined | void>;
}

export interface Kubelet {
  /** Stops, and removes the node. Throws the first error of `outcome`, if there was one. */
  (): Promise<void>;
  /** The pods that it started, in order. */
  readonly started: any[];
}

const ROUND = 100;
const HEARTBEAT = 10_000;

/** Pods get no address, so the API server has nothing to dial for a webhook that they serve. */
export function startKubelet(
  api: Kubernetes,
  { namespace, outcome }: KubeletOptions = {},
): Kubelet {
  const node = `stand-in-${randomUUID().slice(0, 8)}`;
  const started: any[] = [];
  const states = new Map<string, PodOutcome>();
  const busy = new Map<string, Promise<unknown>>();
  const errors: unknown[] = [];
  let stopped = false;

  const send = (method: any, path: string, body: object): Promise<any> =>
    api.request({
      method,
      path,
      body,
      ...(method === 'PATCH' && { contentType: 'application/merge-patch+json' }),
    });
  const isMine = (pod) => !namespace || pod.metadata.namespace === namespace;

  async function findMissing(pod): Promise<PodOutcome | undefined> {
    for (const [plural, name, waiting] of requirementsOf(pod.spec)) {
      const found: any = await api.get(`${within(pod)}/${plural}/${name}`);
      if (!found || (waiting === 'Unschedulable' && found.metadata.deletionTimestamp))
        return { waiting, message: `${plural.slice(0, -1)} "${name}" not found` };
    }
    return undefined;
  }

  async function sync(pod) {
    const { name, uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    const path = `${within(pod)}/pods/${name}`;
    const before = states.get(uid);
    const hasEnded = ['Succeeded', 'Failed'].includes(PHASES[String(before)] ?? pod.status.phase);
    if (deletionTimestamp) {
      if (deletionGracePeriodSeconds === 0) return;
      if (!hasEnded) await send('PATCH', `${path}/status`, statusOf(pod, 'failed'));
      return send('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
    }
    if (hasEnded) return;
    const hasStarted = started.some((one) => one.metadata.uid === uid);
    const ask = async () => (isMine(pod) ? outcome?.(pod) : undefined);
    const state: PodOutcome =
      (hasStarted ? undefined : await findMissing(pod)) ??
      (await ask().catch((error) => (errors.push(error), 'failed' as const))) ??
      (pod.spec.restartPolicy === 'Always' ? 'running' : 'succeeded');
    if (JSON.stringify(state) === JSON.stringify(before)) return;
    if (!pod.spec.nodeName && !isUnschedulable(state))
      await send('POST', `${path}/binding`, { metadata: { name, uid }, target: { name: node } });
    if (!hasStarted && isMine(pod) && String(state) in PHASES) started.push(pod);
    await send('PATCH', `${path}/status`, statusOf(pod, state));
    states.set(uid, state);
  }

  async function round(count: number) {
    const path = namespace ? `/api/v1/namespaces/${namespace}/pods` : '/api/v1/pods';
    const pods: any[] = await api.list({ path });
    // The node draws a pod from every DaemonSet, and those of other namespaces must roll out too.
    if (namespace && count % 5 === 0) {
      const query = { labelSelector: 'pod-template-generation' };
      pods.push(...(await api.list({ path: '/api/v1/pods', query })));
    }
    for (const pod of pods) {
      const { uid } = pod.metadata;
      if (busy.has(uid) || (pinnedNode(pod) ?? (isMine(pod) && node)) !== node) continue;
      // What fails here, as when the pod has just gone, is tried again on the next round.
      const done = () => busy.delete(uid);
      busy.set(uid, sync(pod).then(done, done));
    }
  }

  const heartbeat = () =>
    send('PATCH', `/api/v1/nodes/${node}/status`, {
      status: { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: now() }] },
    });

  async function run() {
    const labels = { 'kubernetes.io/os': 'linux', 'kubernetes.io/hostname': node };
    await send('POST', '/api/v1/nodes', { metadata: { name: node, labels } });
    await heartbeat();
    await send('PATCH', `/api/v1/nodes/${node}`, { spec: { taints: null } });
    const beating = setInterval(() => void heartbeat().catch(() => {}), HEARTBEAT).unref();
    for (let count = 0; !stopped; count++) {
      await round(count).catch(() => {});
      await sleep(ROUND);
    }
    clearInterval(beating);
    // An `outcome` may be waiting for something that never comes.
    await Promise.race([Promise.all(busy.values()), sleep(1000, undefined, { ref: false })]);
    await send('DELETE', `/api/v1/nodes/${node}`, {});
  }

  const running = run().catch((error) => errors.push(error));
  const stop = async () => {
    stopped = true;
    await running;
    if (errors.length > 0) throw errors[0];
  };
  return Object.assign(stop, { started });
}

const PHASES = { succeeded: 'Succeeded', failed: 'Failed', running: 'Running', unready: 'Running' };

const now = () => new Date().toISOString().replace(/\.\d+/, '');
const within = (pod) => `/api/v1/namespaces/${pod.metadata.namespace}`;
const isUnschedulable = (state: any) => state.waiting === 'Unschedulable';

/** The node that a DaemonSet made the pod for. */
const pinnedNode = ({ spec }): string | undefined =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]
    .matchFields?.[0].values[0];

/** What a pod cannot start without, and the reason that it shows meanwhile. */
function* requirementsOf(spec): Generator<[plural: string, name: string, waiting: string]> {
  const isRequired = (reference) => reference && !reference.optional;
  for (const volume of spec.volumes ?? []) {
    const claim = volume.persistentVolumeClaim;
    if (claim) yield ['persistentvolumeclaims', claim.claimName, 'Unschedulable'];
    for (const { secret, configMap } of [volume, ...(volume.projected?.sources ?? [])]) {
      if (isRequired(secret))
        yield ['secrets', secret.secretName ?? secret.name, 'ContainerCreating'];
      if (isRequired(configMap)) yield ['configmaps', configMap.name, 'ContainerCreating'];
    }
  }
  for (const { env = [], envFrom = [] } of [...(spec.initContainers ?? []), ...spec.containers]) {
    for (const from of [...envFrom, ...env.map((one) => one.valueFrom ?? {})]) {
      const [secret, map] = ['secret', 'configMap'].map(
        (kind) => from[`${kind}Ref`] ?? from[`${kind}KeyRef`],
      );
      if (isRequired(secret)) yield ['secrets', secret.name, 'CreateContainerConfigError'];
      if (isRequired(map)) yield ['configmaps', map.name, 'CreateContainerConfigError'];
    }
  }
}

function statusOf(pod, state: PodOutcome) {
  const metadata = { uid: pod.metadata.uid };
  const at = now();
  const { waiting: reason = 'ContainerCreating', message = undefined } =
    typeof state === 'object' ? state : {};
  const condition = (type: string, is: boolean, rest = {}) => ({
    type,
    status: is ? 'True' : 'False',
    lastTransitionTime: at,
    ...rest,
  });
  if (isUnschedulable(state))
    return {
      metadata,
      status: { conditions: [condition('PodScheduled', false, { reason, message })] },
    };
  const ready = state === 'running';
  const ended = (exitCode: number, why: string) => ({
    terminated: { exitCode, reason: why, startedAt: at, finishedAt: at },
  });
  const containerState = {
    succeeded: ended(0, 'Completed'),
    failed: ended(1, 'Error'),
    running: { running: { startedAt: at } },
    unready: { running: { startedAt: at } },
  }[String(state)] ?? { waiting: { reason, message } };
  const status = {
    phase: PHASES[String(state)] ?? (reason === 'CrashLoopBackOff' ? 'Running' : 'Pending'),
    conditions: [
      condition('PodScheduled', true),
      condition('ContainersReady', ready),
      condition('Ready', ready),
    ],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: 0,
      state: containerState,
    })),
  };
  return { metadata, status };
}

/** For a suite: a `startKubelet` whose kubelets are stopped after each test. */
export function useKubelet(): typeof startKubelet {
  const running: Kubelet[] = [];
  afterEach(() => Promise.all(running.splice(0).map((stop) => stop())));
  return (api, options) => (running.push(startKubelet(api, options)), running.at(-1)!);
}
