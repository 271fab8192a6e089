import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { needs } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';
import { tarball } from './tarballs.js';

const urlOf = (path: string) => new URL(`../../../${path}.ts`, import.meta.url).href;

/** Applies each archive in turn, and prints how that ended. After a failure no room is left. */
const SCRIPT = `
import { appendFileSync, readdirSync } from 'node:fs';
import { apply, Stack } from '${urlOf('src/index')}';
import { MemoryInventory } from '${urlOf('src/testing/index')}';
import { Archive, Host } from '${urlOf('tasks/host/index')}';
const { root, versions } = JSON.parse(process.argv[1]);
const inventory = new MemoryInventory();
for (const props of versions) {
  const stack = new Stack('test', { connections: [new Host({ root })], inventory });
  stack.add(Archive, '/a', props);
  const full = (error) => {
    try { for (;;) appendFileSync(root + '/filler', Buffer.alloc(4096)); } catch {}
    return /is full/.test(error.message) ? 'full' : error.message;
  };
  console.log(await apply(stack).then(() => readdirSync(root + '/a').slice(1).join(), full));
}
`;

describe('an upgrade of an archive that fills the disk', () => {
  before(function () {
    needs(this, ['unshare', 'mount'], { root: true });
  });

  it('can be taken back without making room', () => {
    const one = tarball({ app: '1'.repeat(8000), conf: '1' });
    const two = tarball({ app: '2'.repeat(40_000), lib: '2'.repeat(2_000_000), new: '2' });
    const root = scratch();
    const input = JSON.stringify({ root, versions: [one, two, one] });
    const node = [process.execPath, '--import=tsx', '--input-type=module', '-e', SCRIPT, input];
    const script = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"';
    const output = execFileSync('unshare', ['--mount', 'sh', '-c', script, root, ...node]);
    expect(output.toString()).to.equal('app,conf\nfull\napp,conf\n');
  });
});
