import { formatDuration, milliseconds, type Duration } from '../../core/duration.js';
import { codeOf, TrueupError } from '../../core/errors.js';
import type { Permit } from '../../graph/scheduler.js';
import type { Timed } from './deadlines.js';

const DEFAULT_TIMEOUT = 600_000;

/** How long an aborted hook has to clean up, and to throw a more specific error. */
const GRACE_PERIOD = 250;

const rethrow = (error: unknown): never => {
  throw error;
};

/** One turn of one task: its permit, its deadline, and the calls of hooks that an abort ends. */
export class Visit implements Timed {
  protected abortReason: TrueupError | undefined;
  /** Why it last paused. The deadline may as well fall in the read that follows a pause. */
  protected lastPause: string | undefined;
  readonly #permit: Permit;
  readonly #timeout: number;
  readonly #hasOwnTimeout: boolean;
  #deadline: number;
  /** Since when it has been waiting for other tasks, which does not count against its timeout. */
  #suspendedAt: number | undefined;
  #controller: AbortController | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  #abandonHook: ((error: TrueupError) => void) | undefined;

  constructor(permit: Permit, own: Duration | undefined, ofRun: Duration | undefined) {
    this.#permit = permit;
    this.#timeout = milliseconds(own ?? ofRun ?? DEFAULT_TIMEOUT);
    this.#hasOwnTimeout = own !== undefined;
    this.#deadline = performance.now() + this.#timeout;
  }

  get deadline(): number {
    const since = this.#suspendedAt;
    return since === undefined ? this.#deadline : this.#deadline + performance.now() - since;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  /** Waits for something without holding up other tasks. The wait for a permit is not timed. */
  async idle<T>(waiting: Promise<T>): Promise<T> {
    try {
      return await this.#permit.idle(waiting.finally(() => this.suspendDeadline()));
    } finally {
      this.resumeDeadline();
    }
  }

  expire(): void {
    if (this.abortReason) return;
    this.abort(this.timedOut(this.lastPause ? `At its last pause: ${this.lastPause}` : ''));
  }

  abort(reason: TrueupError): void {
    if (this.abortReason) return;
    this.abortReason = reason;
    this.#controller?.abort(reason);
    this.#graceTimer = setTimeout(() => this.#abandonHook?.(reason), GRACE_PERIOD);
  }

  close(): void {
    clearTimeout(this.#graceTimer);
  }

  /** Stops the clock until `resumeDeadline`, or the end of the next `idle`. */
  protected suspendDeadline(): void {
    this.#suspendedAt ??= performance.now();
  }

  protected resumeDeadline(): void {
    this.#deadline = this.deadline;
    this.#suspendedAt = undefined;
  }

  /**
   * Calls a hook once. One that outlasts an abort by the grace period is abandoned. It takes the two
   * callbacks in place of a chained `then`, since this runs several times for every task.
   */
  protected call<T, U>(
    hook: () => T | Promise<T>,
    onAnswer: (answer: T) => U | Promise<U>,
    onError: (error: unknown) => Promise<U> = rethrow,
  ): Promise<U> {
    if (this.abortReason) return Promise.reject(this.abortReason);
    return new Promise((resolve, reject) => {
      let abandoned = false;
      this.#abandonHook = (reason) => {
        abandoned = true;
        reject(reason);
      };
      const succeed = (answer: T): void => {
        if (!abandoned) resolve(onAnswer(answer));
      };
      const fail = (error: unknown): void => {
        if (!abandoned) resolve(Promise.resolve(this.#errorToReport(error)).then(onError));
      };
      try {
        Promise.resolve(hook()).then(succeed, fail);
      } catch (error) {
        fail(error);
      }
    });
  }

  protected timedOut(situation: string, cause?: unknown): TrueupError {
    const detail = `It did not finish within ${formatDuration(this.#timeout)}. ${situation}`.trim();
    return new TrueupError('TIMEOUT', detail, {
      hint: `If it only needs longer, raise ${this.#hasOwnTimeout ? 'its timeout option' : '--timeout (timeout)'}.`,
      cause,
    });
  }

  /** An aborted hook's error is an effect of the abort, unless it is a time-out that says more. */
  #errorToReport(error: unknown): unknown {
    const { abortReason } = this;
    if (abortReason?.code === 'TIMEOUT' && codeOf(error) === 'TIMEOUT') return error;
    return abortReason ?? error;
  }
}
