import { TrueupError, TryAgainLater, waitFor, type Context } from '../../../../src/index.js';
import { classifyError, explainRefusal, hasStatus } from '../../client/api-error.js';
import { CRD, pathOf, type Kind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { mergeAt, omit, textAt, type Json } from '../../client/plain-data.js';
import { JOB, JobReader } from '../jobs.js';
import { markerOf, withMarker } from '../marker.js';
import { resolveRef, type ObjectName } from '../object-name.js';
import { flagOf, listOf } from '../annotations.js';
import { IGNORE, KEEP, PROTECT } from '../policy.js';
import { explainReadiness } from '../pod-trouble.js';
import { notServed } from '../prerequisites.js';
import { objectPath, readObject, type ObjectRef } from '../read-object.js';
import { awaitEstablished, managerOf, remove } from '../write-object.js';
import {
  deletePoliciesOf,
  holdsData,
  HOOK,
  kindOf,
  labelOf,
  nameOf,
  runsToCompletion,
  type DeletePolicy,
  type HookEvent,
} from './hook.js';

export const objectNameOf = (object: Json): ObjectName => ({
  kind: { apiVersion: object.apiVersion, kind: object.kind } as Kind,
  name: nameOf(object),
  namespace: textAt(object, 'metadata', 'namespace'),
  namespaceInName: undefined,
});

/** Whether a hook's object is only ever created: one that exists is used as it is. */
export function isPermanent(hook: Json): boolean {
  if (runsToCompletion(kindOf(hook))) return false;
  const isHeld = flagOf(hook, KEEP) || flagOf(hook, PROTECT) || listOf(hook, IGNORE).length > 0;
  return isHeld || holdsData(kindOf(hook));
}

/** The object that stands where the hook goes. Throws unless it may be used or deleted for the hook. */
export async function findEarlier(
  ctx: Context,
  hook: Json,
  ref: ObjectRef,
): Promise<Json | undefined> {
  const live = await ctx.use(Kubernetes).get(objectPath(ref), ctx.signal);
  if (!live || isPermanent(hook)) return live;
  const { stack, place = ctx.installation.place } = markerOf(live) ?? {};
  const isOwn = stack === ctx.stack && place === ctx.installation.place;
  const isLeftByHelm = stack === undefined && textAt(live, 'metadata', 'annotations', HOOK);
  if (isOwn || isLeftByHelm) return live;
  throw new TrueupError(
    'OCCUPIED',
    `The hook ${labelOf(hook)} would delete an object of that name which ${stack ? `belongs to the stack ${stack}` : 'is no hook'}.`,
    { hint: 'Rename one of the two, or delete that object.' },
  );
}

interface Started {
  readonly ref: ObjectRef;
  readonly uid: string;
  readonly reader: JobReader;
  done: boolean;
}

/** Runs the hooks of one event in turn. After an error that is worth a retry, `run` goes on where it was. */
export class HookRunner {
  readonly #started = new Map<number, Started>();

  constructor(
    private readonly event: HookEvent,
    private readonly hooks: readonly Json[],
  ) {}

  async run(ctx: Context): Promise<void> {
    for (const [index, hook] of this.hooks.entries()) {
      try {
        const started = this.#started.get(index) ?? (await start(ctx, hook));
        if (!this.#started.has(index)) ctx.log.info(`${this.event} hook ${labelOf(hook)}`);
        this.#started.set(index, started);
        if (!started.done) await this.#awaitEnd(ctx, hook, started);
        started.done = true;
      } catch (error) {
        if (
          ctx.signal.aborted ||
          error instanceof TryAgainLater ||
          classifyError(error) === 'retry'
        )
          throw error;
        await this.#cleanUp(ctx);
        throw this.#failure(hook, this.#started.get(index)?.ref, explainRefusal(error));
      }
    }
    await this.#cleanUp(ctx);
  }

  async #awaitEnd(ctx: Context, hook: Json, { ref, uid, reader }: Started): Promise<void> {
    const kind = kindOf(hook);
    if (kind === CRD) await awaitEstablished(ctx, ref);
    if (!runsToCompletion(kind)) return;
    const read = async (): Promise<true | string> => {
      const live = await (kind === JOB ? reader.read(ctx, ref) : readObject(ctx, ref));
      if (!live || textAt(live, 'metadata', 'uid') !== uid)
        throw new TrueupError('TASK_FAILED', 'It was deleted before it ended.');
      const state = await explainReadiness(ctx, kind, live);
      const hasEnded = kind === JOB || textAt(live, 'status', 'phase') === 'Succeeded';
      return state === true && !hasEnded ? 'it is running' : state;
    };
    const what = `the ${this.event} hook ${labelOf(hook)}`;
    await waitFor(what, read, { until: (state) => state === true, signal: ctx.signal });
  }

  /** As in Helm, nothing is deleted until the event is over, since a later hook may need it. */
  async #cleanUp(ctx: Context): Promise<void> {
    for (const [index, { ref, uid, done }] of [...this.#started].reverse()) {
      const hook = this.hooks[index]!;
      const outcome: DeletePolicy = done ? 'hook-succeeded' : 'hook-failed';
      if (!isPermanent(hook) && deletePoliciesOf(hook).includes(outcome))
        await remove(ctx, ref, uid);
    }
  }

  #failure(hook: Json, ref: ObjectRef | undefined, cause: unknown): TrueupError {
    const known = cause instanceof TrueupError ? cause : undefined;
    const code =
      classifyError(cause) === 'denied' ? 'ACCESS_DENIED' : (known?.code ?? 'TASK_FAILED');
    const hasLogs = ref && !deletePoliciesOf(hook).includes('hook-failed');
    const logs = `Read its log with kubectl logs -n ${ref?.namespace} ${String(hook.kind).toLowerCase()}/${ref?.name}.`;
    const next = this.event.endsWith('delete')
      ? `To go on without it, run trueup forget on this task.`
      : 'The next apply runs these hooks again.';
    return new TrueupError(
      code,
      `The ${this.event} hook ${labelOf(hook)} failed. ${known?.detail ?? (cause as Error).message}`,
      { hint: [hasLogs ? logs : ref ? '' : known?.hint, next].filter(Boolean).join(' '), cause },
    );
  }
}

