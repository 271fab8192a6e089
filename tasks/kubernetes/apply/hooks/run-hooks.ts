import { TrueupError, TryAgainLater, waitFor, type Context } from '../../../../src/index.js';
import { classifyError, explainRefusal } from '../../client/api-error.js';
import { omit, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { JOB, JobReader } from '../readiness/jobs.js';
import { markerOf, withMarker } from '../marker.js';
import { resolveRef } from '../object-name.js';
import { ObjectWriter } from '../object-writer.js';
import { explainReadiness } from '../readiness/pod-trouble.js';
import { notServed } from '../checks/prerequisites.js';
import { readObject, type ObjectRef } from '../read-object.js';
import { remove } from '../write-object.js';
import { findEarlier, isHeld, objectNameOf } from './hook-object.js';
import {
  deletePoliciesOf,
  kindOf,
  labelOf,
  runsToCompletion,
  type DeletePolicy,
  type HookEvent,
} from './hook.js';

interface Started {
  readonly ref: ObjectRef;
  readonly uid: string;
  readonly reader: JobReader;
  readonly isHeld: boolean;
  done: boolean;
}

/** Runs the hooks of one event in turn. After an error that is worth a retry, `run` goes on where it was. */
export class HookRunner {
  readonly #writer = new ObjectWriter();
  readonly #started = new Map<number, Started>();

  constructor(
    private readonly event: HookEvent,
    private readonly hooks: readonly Json[],
  ) {}

  async run(ctx: Context): Promise<void> {
    for (const [index, hook] of this.hooks.entries()) {
      try {
        const started = this.#started.get(index) ?? (await start(ctx, hook, this.#writer));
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
    for (const [index, { ref, uid, done, isHeld }] of [...this.#started].reverse()) {
      const hook = this.hooks[index]!;
      const outcome: DeletePolicy = done ? 'hook-succeeded' : 'hook-failed';
      if (!isHeld && deletePoliciesOf(hook).includes(outcome)) await remove(ctx, ref, uid);
    }
  }

  #failure(hook: Json, ref: ObjectRef | undefined, cause: unknown): TrueupError {
    const known = cause instanceof TrueupError ? cause : undefined;
    const code =
      classifyError(cause) === 'denied' ? 'ACCESS_DENIED' : (known?.code ?? 'TASK_FAILED');
    const hasLogs =
      ref &&
      known?.code === 'TASK_FAILED' &&
      !deletePoliciesOf(hook).includes('hook-failed') &&
      valueAt(hook, 'spec', 'ttlSecondsAfterFinished') !== 0;
    const logs = `Read its log with kubectl logs -n ${ref?.namespace} ${String(hook.kind).toLowerCase()}/${ref?.name}.`;
    const next = this.event.endsWith('delete')
      ? `To go on without it, run trueup forget on this task.`
      : 'The next apply runs these hooks again.';
    return new TrueupError(
      code,
      `The ${this.event} hook ${labelOf(hook)} failed. ${known?.detail ?? (cause as Error).message}`,
      {
        hint: [hasLogs ? logs : known?.code === 'TASK_FAILED' ? '' : known?.hint, next]
          .filter(Boolean)
          .join(' '),
        cause,
      },
    );
  }
}

/** Writes a hook's object, in place of the one that an earlier run left. */
async function start(ctx: Context, hook: Json, writer: ObjectWriter): Promise<Started> {
  const name = objectNameOf(hook);
  const ref = await resolveRef(ctx, name);
  if (ref?.served.apiVersion !== name.kind.apiVersion) throw notServed(name.kind, ref?.served);
  const { live, treatment } = await findEarlier(ctx, hook, ref);
  const uidOf = (object: Json): string => textAt(object, 'metadata', 'uid') ?? '';
  if (live && treatment === 'recreate') await remove(ctx, ref, uidOf(live));
  const base = treatment === 'update' ? live : undefined;
  const placed = { ...hook, metadata: omit(hook.metadata as Json, 'namespace') };
  const object = withMarker(placed, base ? markerOf(base) : ctx.installation);
  const written =
    live && treatment === 'leave'
      ? live
      : await writer.write(ctx, name, { object, repeatsLiveValues: false }, base);
  const reader = new JobReader();
  reader.saw(written);
  return { ref, uid: uidOf(written), reader, isHeld: isHeld(hook, written), done: false };
}
