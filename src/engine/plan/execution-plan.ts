import type { TrueupError } from '../../core/errors.js';
import type { Plain } from '../../diff/display/plain.js';
import type { Node } from '../../graph/graph.js';
import type { RecoveredRecord } from '../ownership/object-record.js';
import type { Failure } from '../run/failures.js';
import type { FollowUp, OwnershipChange, Step, Summary } from '../types.js';
import type { Needs } from './orphans/needs.js';
import type { Orphan } from './orphans/orphan.js';
import type { PlannedTask, Replacement } from './planned-task.js';

/** What an apply visits before the prune: a task, or an orphan, by its slot. */
export type Turn = Node | number;

/** What the deletions before the prune go by. */
export interface DeletionPlan {
  /** The addresses of the objects that are deleted before the prune, for `checkDelete`. */
  readonly addresses: ReadonlySet<string>;
  /** For a task whose old object is deleted first: the replacements whose old objects go before it. */
  readonly dependants: ReadonlyMap<Node, readonly Replacement[]>;
  /** What a turn waits for, beyond its prerequisites. An orphan that is waited for has a turn. */
  readonly waits: ReadonlyMap<Turn, readonly Turn[]>;
}

/** All that an apply goes by. Applying it does not change it. */
export interface ExecutionPlan {
  /** In the order declared. */
  readonly tasks: readonly PlannedTask[];
  /** Those of tasks and of orphans, sorted by key. */
  readonly steps: readonly Step[];
  readonly followUps: readonly FollowUp[];
  readonly ownership: readonly OwnershipChange[];
  readonly summary: Summary;
  /** The named outputs as they will be, masked. A destroy has none. */
  readonly outputs?: Readonly<Record<string, Plain>>;
  readonly orphans: readonly Orphan[];
  readonly deletions: DeletionPlan;
  readonly needs: Needs;
  /** Entries to put back in the inventory before anything is deleted. */
  readonly recovered: readonly RecoveredRecord[];
  /** The names of the policies that have yet to judge what is known only at apply. */
  readonly pendingPolicies?: readonly string[] | undefined;
  /** The keys of the connections that may reach another system once it is applied. */
  readonly moves: readonly string[];
}

/** What planning returns: a plan or an error, and either way what it found out about each task. */
export type Planning = {
  /** A task that failed is here too if it was observed. */
  readonly tasks: ReadonlyMap<Node, PlannedTask>;
  readonly failures: ReadonlyMap<Node, Failure>;
} & (
  | { readonly plan: ExecutionPlan; readonly error?: undefined }
  | { readonly plan?: undefined; readonly error: TrueupError }
);