/** Creates a hook's object, in place of the one that an earlier run left. */
async function start(ctx: Context, hook: Json): Promise<Started> {
  const name = objectNameOf(hook);
  const ref = await resolveRef(ctx, name);
  if (ref?.served.apiVersion !== name.kind.apiVersion) throw notServed(name.kind, ref?.served);
  const earlier = await findEarlier(ctx, hook, ref);
  const uidOf = (object: Json): string => textAt(object, 'metadata', 'uid') ?? '';
  if (earlier && !isPermanent(hook)) await remove(ctx, ref, uidOf(earlier));
  const object = earlier && isPermanent(hook) ? earlier : await post(ctx, ref, hook);
  const reader = new JobReader();
  reader.saw(object);
  return { ref, uid: uidOf(object), reader, done: false };
}

/** A plain creation, as Helm makes it, which takes all that server-side apply does and more. */
async function post(ctx: Context, { served, namespace }: ObjectRef, hook: Json): Promise<Json> {
  const placed = { ...hook, metadata: omit(hook.metadata as Json, 'namespace') };
  const body = withMarker(mergeAt(placed, ['metadata'], { namespace }), ctx.installation);
  const query = { fieldManager: managerOf(ctx), fieldValidation: 'Strict' };
  try {
    return await ctx
      .use(Kubernetes)
      .write(ctx, { method: 'POST', path: pathOf(served, namespace), query, body });
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    throw new TrueupError('NOT_FOUND', `It cannot be created: ${error.message}.`, {
      hint: 'Declare or create its namespace.',
    });
  }
}
