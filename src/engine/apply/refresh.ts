import { formerKey, type Node } from '../../graph/graph.js';
import { mayWrite } from '../../model/task-options.js';
import type { Observation } from '../observe/observation.js';
import type { Recorder } from '../ownership/recorder.js';
import type { Execution } from './execution.js';
import { writeAndTrack } from './written.js';
import type { WritingContext } from './writing-context.js';

/** Call this before a write to `trigger`, so that its subscribers are refreshed even after a crash. */
export function requestRefreshes(recorder: Recorder, trigger: Node): void {
  for (const { key, options } of trigger.subscribers) {
    if (!options.absent && mayWrite(options.lifecycle ?? 'Sync'))
      recorder.requestRefresh(key, trigger.key);
  }
}

export function clearRefreshes(recorder: Recorder, node: Node): void {
  if (!recorder.view.hasPendingRefreshes) return;
  for (const key of [node.key, formerKey(node)])
    if (key !== undefined) recorder.clearRefreshes(key);
}

/**
 * Calls `onRefresh` until it succeeds, and then records at once that it need not be repeated.
 * Resolves to what it returned.
 */
export async function refresh(
  recorder: Recorder,
  execution: Execution<Observation>,
  ctx: WritingContext,
): Promise<unknown> {
  const { node, instance } = execution.observation;
  requestRefreshes(recorder, node);
  let answer: unknown;
  for (;;) {
    await recorder.commit();
    try {
      answer = await writeAndTrack(ctx, execution, async () => instance.onRefresh?.(ctx));
      break;
    } catch (error) {
      await ctx.backOff(error);
    }
  }
  clearRefreshes(recorder, node);
  await recorder.commit();
  return answer;
}
