import { backoff } from '../core/timers.js';
import type { Lock } from '../inventory/lock.js';
import type { RunOptions } from '../engine/options.js';
import type { TaskState } from '../engine/task-state.js';
import type { Plan, RunEvent } from '../engine/types.js';
import { Agenda, type Work } from './work-queue.js';
import { Feeds } from './feeds.js';
import { Fights, managersIn } from './contention.js';
import { Findings, isDrift } from './drift-tracker.js';
import { runPass, type Outcome } from './pass.js';
import { PRUNE, Setbacks, STACK } from './failure-backoff.js';
import type { Emit } from './types.js';
import type { Version } from './stack-version.js';

const FIRST_POLL = 500;
const LONGEST_POLL = 5000;
/** How long a write that is still taking effect is not repeated. */
const TIME_TO_TAKE_EFFECT = 600_000;

export interface ReconcilerSetup {
  readonly version: Version;
  /** Missing in a dry run. */
  readonly lock: Lock | undefined;
  readonly interval: number;
  readonly first: 'start' | 'update';
  /** For each pass. The loop ends when `drain` aborts. */
  readonly options: RunOptions & { readonly drain: AbortSignal };
  readonly emit: Emit;
}

const destroys = ({ summary }: Plan): boolean => summary.delete + summary.replace > 0;

/** Runs the passes over one version of one stack, one at a time. */
export class Reconciler {
  readonly #agenda: Agenda;
  readonly #feeds: Feeds;
  readonly #setbacks: Setbacks;
  readonly #fights: Fights;
  readonly #findings: Findings;
  /** The tasks that this pass has written. */
  #written = new Set<string>();
  /** Those, and the ones from the pass before if that had to leave their dependants to this one. */
  #moved = new Set<string>();
  /** The tasks whose last write is still taking effect, and until when that is believed. */
  readonly #underWay = new Map<string, number>();
  #polls = 0;

