// Hooks of `Task` that say when, and whether, it is written. Their keys are symbols, so that they
// cannot collide with a user's field.
import type { Duration } from '../core/duration.js';

/** The key of the hook that names tasks to come after, where the other edges allow it. */
export const PREFER_AFTER: unique symbol = Symbol.for('trueup.preferAfter');
/** The key of the hook that says that an object should be deleted before the others of a prune. */
export const PRUNE_EARLY: unique symbol = Symbol.for('trueup.pruneEarly');
/** The key of the hook that names the tasks around whose changes a task has work to do. */
export const FIND_TRIGGERS: unique symbol = Symbol.for('trueup.findTriggers');
/** The key of the hook that derives a task's options from its fields. */
export const IMPLY_OPTIONS: unique symbol = Symbol.for('trueup.implyOptions');
/** The key of the hook that says whether a planned update may make another task's object. */
export const MAY_CREATE: unique symbol = Symbol.for('trueup.mayCreate');
/** The key of the hook for an object that does its work once, and may then go. */
export const DESCRIBE_ONE_OFF: unique symbol = Symbol.for('trueup.describeOneOff');

/** Options that a task's own fields ask for. Where `stack.add` differs, the safer one counts. */
export interface ImpliedOptions {
  /** The object is written, but is never the stack's: `adopt` is overruled, and ownership given up. */
  readonly shared?: boolean | undefined;
  readonly protect?: boolean | undefined;
  /** False refuses a replacement that `stack.add` allows. */
  readonly replace?: 'deleteFirst' | 'createFirst' | false | undefined;
  /** Tasks of the stack. They add to those that `stack.add` names. */
  readonly refreshOn?: readonly object[] | undefined;
  readonly ignore?: readonly string[] | undefined;
  /**
   * Another task creates and deletes the object as it goes, with the stack's marker. This one is
   * never compared, written or awaited, and only lets a prune delete what is left.
   */
  readonly passive?: boolean | undefined;
  /** The object is never created. While it is missing, there is nothing to do and nothing wrong. */
  readonly optional?: boolean | undefined;
  /** As the static `lookupOnly`, for this task alone. A destroy keeps nothing for its sake. */
  readonly lookupOnly?: boolean | undefined;
  /** Replaces the default, where neither the task nor the run has a `timeout`. */
  readonly timeout?: Duration | undefined;
}

/** A piece of work, such as a batch job, that is done once for each declaration. */
export interface OneOff {
  /** The field paths whose change does not call for the work again. Nor does that of a secret. */
  readonly incidental?: readonly string[] | undefined;
  /**
   * Of the object that was found. `detached` is one that is running, and may go before a run has
   * seen it end. It counts as done, as does `succeeded`.
   */
  readonly state?: 'running' | 'detached' | 'succeeded' | 'failed' | undefined;
}
