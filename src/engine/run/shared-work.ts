import { setMaxListeners } from 'node:events';
import { isPlainObject } from '../../core/objects.js';

export interface SharedRead<T = unknown> {
  readonly startedAt: number;
  readonly result: Promise<T>;
  /**
   * Whether it gave only empty collections, without waiting for anything: a cache that its users
   * fill, which costs nothing to make again. Until it ends, this is said of the read before it.
   */
  isCache: boolean;
}

interface Batch {
  readonly items: unknown[];
  /** Settles when it takes no more items, and its work starts. */
  readonly gathered: Promise<void>;
  readonly done: Promise<void>;
}

const isEmptyCollection = (value: unknown): boolean =>
  (value instanceof Map || value instanceof Set) && value.size === 0;

const holdsNothing = (value: unknown): boolean =>
  isPlainObject(value) ? Object.values(value).every(isEmptyCollection) : isEmptyCollection(value);

/** Backs `ctx.share`, `ctx.batch` and `ctx.exclusive` for the tasks of one run. */
export class SharedWork {
  #clock = 0;
  /** By connection, and then by key. */
  readonly #reads = new Map<string | undefined, Map<string, SharedRead>>();
  readonly #batches = new Map<string, Batch>();
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #reading = new AbortController();

  constructor() {
    setMaxListeners(0, this.#reading.signal);
  }

  /** Advances the logical clock. Reads that have started are older than the result, and others not. */
  now(): number {
    return ++this.#clock;
  }

  /** The result of a read that started at `notBefore` or later. A failed read is not kept. */
  read<T>(
    connection: string | undefined,
    key: string,
    notBefore: number,
    read: (signal: AbortSignal) => Promise<T>,
  ): SharedRead<T> {
    let reads = this.#reads.get(connection);
    if (!reads) this.#reads.set(connection, (reads = new Map<string, SharedRead>()));
    const earlier = reads.get(key);
    if (earlier && earlier.startedAt >= notBefore) return earlier as SharedRead<T>;
    const shared = {
      startedAt: this.#clock,
      result: Promise.resolve(read(this.#reading.signal)),
      isCache: earlier?.isCache ?? false,
    };
    reads.set(key, shared);
    let waited = false;
    shared.result.then(
      (value) => (shared.isCache = !waited && holdsNothing(value)),
      () => reads.get(key) === shared && reads.delete(key),
    );
    void Promise.resolve().then(() => (waited = true));
    return shared;
  }

  /** A shared read belongs to no task, so only the end of the run stops it. */
  abortReads(reason: unknown): void {
    this.#reading.abort(reason);
  }

  /** The batch stays open until one `pause` passes in which no item joins it. */
  batch<T>(
    key: string,
    item: T,
    work: (items: readonly T[]) => Promise<void>,
    pause: () => Promise<void>,
  ): Batch {
    const open = this.#batches.get(key);
    open?.items.push(item);
    if (open) return open;
    const items = [item];
    const gather = async (): Promise<void> => {
      for (let seen = 0; seen < items.length; await pause()) seen = items.length;
    };
    const gathered = gather().finally(() => this.#batches.delete(key));
    const batch = { items, gathered, done: gathered.then(() => work(items)) };
    this.#batches.set(key, batch);
    return batch;
  }

  expireReads(): void {
    this.#reads.clear();
  }

  /** It queues for all the keys at once, so two callers cannot each hold what the other waits for. */
  exclusive<T>(keys: readonly string[], work: () => Promise<T>): Promise<T> {
    const turn = Promise.allSettled(keys.flatMap((key) => this.#turns.get(key) ?? [])).then(work);
    for (const key of keys) this.#turns.set(key, turn);
    const forget = (): void => {
      for (const key of keys) if (this.#turns.get(key) === turn) this.#turns.delete(key);
    };
    turn.then(forget, forget);
    return turn;
  }
}