  constructor(private readonly setup: ReconcilerSetup) {
    const { version, lock, interval, first, emit } = setup;
    const firstCause = first === 'start' ? 'first pass' : 'the stack changed';
    this.#agenda = new Agenda(interval, first);
    this.#setbacks = new Setbacks(emit);
    this.#fights = new Fights(interval, emit);
    this.#findings = new Findings(version.graph, !lock, firstCause, emit);
    this.#feeds = new Feeds(
      (key, matters) => this.#agenda.event(key, matters),
      (message) => emit({ type: 'notice', message }),
    );
  }

  async run(): Promise<void> {
    try {
      for (let work; (work = await this.#agenda.next(this.setup.options.drain));)
        await this.#pass(work);
    } finally {
      this.#feeds.close();
    }
  }

  async #pass(work: Work): Promise<void> {
    const { version, options, emit } = this.setup;
    const started = performance.now();
    const resting = new Set(this.#setbacks.resting);
    const fights = this.#fights.paused();
    for (const [key, until] of this.#underWay) if (until < started) this.#underWay.delete(key);
    const paused = new Set([...fights.keys(), ...this.#underWay.keys()]);
    let { keys } = work;
    if (keys && version.select(keys, resting).length === 0) return this.#remind(resting, fights);
    this.#written = new Set();
    let outcome: Outcome;
    // Planning stops at any error, so it starts over without the tasks that had one.
    for (;;) {
      const before = resting.size;
      outcome = await this.#attempt(keys, resting, paused);
      if (outcome.refused) keys = undefined;
      else if (outcome.plan || resting.size === before || options.drain.aborted) break;
    }
    const { plan, error, states } = outcome;
    if (options.drain.aborted && !plan) return;
    if (!error) this.#setbacks.clear(STACK);
    else if (error.code !== 'LOCK_LOST') this.#agenda.restart(this.#setbacks.add(STACK, error));
    this.#remind(resting, new Map([...fights, ...this.#fights.paused()]));
    this.#followUp(states);
    this.#agenda.done(work, this.#written.size > 0);
    emit({
      type: 'pass',
      trigger: work.trigger,
      ok: !error,
      ms: performance.now() - started,
      read: states.length,
      written: this.#written.size,
      ...this.#findings.counts,
      failing: this.#setbacks.keys.length,
      contested: this.#fights.count,
    });
  }

  /** Runs the engine once. What fails is added to `resting`. */
  async #attempt(
    keys: Work['keys'],
    resting: Set<string>,
    paused: ReadonlySet<string>,
  ): Promise<Outcome> {
    const { version, lock, options } = this.setup;
    const nodes = version.select(keys, resting);
    const whole = nodes.length === version.nodes.length && resting.size === 0;
    const outcome = await runPass({
      version,
      rules: { nodes, whole, connections: this.#feeds },
      paused,
      lock,
      options: { ...options, onEvent: (event) => this.#onEvent(event) },
      // What else needs an object shows only when every task is read.
      approve: (plan) => !keys || !destroys(plan),
    });
    const { plan, states, error, refused } = outcome;
    for (const state of states) this.#feeds.follow(state);
    if (refused) return outcome;
    const failures = new Map(outcome.failures);
    if (error?.code === 'TOO_MANY_DELETES' && whole) failures.set(PRUNE, error);
    const isDeclared = (key: string): boolean => version.graph.byKey.has(key);
    for (const [key, failure] of failures) {
      resting.add(key);
      // It is only missing because it may not be written yet.
      if (paused.has(key) && failure.code === 'NOT_FOUND') continue;
      // Some faults of a plan, such as two tasks for one object, show only beside the other tasks.
      this.#setbacks.add(key, failure, !plan || !isDeclared(key));
    }
    if (!plan) return outcome;
    for (const state of states) this.#review(state);
    if (whole && failures.size === 0 && !error)
      for (const key of this.#setbacks.keys) if (!isDeclared(key)) this.#setbacks.clear(key);
    this.#findings.absorb(outcome, whole, paused);
    return outcome;
  }

  #review({ key, status, held, error, planned, performed, unready, unverified }: TaskState): void {
    if (status === 'done' && !held) this.#setbacks.clear(key);
    if (unverified) this.#underWay.set(key, performance.now() + TIME_TO_TAKE_EFFECT);
    else if (unready === undefined && !held) this.#underWay.delete(key);
    // A quick opponent undoes a write before it is verified.
    const step = performed ?? (error?.code === 'NOT_CONVERGED' ? planned : undefined);
    if (step && (managersIn(step) || isDrift(this.#findings.causeOf(step, this.#moved))))
      this.#fights.note(step);
  }

  #onEvent(event: RunEvent): void {
    const { emit } = this.setup;
    if (event.type === 'log') emit(event);
    if (event.type === 'retry')
      emit({ type: 'log', task: event.task, level: 'debug', message: event.reason });
    if (event.type !== 'done') return;
    const { task, step, ms } = event;
    emit({ type: 'change', task, step, cause: this.#findings.causeOf(step, this.#moved), ms });
    this.#written.add(task);
    this.#moved.add(task);
  }

  /** Makes sure that each task which a pass had to leave alone gets its turn. */
  #remind(resting: Iterable<string>, fights: ReadonlyMap<string, number>): void {
    for (const key of resting) {
      const next = this.#setbacks.next(key);
      if (next) this.#agenda.retry(key, next.until, next.whole);
    }
    for (const [key, until] of fights) this.#agenda.retry(key, until);
  }

  /** Asks for the passes that this one has made necessary. */
  #followUp(states: readonly TaskState[]): void {
    const read = new Set(states.map(({ node }) => node));
    const affected = this.setup.version.downstream(this.#written);
    const missed = [...affected].filter((node) => !read.has(node));
    for (const { key } of missed) this.#agenda.retry(key, 0);
    this.#moved = new Set(missed.length > 0 ? this.#written : []);

    // Readiness has no events, so it is polled while a step waits for it.
    const blocking = states.some(({ held, planned }) => held && planned);
    this.#polls = blocking ? this.#polls + 1 : 0;
    const at = performance.now() + backoff(this.#polls, FIRST_POLL, LONGEST_POLL);
    for (const { key, unready } of blocking ? states : [])
      if (unready !== undefined) this.#agenda.retry(key, at);
  }
}
