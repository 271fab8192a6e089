import { rmdirSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, forget, plan, Stack } from '../../src/index.js';
import { MemoryInventory } from '../../src/testing/index.js';
import { Directory, File, Line, Tree } from '../../tasks/host/index.js';
import { failure } from '../support/expect.js';
import { scratchHost } from '../support/host.js';
import { tree } from '../support/scratch.js';
import { sourceOf } from './trees/sources.js';

describe('a deletion that takes the paths of another stack along', () => {
  let host: ReturnType<typeof scratchHost>;
  let inventory: MemoryInventory;
  beforeEach(() => ([host, inventory] = [scratchHost(), new MemoryInventory()]));
  function stackOf(name: string, declare: (stack: Stack) => unknown) {
    const stack = new Stack(name, { ...host.options, inventory });
    declare(stack);
    return stack;
  }
  const removal = () =>
    stackOf('clean', (s) =>
      s.add(Directory, '/x', { anyKind: true, recursive: true }, { absent: true }),
    );

  const CLAIMS: Record<string, [(s: Stack) => unknown, string]> = {
    owns: [(s) => s.add(File, '/x/a/new'), '/x/a/new, and it belongs to the stack db'],
    protects: [
      (s) => s.add(Directory, '/x/a', {}, { protect: true }),
      '/x/a, and it is protected by the stack db',
    ],
    'has a line in': [
      (s) => s.add(Line, 'l', { path: '/x/a/f', line: 'l' }),
      '/x/a/f, and something in it belongs to the stack db',
    ],
  };
  for (const [title, [declare, reason]] of Object.entries(CLAIMS)) {
    it(`is refused for a directory with what that stack ${title}, until it lets go`, async () => {
      host.put('/x/a/f');
      const other = stackOf('db', declare);
      await apply(other);
      await failure(plan(removal()), 'DELETE_REFUSED', reason);
      await forget(other, 'host.*');
      await apply(removal());
      expect(tree(host.root)).to.eql([]);
    });
  }

  it('is refused if the other stack has come since the plan', async () => {
    host.put('/x/f');
    const reviewed = await plan(removal());
    await apply(stackOf('db', (s) => s.add(File, '/x/f', {}, { protect: true })));
    await failure(apply(reviewed), 'DELETE_REFUSED');
    expect(tree(host.root)).to.eql(['x', 'x/f']);
  });

  it('leaves a member of a tree, and its folder, that the other stack protects', async () => {
    const site = (files) => stackOf('site', (s) => s.add(Tree, '/x', { source: sourceOf(files) }));
    await apply(site({ 'a/': '', b: '', c: '' }));
    const protect = (path) => stackOf('db', (s) => s.add(Directory, path, {}, { protect: true }));
    await apply(protect('/x/a'));
    await apply(site({ b: '' }));
    expect(tree(host.root)).to.eql(['x', 'x/.trueup-tree.json', 'x/a', 'x/b']);
    await forget(protect('/x/a'), 'host.*');
    rmdirSync(host.at('/x/a'));
    await apply(protect('/x'));
    await destroy(site({ b: '' }));
    expect(tree(host.root)).to.eql(['x']);
  });

  it('keeps a directory above an empty one that the other stack protects', async () => {
    const own = stackOf('site', (s) => [s.add(Directory, '/x'), s.add(File, '/x/a/f')]);
    await apply(own);
    await apply(stackOf('db', (s) => s.add(Directory, '/x/a', {}, { protect: true })));
    await destroy(own);
    expect(tree(host.root)).to.eql(['x', 'x/a']);
  });

  it('is not held up by what the other stack only changed', async () => {
    host.put('/x/f');
    await apply(stackOf('db', (s) => s.add(File, '/x/f', { mode: '0600' })));
    await apply(removal());
    expect(tree(host.root)).to.eql([]);
  });
});
