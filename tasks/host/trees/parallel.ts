/** Enough for flushes and round trips to overlap, and few enough for any limit on open files. */
const WIDTH = 32;

/** A file up to this size may be held in memory while it waits for its turn. */
export const IN_MEMORY = 1024 * 1024;

/** Does `work` for some items at a time. After a failure it starts no more, and waits for the rest. */
export async function inParallel<T>(
  items: Iterable<T> | AsyncIterable<T>,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const running = new Set<Promise<unknown>>();
  const failures: unknown[] = [];
  try {
    for await (const item of items) {
      const one: Promise<unknown> = work(item)
        .catch((error) => failures.push(error))
        .finally(() => running.delete(one));
      running.add(one);
      if (running.size >= WIDTH) await Promise.race(running);
      if (failures.length > 0) break;
    }
  } finally {
    await Promise.all(running);
  }
  if (failures.length > 0) throw failures[0];
}
