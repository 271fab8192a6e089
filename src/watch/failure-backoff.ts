import type { TrueupError } from '../core/errors.js';
import { backoff } from '../core/timers.js';
import type { Emit } from './types.js';

const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 300_000;
/** A system that was out of reach is back all at once, and there is no event to say so. */
const LONGEST_OUTAGE_PAUSE = 10_000;

/** In place of a task's key: a whole pass or the election, and a prune that is refused as a whole. */
export const STACK = '';
export const PRUNE = 'prune';

interface Setback {
  readonly attempts: number;
  readonly until: number;
  readonly whole: boolean;
  readonly gist: string;
  /** Whether the error names no task, as that of a connection which many share. */
  readonly shared: boolean;
}

/** What has failed, and until when each is left alone. An error is news only the first time. */
export class Setbacks {
  readonly #byKey = new Map<string, Setback>();
  /** How many are failing with each shared error. */
  readonly #sharing = new Map<string, number>();

  constructor(private readonly emit: Emit) {}

  get keys(): string[] {
    return [...this.#byKey.keys()].filter((key) => key !== STACK);
  }

  get resting(): string[] {
    const now = performance.now();
    return this.keys.filter((key) => this.#byKey.get(key)!.until > now);
  }

  /** When a task may be tried again, and whether that takes a pass over the whole stack. */
  next(key: string): Pick<Setback, 'until' | 'whole'> | undefined {
    return this.#byKey.get(key);
  }

  /** Returns the time of the next try. */
  add(key: string, error: TrueupError, whole = false): number {
    const before = this.#byKey.get(key);
    const attempts = (before?.attempts ?? 0) + 1;
    const outage = error.code === 'CONNECTION_FAILED' || error.code === 'INVENTORY_FAILED';
    const ms = backoff(attempts, FIRST_PAUSE, outage ? LONGEST_OUTAGE_PAUSE : LONGEST_PAUSE);
    // Counts, times and request IDs differ from try to try.
    const gist = `${error.code} ${error.detail.replace(/[\w-]*\d[\w-]*/g, '')}`;
    const shared = error.task === undefined;
    const repeated = before?.gist === gist || (shared && this.#sharing.has(gist));
    this.#remove(key);
    const until = performance.now() + ms;
    this.#byKey.set(key, { attempts, until, whole, gist, shared });
    if (shared) this.#sharing.set(gist, (this.#sharing.get(gist) ?? 0) + 1);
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
    if (!gone || this.#sharing.has(gone.gist)) return;
    this.emit({ type: 'recovered', ...(!gone.shared && { task: key }) });
  }

  #remove(key: string): Setback | undefined {
    const setback = this.#byKey.get(key);
    if (!setback) return undefined;
    this.#byKey.delete(key);
    const left = setback.shared ? this.#sharing.get(setback.gist)! - 1 : 0;
    if (left > 0) this.#sharing.set(setback.gist, left);
    else if (setback.shared) this.#sharing.delete(setback.gist);
    return setback;
  }
}
