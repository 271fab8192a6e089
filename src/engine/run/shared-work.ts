interface SharedRead {
  readonly startedAt: number;
  readonly result: Promise<unknown>;
}

/** Backs `ctx.share`, `ctx.batch` and `ctx.exclusive` for the tasks of one run. */
export class SharedWork {
  #clock = 0;
  /** By connection, and then by key. */
  readonly #reads = new Map<string | undefined, Map<string, SharedRead>>();
  readonly #batches = new Map<string, { items: unknown[]; done: Promise<void> }>();
  readonly #turns = new Map<string, Promise<unknown>>();

  /** Advances the logical clock. Reads that have started are older than the result, and others not. */
  now(): number {
    return ++this.#clock;
  }

  /** The result of a read that started at `notBefore` or later. A failed read is not kept. */
  read<T>(
    connection: string | undefined,
    key: string,
    notBefore: number,
    read: () => Promise<T>,
  ): Promise<T> {
    let reads = this.#reads.get(connection);
    if (!reads) this.#reads.set(connection, (reads = new Map<string, SharedRead>()));
    const earlier = reads.get(key);
    if (earlier && earlier.startedAt >= notBefore) return earlier.result as Promise<T>;
    const shared = { startedAt: this.#clock, result: Promise.resolve(read()) };
    reads.set(key, shared);
    shared.result.catch(() => reads.get(key) === shared && reads.delete(key));
    return shared.result;
  }

  /** The batch stays open until one `pause` passes in which no item joins it. */
  batch<T>(
    key: string,
    item: T,
    work: (items: readonly T[]) => Promise<void>,
    pause: () => Promise<void>,
  ): Promise<void> {
    const open = this.#batches.get(key);
    open?.items.push(item);
    if (open) return open.done;
    const items = [item];
    const gather = async (): Promise<void> => {
      for (let seen = 0; seen < items.length; await pause()) seen = items.length;
    };
    const done = gather()
      .finally(() => this.#batches.delete(key))
      .then(() => work(items));
    this.#batches.set(key, { items, done });
    return done;
  }

  expireReads(): void {
    this.#reads.clear();
  }

  exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(work, work);
    this.#turns.set(key, turn);
    const forget = (): unknown => this.#turns.get(key) === turn && this.#turns.delete(key);
    turn.then(forget, forget);
    return turn;
  }
}
