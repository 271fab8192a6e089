import { TrueupError } from '../core/errors.js';
import { isAbsent } from '../core/markers.js';
import { backoff } from '../core/timers.js';
import type { Changes } from '../diff/change-set.js';
import { diagnose } from '../diff/explain/diagnose.js';
import type { Resolved } from '../values/resolve.js';
import { describeDifferences } from './decide.js';
import { findObject, readUntil } from './look-up.js';
import { diff } from './observe.js';
import type { Run } from './run.js';
import type { TaskContext } from './task-context.js';
import type { TaskState } from './task-state.js';
import { noteId, write } from './write.js';

/** Polls `isReady`. With `wait: false`, and in a watch, it asks once. Resolves to the last answer. */
export async function awaitReady(run: Run, state: TaskState, ctx: TaskContext): Promise<boolean> {
  const { working } = state;
  if (!working?.isReady || !state.actual) return true;
  let told: string | undefined;
  for (let attempt = 1, present = true; ; attempt++) {
    const { values } = state.actual;
    const answer = present
      ? await ctx.read(() => working.isReady?.(ctx, values))
      : 'it cannot be found';
    if (answer === true || run.options.wait === false) return answer === true;
    const reason = run.reporter.redactor.text(answer || 'it is not ready');
    if (run.pass) {
      state.unready = reason;
      return false;
    }
    if (reason !== told)
      run.reporter.emit({ type: 'waiting', task: state.key, reason: (told = reason) });
    await ctx.pause(backoff(attempt, 50, 2000), `It was still waiting to be ready: ${reason}`);
    const found = await findObject(run, state, ctx);
    present = found !== undefined;
    state.actual = found ?? state.actual;
  }
}

/**
 * Reads a task again after a write, until it is ready and as declared. Resolves to false if it is
 * not yet either, and the run does not wait. `returned` is what `apply` returned.
 */
export async function verify(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  before: Changes,
  returned?: Resolved,
): Promise<boolean> {
  ctx.phase = 'verify';
  const created = !before.actual;
  const look = async (): Promise<{ ready: boolean; changes: Changes } | undefined> => {
    state.actual = await findObject(run, state, ctx);
    if (!state.actual) return undefined;
    if (created) noteId(run, state, state.actual);
    const ready = await awaitReady(run, state, ctx);
    return { ready, changes: await diff(run, state, ctx) };
  };
  const seen = await readUntil(
    ctx,
    performance.now(),
    look,
    (last) =>
      last !== undefined &&
      (!last.ready || !last.changes.changed || (created && hasOnlyExtras(last.changes))),
  );
  if (!seen || !state.actual) {
    throw new TrueupError('NOT_CONVERGED', 'After apply, find still says that it does not exist.', {
      hint: "Have find look for the identity or marker that apply gives it. If reads lag behind writes, raise the connection's consistencyWindow.",
    });
  }
  if (returned) state.actual = withAssigned(state, state.actual, returned);
  if (!seen.changes.changed) return true;
  if (!seen.ready) return false;
  if (created && hasOnlyExtras(seen.changes)) {
    state.changes = seen.changes;
    ctx.phase = 'apply';
    await write(run, state, ctx);
    return verify(run, state, ctx, seen.changes, returned);
  }
  throw new TrueupError(
    'NOT_CONVERGED',
    `After apply, ${describeDifferences(run, seen.changes.fields)}.`,
    {
      hint: diagnose(seen.changes, before).slice(0, 5).join('\n'),
    },
  );
}

/** A system may give a new object what is declared `ABSENT`. Only an update can take that away. */
const hasOnlyExtras = ({ entries }: Changes): boolean =>
  entries.every(({ difference, immutable }) => !immutable && isAbsent(difference?.node.expected));

/** Some outputs are told only once, in the answer to the write. */
function withAssigned({ schema }: TaskState, found: Resolved, returned: Resolved): Resolved {
  const values = { ...found.values };
  for (const { name } of schema.assigned) values[name] ??= returned.values[name];
  return { ...found, values, secretPaths: [...found.secretPaths, ...returned.secretPaths] };
}
