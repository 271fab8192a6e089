import { backoff } from '../core/timers.js';
import type { Lock } from '../inventory/lock.js';
import type { RunOptions } from '../engine/options.js';
import type { TaskOutcome } from '../engine/apply/outcome.js';
import type { Plan, RunEvent } from '../engine/types.js';
import { WorkQueue, type Work } from './work-queue.js';
import { Feeds } from './feeds.js';
import { Contention, setByIn } from './contention.js';
import { DriftTracker } from './drift-tracker.js';
import { isFinished, runPass, type PassResult } from './pass.js';
import { PRUNE, FailureBackoff, STACK } from './failure-backoff.js';
import type { Emit } from './types.js';
import type { StackVersion } from './stack-version.js';

const FIRST_POLL = 500;
const LONGEST_POLL = 5000;
/** How long a write that is still taking effect is not repeated. */
const TIME_TO_TAKE_EFFECT = 600_000;

export interface ReconcilerSetup {
  readonly version: StackVersion;
  /** Missing in a dry run. */
  readonly lock: Lock | undefined;
  readonly interval: number;
  readonly first: 'start' | 'update';
  /** For each pass. The loop ends when `drain` aborts. */
  readonly options: RunOptions & { readonly drain: AbortSignal };
  readonly emit: Emit;
}

const destroys = ({ summary, followUps }: Plan): boolean =>
  summary.delete + summary.replace > 0 || followUps.some(({ action }) => action === 'delete');

/** Runs the passes over one version of one stack, one at a time. */
export class Reconciler {
  readonly #queue: WorkQueue;
  readonly #feeds: Feeds;
  readonly #backoff: FailureBackoff;
  readonly #contention: Contention;
  readonly #drift: DriftTracker;
  /** The tasks that this pass has written. */
  #written = new Set<string>();
  /** The same, plus those of the previous pass if it left their dependants to this one. */
  #recentlyWritten = new Set<string>();
  /** The tasks whose last write is still taking effect, and until when they are not written again. */
  readonly #unverified = new Map<string, number>();
  #polls = 0;

