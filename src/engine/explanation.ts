import type { TrueupError } from '../core/errors.js';
import type { Site } from '../core/site.js';
import type { Lifecycle } from '../model/task-options.js';
import type { Action, PlannedChange } from './types.js';

/** One field, or one leaf of it. A value that might be a secret is `{ $: 'withheld' }`. */
export interface FieldExplanation extends PlannedChange {
  /** The type that compared it, such as `fileMode`, or why none did, such as `dontCare`. */
  readonly rule: string;
  /** The plan lists those that are `differs`, `unknown` or `immutable`, and no others. */
  readonly verdict: 'same' | 'differs' | 'unknown' | 'immutable' | 'skipped';
}

/** A task that is applied before the explained one. */
export interface Wait {
  readonly task: string;
  readonly action: Action | 'none';
  readonly reasons: readonly string[];
}

/** A change to one task that brings about a change to another. */
export interface Cause {
  readonly task: string;
  /** `none` if it changed in an earlier run, which did not get as far as the refresh. */
  readonly action: Action | 'none';
  /** The explained task, or one that is itself a cause. */
  readonly affects: string;
  /** The paths of that task which take a new value from it. */
  readonly paths: readonly string[];
  /** Whether that task is refreshed because of it. */
  readonly refreshes: boolean;
}

/** Why a plan has its step for one task, or has none. It is JSON data, and holds no secret. */
export interface Explanation {
  readonly stack: string;
  /** The task's key. */
  readonly task: string;
  /** Missing, like `lifecycle`, for an object that is no longer declared. */
  readonly site?: Site;
  readonly lifecycle?: Lifecycle;
  readonly action: Action | 'none';
  /** Why, in a sentence. */
  readonly reason: string;
  /** In the order of the task's class. Empty if nothing was compared. */
  readonly fields: readonly FieldExplanation[];
  readonly waitsFor: readonly Wait[];
  /** Nearest first. */
  readonly causes: readonly Cause[];
  readonly notices: readonly string[];
  /** What `plan` fails with, if it does. The fault may lie with another task. */
  readonly error?: TrueupError;
}
