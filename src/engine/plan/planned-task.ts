import type { Changes } from '../../diff/change-set.js';
import type { Node } from '../../graph/graph.js';
import type { AnyObservation, Existing, Observation } from '../observe/observation.js';
import type { Step } from '../types.js';

/** What to do about one task. Each action comes with all that it takes to carry it out. */
export type Decision = {
  /** The tasks whose change it has to be refreshed for. */
  readonly refreshedBy: readonly string[];
} & (
  | {
      readonly action: undefined;
      readonly observation: AnyObservation;
      /** Undefined if nothing was compared. A lifecycle may leave differences as they are. */
      readonly changes: Changes | undefined;
    }
  | {
      readonly action: 'create' | 'update' | 'refresh';
      readonly observation: Observation;
      readonly changes: Changes;
    }
  | {
      readonly action: 'replace';
      readonly observation: Existing;
      readonly changes: Changes;
      readonly order: 'createFirst' | 'deleteFirst';
      /** The tasks whose old objects take this one's along. */
      readonly lostWith: readonly Node[];
    }
  | { readonly action: 'delete'; readonly observation: Existing; readonly changes: undefined }
);

/** A task as the plan has it. */
export type PlannedTask = Decision & {
  /** It was planned on values that are not final, so it is observed again before it is applied. */
  readonly provisional: boolean;
  /** Its outputs are not final until it has been applied. */
  readonly outputsPending: boolean;
  /** The keys of some of the tasks whose writing may change its object. */
  readonly follows: readonly string[];
  /** It, or a task before it, is written and does not rule out side effects. */
  readonly mayHaveSideEffects: boolean;
  /** The decision as users see it. Undefined without an action, or if planning failed. */
  readonly step: Step | undefined;
};

export type Replacement = PlannedTask & { readonly action: 'replace' };

const NONE: readonly string[] = [];

export const noAction = (
  observation: AnyObservation,
  changes?: Changes,
  refreshedBy = NONE,
): Decision => ({ action: undefined, observation, changes, refreshedBy });

/** Whether the decision deletes an object. */
export const destroys = <D extends Pick<Decision, 'action'>>(
  decision: D,
): decision is D & { readonly action: 'delete' | 'replace' } =>
  decision.action === 'delete' || decision.action === 'replace';

/** Whether it deletes the old object in its own turn, and makes another. */
export const replacesInPlace = <D extends Pick<Decision, 'action'>>(
  decision: D | undefined,
): decision is D & Replacement =>
  decision?.action === 'replace' && (decision as Partial<Replacement>).order === 'deleteFirst';
