import { rmSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { Directory, Host } from '../../../tasks/host/index.js';
import { define } from '../../support/define.js';
import { actions } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe('a directory that holds the folder of a task of your own', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const Store = define(
    {},
    {
      locate(this: any, ctx) {
        return ctx.use(Host).locate(ctx, this.name);
      },
      async find(this: any, ctx) {
        return (await ctx.use(Host).stat(ctx, this.name)) && {};
      },
      async apply(this: any) {
        host.put(`${this.name}/base/1`);
      },
      async delete(this: any) {
        rmSync(host.at(this.name), { recursive: true });
      },
    },
  );
  const both = () =>
    host.stack((s) => s.add(Store, '/srv/data', {}, { after: s.add(Directory, '/srv') }));

  it('is deleted after that task', async () => {
    await apply(both());
    await destroy(both());
    expect(tree(host.root)).to.eql([]);
  });

  it('is kept while that task stays', async () => {
    await apply(both());
    const onlyStore = host.stack((s) => s.add(Store, '/srv/data'));
    expect(actions(await plan(onlyStore, { prune: true }))).to.eql([]);
  });

  it('is kept for a foreign file, beside that folder or in a declared directory', async () => {
    for (const path of ['/srv/data.old/theirs', '/srv/logs/theirs']) {
      host = scratchHost();
      const stack = both();
      stack.add(Directory, '/srv/logs');
      await apply(stack);
      host.put(path, 'x');
      const shown = actions(await plan(stack, { destroy: true }));
      expect(shown).not.to.include('delete host.Directory//srv');
      expect(actions(await destroy(stack))).to.have.members(shown);
      expect(host.read(path)).to.equal('x');
    }
  });
});
