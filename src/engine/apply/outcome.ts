import type { TrueupError } from '../../core/errors.js';
import type { Changes } from '../../diff/change-set.js';
import type { Node } from '../../graph/graph.js';
import type { AnyObservation } from '../observe/observation.js';
import type { Planning } from '../plan/execution-plan.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { Action, OwnershipChange, Step, StepResult } from '../types.js';

/** How far a run got with one task. */
export interface TaskOutcome {
  readonly node: Node;
  /** `planned` is the end of a run that applies no task. `pending` means that its turn never came. */
  readonly status: 'pending' | 'planned' | 'applied' | 'failed' | 'cancelled';
  readonly error?: TrueupError | undefined;
  /** The latest of each, if there is one. */
  readonly observation: AnyObservation | undefined;
  readonly changes: Changes | undefined;
  readonly action: Action | undefined;
  readonly plannedStep: Step | undefined;
  /** What was really done. */
  readonly performedStep?: Step | undefined;
  /** The step that was begun, which replanning may have changed. */
  readonly startedStep?: Step | undefined;
  /** Whether that step has changed the object, finished or not. */
  readonly written?: StepResult['written'];
  /** The changes of ownership that were made. */
  readonly ownership?: readonly OwnershipChange[] | undefined;
  /** The last answer of `isReady`, unless it was yes. */
  readonly lastNotReady?: string | undefined;
  /** Why it is not ready, where the run defers instead of waiting. */
  readonly notReady?: string | undefined;
  /** It was left for a later run, because a dependency is not ready. */
  readonly deferred?: boolean;
  /** It was written, and the run did not wait for that to take effect. */
  readonly unverified?: boolean;
  /** It is being replaced, and its old object has been deleted. */
  readonly oldObjectDeleted?: boolean;
}

/** The outcomes of tasks that were planned and not applied. */
export function outcomesOfPlanning(
  selected: readonly SelectedTask[],
  { tasks, failures }: Planning,
): TaskOutcome[] {
  return selected.map(({ node }) => {
    const [task, failure] = [tasks.get(node), failures.get(node)];
    return {
      node,
      status: failure?.status ?? (task ? 'planned' : 'pending'),
      error: failure?.error,
      observation: task?.observation,
      changes: task?.changes,
      action: task?.action,
      plannedStep: task?.step,
    };
  });
}