  constructor(private readonly setup: ReconcilerSetup) {
    const { version, lock, interval, first, emit } = setup;
    const firstCause = first === 'start' ? 'first pass' : 'the stack changed';
    this.#queue = new WorkQueue(interval, first);
    this.#backoff = new FailureBackoff(emit);
    this.#contention = new Contention(interval, emit);
    this.#drift = new DriftTracker(version.graph, !lock, firstCause, emit);
    this.#feeds = new Feeds(
      (key, matters) => this.#queue.event(key, matters),
      (message) => emit({ type: 'notice', message }),
    );
  }

  async run(): Promise<void> {
    try {
      for (let work; (work = await this.#queue.next(this.setup.options.drain));)
        await this.#pass(work);
    } finally {
      this.#feeds.close();
    }
  }

  async #pass(work: Work): Promise<void> {
    const { version, options, emit } = this.setup;
    const started = performance.now();
    const backingOff = new Set(this.#backoff.backingOff);
    const contested = this.#contention.paused();
    for (const [key, until] of this.#unverified) if (until < started) this.#unverified.delete(key);
    const paused = new Set([...contested.keys(), ...this.#unverified.keys()]);
    let { keys } = work;
    if (keys && version.select(keys, backingOff).length === 0)
      return this.#scheduleRetries(backingOff, contested);
    this.#written = new Set();
    let result: PassResult;
    // Planning stops at any error, so it starts over without the tasks that had one.
    for (;;) {
      const before = backingOff.size;
      result = await this.#attempt(keys, backingOff, paused);
      // A policy may have denied only for lack of the values of tasks that were not read.
      if (result.refused || (keys && result.error?.code === 'POLICY_DENIED')) keys = undefined;
      else if (result.plan || backingOff.size === before || options.drain.aborted) break;
    }
    const { plan, error, tasks } = result;
    if (options.drain.aborted && !plan) return;
    if (!error) this.#backoff.clear(STACK);
    else if (error.code !== 'LOCK_LOST') this.#queue.restart(this.#backoff.add(STACK, error));
    this.#scheduleRetries(backingOff, new Map([...contested, ...this.#contention.paused()]));
    this.#followUp(tasks);
    this.#queue.done(work, this.#written.size > 0);
    emit({
      type: 'pass',
      trigger: work.trigger,
      ok: !error,
      ms: performance.now() - started,
      read: tasks.length,
      written: this.#written.size,
      ...this.#drift.counts,
      failing: this.#backoff.keys.length,
      contested: this.#contention.count,
    });
  }

  /** Runs the engine once. What fails is added to `backingOff`. */
  async #attempt(
    keys: Work['keys'],
    backingOff: Set<string>,
    paused: ReadonlySet<string>,
  ): Promise<PassResult> {
    const { version, lock, options } = this.setup;
    const nodes = version.select(keys, backingOff);
    const whole = nodes.length === version.nodes.length && backingOff.size === 0;
    const result = await runPass({
      version,
      nodes,
      whole,
      pool: this.#feeds,
      paused,
      lock,
      options: { ...options, onEvent: (event) => this.#onEvent(event) },
      // Only a pass over every task can tell that no other task needs an object that is to go.
      approve: (plan) => !keys || !destroys(plan),
    });
    const { plan, tasks, error, refused } = result;
    for (const task of tasks) this.#feeds.follow(task);
    if (refused) return result;
    const failures = new Map(result.failures);
    if (error?.code === 'TOO_MANY_DELETES' && whole) failures.set(PRUNE, error);
    const isDeclared = (key: string): boolean => version.graph.byKey.has(key);
    for (const [key, failure] of failures) {
      backingOff.add(key);
      // A paused task is read-only, so its missing object is no failure.
      if (paused.has(key) && failure.code === 'NOT_FOUND') continue;
      // Some faults of a plan, such as two tasks for one object, show only beside the other tasks.
      this.#backoff.add(key, failure, !plan || !isDeclared(key));
    }
    if (!plan) return result;
    for (const task of tasks) this.#track(task);
    if (whole && failures.size === 0 && !error)
      for (const key of this.#backoff.keys) if (!isDeclared(key)) this.#backoff.clear(key);
    this.#drift.update(result, whole, paused);
    return result;
  }

  #track(task: TaskOutcome): void {
    const {
      node: { key },
      deferred,
      error,
      plannedStep,
      performedStep,
      notReady,
      unverified,
    } = task;
    if (isFinished(task)) this.#backoff.clear(key);
    if (unverified) this.#unverified.set(key, performance.now() + TIME_TO_TAKE_EFFECT);
    else if (notReady === undefined && !deferred) this.#unverified.delete(key);
    // Another controller may undo a write so quickly that its verification fails.
    const step = performedStep ?? (error?.code === 'NOT_CONVERGED' ? plannedStep : undefined);
    // A write that has yet to take effect, such as a long roll, has not been undone.
    if (
      step &&
      !unverified &&
      (setByIn(step) || this.#drift.causeOf(step, this.#recentlyWritten).isDrift)
    )
      this.#contention.countRepair(step);
  }

  #onEvent(event: RunEvent): void {
    const { emit } = this.setup;
    if (event.type === 'log') emit(event);
    if (event.type === 'retry')
      emit({ type: 'log', task: event.task, level: 'debug', message: event.reason });
    if (event.type !== 'done') return;
    const { task, step, ms } = event;
    emit({
      type: 'change',
      task,
      step,
      ...this.#drift.causeOf(step, this.#recentlyWritten),
      ms,
    });
    this.#written.add(task);
    this.#recentlyWritten.add(task);
  }

  /** Asks for a later pass over each task that this one could not write. */
  #scheduleRetries(backingOff: Iterable<string>, contested: ReadonlyMap<string, number>): void {
    for (const key of backingOff) {
      const next = this.#backoff.next(key);
      if (next) this.#queue.retry(key, next.until, next.whole);
    }
    for (const [key, until] of contested) this.#queue.retry(key, until);
  }

  /** Asks for the passes that this one has made necessary. */
  #followUp(tasks: readonly TaskOutcome[]): void {
    const read = new Set(tasks.map(({ node }) => node));
    const affected = this.setup.version.downstream(this.#written);
    const missed = [...affected].filter((node) => !read.has(node));
    for (const { key } of missed) this.#queue.retry(key, 0);
    this.#recentlyWritten = new Set(missed.length > 0 ? this.#written : []);

    // Readiness has no events, so it is polled while a step waits for it.
    const blocking = tasks.some(({ deferred, plannedStep }) => deferred && plannedStep);
    this.#polls = blocking ? this.#polls + 1 : 0;
    const at = performance.now() + backoff(this.#polls, FIRST_POLL, LONGEST_POLL);
    for (const { node, notReady } of blocking ? tasks : [])
      if (notReady !== undefined) this.#queue.retry(node.key, at);
  }
}
