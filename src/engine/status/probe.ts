// Calls of hooks whose failure is a finding about one object, and does not end the report.
import { codeOf, messageOf, type ErrorCode, type TrueupError } from '../../core/errors.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';

/** What a hook threw. */
export interface Fault {
  readonly error: TrueupError;
  /** It comes from the way to the system, and says nothing about the object. */
  readonly isUnreachable: boolean;
}

const UNREACHABLE: readonly ErrorCode[] = ['TIMEOUT', 'CONNECTION_FAILED', 'NO_CONNECTION'];

/** Throws again if the error stops the whole run. */
export function faultOf(run: Run, ctx: TaskContext, thrown: unknown): Fault {
  const kind = ctx.classify(thrown);
  const subject = { key: ctx.task, declared: run.graph.byKey.get(ctx.task)?.task };
  const { error } = run.failures.add(subject, thrown, kind === 'denied');
  if (!error) throw thrown;
  return { error, isUnreachable: kind !== undefined || UNREACHABLE.includes(error.code) };
}

/** Neither member is set for an object that is ready. */
export interface Readiness {
  /** Not masked yet. */
  readonly notReady?: string;
  /** Why it could not be asked. */
  readonly unreachable?: TrueupError;
}

/** Asks `isReady` once. A hook that throws says that the object will never be ready. */
export async function askReadiness(
  run: Run,
  ctx: TaskContext,
  { instance, actual }: { readonly instance: Task; readonly actual: Resolved },
): Promise<Readiness> {
  if (!instance.isReady) return {};
  try {
    const answer = await ctx.read(() => instance.isReady?.(ctx, actual.values));
    return answer === true ? {} : { notReady: answer || 'it is not ready' };
  } catch (thrown) {
    if (codeOf(thrown) === 'TRY_AGAIN_LATER') return { notReady: messageOf(thrown) };
    const { error, isUnreachable } = faultOf(run, ctx, thrown);
    return isUnreachable ? { unreachable: error } : { notReady: error.detail };
  }
}
