import { TrueupError, type Context, type OneOff } from '../../../../src/index.js';
import { ApiError, ignoreStatus } from '../../client/api-error.js';
import { pathOf } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { omit, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { readObject, type ObjectRef } from '../read-object.js';
import { conditionOf, isTrue } from './readiness.js';

export const JOB = 'Job.batch';

/** What the server lets change on a Job that exists, without running it again. */
const MUTABLE = [
  'activeDeadlineSeconds',
  'backoffLimit',
  'maxFailedIndexes',
  'parallelism',
  'podReplacementPolicy',
  'suspend',
  'ttlSecondsAfterFinished',
];
const INCIDENTAL = [
  'labels',
  'annotations',
  'metadata',
  'namespace',
  ...MUTABLE.flatMap((name) => [`spec.${name}`, `body.spec.${name}`]),
];

const deletesItself = (job: unknown): boolean =>
  valueAt(job, 'spec', 'ttlSecondsAfterFinished') !== undefined;

function stateOf(job: Json): OneOff['state'] {
  if (isTrue(conditionOf(job, 'Complete'))) return 'succeeded';
  if (isTrue(conditionOf(job, 'Failed'))) return 'failed';
  return deletesItself(job) && valueAt(job, 'spec', 'suspend') !== true ? 'detached' : 'running';
}

export const hasEnded = (job: Json): boolean =>
  ['succeeded', 'failed'].includes(stateOf(job) ?? '');

export const describeJob = (found: Json | undefined): OneOff => ({
  incidental: INCIDENTAL,
  state: found && stateOf(found),
});

/** Reads one Job again and again. If it has deleted itself meanwhile, it gives the Job's last state. */
export class JobReader {
  /** The Job, and a version of the cluster at which it existed. */
  #last: { readonly job: Json; readonly version: string | undefined } | undefined;

  /** Say when the Job was created or, with undefined, deleted. */
  saw(
    job: Json | undefined,
    version = textAt(job, 'metadata', 'resourceVersion'),
  ): Json | undefined {
    this.#last = job && { job, version };
    if (!job || !hasEnded(job)) return job;
    // That it is on its way out says nothing against a Job that has ended.
    return { ...job, metadata: omit(job.metadata as Json, 'deletionTimestamp') };
  }

  async read(ctx: Context, ref: ObjectRef): Promise<Json | undefined> {
    const last = this.#last;
    if (!last || ctx.phase === 'plan' || !deletesItself(last.job))
      return this.saw(await readObject(ctx, ref));
    // A list has a current version, while the Job's own may be too old to watch from.
    const listed = await ignoreStatus(ctx.use(Kubernetes).snapshot(selecting(ctx, ref)), 403);
    const job = listed ? listed.items[0] : await readObject(ctx, ref);
    if (job) return this.saw(job, listed?.version);
    if (hasEnded(last.job)) return this.saw(last.job);
    const final = await lastStateOf(ctx, ref, last.job, last.version);
    if (final && hasEnded(final)) return this.saw(final);
    this.#last = undefined;
    throw final
      ? new TrueupError('TASK_FAILED', 'The Job was deleted before it ended.', {
          hint: 'Apply again.',
        })
      : new TrueupError('NOT_FOUND', 'The Job has gone, and how it ended cannot be read.', {
          hint: 'Let this user watch Jobs, or give it a ttlSecondsAfterFinished of a minute or more.',
        });
  }
}

const selecting = (
  { signal }: Context,
  { served, namespace, name }: ObjectRef,
): { path: string; query: Record<string, string>; signal: AbortSignal } => ({
  path: pathOf(served, namespace),
  query: { fieldSelector: `metadata.name=${name}` },
  signal,
});

/** Replays the Job's events since `resourceVersion`, the last of which has its final status. */
async function lastStateOf(
  ctx: Context,
  ref: ObjectRef,
  job: Json,
  resourceVersion: string | undefined,
): Promise<Json | undefined> {
  const call = selecting(ctx, ref);
  const query = { ...call.query, watch: 'true', timeoutSeconds: '10', resourceVersion };
  try {
    for await (const { type, object } of ctx.use(Kubernetes).stream({ ...call, query })) {
      const isSame = textAt(object, 'metadata', 'uid') === textAt(job, 'metadata', 'uid');
      if (type === 'DELETED' && isSame) return object as Json;
    }
  } catch (error) {
    if (!(error instanceof ApiError) || ![403, 410].includes(error.status)) throw error;
  }
  return undefined;
}
