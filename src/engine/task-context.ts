import { randomUUID } from 'node:crypto';
import { formatDuration, milliseconds, type Duration } from '../core/duration.js';
import { codeOf, messageOf, TrueupError } from '../core/errors.js';
import type { Logger, LogLevel } from '../core/logger.js';
import { backoff, sleep, startTimer } from '../core/timers.js';
import type { Permit } from '../graph/scheduler.js';
import type { Connection, ConnectionClass, ErrorClass } from '../model/connection.js';
import type { Context } from '../model/context.js';
import type { Connections } from './connections.js';
import type { Reporter } from './reporter.js';
import type { Sharing } from './sharing.js';

/** What a context needs from its run. */
export interface Services {
  readonly stackName: string;
  readonly reporter: Reporter;
  readonly connections: Connections;
  readonly sharing: Sharing;
  readonly needs: { neededBy(address: string): string | undefined };
  readonly narrow: boolean;
  /** How often one visit tries again, if its deadline allows. */
  readonly maxRetries: number;
  /** Throws if the run does not hold the lock. */
  assertLocked(): void;
  /** Resolves once the inventory is durable. */
  commit(): Promise<void>;
}

/** The task, declared or not, that hooks are called for. */
export interface Subject {
  readonly key: string;
  readonly connection: string | undefined;
  readonly timeout: Duration | undefined;
  /** The connections that it has asked for. */
  readonly used: Connection[];
}

const DEFAULT_TIMEOUT = 600_000;

/** How long an aborted hook has to tidy up, and to throw a more telling error. */
const GRACE = 250;

/** How long a batch waits for more items. */
const LULL = 25;

/** One visit to a task: what its hooks see, and the deadline and retries around them. */
export class TaskContext implements Context {
  phase: Context['phase'];
  provisional = false;
  /** Shared reads that started before this moment are too old. */
  notBefore = 0;
  readonly #run: Services;
  readonly #subject: Subject;
  readonly #slot: Permit;
  readonly #limit: number;
  readonly #deadline: number;
  readonly #timer: NodeJS.Timeout;
  #graceTimer: NodeJS.Timeout | undefined;
  #controller: AbortController | undefined;
  #aborted: TrueupError | undefined;
  #interrupt: ((error: TrueupError) => void) | undefined;
  #writable = false;
  /** Whether the running hook has made a mutating call, so that earlier reads are out of date. */
  #hasWritten = false;
  #retries = 0;
  #token: string | undefined;

  constructor(run: Services, subject: Subject, phase: Context['phase'], slot: Permit) {
    this.phase = phase;
    this.#run = run;
    this.#subject = subject;
    this.#slot = slot;
    this.#limit = milliseconds(subject.timeout ?? DEFAULT_TIMEOUT);
    this.#deadline = performance.now() + this.#limit;
    this.#timer = startTimer(this.#limit, () => this.abort(this.#timeout('')));
  }

  get stack(): string {
    return this.#run.stackName;
  }

  get task(): string {
    return this.#subject.key;
  }

  get narrow(): boolean {
    return this.#run.narrow;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#aborted) this.#controller.abort(this.#aborted);
    return this.#controller.signal;
  }

