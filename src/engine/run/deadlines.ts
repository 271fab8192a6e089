import type { TrueupError } from '../../core/errors.js';
import { onAbort, startTimer } from '../../core/timers.js';

/** Work that has to end by a given time. */
export interface Timed {
  /** By `performance.now()`. It may move, but only to a later time. */
  readonly deadline: number;
  expire(): void;
  abort(reason: TrueupError): void;
}

/** Watches the deadlines of all running visits with one timer, and aborts them all with `signal`. */
export class Deadlines {
  readonly #running = new Set<Timed>();
  readonly #stopListening: () => void;
  #timer: NodeJS.Timeout | undefined;
  #firesAt = Infinity;

  constructor(signal: AbortSignal) {
    this.#stopListening = onAbort(signal, () => {
      for (const work of this.#running) work.abort(signal.reason as TrueupError);
    });
  }

  add(work: Timed): void {
    this.#running.add(work);
    this.#fireBy(work.deadline);
  }

  /** The timer is left as it is: firing early costs less than setting it for each visit. */
  remove(work: Timed): void {
    this.#running.delete(work);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#stopListening();
  }

  #fireBy(time: number): void {
    if (time >= this.#firesAt) return;
    clearTimeout(this.#timer);
    this.#firesAt = time;
    this.#timer = startTimer(Math.max(0, Math.ceil(time - performance.now())), () => this.#fire());
  }

  #fire(): void {
    const now = performance.now();
    let next = Infinity;
    for (const work of this.#running) {
      if (work.deadline <= now) work.expire();
      else next = Math.min(next, work.deadline);
    }
    this.#firesAt = Infinity;
    this.#fireBy(next);
  }
}
