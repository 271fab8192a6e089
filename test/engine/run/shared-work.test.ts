import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, Connection, plan, Stack } from '../../../src/index.js';
import { define, stackOf } from '../../support/define.js';
import { MemoryStore } from '../../support/memory-store.js';

describe('a run', () => {
  describe('shares', () => {
    it('one read among many tasks, but none from before a write', async () => {
      let lists = 0;
      const Listed = define(
        {},
        {
          find: async function (this: any, ctx) {
            return (await ctx.share('all', async () => (lists++, new Map(Listed.world)))).get(
              this.name,
            );
          },
        },
      );
      const stack = stackOf(...[...'abcdef'].map((name) => Listed.of(name)));
      await apply(stack);
      lists = 0;
      expect([(await plan(stack)).hasChanges, lists]).to.deep.equal([false, 1]);
    });

    it('turns at what only one may touch', async () => {
      let lines: string[] = [];
      const Line = define(
        {},
        {
          find: async function (this: any) {
            return lines.includes(this.name) ? {} : undefined;
          },
          apply(this: any, ctx) {
            return ctx.exclusive(
              'file',
              async () => void (lines = [...lines, await setImmediate(this.name)]),
            );
          },
        },
      );
      await apply(stackOf(...[...'abc'].map((name) => Line.of(name))));
      expect(lines).to.have.members([...'abc']);
    });

    for (const [systems, together] of [
      [['one', 'two'], 2],
      [['one', 'one'], 1],
    ] as const) {
      it(`turns by system: ${together} at a time on connections to ${systems.join(' and ')}`, async () => {
        class System extends Connection {
          async target() {
            return { id: systems[Number(this.name)], label: 'system' };
          }
        }
        let [inside, most] = [0, 0];
        const Job = define(
          {},
          {
            async apply(this: any, ctx) {
              ctx.use(System);
              await ctx.exclusive('key', async () => {
                most = Math.max(most, ++inside);
                await setImmediate();
                inside--;
              });
              Job.world.set(this.name, {});
            },
          },
        );
        const connections = ['0', '1'].map((name) => new System({ name }));
        const stack = new Stack('test', { connections, inventory: new MemoryStore() });
        for (let n = 0; n < 6; n++) stack.add(Job, `${n}`, {}, { connection: `${n % 2}` });
        await apply(stack);
        expect(most).to.equal(together);
      });
    }
  });
});
