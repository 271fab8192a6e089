import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { define, stackOf } from '../../support/define.js';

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
  });
});
