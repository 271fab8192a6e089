import { milliseconds } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import type { InventoryStore } from '../core/store.js';
import { backoff, CLEANUP_TIMEOUT, sleep, withTimeout } from '../core/timers.js';
import { describeHolder, isGone, parseHolder, thisHolder } from './holder.js';
import { inStore } from './store-errors.js';

export interface LockOptions {
  /** How many milliseconds to wait for another holder. */
  readonly timeout: number;
  readonly signal: AbortSignal;
  readonly onWait?: (holder: string) => void;
  readonly onLost?: (error: TrueupError) => void;
  /** In milliseconds, in place of the store's. */
  readonly expiry?: number;
  readonly replica?: string;
}

export const HEARTBEATS_PER_EXPIRY = 6;

export const expiryOf = (store: InventoryStore): number =>
  milliseconds(store.lockExpiry ?? '1m', 'lockExpiry');

/**
 * The share of the expiry after which a holder stops writing. The rest allows for clock skew and
 * writes under way.
 */
const TRUSTED_SHARE = 0.75;

/** A stack's lock, kept alive by a heartbeat. */
export class Lock {
  readonly #holder = thisHolder();
  readonly #expiry: number;
  #renewedAt = 0;
  #lost: TrueupError | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly store: InventoryStore,
    private readonly stack: string,
    private readonly options: LockOptions,
  ) {
    this.#expiry = options.expiry ?? expiryOf(store);
  }

  static async acquire(store: InventoryStore, stack: string, options: LockOptions): Promise<Lock> {
    const lock = new Lock(store, stack, options);
    await inStore(store, stack, 'lock', () => lock.#acquire());
    // A renewal that fails is tried again; assertHeld stops the run if none succeeds in time.
    const beat = (): void => void lock.#enqueue(() => lock.#confirm(true)).catch(() => {});
    lock.#heartbeat = setInterval(beat, lock.#expiry / HEARTBEATS_PER_EXPIRY).unref();
    return lock;
  }

  /** Whether this is the lock that `store` shows. */
  async isIn(store: InventoryStore): Promise<boolean> {
    return parseHolder((await store.readLock(this.stack)).text)?.id === this.#holder.id;
  }

  /**
   * Throws unless the lock was renewed recently enough to be sure of. It does not read the store.
   */
  assertHeld(): void {
    if (this.#age > this.#expiry * TRUSTED_SHARE) this.#lose('it could not be renewed in time');
    if (this.#lost) throw this.#lost;
  }

  /** Asks the store whether the lock is still this run's. An answer after its expiry is of no use. */
  check(): Promise<void> {
    const due = (): boolean => this.#age > this.#expiry / 2;
    return this.#ask('lock', this.#expiry, () => this.#confirm(due()));
  }

  /** It gives up on a store that does not answer. The lock then stays until it expires. */
  release(): Promise<void> {
    clearInterval(this.#heartbeat);
    return this.#ask('unlock', CLEANUP_TIMEOUT, async () => {
      const { text, version } = await this.store.readLock(this.stack);
      if (parseHolder(text)?.id === this.#holder.id)
        await this.store.swapLock(this.stack, version, undefined);
    });
  }

  /**
   * Milliseconds since the last renewal, by the wall clock: the monotonic one stops while a laptop
   * sleeps.
   */
  get #age(): number {
    return Date.now() - this.#renewedAt;
  }

  #ask(verb: string, timeout: number, work: () => Promise<void>): Promise<void> {
    return inStore(this.store, this.stack, verb, () => withTimeout(this.#enqueue(work), timeout));
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work, work);
    this.#queue = done;
    return done;
  }

  async #acquire(): Promise<void> {
    const { timeout, signal, onWait } = this.options;
    const giveUpAt = performance.now() + timeout;
    for (let waits = 0; ;) {
      signal.throwIfAborted();
      const { text, version } = await this.store.readLock(this.stack);
      const holder = parseHolder(text);
      if (text === undefined || (holder && isGone(holder))) {
        if (await this.#claim(version)) return;
        await sleep(backoff(1, 10), signal);
        continue;
      }
      const left = giveUpAt - performance.now();
      if (left <= 0) {
        throw new TrueupError(
          'LOCKED',
          `The stack ${this.stack} is locked by ${describeHolder(holder)}.`,
          {
            hint: holder?.replica
              ? 'A watch applies the stack for as long as it runs. Change the stack where the watch reads it, or stop the watch first.'
              : 'Wait for that run with --lock-timeout (lockTimeout). If it is gone for good, run trueup unlock.',
          },
        );
      }
      if (++waits === 1) onWait?.(describeHolder(holder));
      await sleep(Math.min(left, backoff(waits, 50, 1000)), signal);
    }
  }

  async #claim(version: string): Promise<boolean> {
    const now = Date.now();
    const expires = new Date(now + this.#expiry).toISOString();
    const record = { ...this.#holder, replica: this.options.replica, expires };
    const claimed =
      (await this.store.swapLock(this.stack, version, JSON.stringify(record))) !== undefined;
    if (claimed) this.#renewedAt = now;
    return claimed;
  }

  async #confirm(renew: boolean): Promise<void> {
    if (!this.#lost) {
      const { text, version } = await this.store.readLock(this.stack);
      const holder = parseHolder(text);
      if (holder?.id !== this.#holder.id) {
        this.#lose(
          text === undefined ? 'it was removed' : `it is now held by ${describeHolder(holder)}`,
        );
      } else if (renew && !(await this.#claim(version))) this.#lose('another run took it');
    }
    if (this.#lost) throw this.#lost;
  }

  #lose(how: string): void {
    if (this.#lost) return;
    this.#lost = new TrueupError(
      'LOCK_LOST',
      `This run lost the lock of ${this.stack}, and stopped writing: ${how}.`,
      {
        hint: 'Apply again once no other run is active.',
      },
    );
    this.options.onLost?.(this.#lost);
  }
}

/**
 * Removes a lock, if `confirm` agrees. Resolves to who held it, or undefined if none was removed.
 */
export function breakLock(
  store: InventoryStore,
  stack: string,
  confirm: (holder: string) => boolean | Promise<boolean>,
): Promise<string | undefined> {
  return inStore(store, stack, 'unlock', async () => {
    const first = await store.readLock(stack);
    const holder = parseHolder(first.text);
    if (first.text === undefined || !(await confirm(describeHolder(holder)))) return undefined;
    // A renewal by the holder makes the swap fail, so retry. If the holder has changed, confirm
    // again.
    for (let now = first; now.text !== undefined; now = await store.readLock(stack)) {
      if (parseHolder(now.text)?.id !== holder?.id) return breakLock(store, stack, confirm);
      if ((await store.swapLock(stack, now.version, undefined)) !== undefined) break;
    }
    return describeHolder(holder);
  });
}
