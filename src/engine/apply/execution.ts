import type { TrueupError } from '../../core/errors.js';
import type { Changes } from '../../diff/change-set.js';
import type { Node } from '../../graph/graph.js';
import type { Connection } from '../../model/connections/connection.js';
import type { AnyObservation, Observation } from '../observe/observation.js';
import type { OutputResolver, OutputSource } from '../observe/task-resolver.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import type { Needs } from '../plan/orphans/needs.js';
import type { PlannedTask } from '../plan/planned-task.js';
import type { Judge } from '../policy/judge.js';
import type { Action, FollowUp, Step } from '../types.js';
import type { TaskOutcome } from './outcome.js';
import type { WritingRun } from './writing-context.js';

/** How a plan is carried out. */
export interface ApplyOptions {
  /** Someone has agreed to the plan, so nothing outside it may be done. */
  readonly reviewed: boolean;
  /** By key, the follow-ups that the plan has shown. */
  readonly followUps: ReadonlyMap<string, FollowUp>;
  /**
   * What to do about a task that is not ready: `wait` for it, `ignore` that, or `defer` the tasks
   * that depend on it to a later run.
   */
  readonly readiness: 'wait' | 'ignore' | 'defer';
  /** Missing if the run has no policies. */
  readonly judge: Judge | undefined;
}

/** What the tasks of one apply share. */
export interface ApplyRun extends WritingRun, ApplyOptions {
  readonly plan: ExecutionPlan;
  readonly executions: ReadonlyMap<Node, Execution>;
  readonly resolver: OutputResolver;
  readonly needs: Needs;
  /** By the clock of the shared work: when planning ended. */
  readonly startedAt: number;
  /** The deletions that the plan did not show. They count against `maxDeletes` too. */
  readonly unplanned: Step[];
  /** The keys of the tasks that an earlier run has left a replaced object of. */
  readonly hasPredecessor: ReadonlySet<string>;
}

/** One task while it is applied. It starts from the planned task, and only apply changes it. */
export class Execution<O extends AnyObservation = AnyObservation>
  implements TaskOutcome, OutputSource
{
  readonly node: Node;
  readonly plannedStep: Step | undefined;
  /** The connections that its hooks have asked for, in the plan or since. */
  readonly connections: Connection[];
  /** The latest of each. */
  observation: O;
  changes: Changes | undefined;
  action: Action | undefined;

  status: TaskOutcome['status'] = 'pending';
  error: TrueupError | undefined;
  performedStep: Step | undefined;
  startedStep: Step | undefined;
  written: TaskOutcome['written'];
  ownership: TaskOutcome['ownership'];
  lastNotReady: string | undefined;
  notReady: string | undefined;
  deferred = false;
  unverified = false;
  oldObjectDeleted = false;
  /** An object has turned up where it was about to create one. */
  overtaken = false;
  /** It, or a task before it, was written, and does not rule out side effects. */
  mayHaveSideEffects = false;
  /**
   * For a replacement: what deals with its old object. That is its own turn, or the turn of a task
   * that had to start by deleting it.
   */
  oldObjectTurn: Promise<unknown> | undefined;
  /** By the clock of the shared work: the last write to it or to a dependency, or 0 if none. */
  writtenAt = 0;

  constructor(readonly planned: PlannedTask & { readonly observation: O }) {
    this.node = planned.observation.node;
    this.plannedStep = planned.step;
    this.connections = [...planned.observation.connections];
    this.observation = { ...planned.observation, connections: this.connections };
    this.changes = planned.changes;
    this.action = planned.action;
  }

  get outputsPending(): boolean {
    return this.deferred && this.planned.outputsPending;
  }

  /** False only for an ignored task whose values cannot be resolved. */
  isResolved(): this is Execution<Observation> {
    return this.observation.instance !== undefined;
  }

  /** Replaces the observation with one that has these members changed. */
  update(change: Partial<Observation>): void {
    this.observation = { ...this.observation, ...change };
  }
}
