import { execFileSync, spawnSync } from 'node:child_process';
import { expect } from 'chai';
import { needs, scratchHost } from '../../support/host.js';

const moduleAt = (path: string) =>
  JSON.stringify(new URL(`../../../${path}`, import.meta.url).href);

/** Applies each case, and prints how it ended. */
const PROGRAM = `
import { apply, Stack } from ${moduleAt('src/index.ts')};
import { MemoryInventory } from ${moduleAt('src/testing/index.ts')};
import { Directory, Host } from ${moduleAt('tasks/host/index.ts')};
const all = { anyKind: true, recursive: true };
for (const [path, props, options] of [
  ['/d', { owner: 7, mode: 'go=', recursive: true }],
  ['/d', all, { absent: true }],
  ['/d/a b', all, { absent: true }],
]) {
  const connections = [new Host({ root: process.env.ROOT })];
  const stack = new Stack('test', { connections, inventory: new MemoryInventory() });
  stack.add(Directory, path, props, options);
  console.log(await apply(stack).then(() => 'applied', (error) => error.detail));
}`;

describe('a recursive directory with bind mounts from its own file system', () => {
  it('neither changes nor removes what is mounted', function () {
    needs(this, ['unshare', 'mount'], { root: true });
    if (spawnSync('unshare', ['-m', 'true']).status !== 0) this.skip();
    const host = scratchHost();
    for (const path of ['/data/f', '/single', '/d/a b/hidden', '/d/file', '/d/own']) host.put(path);
    const script = `
      mount --bind "$ROOT/data" "$ROOT/d/a b"; mount --bind "$ROOT/single" "$ROOT/d/file"
      exec "$0" --import tsx --input-type=module -e "$1"`;
    const output = execFileSync('unshare', ['-m', 'sh', '-ec', script, process.execPath, PROGRAM], {
      env: { ...process.env, ROOT: host.root },
    });
    expect(output.toString().trim().split('\n')).to.eql([
      'applied',
      'It holds the mount point a b.',
      'It is a mount point.',
    ]);
    expect(['/data', '/data/f', '/single', '/d/own'].map((path) => host.stat(path).uid)).to.eql([
      0, 0, 0, 7,
    ]);
  });
});