  get idempotencyToken(): string {
    return (this.#token ??= randomUUID());
  }

  set idempotencyToken(token: string | undefined) {
    this.#token = token;
  }

  get log(): Logger {
    const { reporter } = this.#run;
    const at = (level: LogLevel) => (text: unknown, data?: object) => {
      if (!reporter.listening) return;
      const message = String(reporter.redactor.data(text, 0));
      const meta = data && (reporter.redactor.data(data) as object);
      reporter.emit({ type: 'log', task: this.task, level, message, ...(meta && { meta }) });
    };
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  use<C extends Connection>(Class: ConnectionClass<C>): C {
    const connection = this.#run.connections.resolve(Class, this.#subject.connection);
    if (!this.#subject.used.includes(connection)) this.#subject.used.push(connection);
    return connection;
  }

  exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    return this.#run.sharing.exclusive(key, () => {
      if (this.#aborted) throw this.#aborted;
      return work();
    });
  }

  share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { sharing, reporter } = this.#run;
    if (this.#hasWritten) this.forgetReads();
    return sharing.read(this.#subject.connection, key, this.notBefore, () =>
      read(reporter.aborting),
    );
  }

  async batch<T>(
    key: string,
    item: T,
    work: (items: readonly T[]) => Promise<void>,
  ): Promise<void> {
    this.assertWritable(`join the batch ${key}`);
    // A task that is about to write is waiting for the inventory, and joins just after that.
    const lull = (): Promise<void> => this.#run.commit().then(() => sleep(LULL));
    await this.idle(
      this.#run.sharing.batch(`${this.#subject.connection ?? ''}\0${key}`, item, work, lull),
    );
  }

  neededBy(address: string): string | undefined {
    return this.#run.needs.neededBy(address);
  }

  notice(message: string): void {
    this.#run.reporter.notice(message, this.task);
  }

  assertWritable(action: string): void {
    if (this.#aborted) throw this.#aborted;
    this.#hasWritten = this.#writable;
    if (this.#writable) return this.#run.assertLocked();
    throw new TrueupError('READ_ONLY', `It tried to ${action} from a hook that may only read.`, {
      hint: 'Write only from apply, delete and onRefresh.',
    });
  }

  /** How long reads through this task's connections may lag behind a write. */
  get window(): number {
    return Math.max(
      0,
      ...this.#subject.used.map((one) => milliseconds(one.consistencyWindow, 'consistencyWindow')),
    );
  }

  /** From now on, no shared read that has already started is good enough. */
  forgetReads(): void {
    this.notBefore = this.#run.sharing.now();
  }

  /** Calls a hook once. One that outlasts the deadline is abandoned, and can no longer write. */
  call<T>(hook: () => T | Promise<T>): Promise<T> {
    if (this.#aborted) return Promise.reject(this.#aborted);
    return new Promise((resolve, reject) => {
      this.#interrupt = reject;
      Promise.resolve(hook()).then(resolve, (error: Error) => {
        const telling =
          !this.#aborted || (this.#aborted.code === 'TIMEOUT' && codeOf(error) === 'TIMEOUT');
        reject(telling ? error : this.#aborted!);
      });
    });
  }

  /** Calls a hook that may write, once. */
  async write<T>(hook: () => Promise<T>): Promise<T> {
    this.#run.assertLocked();
    this.#writable = true;
    try {
      return await this.call(hook);
    } finally {
      this.#writable = this.#hasWritten = false;
      this.forgetReads();
    }
  }

  /** Calls a hook that only reads until it succeeds, or fails for good. */
  read<T>(hook: () => T | Promise<T>): Promise<T> {
    return this.call(hook).catch((error) => this.backOff(error).then(() => this.read(hook)));
  }

  /** As `read`, and makes sure that the answer came from the recorded system. */
  async consult<T>(hook: () => T | Promise<T>): Promise<T> {
    const { connections } = this.#run;
    let answer: T;
    try {
      answer = await this.read(hook);
    } catch (error) {
      // If this is the wrong system, or none, that is the error to report.
      if (codeOf(error) !== 'TIMEOUT') await this.#verifyTargets();
      throw error;
    }
    if (this.#subject.used.some((one) => !connections.isVerified(one))) await this.#verifyTargets();
    return answer;
  }

  async #verifyTargets(): Promise<void> {
    const { connections } = this.#run;
    for (const connection of this.#subject.used) {
      if (!connections.isVerified(connection))
        await this.read(() => connections.verify(connection));
    }
  }

  classify(error: unknown): ErrorClass | undefined {
    if (error instanceof TrueupError) {
      if (error.code === 'TRY_AGAIN_LATER') return 'retry';
      if (error.code === 'ACCESS_DENIED') return 'denied';
      if (error.code !== 'CONNECTION_FAILED') return undefined;
    }
    const original = error instanceof TrueupError ? error.cause : error;
    return this.#subject.used.map((one) => one.classify?.(original)).find(Boolean);
  }

  /** Waits before the next try, or throws if `error` is permanent or time is up. */
  async backOff(error: unknown): Promise<void> {
    if (this.classify(error) !== 'retry' || this.#retries >= this.#run.maxRetries) throw error;
    const { reporter } = this.#run;
    const ms = backoff(++this.#retries);
    const reason = messageOf(error);
    reporter.emit({ type: 'retry', task: this.task, reason: reporter.redactor.text(reason), ms });
    await this.pause(ms, `The last of ${this.#retries} tries failed: ${reason}`, error);
  }

  /** Sleeps without holding up other tasks. `state` says how things stood, should time run out. */
  async pause(ms: number, state: string, cause?: unknown): Promise<void> {
    const left = this.#deadline - performance.now();
    await this.idle(sleep(Math.max(0, Math.min(ms, left)), this.#run.reporter.draining));
    if (ms >= left || this.#aborted?.code === 'TIMEOUT') throw this.#timeout(state, cause);
    this.forgetReads();
  }

  /** Waits for something without holding up other tasks. */
  idle<T>(waiting: Promise<T>): Promise<T> {
    return this.#slot.idle(waiting);
  }

  abort(reason: TrueupError): void {
    if (this.#aborted) return;
    this.#aborted = reason;
    this.#controller?.abort(reason);
    this.#graceTimer = setTimeout(() => this.#interrupt?.(reason), GRACE);
  }

  close(): void {
    clearTimeout(this.#timer);
    clearTimeout(this.#graceTimer);
  }

  #timeout(state: string, cause?: unknown): TrueupError {
    const detail = `It did not finish within ${formatDuration(this.#limit)}. ${state}`.trim();
    return new TrueupError('TIMEOUT', detail, {
      hint: 'If it only needs longer, raise its timeout option.',
      cause,
    });
  }
}
