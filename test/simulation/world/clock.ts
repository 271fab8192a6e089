import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { Random } from '../random.js';

const [realImmediate, realTimeout] = [setImmediate, setTimeout];

/**
 * Resolves once every promise that can settle has. That includes an `import()`, which waits in real
 * time on the port to the loader's thread.
 */
async function idle(): Promise<void> {
  await new Promise((resolve) => realImmediate(resolve));
  while (process.getActiveResourcesInfo().includes('MessagePort'))
    await new Promise((resolve) => realTimeout(resolve, 1));
}

const EPOCH = Date.UTC(2030, 0, 1);

interface Timer {
  at: number;
  readonly every: number | undefined;
  readonly fire: () => void;
  ref(): Timer;
  unref(): Timer;
}

/** Virtual time: it stands still while anything can run, and then jumps to the next timer. */
export class Clock {
  now = 0;
  readonly #timers = new Set<Timer>();

  /** Replaces the process's timers, clocks and `Math.random` until `work` ends. */
  static async during<T>(seed: number, work: (clock: Clock) => Promise<T>): Promise<T> {
    const clock = new Clock();
    const clear = (timer: Timer) => void clock.#timers.delete(timer);
    const fakes: [object, string, unknown][] = [
      [globalThis, 'setTimeout', (fire, ms = 1) => clock.#start(fire, Math.max(ms, 1))],
      [globalThis, 'setInterval', (fire, ms) => clock.#start(fire, ms, ms)],
      [globalThis, 'setImmediate', (fire) => clock.#start(fire, 0)],
      [globalThis, 'clearTimeout', clear],
      [globalThis, 'clearInterval', clear],
      [timers, 'setImmediate', () => clock.sleep(0)],
      [performance, 'now', () => clock.now],
      [Date, 'now', () => EPOCH + Math.floor(clock.now)],
      [Math, 'random', new Random(seed).next],
    ];
    const real = fakes.map(([owner, name]) => [owner, name, owner[name]] as const);
    const install = (members: typeof real) => {
      for (const [owner, name, value] of members) owner[name] = value;
      syncBuiltinESMExports();
    };
    install(fakes);
    try {
      return await work(clock);
    } finally {
      install(real);
    }
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.#start(resolve, ms));
  }

  /**
   * Lets time pass until `over`, and then drops the timers that are left, as the end of a process
   * does. False if `limit` milliseconds were not enough.
   */
  async runUntil(over: () => boolean, limit: number): Promise<boolean> {
    const end = this.now + limit;
    for (await idle(); !over(); await idle()) {
      let next: Timer | undefined;
      for (const timer of this.#timers) if (!next || timer.at < next.at) next = timer;
      if (!next || next.at > end) break;
      this.now = next.at;
      if (next.every === undefined) this.#timers.delete(next);
      else next.at += next.every;
      next.fire();
    }
    this.#timers.clear();
    return over();
  }

  #start(fire: () => void, ms: number, every?: number): Timer {
    const timer: Timer = { at: this.now + ms, every, fire, ref: () => timer, unref: () => timer };
    this.#timers.add(timer);
    return timer;
  }
}
