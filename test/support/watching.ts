import { waitFor, watch, type WatchOptions } from '../../src/index.js';
import { running } from './hooks.js';

export const soon = <T>(what: string, read: () => T | Promise<T>) =>
  waitFor(what, read, { timeout: '30s', interval: 5 });

/** Starts a watch that ends with the test at the latest. Only events set off passes, unless told. */
export function watching(stacks, options: WatchOptions = {}) {
  const events: any[] = [];
  /** All but debug lines, as `level message`. */
  const lines: string[] = [];
  const at = (level: string) => (message: string) => lines.push(`${level} ${message}`);
  const logger = { debug() {}, info: at('info'), warn: at('warn'), error: at('error') };
  const drain = new AbortController();
  const queue: any[] = [];
  let wake = () => {};
  async function* updates() {
    for (;;) yield queue.shift() ?? (await new Promise<void>((go) => (wake = go)), queue.shift());
  }
  const done = watch(stacks, {
    interval: '1h',
    logger,
    updates: updates(),
    drain: drain.signal,
    onEvent: (event) => events.push(event),
    ...options,
  });
  const stop = () => (running.delete(stop), drain.abort(), done);
  running.add(stop);
  const all = (type: string) => events.filter((event) => event.type === type);
  return {
    lines,
    stop,
    all,
    update: (stack) => (queue.push(stack), wake()),
    /** Waits for `count` more passes. */
    passes(count = 1) {
      const wanted = all('pass').length + count;
      return soon(`pass ${wanted}`, () => all('pass')[wanted - 1]);
    },
    /** The stacks that it leads. */
    leading() {
      const roles = new Map(all('role').map(({ stack, role }) => [stack, role]));
      return [...roles].flatMap(([stack, role]) => (role === 'leader' ? stack : [])).sort();
    },
  };
}
