// A task that has written needs a listing newer than its write. If each made its own, N writes would
// cost N listings. So while like tasks are queued for a permit, it gives them its own and waits, and
// one listing then serves the whole round. That costs little, since its dependants would queue behind
// them anyway. It waits between hooks, where it holds no lock that another task could need.
import { onAbort, startTimer } from '../../core/timers.js';
import type { Permit } from '../../graph/scheduler.js';
import type { SharedRead } from '../run/shared-work.js';
import type { Subject } from '../run/task-context.js';

/** The size of the first round, and how each grows. Early rounds show progress and faults. */
const FIRST_ROUND = 16;
const GROWTH = 4;

/** A round of this size has taken so long that waiting for its last writes adds little. */
const LARGE_ROUND = 256;

/** The limits, in milliseconds, of how long a round stays open while no task joins it. */
const SHORTEST_PATIENCE = 250;
const LONGEST_PATIENCE = 10_000;

/** The visits to the tasks of one type on one connection. */
interface Peers {
  /** How many wait for a permit, and how many hold one. */
  queued: number;
  working: number;
  /** When the listing that one of them last used was started. */
  listedAt: number | undefined;
}

interface Round {
  readonly waiters: (() => void)[];
  readonly stopListening: () => void;
  timer?: NodeJS.Timeout;
}

/** The rounds of one connection. Only types that have used a listing wait, or are waited for. */
class Gate {
  readonly #types = new Map<string, Peers>();
  readonly #listing = new Set<Peers>();
  #round: Round | undefined;
  #fullSize = FIRST_ROUND;
  #lastSize = 0;
  #reviewing = false;

  constructor(
    private readonly draining: AbortSignal,
    private readonly hasBlockedTasks: () => boolean,
  ) {}

  peersOf({ key }: Subject): Peers {
    const type = key.slice(0, key.indexOf('/'));
    let peers = this.#types.get(type);
    if (!peers) this.#types.set(type, (peers = { queued: 0, working: 0, listedAt: undefined }));
    return peers;
  }

  recordListing(peers: Peers, startedAt: number): void {
    peers.listedAt = startedAt;
    this.#listing.add(peers);
  }

  /** Undefined if there is nobody to wait for. The caller has worked for `ms`, as others may. */
  join(ms: number): Promise<void> | undefined {
    const stragglers = this.#lastSize >= LARGE_ROUND && this.#count('working') > 1;
    if (this.draining.aborted || !(this.#round || stragglers || this.#count('queued') > 0))
      return undefined;
    const release = (): void => this.#release();
    const round = (this.#round ??= { waiters: [], stopListening: onAbort(this.draining, release) });
    clearTimeout(round.timer);
    round.timer = startTimer(Math.min(SHORTEST_PATIENCE + 2 * ms, LONGEST_PATIENCE), release);
    return new Promise((resolve) => round.waiters.push(resolve));
  }

  /** Ends the round if it is complete. It first lets the scheduler pass on permits that are free. */
  review(): void {
    if (!this.#round || this.#reviewing) return;
    this.#reviewing = true;
    setImmediate(() => {
      this.#reviewing = false;
      const [size, queued] = [this.#round?.waiters.length ?? 0, this.#count('queued')];
      const isFull = size >= this.#fullSize && queued >= this.#fullSize;
      if (isFull) this.#fullSize = size * GROWTH;
      // With none queued, permits go unused, which tasks that wait for this round could have.
      const isUrgent = size < LARGE_ROUND && this.hasBlockedTasks();
      if (isFull || (queued === 0 && (isUrgent || this.#count('working') === 0))) this.#release();
    });
  }

  #count(state: 'queued' | 'working'): number {
    let count = 0;
    for (const peers of this.#listing) count += peers[state];
    return count;
  }

  #release(): void {
    const round = this.#round;
    if (!round) return;
    this.#round = undefined;
    this.#lastSize = round.waiters.length;
    clearTimeout(round.timer);
    round.stopListening();
    for (const resume of round.waiters) resume();
  }
}

/** One visit's part in the rounds. It wraps the visit's permit, to know when that is held. */
export class Member implements Permit {
  #workingSince = performance.now();

  constructor(
    private readonly gate: Gate,
    private readonly peers: Peers,
    private readonly permit: Permit,
  ) {
    this.#start();
  }

  /** Tells of a shared read that a hook of the visit has asked for. */
  uses({ isCache, startedAt }: SharedRead): void {
    if (!isCache) this.gate.recordListing(this.peers, startedAt);
  }

  /** The round to wait for, if any, before a hook that needs reads from `readsFrom` or later. */
  join(readsFrom: number): Promise<void> | undefined {
    if ((this.peers.listedAt ?? Infinity) >= readsFrom) return undefined;
    return this.gate.join(performance.now() - this.#workingSince);
  }

  async idle<T>(waiting: Promise<T>): Promise<T> {
    this.leave();
    try {
      return await this.permit.idle(waiting.finally(() => this.peers.queued++));
    } finally {
      this.#workingSince = performance.now();
      this.#start();
    }
  }

  leave(): void {
    this.peers.working--;
    this.gate.review();
  }

  #start(): void {
    this.peers.queued--;
    this.peers.working++;
    this.gate.review();
  }
}

/** Gathers the visits of one phase into rounds, so that one listing verifies many writes. */
export class ReadRounds {
  readonly #gates = new Map<string | undefined, Gate>();
  /** How many visits still wait for others to end. */
  #blocked: number;

  constructor(
    private readonly draining: AbortSignal,
    visits: number,
  ) {
    this.#blocked = visits;
  }

  /** Tells of a visit that has only a permit left to wait for. */
  expect(subject: Subject): void {
    this.#blocked--;
    this.#gateOf(subject).peersOf(subject).queued++;
  }

  /** Starts a visit that was expected. */
  enter(subject: Subject, permit: Permit): Member {
    const gate = this.#gateOf(subject);
    return new Member(gate, gate.peersOf(subject), permit);
  }

  #gateOf({ connection }: Subject): Gate {
    let gate = this.#gates.get(connection);
    if (!gate)
      this.#gates.set(connection, (gate = new Gate(this.draining, () => this.#blocked > 0)));
    return gate;
  }
}
