// These hooks of `Task` have symbols for keys, so that they cannot collide with a user's field.

/** The key of the hook that says whose marker an object carries. */
export const READ_MARKER: unique symbol = Symbol.for('trueup.readMarker');
/** The key of the hook that rewrites the marker of an object that is adopted. */
export const WRITE_MARKER: unique symbol = Symbol.for('trueup.writeMarker');
/** The key of the hook that says what keeps an object from being deleted. */
export const FIND_BLOCKERS: unique symbol = Symbol.for('trueup.findBlockers');
/** The key of the hook that says what else the deletion of an object removes. */
export const DESCRIBE_DELETION: unique symbol = Symbol.for('trueup.describeDeletion');
/** The key of the hook that says which scarce things an object holds. */
export const FIND_HOLDINGS: unique symbol = Symbol.for('trueup.findHoldings');
/** The key of the hook that checks a write once all the tasks of a run are planned. */
export const CHECK_PLAN: unique symbol = Symbol.for('trueup.checkPlan');
/** The key of the hook that says whether a task whose identity has changed still has the same object. */
export const IS_SAME_OBJECT: unique symbol = Symbol.for('trueup.isSameObject');

/** One copy of a stack: its name, and where its inventory is. */
export interface Installation {
  readonly stack: string;
  /** What the store's `place` returned. Missing for a store that is not shared, such as a folder. */
  readonly place?: string | undefined;
}

/**
 * An object that keeps another from being deleted. A run knows it as one of the stack's by `type`
 * and `id`, or else by `address`. If it does not know it, it takes it to stay.
 */
export interface Blocker {
  /** For people, as in `the instance i-0abc`. */
  readonly label: string;
  /** What its task's `locate` returns. */
  readonly address?: string | undefined;
  /**
   * The addresses of what it lies in, innermost first. If the run does not know it, but knows one of
   * these, that one answers for it: it blocks for as long as that stays.
   */
  readonly within?: readonly string[] | undefined;
  /** Its task type, as in `aws.Subnet`. With neither this nor `address`, any type's ID matches. */
  readonly type?: string | undefined;
  /** Its ID, or for a type that has none, its task's name. */
  readonly id?: string | number | undefined;
  /**
   * If it is a task's object: the fields that an update has to change for it to let go. Without
   * this, any update may.
   */
  readonly releasedBy?: readonly string[] | undefined;
  /** Unless the run knows it as one of the stack's, it is deleted with the object, and blocks nothing. */
  readonly goesAlong?: boolean | undefined;
}

/** Something that two objects on one system cannot both have: a name, a path, a port, a range. */
export interface Holding {
  /** What it is scarce within, as in `addresses of vpc-1`. Types that compete use the same text. */
  readonly pool: string;
  /** Two holdings of a pool clash if their names are equal. Plans show it, so it is no secret. */
  readonly name: string;
  /** Its first and last number. Two holdings that have ranges clash if those overlap. */
  readonly range?: readonly [first: number | bigint, last: number | bigint] | undefined;
  /** It clashes only with a holding that is not shared. */
  readonly shared?: boolean | undefined;
}

export const describeInstallation = ({ stack, place }: Installation): string =>
  place === undefined ? `the stack ${stack}` : `the stack ${stack} (${place})`;
