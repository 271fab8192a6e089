import { randomUUID } from 'node:crypto';
import { formatDuration, milliseconds, type Duration } from '../../core/duration.js';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import type { Logger, LogLevel } from '../../core/logger.js';
import { backoff, sleep } from '../../core/timers.js';
import type { Node } from '../../graph/graph.js';
import type { Permit } from '../../graph/scheduler.js';
import type { Connection, ConnectionClass, ErrorClass } from '../../model/connection.js';
import type { Context } from '../../model/base-classes.js';
import type { Installation } from '../../model/ownership.js';
import type { Task } from '../../model/task.js';
import type { Connections } from './connections.js';
import type { Timed } from './deadlines.js';
import type { Reporter } from './reporter.js';
import type { SharedWork } from './shared-work.js';

/** What all the contexts of one run share. */
export interface ContextServices {
  readonly installation: Installation;
  readonly reporter: Reporter;
  readonly connections: Connections;
  readonly shared: SharedWork;
  readonly narrow: boolean;
  /** How often one visit tries again, if its deadline allows. */
  readonly maxRetries: number;
}

/** The task, declared or not, whose hooks a visit calls. */
export interface Subject {
  readonly key: string;
  readonly declared: Task | undefined;
  /** The task's `connection` option. */
  readonly connection: string | undefined;
  readonly timeout: Duration | undefined;
  /** The connections that its hooks have asked for. The visit adds to it. */
  readonly connections: Connection[];
}

export const subjectOf = (node: Node, connections: Connection[] = []): Subject => ({
  key: node.key,
  declared: node.task,
  connection: node.connection,
  timeout: node.options.timeout,
  connections,
});

/** What one visit has of its own. */
export interface VisitSetup {
  readonly subject: Subject;
  readonly permit: Permit;
  readonly needs: Pick<Context, 'neededBy'> | undefined;
}

const DEFAULT_TIMEOUT = 600_000;

/** How long an aborted hook has to clean up, and to throw a more specific error. */
const GRACE_PERIOD = 250;

/** How many milliseconds a batch waits for more items. */
const BATCH_PAUSE = 25;

const same = <T>(value: T): T => value;
const rethrow = (error: unknown): never => {
  throw error;
};

/**
 * One visit to a task: what its hooks see, and the deadline and retries around them. It has no way
 * to write. Apply extends it with one.
 */
export class TaskContext implements Context, Timed {
  phase: Context['phase'] = 'plan';
  provisional = false;
  readonly deadline: number;
  private readonly services: ContextServices;
  private readonly subject: Subject;
  protected abortReason: TrueupError | undefined;
  protected token: string | undefined;
  readonly #permit: Permit;
  readonly #needs: VisitSetup['needs'];
  readonly #timeout: number;
  /** By the clock of the shared work. Shared reads that started earlier are too old. */
  #readsFrom = 0;
  #retries = 0;
  /** Why it last paused. The deadline may as well fall in the read that follows a pause. */
  #lastPause: string | undefined;
  #controller: AbortController | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  #abandonHook: ((error: TrueupError) => void) | undefined;

  constructor(services: ContextServices, { subject, permit, needs }: VisitSetup) {
    this.services = services;
    this.subject = subject;
    this.#permit = permit;
    this.#needs = needs;
    this.#timeout = milliseconds(subject.timeout ?? DEFAULT_TIMEOUT);
    this.deadline = performance.now() + this.#timeout;
  }

  get stack(): string {
    return this.services.installation.stack;
  }

  get installation(): Installation {
    return this.services.installation;
  }

  get task(): string {
    return this.subject.key;
  }

  get narrow(): boolean {
    return this.services.narrow;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  get idempotencyToken(): string {
    return (this.token ??= randomUUID());
  }

  get log(): Logger {
    const { reporter } = this.services;
    const at = (level: LogLevel) => (text: unknown, data?: object) => {
      if (!reporter.listening) return;
      const message = String(reporter.redactor.data(text, 0));
      const meta = data && (reporter.redactor.data(data) as object);
      reporter.emit({ type: 'log', task: this.task, level, message, ...(meta && { meta }) });
    };
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  use<C extends Connection>(Class: ConnectionClass<C>): C {
    const { connection: name, connections } = this.subject;
    const connection = this.services.connections.resolve(Class, name);
    if (!connections.includes(connection)) connections.push(connection);
    return connection;
  }

  exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    return this.services.shared.exclusive(key, () => {
      if (this.abortReason) throw this.abortReason;
      return work();
    });
  }

  share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { shared, reporter } = this.services;
    return shared.read(this.subject.connection, key, this.#readsFrom, () =>
      read(reporter.aborting),
    );
  }

  async batch<T>(
    key: string,
    item: T,
    work: (items: readonly T[]) => Promise<void>,
  ): Promise<void> {
    this.assertWritable(`join the batch ${key}`);
    const { connection = '' } = this.subject;
    const pause = (): Promise<void> => this.pauseBatch();
    await this.idle(this.services.shared.batch(`${connection}\0${key}`, item, work, pause));
  }

  neededBy(address: string): string | undefined {
    return this.#needs?.neededBy(address);
  }

  notice(message: string): void {
    this.services.reporter.notice(message, this.task);
  }

  assertWritable(action: string): void {
    if (this.abortReason) throw this.abortReason;
    throw new TrueupError('READ_ONLY', `It tried to ${action} from a hook that may only read.`, {
      hint: 'Write only from apply, delete and onRefresh.',
    });
  }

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

  /** Makes `share` refuse reads that started before `time`: by default, all that have started. */
  requireFreshReads(time = this.services.shared.now()): void {
    this.#readsFrom = time;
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
    await this.pause(ms, `The last of ${this.#retries} tries failed: ${reason}`, error);
  }

  /** Sleeps without holding up other tasks. If time runs out, the error quotes `situation`. */
  async pause(ms: number, situation: string, cause?: unknown): Promise<void> {
    const left = this.deadline - performance.now();
    this.#lastPause = situation;
    await this.idle(sleep(Math.max(0, Math.min(ms, left)), this.services.reporter.draining));
    if (ms >= left || this.abortReason?.code === 'TIMEOUT') throw this.#timedOut(situation, cause);
    this.requireFreshReads();
  }

  /** Waits for something without holding up other tasks. */
  idle<T>(waiting: Promise<T>): Promise<T> {
    return this.#permit.idle(waiting);
  }

  expire(): void {
    if (this.abortReason) return;
    this.abort(this.#timedOut(this.#lastPause ? `At its last pause: ${this.#lastPause}` : ''));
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

  /** Gives other tasks the time to join a batch. */
  protected pauseBatch(): Promise<void> {
    return sleep(BATCH_PAUSE);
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

  /** An aborted hook's error is an effect of the abort, unless it is a time-out that says more. */
  #errorToReport(error: unknown): unknown {
    const { abortReason } = this;
    if (abortReason?.code === 'TIMEOUT' && codeOf(error) === 'TIMEOUT') return error;
    return abortReason ?? error;
  }

  async #verifyTargets(): Promise<void> {
    const { connections } = this.services;
    for (const connection of this.connections) {
      if (!connections.isVerified(connection))
        await this.read(() => connections.verify(connection));
    }
  }

  #timedOut(situation: string, cause?: unknown): TrueupError {
    const detail = `It did not finish within ${formatDuration(this.#timeout)}. ${situation}`.trim();
    return new TrueupError('TIMEOUT', detail, {
      hint: 'If it only needs longer, raise its timeout option.',
      cause,
    });
  }
}
