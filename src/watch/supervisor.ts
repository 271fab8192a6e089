import { setMaxListeners } from 'node:events';
import { messageOf, toTrueupError } from '../core/errors.js';
import { abortable, CLEANUP_TIMEOUT, onAbort, sleep, withTimeout } from '../core/timers.js';
import { expiryOf, Lock } from '../inventory/lock.js';
import type { RunOptions } from '../engine/options.js';
import { Election, type Replica } from './election.js';
import { Reconciler } from './reconciler.js';
import { FailureBackoff, STACK } from './failure-backoff.js';
import type { Emit } from './types.js';
import type { StackVersion } from './stack-version.js';

export interface SupervisorSetup {
  readonly replica: Replica;
  readonly interval: number;
  readonly lease: number | undefined;
  readonly dryRun: boolean;
  /** `drain` aborts whenever the watch stops, and `signal` if it is to stop at once. */
  readonly options: RunOptions & { readonly drain: AbortSignal; readonly signal: AbortSignal };
  readonly emit: Emit;
}

/** Runs `work` with a controller that also aborts when `signal` does. */
async function withController<T>(
  signal: AbortSignal,
  work: (own: AbortController) => Promise<T>,
): Promise<T> {
  const own = new AbortController();
  setMaxListeners(0, own.signal);
  const stopListening = onAbort(signal, () => own.abort());
  try {
    return await work(own);
  } finally {
    stopListening();
  }
}

const sleepUnlessAborted = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, signal).catch(() => {});

/** Runs the elections and the reconcilers of one stack, for as long as the watch lasts. */
export class Supervisor {
  #version: StackVersion;
  /** Ends the passes over the current version. */
  #stopReconciler: (() => void) | undefined;
  #standbyReason: string | undefined;
  readonly #backoff: FailureBackoff;

  constructor(
    version: StackVersion,
    private readonly setup: SupervisorSetup,
  ) {
    this.#version = version;
    this.#backoff = new FailureBackoff(setup.emit);
  }

  update(version: StackVersion): void {
    this.#version = version;
    this.#stopReconciler?.();
  }

  async run(): Promise<void> {
    const { dryRun, options, emit } = this.setup;
    if (dryRun) {
      emit({ type: 'role', role: 'observer', reason: 'a dry run writes nothing' });
      return this.#reconcile(undefined, options.drain, options.signal);
    }
    while (!options.drain.aborted)
      await withController(options.signal, (halt) => this.#runTerm(halt));
  }

  /** Stands for election, and leads for one term. `halt` stops a pass at once. */
  async #runTerm(halt: AbortController): Promise<void> {
    const { replica, lease, options, emit } = this.setup;
    const { stack, store } = this.#version;
    const election = new Election(
      replica,
      stack.name,
      store,
      lease ?? expiryOf(store),
      options.drain,
    );
    const lock = await this.#campaign(election, halt);
    if (!lock) return;
    this.#standbyReason = undefined;
    emit({ type: 'role', role: 'leader', reason: 'it holds the lock' });
    try {
      await withController(options.drain, async (term) => {
        onAbort(halt.signal, () => term.abort());
        const passes = this.#reconcile(lock, term.signal, halt.signal).finally(() => term.abort());
        await Promise.all([passes, this.#handOverIfAsked(election, term)]);
      });
    } finally {
      if (replica.leaders.get(stack.name) === replica.id) replica.leaders.delete(stack.name);
      await lock.release().catch((error) => {
        emit({ type: 'notice', message: `The lock stays until it expires. ${messageOf(error)}` });
      });
    }
  }

  /** Resolves to undefined if the watch stops, or a new version may have another inventory. */
  async #campaign(election: Election, halt: AbortController): Promise<Lock | undefined> {
    const { drain } = this.setup.options;
    const version = this.#version;
    let attempt: ReturnType<Election['tryToLead']> | undefined;
    while (!drain.aborted && version === this.#version) {
      let ms: number;
      try {
        attempt = election.tryToLead((error) => {
          this.#standBy(error.detail);
          halt.abort();
        });
        const result = await abortable(attempt, drain);
        this.#backoff.clear(STACK);
        if (result instanceof Lock) return result;
        this.#standBy(result.reason);
        ({ ms } = result);
      } catch (error) {
        if (drain.aborted) break;
        ms = this.#backoff.add(STACK, toTrueupError(error)) - performance.now();
      }
      await sleepUnlessAborted(Math.min(ms, election.pause), drain);
    }
    // A stop does not wait long for the store, but a lock that is still granted has to be given back.
    const returned = Promise.resolve(attempt).then((late) =>
      late instanceof Lock ? late.release() : undefined,
    );
    await withTimeout(returned, CLEANUP_TIMEOUT).catch(() => {});
    await election.withdraw().catch(() => {});
    return undefined;
  }

  #standBy(reason: string): void {
    if (reason !== this.#standbyReason) this.setup.emit({ type: 'role', role: 'standby', reason });
    this.#standbyReason = reason;
  }

  async #handOverIfAsked(election: Election, term: AbortController): Promise<void> {
    while (!term.signal.aborted) {
      // An unreachable store is reported by the passes and the heartbeat, so it is ignored here.
      const successor = await abortable(election.successor(), term.signal).catch(() => undefined);
      if (successor === undefined) await sleepUnlessAborted(election.pause, term.signal);
      else {
        this.#standBy(`it is being handed to ${successor}`);
        term.abort();
      }
    }
  }

  /** Runs passes until `drain` aborts, or a new version keeps its inventory under another lock. */
  async #reconcile(lock: Lock | undefined, drain: AbortSignal, signal: AbortSignal): Promise<void> {
    const { interval, emit } = this.setup;
    for (let first: 'start' | 'update' = 'start'; !drain.aborted; first = 'update') {
      const version = this.#version;
      if (lock && !(await abortable(lock.isIn(version.store), drain).catch(() => false))) return;
      if (version !== this.#version) continue;
      await withController(drain, (own) => {
        this.#stopReconciler = () => own.abort();
        const options = { ...this.setup.options, drain: own.signal, signal };
        return new Reconciler({ version, lock, interval, first, options, emit }).run();
      });
    }
  }
}
