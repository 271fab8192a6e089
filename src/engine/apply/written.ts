import type { TaskOutcome } from './outcome.js';
import type { WritingContext } from './writing-context.js';

/** Where a step keeps whether it has changed its object. */
export interface WriteTracker {
  written: TaskOutcome['written'];
}

/** Calls a hook that writes, and notes that in `tracker` whether or not it succeeds. */
export async function writeAndTrack<T>(
  ctx: WritingContext,
  tracker: WriteTracker,
  hook: () => Promise<T>,
): Promise<T> {
  const answer = await ctx.write(() => {
    tracker.written ??= 'maybe';
    return hook();
  });
  tracker.written = 'yes';
  return answer;
}
