// A story is plain data. Whatever is optional can be left out, and any event too, and what remains
// is still a story: shrinking relies on that.
import type { Lifecycle } from '../../../src/index.js';
import type { Layout } from '../world/sites.js';
import type { Who } from '../world/world.js';

/** A task's fields and options. References are the names of tasks. */
export interface Props {
  /** By default, the digit in the task's name. */
  readonly label?: string;
  readonly value?: string;
  readonly zone?: string;
  readonly port?: number;
  readonly parent?: string;
  readonly link?: string;
  readonly note?: string;
  /** The note holds a secret after its plain part. */
  readonly secretNote?: boolean;
  readonly password?: string;
  readonly after?: string;
  readonly protect?: boolean;
  readonly adopt?: boolean;
  readonly absent?: boolean;
  readonly replace?: 'createFirst' | 'deleteFirst';
  readonly ignore?: 'link' | 'value' | 'zone';
  readonly lifecycle?: Lifecycle;
  readonly renamedFrom?: string;
}

/** Null takes a prop out. */
export type Patch = { readonly [K in keyof Props]?: Props[K] | null };

export interface ForeignWrite extends Pick<Props, 'label' | 'value' | 'zone' | 'port'> {
  /** Only a host, in a story of composition, stops or restarts. */
  readonly op: 'makes' | 'changes' | 'deletes' | 'remakes' | 'stops' | 'restarts';
  /** It writes the object that a task of this name would. */
  readonly name: string;
  /** It points the object at the newest one that it can refer to. */
  readonly linked?: boolean;
}

/** Each fault, and about how many chances it has in a run. */
export const FAULTS = {
  crash: 14,
  fails: 2,
  failsAfterWriting: 2,
  throttled: 2,
  answerLost: 2,
  hangs: 2,
  hangsAfterWriting: 2,
  neverReady: 1,
  readFails: 8,
  readDenied: 8,
  storeFails: 4,
  cancelled: 10,
  lockBroken: 8,
  foreignWrite: 12,
  foreignWriteAfterPlan: 1,
  foreignWriteBeforeOurs: 1,
};

export interface Fault {
  readonly type: keyof typeof FAULTS;
  /** Which of its chances it takes, from 1. */
  readonly at: number;
  readonly write?: ForeignWrite;
}

/** The options that shape a plan. Tasks are given by name. */
export interface Scope {
  readonly prune?: boolean;
  readonly destroy?: boolean;
  readonly target?: string;
  readonly exclude?: string;
  /** Has the lifecycle `Ignore` for this run. */
  readonly skip?: string;
}

export interface Conditions {
  readonly maxDeletes?: number;
  readonly serial?: boolean;
  /** What to do about the lock of a crashed run. By default, it has expired. */
  readonly staleLock?: 'meet' | 'wait' | 'unlock';
  readonly faults?: readonly Fault[];
}

export type Edit =
  | { readonly type: 'declare'; readonly name: string; readonly props: Patch }
  | { readonly type: 'drop'; readonly name: string }
  | { readonly type: 'rename'; readonly name: string; readonly to: string; readonly told?: boolean }
  /** Back to the declarations as they were before the last ones that were run. */
  | { readonly type: 'revert' };

export type Command =
  | ({ readonly type: 'apply' } & Scope & Conditions)
  | ({ readonly type: 'savePlan' } & Scope)
  /** `reworded` changes every sentence in the file, as another release would. */
  | ({ readonly type: 'applySaved'; readonly reworded?: boolean } & Conditions)
  | { readonly type: 'forget'; readonly name: string; readonly faults?: readonly Fault[] }
  | { readonly type: 'loseInventory' }
  /** Faults stop: an apply with prune, and a second one. */
  | { readonly type: 'settle' };

export type Event =
  | ((Edit | Command) & { readonly who: Who })
  | { readonly type: 'foreign'; readonly write: ForeignWrite };

export interface Story<E = Event> {
  /** Also decides how long each call takes, and so how tasks interleave. */
  readonly seed: number;
  readonly layout: Layout;
  readonly events: readonly E[];
}
