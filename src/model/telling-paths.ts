/**
 * Which values of a pack's objects a plan still shows when it folds a creation. A path is written as
 * in a plan, with `*` for any key, and matches wherever those keys follow each other, or with
 * `^` only at the start. All that lies below a match is shown on one line.
 */
export interface TellingPaths {
  /** Shown however little room there is, unless the value is `false`. */
  readonly always: readonly string[];
  /** Shown as room allows, the earlier ones first. */
  readonly telling: readonly string[];
  /** Nothing at or below these is shown, whatever else it matches. */
  readonly never: readonly string[];
  /** A telling line that holds one of these values comes before the others. */
  readonly alarming: readonly string[];
}
