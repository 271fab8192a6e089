import type { FieldName, Found } from './props.js';

/** Why a leaf counts as a change. docs/equality.md describes each. Later releases may add kinds. */
export type ChangeKind =
  | 'missing'
  | 'differs'
  | 'content'
  | 'reference'
  | 'unknown'
  | 'absent'
  | 'undeclared'
  | 'released'
  | 'newMember'
  | 'oldMember'
  | 'shape'
  | 'noIds'
  | 'writeOnly'
  | 'deleted';

/** One leaf that differs. Secrets are already masked, and references are shown by their IDs. */
export interface FieldChange {
  /** Such as `ports[http].port`. A member of a set has the path of its set. */
  readonly path: string;
  /** Undefined if there is none. */
  readonly actual: unknown;
  /** `ABSENT` for a removal. */
  readonly expected: unknown;
  /** For people. Its wording may change, so code should go by `kind`. */
  readonly reason: string;
  /** Missing where `checkChanges` gave the reason. It is not enumerable. */
  readonly kind?: ChangeKind;
  /** Who set the actual value, where the task's `checkChanges` can tell. */
  readonly setBy?: readonly string[];
}

/** A field's name, or a path that starts with one. */
export type FieldPath<T> = FieldName<T> | `${FieldName<T>}${'.' | '['}${string}`;

/** What differs between an object and its task. Printing it never shows a secret. */
export interface ChangeSet<T> {
  readonly changed: boolean;
  /** What was compared with the task; undefined if the object has to be created. */
  readonly actual: Found<T> | undefined;
  /** The expected value of each field that differs, and of no other. */
  readonly values: Partial<Pick<T, FieldName<T>>>;
  /** The paths to remove. */
  readonly removed: readonly string[];
  /** Actual overlaid with expected, less removals: for whole-object writes. */
  readonly merged: Found<T>;
  readonly fields: readonly FieldChange[];

  /** Whether anything differs at, below or above this path. */
  has(path: FieldPath<T>): boolean;
  /** Whether there is a secret at, below or above this path. */
  isSecret(path: FieldPath<T>): boolean;
  /** The keys to remove from the map or keyed list at this path. */
  removedKeys(path: FieldPath<T>): string[];
  /** The members to add to a set, as declared, and those to take from it, as found. */
  members<K extends FieldName<T>>(field: K): { added: Item<T[K]>[]; removed: Item<Found<T>[K]>[] };

  /** For `checkChanges`: reports another change, or rewords the reason of one at that path. */
  add(change: { path: string; reason: string; actual?: unknown; expected?: unknown }): void;
  /** For `checkChanges`: says who set the actual value of the change at this path. */
  attribute(path: FieldPath<T>, setBy: readonly string[]): void;
  /** For `checkChanges`: of the found text at this path, shows only the lines that are declared too. */
  withhold(path: FieldPath<T>): void;
  /** For `checkChanges`: leaves all at and below this path as it is. */
  drop(path: FieldPath<T>): void;
  /** For `checkChanges`: treats the changes at and below this path as those of an immutable field. */
  demandReplacement(path: FieldPath<T>, reason?: string): void;
}

type Item<V> = NonNullable<V> extends Iterable<infer Member> ? Member : never;
