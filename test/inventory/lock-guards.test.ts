import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { breakLock, Lock } from '../../src/inventory/lock.js';
import { failure } from '../support/expect.js';
import { MemoryStore } from '../support/memory-store.js';

const EXPIRY = 600_000;

describe('a lock, on a clock that the test moves', () => {
  const real = { now: Date.now, setInterval, clearInterval };
  let store: MemoryStore, now: number, heartbeats: Map<object, () => void>;

  beforeEach(() => {
    [store, now, heartbeats] = [new MemoryStore(), Date.now(), new Map()];
    Date.now = () => now;
    Object.assign(globalThis, {
      setInterval(beat: () => void) {
        const timer = { unref: () => timer };
        heartbeats.set(timer, beat);
        return timer;
      },
      clearInterval: (timer: object) => heartbeats.delete(timer),
    });
  });
  afterEach(() => {
    Date.now = real.now;
    Object.assign(globalThis, { setInterval: real.setInterval, clearInterval: real.clearInterval });
  });

  const acquire = (options = {}) =>
    Lock.acquire(store, 'test', {
      timeout: 0,
      signal: new AbortController().signal,
      expiry: EXPIRY,
      ...options,
    });
  const overwrite = (text: string | undefined) => store.swapLock('test', store.lock.version, text);
  const recordOf = (id: string) =>
    JSON.stringify({ id, pid: 1, user: id, space: 'elsewhere', expires: new Date(now + EXPIRY) });

  /** Has another run write `text` between the next read of the lock and its swap. */
  function raceWith(text: string) {
    store.swapLock = async (...args) => {
      delete (store as any).swapLock;
      await overwrite(text);
      return store.swapLock(...args);
    };
  }

  it('is not acquired by the run that loses the swap', () => {
    raceWith(recordOf('winner'));
    return failure(acquire(), 'LOCKED', 'winner');
  });

  it('is not taken from a holder whose record cannot be read', async () => {
    await overwrite('{');
    await failure(acquire(), 'LOCKED', 'cannot be read');
  });

  it('is not acquired by a run that was cancelled', async () => {
    await acquire({ signal: AbortSignal.abort() }).catch(() => {});
    expect(store.lock.text).to.equal(undefined);
  });

  it('stops being trusted before it expires, and reports that once', async () => {
    const lost: string[] = [];
    const lock = await acquire({ onLost: ({ code }) => lost.push(code) });
    now += EXPIRY * 0.7;
    lock.assertHeld();
    now += EXPIRY * 0.2;
    await failure(() => lock.assertHeld(), 'LOCK_LOST');
    await failure(lock.check(), 'LOCK_LOST');
    expect(lost).to.eql(['LOCK_LOST']);
  });

  it('is renewed by a check when the heartbeat is late', async () => {
    const lock = await acquire();
    now += EXPIRY * 0.6;
    await lock.check();
    now += EXPIRY * 0.6;
    lock.assertHeld();
    await failure(acquire(), 'LOCKED');
  });

  it('is lost once another run holds it, and is then left to that run', async () => {
    const lock = await acquire();
    expect(await lock.isIn(store)).to.equal(true);
    now += EXPIRY + 1;
    await acquire();
    const taken = store.lock;
    expect(await lock.isIn(store)).to.equal(false);
    await failure(lock.check(), 'LOCK_LOST', 'now held by');
    await lock.release();
    expect(store.lock).to.eql(taken);
  });

  it('is lost if another run wins the swap that renews it', async () => {
    const lock = await acquire();
    now += EXPIRY * 0.6;
    raceWith(recordOf('winner'));
    await failure(lock.check(), 'LOCK_LOST', 'another run took it');
  });

  it('is freed, and its heartbeat stopped, by a release during a renewal', async () => {
    const lock = await acquire();
    expect(heartbeats.size).to.equal(1);
    for (const beat of heartbeats.values()) beat();
    await lock.release();
    await setImmediate();
    expect([store.lock.text, heartbeats.size]).to.eql([undefined, 0]);
  });

  it('is removed by unlock though its holder renews it meanwhile', async () => {
    await overwrite(recordOf('first'));
    raceWith(recordOf('first'));
    await breakLock(store, 'test', () => true);
    expect(store.lock.text).to.equal(undefined);
  });

  it('is not removed by unlock from a holder that was not confirmed', async () => {
    await overwrite(recordOf('first'));
    raceWith(recordOf('second'));
    const removed = await breakLock(store, 'test', (holder) => holder.startsWith('first'));
    expect([removed, store.lock.text]).to.eql([undefined, recordOf('second')]);
  });
});
