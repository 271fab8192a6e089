// The events of a story of composition. As in any story, whatever is optional can be left out.
import type { Conditions, ForeignWrite } from '../story/story.js';

/**
 * The tasks that a story can declare. Each may take values from those before it. A story has one
 * host at most: a machine, which is reached by its ID, or a daemon, which is reached by its name.
 */
export const NAMES = [
  'entry1',
  'token1',
  'entry2',
  'machine1',
  'daemon1',
  'row1',
  'row2',
  'row3',
  'token2',
  'entry3',
];

/** The one object of the stack B, whose `value` and generated `note` are its named outputs. */
export const SHARED = 'entry9';

export type Type = 'entry' | 'token' | 'machine' | 'daemon' | 'row';

export const typeOf = (name: string) => name.slice(0, -1) as Type;
export const isHost = (name: string) => ['machine', 'daemon'].includes(typeOf(name));
/** Its object has an ID and a marker, and two can stand side by side. */
export const isMarked = (name: string) => ['machine', 'token'].includes(typeOf(name));

/** A field is a literal or, as in `entry1.note`, is taken from another task or from the stack B. */
export interface Props {
  /** The policy `noBadValue` denies `bad`. */
  readonly value?: string;
  /** Takes `v2` as `bad`, so that only the taker is denied. */
  readonly derived?: boolean;
  /** Can be read back. With `generated` or `random`, the task holds a generated value. */
  readonly note?: string;
  /** Cannot be read back. */
  readonly password?: string;
  readonly zone?: string;
  readonly after?: string;
  readonly createFirst?: boolean;
  readonly protect?: boolean;
  readonly absent?: boolean;
  readonly lookup?: boolean;
  /** The task has another name. Only if it is `told` does it have `renamedFrom`. */
  readonly renamed?: 'told' | 'untold';
  /** The path of its scope. */
  readonly scope?: string;
  /** Another scope, which declares half of the fields. */
  readonly split?: string;
  /** Another scope, which looks it up. */
  readonly seenBy?: string;
  /** Its options are the defaults of a scope of its own. */
  readonly inherits?: boolean;
}

export type PolicyName = 'noBadValue' | 'noRowUpdate' | 'noEntryDeletion';

export interface Settings {
  readonly policy?: PolicyName;
  /** Sets `TRUEUP_KEY`. */
  readonly key?: boolean;
  /** Seeds the order of the declarations. */
  readonly order?: number;
}

/** Null takes a member out. */
export type Patch<T> = { readonly [K in keyof T]?: T[K] | null };

export interface Selection {
  readonly prune?: boolean;
  readonly destroy?: boolean;
  readonly scope?: string;
  readonly target?: string;
}

export type Edit =
  | { readonly type: 'declare'; readonly name: string; readonly props: Patch<Props> }
  | { readonly type: 'drop'; readonly name: string }
  | { readonly type: 'configure'; readonly props: Patch<Settings> };

export type Command =
  | ({ readonly type: 'apply' } & Selection & Conditions)
  | ({ readonly type: 'savePlan' } & Selection)
  | ({ readonly type: 'applySaved' } & Conditions)
  | { readonly type: 'loseInventory' }
  /** Faults stop: applies with prune until nothing waits, and one more with every task moved. */
  | { readonly type: 'settle' };

export type Event =
  | ((Edit | Command) & { readonly who: 'A' })
  | { readonly who: 'B'; readonly type: 'publish'; readonly value?: string }
  | { readonly type: 'foreign'; readonly write: ForeignWrite };
