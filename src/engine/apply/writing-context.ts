import type { Recorder } from '../ownership/recorder.js';
import { withRun, type Run, type RunSetup } from '../run/run.js';
import { TaskContext, type ContextServices, type VisitSetup } from '../run/task-context.js';
import type { Visits } from '../run/task-runner.js';

/** A run that holds the lock. Only apply and prune are given one. */
export interface WritingRun extends Run {
  readonly recorder: Recorder;
}

/** A context whose hooks may write, but only inside `write`. */
export class WritingContext extends TaskContext {
  override phase: TaskContext['phase'] = 'apply';
  readonly #recorder: Recorder;
  #writable = false;
  /** Whether the running hook has made a mutating call, so that earlier reads are out of date. */
  #hasWritten = false;

  constructor(services: ContextServices, setup: VisitSetup, recorder: Recorder) {
    super(services, setup);
    this.#recorder = recorder;
  }

  override share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#hasWritten) this.requireFreshReads();
    return super.share(key, read);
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
      return await this.call(hook, (answer) => answer);
    } finally {
      this.#writable = this.#hasWritten = false;
      this.requireFreshReads();
    }
  }
}

/** Visits with contexts that can write. */
export const visitToWrite = <T>(
  { runner, recorder }: WritingRun,
  visits: Visits<T, WritingContext>,
): Promise<void> =>
  runner.visit(visits, (services, setup) => new WritingContext(services, setup, recorder));

/** Gives `use` a run that writes through `recorder`. */
export const withWritingRun = <T>(
  setup: Omit<RunSetup, 'inventory' | 'confirmReads'>,
  recorder: Recorder,
  use: (run: WritingRun) => Promise<T>,
): Promise<T> =>
  withRun({ ...setup, inventory: recorder.view, confirmReads: true }, (run) =>
    use({ ...run, recorder }),
  );
