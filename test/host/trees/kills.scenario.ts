import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { destroy, LocalInventory, Stack } from '../../../src/index.js';
import { Archive, Host, Tree } from '../../../tasks/host/index.js';
import { converge } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { sourceOf } from './sources.js';

const urlOf = (path: string) => new URL(`../../../${path}.ts`, import.meta.url).href;

/** Applies one task, and kills itself in the middle of the file `f20`. */
const KILLED = `
import { apply, LocalInventory, Stack } from '${urlOf('src/index')}';
import * as host from '${urlOf('tasks/host/index')}';
import { localMachine } from '${urlOf('tasks/host/system/local/local-machine')}';
const { root, dir, type, props } = JSON.parse(process.argv[1]);
const { writeFile } = localMachine;
function* half() {
  yield Buffer.from('half');
  process.kill(process.pid, 'SIGKILL');
}
localMachine.writeFile = (ctx, path, contents, options) =>
  writeFile(ctx, path, path.endsWith('/f20') ? half() : contents, options);
const connections = [new host.Host({ root })];
const stack = new Stack('test', { connections, inventory: new LocalInventory(dir) });
stack.add(host[type], '/www', props);
await apply(stack);
`;

function packed(folder: string) {
  const source = join(scratch(), 'a.tgz');
  execFileSync('tar', ['-czf', source, '-C', folder, '.']);
  return { source, sha256: createHash('sha256').update(readFileSync(source)).digest('hex') };
}

describe('a run that is killed as it fills a folder', () => {
  const types: [any, (source: string) => object, left: string[]][] = [
    [Tree, (source) => ({ source }), []],
    [Archive, packed, ['www']],
  ];
  for (const [Type, propsFor, left] of types) {
    it(`leaves a ${Type.name} that the next run finishes with other files, and still owns`, async () => {
      const [root, dir] = [scratch(), scratch()];
      const many = Object.fromEntries(Array.from({ length: 80 }, (_, n) => [`d/f${n}`, `${n}`]));
      const input = JSON.stringify({ root, dir, type: Type.name, props: propsFor(sourceOf(many)) });
      const argv = ['--import=tsx', '--input-type=module', '-e', KILLED, input];
      const { signal, stderr } = spawnSync(process.execPath, argv);
      expect(signal, String(stderr)).to.equal('SIGKILL');
      const connections = [new Host({ root })];
      const stack = new Stack('test', { connections, inventory: new LocalInventory(dir) });
      stack.add(Type, '/www', propsFor(sourceOf({ 'd/other': '' })));
      await converge(stack);
      expect(tree(join(root, 'www')).slice(1)).to.deep.equal(['d', 'd/other']);
      await destroy(stack);
      expect(tree(root)).to.deep.equal(left);
    });
  }
});
