// These count work and do not time it, so they give the same answer on any machine.
import { createHook } from 'node:async_hooks';
import { expect } from 'chai';
import { apply, plan, Stack } from '../../src/index.js';
import { File } from '../../tasks/host/index.js';
import { Cloud, Named } from '../support/cloud.js';
import { scratchHost } from '../support/host.js';
import { MemoryStore } from '../support/memory-store.js';

/** The promises and timers that a run over this many unchanged files makes. */
async function countFor(files: number, run: typeof plan | typeof apply) {
  const host = scratchHost();
  const stack = host.stack((s) => {
    for (let n = 0; n < files; n++)
      s.add(File, `/${n}.conf`, { contents: `${n}`, mode: '0640', owner: process.getuid!() });
  });
  await apply(stack);
  const counts = { PROMISE: 0, Timeout: 0 };
  const hook = createHook({ init: (_, type) => void (type in counts && counts[type]++) }).enable();
  const { summary } = await run(stack).finally(() => hook.disable());
  expect(summary.unchanged).to.equal(files);
  return counts;
}

describe('the cost of a run', () => {
  for (const run of [plan, apply]) {
    it(`is at most 20 promises and no timer for an unchanged file, in ${run.name}`, async () => {
      const [few, many] = [await countFor(20, run), await countFor(120, run)];
      expect(Math.round((many.PROMISE - few.PROMISE) / 100)).to.be.within(1, 20);
      expect(Math.round((many.Timeout - few.Timeout) / 100)).to.equal(0);
    });
  }

  it('grows with the number of connections, not with its square', async () => {
    async function nameReads(count: number) {
      let reads = 0;
      const connections = Array.from({ length: count }, (_, n) =>
        Object.defineProperty(new Cloud(), 'name', { get: () => (reads++, `c${n}`) }),
      );
      const stack = new Stack('test', { connections, inventory: new MemoryStore() });
      for (let n = 0; n < count; n++)
        stack.add(Named, 'a', { label: `a${n}` }, { connection: `c${n}` });
      expect((await plan(stack)).summary.create).to.equal(count);
      return reads;
    }
    expect(await nameReads(80)).to.be.at.most(8 * (await nameReads(10)));
  });
});
