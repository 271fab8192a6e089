import { setImmediate } from 'node:timers/promises';
import { onAbort, startTimer } from '../core/timers.js';
import type { Trigger } from './types.js';

/** What a pass is for. Without `keys`, the whole stack. */
export interface Work {
  readonly trigger: Trigger;
  readonly keys?: ReadonlySet<string> | undefined;
}

/** How long events are collected for one pass. It grows while their passes find nothing to write. */
const SHORTEST_DEBOUNCE = 25;
const LONGEST_DEBOUNCE = 500;

const always = (): boolean => true;

/** Knows when the next pass is due, and for which tasks. All times are by `performance.now()`. */
export class WorkQueue {
  #whole: { at: number; trigger: Trigger };
  #notBefore = 0;
  readonly #due = new Map<string, { at: number; whole: boolean }>();
  readonly #events = new Map<string, () => boolean>();
  #eventsAt = Infinity;
  #debounce = SHORTEST_DEBOUNCE;
  #lastEventPass = -Infinity;
  #wake: (() => void) | undefined;

  constructor(
    private readonly interval: number,
    first: Trigger,
  ) {
    this.#whole = { at: 0, trigger: first };
  }

  /** Asks for a pass by the time `at`, over one task or the `whole` stack. */
  retry(key: string, at: number, whole = false): void {
    if (at < (this.#due.get(key)?.at ?? Infinity)) this.#due.set(key, { at, whole });
  }

  /** After a pass that failed as a whole: holds back all passes until `at`, and then runs a whole one. */
  restart(at: number): void {
    this.#notBefore = at;
    this.#whole = { at, trigger: 'retry' };
  }

  event(key: string, matters: () => boolean = always): void {
    if (this.#events.get(key) !== always) this.#events.set(key, matters);
    if (this.#eventsAt < Infinity) return;
    const now = performance.now();
    if (now - this.#lastEventPass > 2 * LONGEST_DEBOUNCE) this.#debounce = SHORTEST_DEBOUNCE;
    this.#eventsAt = now + this.#debounce;
    this.#wake?.();
  }

  /** Call this when a pass has ended. */
  done({ trigger, keys }: Work, wrote: boolean): void {
    const now = performance.now();
    const next = now + this.interval * (0.9 + 0.2 * Math.random());
    if (!keys && this.#whole.at === Infinity) this.#whole = { at: next, trigger: 'interval' };
    if (trigger !== 'event') return;
    this.#lastEventPass = now;
    this.#debounce = wrote ? SHORTEST_DEBOUNCE : Math.min(2 * this.#debounce, LONGEST_DEBOUNCE);
  }

  /** Waits for the next pass. Resolves to undefined once `stop` has aborted. */
  async next(stop: AbortSignal): Promise<Work | undefined> {
    for (;;) {
      let at = Math.min(this.#whole.at, this.#eventsAt);
      for (const due of this.#due.values()) at = Math.min(at, due.at);
      await this.#sleep(Math.max(at, this.#notBefore) - performance.now(), stop);
      if (stop.aborted) return undefined;
      const work = this.#take(performance.now());
      if (work) return work;
    }
  }

  #sleep(ms: number, stop: AbortSignal): Promise<void> {
    // Yield even when a pass is due, so that timers and signals can run.
    if (ms <= 0) return setImmediate();
    let stopListening: () => void;
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = startTimer(ms, resolve);
      stopListening = onAbort(stop, resolve);
    }).finally(() => {
      clearTimeout(timer);
      stopListening();
    });
  }

  #take(now: number): Work | undefined {
    if (now < this.#notBefore) return undefined;
    let whole = this.#whole.at <= now ? this.#whole.trigger : undefined;
    const keys = new Set<string>();
    for (const [key, due] of this.#due) {
      if (due.at > now) continue;
      this.#due.delete(key);
      keys.add(key);
      if (due.whole) whole ??= 'retry';
    }
    const trigger = keys.size > 0 ? 'retry' : 'event';
    if (whole || this.#eventsAt <= now) {
      for (const [key, matters] of this.#events) if (mayMatter(matters)) keys.add(key);
      this.#events.clear();
      this.#eventsAt = Infinity;
    }
    if (!whole) return keys.size > 0 ? { trigger, keys } : undefined;
    this.#whole = { at: Infinity, trigger: 'interval' };
    return { trigger: whole };
  }
}

/** An event whose filter throws counts as a change, and the pass finds out. */
function mayMatter(matters: () => boolean): boolean {
  try {
    return matters();
  } catch {
    return true;
  }
}
