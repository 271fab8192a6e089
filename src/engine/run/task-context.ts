import { milliseconds } from '../../core/duration.js';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import { backoff, sleep } from '../../core/timers.js';
import type { Connection, ErrorClass } from '../../model/connections/connection.js';
import { HookContext } from './hook-context.js';

export { subjectOf, type ContextServices, type Subject, type VisitSetup } from './hook-context.js';

const same = <T>(value: T): T => value;

/**
 * A visit as the engine sees it: calls of hooks, with their retries. It has no way to write. Apply
 * extends it with one.
 */
export class TaskContext extends HookContext {
  #retries = 0;
  /** The last try that failed, until a write succeeds. A time-out in any later pause names it. */
  protected lastFailure: { readonly situation: string; readonly error: unknown } | undefined;

  /** The connections that the task's hooks have asked for. It grows until the visit ends. */
  get connections(): readonly Connection[] {
    return this.subject.connections;
  }

  /** How many milliseconds reads through those connections may lag behind a write. */
  get consistencyWindow(): number {
    let longest = 0;
    for (const { consistencyWindow } of this.connections)
      longest = Math.max(longest, milliseconds(consistencyWindow, 'consistencyWindow'));
    return longest;
  }

  /** Calls a hook that only reads until it succeeds, or fails for good. `map` gets its answer. */
  read<T>(hook: () => T | Promise<T>): Promise<T>;
  read<T, U>(hook: () => T | Promise<T>, map: (answer: T) => U): Promise<U>;
  read<T>(hook: () => T | Promise<T>, map: (answer: T) => unknown = same): Promise<unknown> {
    return this.call(hook, map, (error) => this.backOff(error).then(() => this.read(hook, map)));
  }

  /** As `read`, and makes sure that the answer came from the system that the inventory is about. */
  readAndVerifyTarget<T>(hook: () => T | Promise<T>): Promise<T> {
    const { connections } = this.services;
    const verify = (answer: T): T | Promise<T> =>
      this.connections.every((one) => connections.isVerified(one))
        ? answer
        : this.#verifyTargets().then(() => answer);
    return this.call(hook, verify, async (error) => {
      try {
        await this.backOff(error);
      } catch (final) {
        // A wrong or unreachable system explains the error, so that is the one to report.
        if (codeOf(final) !== 'TIMEOUT') await this.#verifyTargets();
        throw final;
      }
      return this.readAndVerifyTarget(hook);
    });
  }

  classify(error: unknown): ErrorClass | undefined {
    if (error instanceof TrueupError) {
      if (error.code === 'TRY_AGAIN_LATER') return 'retry';
      if (error.code === 'ACCESS_DENIED') return 'denied';
      if (error.code !== 'CONNECTION_FAILED') return undefined;
    }
    const original = error instanceof TrueupError ? error.cause : error;
    return this.connections.map((one) => one.classify?.(original)).find(Boolean);
  }

  /** Waits before the next try, or throws if `error` is permanent or time is up. */
  async backOff(error: unknown): Promise<void> {
    const { reporter, maxRetries } = this.services;
    if (this.classify(error) !== 'retry' || this.#retries >= maxRetries) throw error;
    const ms = backoff(++this.#retries);
    const reason = messageOf(error);
    reporter.emit({ type: 'retry', task: this.task, reason: reporter.redactor.text(reason), ms });
    this.lastFailure = { situation: `The last of ${this.#retries} tries failed: ${reason}`, error };
    await this.pause(ms, '');
  }

  /** Sleeps without holding up other tasks. If time runs out, the error quotes `waitingFor`. */
  async pause(ms: number, waitingFor: string): Promise<void> {
    const { situation: failed = '', error: cause } = this.lastFailure ?? {};
    const situation = [waitingFor, failed].filter(Boolean).join('\n');
    const left = this.deadline - performance.now();
    this.lastPause = situation;
    await this.idle(sleep(Math.max(0, Math.min(ms, left)), this.services.reporter.draining));
    if (ms >= left || this.abortReason?.code === 'TIMEOUT') throw this.timedOut(situation, cause);
    this.requireFreshReads();
  }

  async #verifyTargets(): Promise<void> {
    const { connections } = this.services;
    for (const connection of this.connections) {
      if (!connections.isVerified(connection))
        await this.read(() => connections.verify(connection));
    }
  }
}
