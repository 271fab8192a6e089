import type { TrueupError } from '../core/errors.js';
import { backoff } from '../core/timers.js';
import type { Emit } from './types.js';

const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 300_000;
/** Shorter, since no event says when an unreachable system is back. */
const LONGEST_OUTAGE_PAUSE = 10_000;

/** In place of a task's key, for the failure of a whole pass or of the election. */
export const STACK = '';
/** In place of a task's key, for a prune that is refused as a whole. */
export const PRUNE = 'prune';

interface Failing {
  readonly attempts: number;
  readonly until: number;
  readonly whole: boolean;
  /** Equal for two errors that have the same cause. */
  readonly signature: string;
  /** Whether the error names no task, as that of a connection which many share. */
  readonly shared: boolean;
}

/** Spaces out the tries of what keeps failing, and marks an error that has been reported before. */
export class FailureBackoff {
  readonly #byKey = new Map<string, Failing>();
  /** How many are failing with each shared error. */
  readonly #sharedCounts = new Map<string, number>();

  constructor(private readonly emit: Emit) {}

  get keys(): string[] {
    return [...this.#byKey.keys()].filter((key) => key !== STACK);
  }

  get backingOff(): string[] {
    const now = performance.now();
    return this.keys.filter((key) => this.#byKey.get(key)!.until > now);
  }

  /** When a task may be tried again, and whether that takes a pass over the whole stack. */
  next(key: string): Pick<Failing, 'until' | 'whole'> | undefined {
    return this.#byKey.get(key);
  }

  /** Returns the time of the next try. */
  add(key: string, error: TrueupError, whole = false): number {
    const before = this.#byKey.get(key);
    const attempts = (before?.attempts ?? 0) + 1;
    const outage = error.code === 'CONNECTION_FAILED' || error.code === 'INVENTORY_FAILED';
    const ms = backoff(attempts, FIRST_PAUSE, outage ? LONGEST_OUTAGE_PAUSE : LONGEST_PAUSE);
    // Words with digits are left out, since counts, times and request IDs differ from try to try.
    const signature = `${error.code} ${error.detail.replace(/[\w-]*\d[\w-]*/g, '')}`;
    const shared = error.task === undefined;
    const repeated =
      before?.signature === signature || (shared && this.#sharedCounts.has(signature));
    this.#remove(key);
    const until = performance.now() + ms;
    this.#byKey.set(key, { attempts, until, whole, signature, shared });
    if (shared) this.#sharedCounts.set(signature, (this.#sharedCounts.get(signature) ?? 0) + 1);
    this.emit({
      type: 'failed',
      ...(key !== STACK && key !== PRUNE && { task: key }),
      error,
      ms,
      repeated,
    });
    return until;
  }

  clear(key: string): void {
    const gone = this.#remove(key);
    if (!gone || this.#sharedCounts.has(gone.signature)) return;
    this.emit({ type: 'recovered', ...(!gone.shared && { task: key }) });
  }

  #remove(key: string): Failing | undefined {
    const failing = this.#byKey.get(key);
    if (!failing) return undefined;
    this.#byKey.delete(key);
    const left = failing.shared ? this.#sharedCounts.get(failing.signature)! - 1 : 0;
    if (left > 0) this.#sharedCounts.set(failing.signature, left);
    else if (failing.shared) this.#sharedCounts.delete(failing.signature);
    return failing;
  }
}
