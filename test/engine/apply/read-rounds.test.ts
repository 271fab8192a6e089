import { mock } from 'node:test';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, destroy, Stack, t, type TaskOptions } from '../../../src/index.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';

type Pause = (name: string) => unknown;

/** A system whose objects are found through one listing, which shows them as they were at its start. */
function listedSystem({ onWrite = (() => {}) as Pause, onList = (() => {}) as Pause } = {}) {
  const objects = new Map<string, object>();
  const inventory = new MemoryStore();
  const counts = { listings: 0, writing: 0, mostWriting: 0 };
  async function list() {
    counts.listings++;
    const snapshot = new Map(objects);
    await onList('');
    return snapshot;
  }
  async function write(name: string, change: () => unknown) {
    counts.mostWriting = Math.max(counts.mostWriting, ++counts.writing);
    await onWrite(name);
    change();
    counts.writing--;
  }
  const Item = define(
    { size: t.number },
    {
      async find(this: any, ctx) {
        return (await ctx.share('items', list)).get(this.name);
      },
      apply(this: any) {
        return write(this.name, () => objects.set(this.name, { size: this.size }));
      },
      delete(this: any) {
        return write(this.name, () => objects.delete(this.name));
      },
    },
  );
  function stack(count: number, size = 1, optionsOf = (_: any[]): TaskOptions => ({})) {
    const made = new Stack('test', { inventory });
    const items: any[] = [];
    for (let n = 0; n < count; n++) items.push(made.add(Item, `${n}`, { size }, optionsOf(items)));
    return made;
  }
  async function listingsOf(run: Promise<unknown>) {
    counts.listings = 0;
    await run;
    return counts.listings;
  }
  return { Item, objects, counts, stack, listingsOf };
}

describe('tasks that are found through one shared listing', () => {
  const timings = {
    'no time': {},
    'uneven times': { onWrite: (name) => setTimeout(name % 3), onList: () => setTimeout(2) },
  };
  for (const [title, timing] of Object.entries(timings)) {
    it(`are created, updated and deleted with a few listings, if calls take ${title}`, async () => {
      const { stack, listingsOf, objects, counts } = listedSystem(timing);
      expect(await listingsOf(apply(stack(800)))).to.be.at.most(20);
      expect(await listingsOf(apply(stack(800, 2)))).to.be.at.most(20);
      expect([...objects.values()]).to.eql(Array(800).fill({ size: 2 }));
      expect(await listingsOf(apply(stack(400, 2), { prune: true }))).to.be.at.most(20);
      expect(await listingsOf(destroy(stack(400, 2)))).to.be.at.most(20);
      expect(objects.size).to.equal(0);
      expect(counts.mostWriting).to.be.at.most(16);
    });
  }

  it('need a few listings also if each is read again after a dependency', async () => {
    const { stack, listingsOf, counts } = listedSystem({ onWrite: () => setImmediate() });
    const pairs = stack(800, 1, (items) => (items.length % 2 ? { after: items.at(-1) } : {}));
    expect(await listingsOf(apply(pairs))).to.be.at.most(20);
    expect(counts.mostWriting).to.be.at.most(16);
  });

  it('poll for readiness with about as many listings as one of them would', async () => {
    const { Item, stack, listingsOf } = listedSystem({ onList: () => setTimeout(2) });
    const polls = new Map<string, number>();
    Item.prototype.isReady = async function (this: any) {
      polls.set(this.name, (polls.get(this.name) ?? 0) + 1);
      return polls.get(this.name)! > 5;
    };
    expect(await listingsOf(apply(stack(800)))).to.be.at.most(30);
  });

  it('do not use up their timeout while they wait for each other', async () => {
    const { stack, objects } = listedSystem({ onWrite: () => setTimeout(50) });
    const { summary } = await apply(
      stack(14, 1, () => ({ timeout: 500 })),
      { concurrency: 1 },
    );
    expect([summary.create, objects.size]).to.eql([14, 14]);
  });

  it('go on beside one of them that does not end before they do', async () => {
    let finish = () => {};
    const finished = new Promise<void>((resolve) => (finish = resolve));
    const { stack } = listedSystem({ onWrite: (name) => name === '0' && finished });
    let done = 0;
    const onEvent = ({ type }) => void (type === 'done' && ++done === 39 && finish());
    expect((await apply(stack(40), { onEvent })).summary.create).to.equal(40);
  });

  it('do not hold up their chains for a slow one, while the clock stands still', async () => {
    let finish = () => {};
    const finished = new Promise<void>((resolve) => (finish = resolve));
    const { stack } = listedSystem({ onWrite: (name) => name === '0' && finished });
    const chains = stack(60, 1, (items) => (items.length < 20 ? {} : { after: items.at(-20) }));
    let done = 0;
    const onEvent = ({ type }) => void (type === 'done' && ++done === 57 && finish());
    mock.timers.enable({ apis: ['setTimeout'] });
    const { summary } = await apply(chains, { onEvent }).finally(() => mock.timers.reset());
    expect(summary.create).to.equal(60);
  });

  it('can take a lock of their own around the listing', async () => {
    const { Item, stack, listingsOf } = listedSystem();
    const { find } = Item.prototype;
    let last: Promise<unknown> = Promise.resolve();
    Item.prototype.find = function (ctx) {
      return (last = last.then(() => find.call(this, ctx)));
    };
    expect(await listingsOf(apply(stack(200)))).to.be.at.most(20);
  });

  it('are verified when the run is stopped, if they were written', async () => {
    const stop = new AbortController();
    const { stack, objects } = listedSystem({ onWrite: (name) => name === '50' && stop.abort() });
    const error: any = await failure(apply(stack(200), { drain: stop.signal }), 'CANCELLED');
    expect(error.result.summary.create).to.equal(objects.size).and.be.within(51, 199);
  });

  it('are verified at once if what they share is only a cache', async () => {
    const { Item, stack, objects } = listedSystem();
    let mostUnverified = 0;
    let done = 0;
    Item.prototype.find = async function (ctx) {
      await ctx.share('cache', async () => ({ names: new Map() }));
      mostUnverified = Math.max(mostUnverified, objects.size - done);
      return objects.get(this.name);
    };
    await apply(stack(200), { onEvent: ({ type }) => void (type === 'done' && done++) });
    expect(mostUnverified).to.be.within(1, 16);
  });
});
