import { mock } from 'node:test';
import { expect } from 'chai';
import { apply, Connection, Stack } from '../../../src/index.js';
import { define } from '../../support/define.js';
import { failure, gate } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { soon, watching } from '../../support/watching.js';

const never = () => new Promise<never>(() => {});

class System extends Connection {
  async target() {
    return { id: 'system', label: 'system' };
  }
}

function stackOn(connections: System[], hooks = {}) {
  const store = new MemoryStore();
  const Thing = define({}, { locate: async (ctx) => (ctx.use(System), ctx.task), ...hooks });
  const stack = new Stack('test', { connections, inventory: store });
  for (const connection of connections) stack.add(Thing, 'a', {}, { connection });
  return { stack, store };
}

/** Runs `work` on a clock that gains a second with each turn of the event loop. */
async function fastForward<T>(work: () => Promise<T>) {
  mock.timers.enable({ apis: ['setTimeout'] });
  let next = setImmediate(function tick() {
    mock.timers.tick(1000);
    next = setImmediate(tick);
  });
  return work().finally(() => (clearImmediate(next), mock.timers.reset()));
}

describe('the end of a run', () => {
  const broken = { apply: () => Promise.reject(new Error('disk on fire')) };
  async function noticesOfFailure(stack: Stack) {
    const notices: string[] = [];
    const onEvent = (event) => void (event.type === 'notice' && notices.push(event.message));
    const error = await fastForward(() => apply(stack, { onEvent }).catch((thrown) => thrown));
    expect(error.message).to.include('disk on fire');
    return notices.join('\n');
  }

  it('gives up on a connection that does not close, closes the others, and unlocks', async () => {
    let closed = false;
    const { stack, store } = stackOn(
      [
        Object.assign(new System({ name: 'stuck' }), { close: never }),
        Object.assign(new System({ name: 'fine' }), { close: async () => void (closed = true) }),
      ],
      broken,
    );
    expect(await noticesOfFailure(stack)).to.equal(
      'The connection System@stuck did not close: it gave no answer in 5s',
    );
    expect([closed, store.lock.text]).to.eql([true, undefined]);
  });

  it('gives up on a store that does not unlock', async () => {
    const { stack, store } = stackOn([new System()], broken);
    const swapLock = store.swapLock.bind(store);
    store.swapLock = (name, version, text) => (text ? swapLock(name, version, text) : never());
    expect(await noticesOfFailure(stack)).to.match(/lock stays until it expires.*no answer/);
  });

  it('gives up on a store that stops answering about the lock', async () => {
    const { stack, store } = stackOn([new System()]);
    const onEvent = ({ type }) => void (type === 'plan' && (store.readLock = never));
    await fastForward(() => failure(apply(stack, { onEvent }), 'INVENTORY_FAILED', 'no answer'));
  });
});

describe('the end of a watch', () => {
  it('does not wait for a store that does not answer an election', async () => {
    const { stack, store } = stackOn([new System()]);
    const asked = gate();
    store.readLock = () => (asked.open(), never());
    const watcher = watching(stack);
    await asked.opened;
    await fastForward(watcher.stop);
    expect(watcher.leading()).to.eql([]);
  });

  it('gives back a lock that is granted after the stop', async () => {
    const { stack, store } = stackOn([new System()]);
    const [asked, answer] = [gate(), gate()];
    const swapLock = store.swapLock.bind(store);
    store.swapLock = (...args) => (asked.open(), answer.opened.then(() => swapLock(...args)));
    const watcher = watching(stack);
    await asked.opened;
    await fastForward(watcher.stop);
    answer.open();
    await soon('the release', () => store.lock.version !== '0' && store.lock.text === undefined);
  });

  for (const [how, close, notices] of [
    ['never settles', never, 0],
    ['rejects', () => Promise.reject(new Error('gone')), 1],
  ] as const) {
    it(`unlocks if the close of a feed ${how}`, async () => {
      const watch = () => ({ follow() {}, close });
      const { stack, store } = stackOn([Object.assign(new System(), { watch })]);
      const watcher = watching(stack);
      await watcher.passes();
      await watcher.stop();
      expect([store.lock.text, watcher.all('notice').length]).to.eql([undefined, notices]);
    });
  }
});
