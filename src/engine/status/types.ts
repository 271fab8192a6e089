import type { TrueupError } from '../../core/errors.js';
import type { Installation } from '../../model/ownership.js';
import type { Notice, PlannedChange, PlanTarget } from '../types.js';

/**
 * What was found of an object: the first of these that holds. Later releases may add states.
 * - `skipped`: its lifecycle lets it go unread, or another task makes it as it runs.
 * - `undeclared`: it is recorded, and no task declares it.
 * - `unknown`: it cannot be read, or its values depend on a task that is not as declared.
 * - `missing`: it does not exist.
 * - `drifted`: it differs from its declaration.
 * - `refused`: a plan would fail for it, for a reason other than a difference that can be shown.
 * - `notReady`: it is as declared, and is not ready or has failed.
 * - `ok`: none of these.
 */
export type ObjectState =
  'ok' | 'drifted' | 'missing' | 'notReady' | 'refused' | 'unknown' | 'undeclared' | 'skipped';

export const GONE = 'it is recorded, and gone';
export const HAS_RUN = 'it has done its work, and is gone';

/** One object of a stack, with secrets masked. */
export interface ObjectStatus {
  /** The key of the task that declares it, or last did. */
  readonly task: string;
  readonly state: ObjectState;
  /** The stack created or adopted it, and so may delete it. */
  readonly owned: boolean;
  readonly protected: boolean;
  /** The installation that its marker names, if that is another one. */
  readonly owner?: Installation;
  /** For people: why it is in that state, where the members below do not say. */
  readonly reason?: string;
  /** How it differs from its declaration. */
  readonly changes?: readonly PlannedChange[];
  /** Why it is not ready. An object that has drifted may have this too. */
  readonly notReady?: string;
  /** Why a plan would fail for it. In the state `unknown`: why it cannot be read. */
  readonly error?: TrueupError;
}

/** What `status` found. It is JSON data, to which later releases may add members. */
export interface Status {
  readonly stack: string;
  /** Where the inventory is. */
  readonly inventory: string;
  /** False for a stack with no tasks. Its recorded objects are read, but drift cannot be seen. */
  readonly compared: boolean;
  /** Every object is `ok`, `undeclared` or `skipped`. */
  readonly healthy: boolean;
  /** How many objects are in each state. */
  readonly summary: Readonly<Record<ObjectState, number>>;
  /** Sorted by key. */
  readonly objects: readonly ObjectStatus[];
  readonly notices: readonly Notice[];
  readonly targets: readonly PlanTarget[];
}
