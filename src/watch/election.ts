import { randomUUID } from 'node:crypto';
import { codeOf, type TrueupError } from '../core/errors.js';
import type { InventoryStore } from '../core/store.js';
import { describeHolder, isGone, parseHolder, type Holder } from '../inventory/holder.js';
import { HEARTBEATS_PER_EXPIRY, Lock } from '../inventory/lock.js';
import { inStore } from '../inventory/store-errors.js';

const LONGEST_POLL = 2000;

/** One process among those that watch the same stacks. */
export class Replica {
  readonly id = randomUUID();
  /** By stack, the replica that was last seen to lead it. */
  readonly leaders = new Map<string, string | undefined>();
  /** The stack that it has placed a bid for. It bids for one at a time. */
  wanted: string | undefined;

  /**
   * Whether a stack should go from one replica to another. Each such move evens out the load, so
   * there is no moving back and forth.
   */
  shouldMove(from: string, to: string): boolean {
    const load = (id: string): number =>
      [...this.leaders.values()].filter((one) => one === id).length;
    return load(from) >= load(to) + 2;
  }
}

/**
 * Decides who leads one stack: the holder of its lock. A replica with too few stacks asks for one
 * by holding a second lock, the bid. The leader then lets go, and only the bidder may follow it.
 */
export class Election {
  /** No stack can have this name. */
  readonly #bidName: string;
  #bid: Lock | undefined;

  constructor(
    private readonly replica: Replica,
    private readonly stack: string,
    readonly store: InventoryStore,
    private readonly lease: number,
    private readonly signal: AbortSignal,
  ) {
    this.#bidName = `${stack}+next`;
  }

  /** How long to wait before asking again. */
  get pause(): number {
    return Math.min(this.lease / HEARTBEATS_PER_EXPIRY, LONGEST_POLL);
  }

  /** One try at becoming the leader. If it fails: why, and how soon to try again. */
  async tryToLead(
    onLost: (error: TrueupError) => void,
  ): Promise<Lock | { reason: string; ms: number }> {
    const { replica, stack, pause } = this;
    const leader = await this.#holderOf(stack);
    replica.leaders.set(stack, leader?.replica);
    if (leader) {
      if (leader.replica && replica.shouldMove(leader.replica, replica.id)) await this.#placeBid();
      else await this.withdraw();
      // The leader may be dead, so the next try is no later than the end of its lease.
      const ms = Math.min(pause, Date.parse(leader.expires) - Date.now() + 1);
      return { reason: `the lock is held by ${describeHolder(leader)}`, ms };
    }
    const bidder = await this.#holderOf(this.#bidName);
    if (bidder && bidder.replica !== replica.id)
      return { reason: `it is being handed to ${describeHolder(bidder)}`, ms: pause };
    const lock = await this.#take(stack, onLost);
    if (!lock) return { reason: 'another holds the lock', ms: pause };
    replica.leaders.set(stack, replica.id);
    // A bid expires anyway, and an error here would leave the lock held with nobody using it.
    await this.withdraw().catch(() => {});
    return lock;
  }

  /** For the leader: the replica that it should hand the stack to, if there is one. */
  async successor(): Promise<string | undefined> {
    const { replica, stack } = this;
    if (!replica.shouldMove(replica.id, '')) return undefined;
    const bidder = await this.#holderOf(this.#bidName);
    if (!bidder?.replica || !replica.shouldMove(replica.id, bidder.replica)) return undefined;
    replica.leaders.set(stack, bidder.replica);
    return describeHolder(bidder);
  }

  async withdraw(): Promise<void> {
    const bid = this.#bid;
    this.#bid = undefined;
    if (this.replica.wanted === this.stack) this.replica.wanted = undefined;
    await bid?.release();
  }

  async #placeBid(): Promise<void> {
    if (this.#bid || (this.replica.wanted ??= this.stack) !== this.stack) return;
    try {
      this.#bid = await this.#take(this.#bidName, () => void this.withdraw().catch(() => {}));
    } finally {
      if (!this.#bid) this.replica.wanted = undefined;
    }
  }

  async #holderOf(name: string): Promise<Holder | undefined> {
    const { store, stack } = this;
    const holder = parseHolder(
      (await inStore(store, stack, 'lock', () => store.readLock(name))).text,
    );
    return holder && !isGone(holder) ? holder : undefined;
  }

  async #take(name: string, onLost: (error: TrueupError) => void): Promise<Lock | undefined> {
    const { store, signal, lease: expiry, replica } = this;
    try {
      return await Lock.acquire(store, name, {
        timeout: 0,
        signal,
        onLost,
        expiry,
        replica: replica.id,
      });
    } catch (error) {
      if (codeOf(error) === 'LOCKED') return undefined;
      throw error;
    }
  }
}
