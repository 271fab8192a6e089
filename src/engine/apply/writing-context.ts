import type { Recorder } from '../ownership/recorder.js';
import { withRun, type Run, type RunSetup } from '../run/run.js';
import { TaskContext, type ContextServices, type VisitSetup } from '../run/task-context.js';
import type { Visits } from '../run/task-runner.js';
import { ReadRounds, type Member } from './read-rounds.js';

/** A run that holds the lock. Only apply and prune are given one. */
export interface WritingRun extends Run {
  readonly recorder: Recorder;
}

/** A context whose hooks may write, but only inside `write`. */
export class WritingContext extends TaskContext {
  override phase: TaskContext['phase'] = 'apply';
  readonly #recorder: Recorder;
  readonly #member: Member;
  #writable = false;
  /** Whether the running hook has made a mutating call, so that earlier reads are out of date. */
  #hasWritten = false;

  constructor(services: ContextServices, setup: VisitSetup, recorder: Recorder, member: Member) {
    super(services, { ...setup, permit: member });
    this.#recorder = recorder;
    this.#member = member;
  }

  override share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#hasWritten) this.requireFreshReads();
    const shared = this.sharedRead(key, read);
    if (!this.#writable) this.#member.uses(shared);
    return shared.result;
  }

  /** A hook that would repeat a shared read first waits for the next round. */
  protected override call<T, U>(
    hook: () => T | Promise<T>,
    onAnswer: (answer: T) => U | Promise<U>,
    onError?: (error: unknown) => Promise<U>,
  ): Promise<U> {
    const round = this.#writable ? undefined : this.#member.join(this.readsFrom);
    if (!round) return super.call(hook, onAnswer, onError);
    this.suspendDeadline();
    return this.idle(round).then(() => super.call(hook, onAnswer, onError));
  }

  override close(): void {
    super.close();
    this.#member.leave();
  }

  /** Tasks that are about to write are waiting for the next commit, and join just after it. */
  protected override async pauseBatch(): Promise<void> {
    await this.#recorder.commit();
    await super.pauseBatch();
  }

  override assertWritable(action: string): void {
    if (this.abortReason || !this.#writable) return super.assertWritable(action);
    this.#hasWritten = true;
    this.#recorder.assertLocked();
  }

  useIdempotencyToken(token: string): void {
    this.token = token;
  }

  /** Calls a hook that may write, once. The write must have been announced and committed. */
  async write<T>(hook: () => Promise<T>): Promise<T> {
    this.#recorder.assertLocked();
    this.#writable = true;
    try {
      return await this.call(hook, (answer) => ((this.lastFailure = undefined), answer));
    } finally {
      this.#writable = this.#hasWritten = false;
      this.requireFreshReads();
    }
  }
}

/** Visits with contexts that can write. */
export function visitToWrite<T>(
  { runner, recorder, reporter }: WritingRun,
  visits: Visits<T, WritingContext>,
): Promise<void> {
  const rounds = new ReadRounds(reporter.draining, visits.items.length);
  return runner.visit(
    { ...visits, onReady: (item) => rounds.expect(visits.subjectOf(item)) },
    (services, setup) =>
      new WritingContext(services, setup, recorder, rounds.enter(setup.subject, setup.permit)),
  );
}

/** Gives `use` a run that writes through `recorder`. */
export const withWritingRun = <T>(
  setup: Omit<RunSetup, 'inventory' | 'confirmReads'>,
  recorder: Recorder,
  use: (run: WritingRun) => Promise<T>,
): Promise<T> =>
  withRun({ ...setup, inventory: recorder.view, confirmReads: true }, (run) =>
    use({ ...run, recorder }),
  );
