import { WRITE_MARKER } from '../../model/ownership.js';
import { readUntil } from '../observe/consistency.js';
import { findObject } from '../observe/find.js';
import { markerOn } from '../observe/marker.js';
import type { Observation } from '../observe/observation.js';
import { recordOf } from '../plan/bookkeeping.js';
import { destroys, type Decision } from '../plan/planned-task.js';
import type { ApplyRun, Execution } from './execution.js';
import { replan } from './replan.js';
import type { WritingContext } from './writing-context.js';
import { writeAndTrack } from './written.js';

export function needsMarking(decision: Decision): boolean {
  const { adopts, node, marker } = decision.observation;
  const isMarked = marker.isOwn === true && marker.isProof;
  return (
    adopts && WRITE_MARKER in node.task && !isMarked && !node.options.absent && !destroys(decision)
  );
}

/**
 * Rewrites the marker of an object that is adopted, so that its former owner lets go of it. It then
 * decides again, since what was read before that write is out of date.
 */
export async function adopt(
  run: ApplyRun,
  execution: Execution<Observation>,
  ctx: WritingContext,
): ReturnType<typeof replan> {
  const { observation, ownership, written } = execution;
  const { instance, actual, marker } = observation;
  execution.ownership = undefined;
  // Until the marker is rewritten, the entry must not say that the object is owned.
  const { slot } = run.recorder.announce(
    recordOf(run, {
      ...observation,
      owned: undefined,
      forgotten: observation.entry?.released === 'forgotten',
    }),
  );
  for (;;) {
    await run.recorder.commit();
    try {
      await writeAndTrack(
        ctx,
        execution,
        async () => actual && instance[WRITE_MARKER]?.(ctx, actual.values),
      );
      break;
    } catch (error) {
      await ctx.backOff(error);
    }
  }
  run.recorder.adopt(slot);
  // The result reports this write as a change of ownership, and not as a step.
  execution.ownership = ownership;
  execution.written = written;
  if (marker.other) {
    const find = (): ReturnType<typeof findObject> => findObject(run, observation, ctx);
    await readUntil(
      ctx,
      performance.now(),
      find,
      (found) => !found || !markerOn(instance, found, ctx).other,
    );
  }
  return replan(run, execution, ctx);
}
