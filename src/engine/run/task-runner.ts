import { TrueupError } from '../../core/errors.js';
import { onAbort } from '../../core/timers.js';
import { schedule } from '../../graph/scheduler.js';
import { Deadlines } from './deadlines.js';
import type { Failure, Failures } from './failures.js';
import {
  TaskContext,
  type ContextServices,
  type Subject,
  type VisitSetup,
} from './task-context.js';

/** Work to do for each of some items: tasks, or objects that are no longer declared. */
export interface Visits<T, C extends TaskContext> {
  readonly items: readonly T[];
  readonly subjectOf: (item: T) => Subject;
  /** The items that have to succeed first. By default, none. */
  readonly waitsFor?: (item: T) => readonly T[];
  /** More of those, as arrays that many items share. */
  readonly groupsOf?: (item: T) => readonly (readonly T[])[];
  /** Answers `ctx.neededBy`. */
  readonly needs?: VisitSetup['needs'];
  /** Called once all that the item waits for has succeeded, which may be long before its visit. */
  readonly onReady?: (item: T) => void;
  readonly work: (item: T, ctx: C) => Promise<void>;
  readonly onFailure?: (item: T, failure: Failure) => void;
}

const NONE: readonly never[] = [];

/** Runs visits in order and side by side, each with a context of its own. */
export class TaskRunner {
  readonly #deadlines: Deadlines;
  readonly #stopListening: () => void;

  constructor(
    private readonly services: ContextServices,
    private readonly failures: Failures,
    readonly concurrency: number,
  ) {
    const { aborting } = services.reporter;
    this.#deadlines = new Deadlines(aborting);
    this.#stopListening = onAbort(aborting, () => services.shared.abortReads(aborting.reason));
  }

  /** Visits with contexts that can only read. */
  read<T>(visits: Visits<T, TaskContext>): Promise<void> {
    return this.visit(visits, (services, setup) => new TaskContext(services, setup));
  }

  /** A failure is added to the run's failures, not thrown, and skips only what waits for that item. */
  visit<T, C extends TaskContext>(
    {
      items,
      subjectOf,
      waitsFor = () => NONE,
      groupsOf,
      needs,
      onReady,
      work,
      onFailure,
    }: Visits<T, C>,
    createContext: (services: ContextServices, setup: VisitSetup) => C,
  ): Promise<void> {
    const { draining } = this.services.reporter;
    return schedule({
      nodes: items,
      waitsFor,
      groupsOf,
      onReady,
      concurrency: this.concurrency,
      stopped: () => draining.aborted,
      visit: (item, permit) => {
        const subject = subjectOf(item);
        const ctx = createContext(this.services, { subject, permit, needs });
        const end = (succeeded: boolean): boolean => {
          ctx.close();
          this.#deadlines.remove(ctx);
          return succeeded;
        };
        const fail = (error: unknown): boolean => {
          end(false);
          const failure = this.failures.add(subject, error, ctx.classify(error) === 'denied');
          onFailure?.(item, failure);
          return false;
        };
        this.#deadlines.add(ctx);
        return work(item, ctx).then(() => end(true), fail);
      },
    });
  }

  close(): void {
    this.#deadlines.close();
    this.#stopListening();
    this.services.shared.abortReads(new TrueupError('CANCELLED', 'The run has ended.'));
  }
}
