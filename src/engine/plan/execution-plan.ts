import type { TrueupError } from '../../core/errors.js';
import type { Node } from '../../graph/graph.js';
import type { RecoveredRecord } from '../ownership/object-record.js';
import type { Failure } from '../run/failures.js';
import type { Step, Summary } from '../types.js';
import type { Needs } from './orphans/needs.js';
import type { Orphan } from './orphans/orphan.js';
import type { PlannedTask, Replacement } from './planned-task.js';

/** What the deletions of declared tasks' objects go by. */
export interface DeletionPlan {
  /** The addresses of the objects that are deleted before the prune, for `checkDelete`. */
  readonly addresses: ReadonlySet<string>;
  /** For a task whose old object is deleted first: the replacements whose old objects go before it. */
  readonly dependants: ReadonlyMap<Node, readonly Replacement[]>;
}

/** All that an apply goes by. Applying it does not change it. */
export interface ExecutionPlan {
  /** In the order declared. */
  readonly tasks: readonly PlannedTask[];
  /** Those of tasks and of orphans, sorted by key. */
  readonly steps: readonly Step[];
  readonly summary: Summary;
  readonly orphans: readonly Orphan[];
  /** The orphans that have to be deleted before anything else is written. */
  readonly blockingOrphans: readonly Orphan[];
  readonly deletions: DeletionPlan;
  readonly needs: Needs;
  /** Entries to put back in the inventory before anything is deleted. */
  readonly recovered: readonly RecoveredRecord[];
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
