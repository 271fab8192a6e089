import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect } from 'chai';
import { apply, destroy, readStackFile, output, plan, Stack } from '../../../src/index.js';
import { MemoryInventory } from '../../../src/testing/index.js';
import { Archive, Command, Directory, File, Line, Tree, User } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { converge, needs, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { sourceOf } from './sources.js';

describe('a tree among other tasks', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const mirror = (files, props = {}, name = '/www') =>
    Tree.of(name, { source: sourceOf(files), ...props });
  const stackOf = (...tasks) => host.stack((s) => tasks.forEach((one) => s.add(one)));
  const left = () => tree(host.root).filter((path) => !path.includes('.trueup-'));
  function archive(files) {
    const source = join(scratch(), 'a.tgz');
    execFileSync('tar', ['-czf', source, '-C', sourceOf(files), '.']);
    const sha256 = createHash('sha256').update(readFileSync(source)).digest('hex');
    return Archive.of('/www', { source, sha256 });
  }

  it('refreshes a task once for any number of files', async () => {
    const run = (files) =>
      converge(
        host.stack((s) => {
          const refreshOn = s.add(mirror(files));
          s.add(Command, 'c', { shell: 'cat www/a >> log', refreshOnly: true }, { refreshOn });
        }),
      );
    for (const text of ['1', '1', '2']) await run({ a: text, b: text });
    expect(host.read('/log')).to.equal('12');
  });

  it('shares its folder with tasks for other paths, and all go with their directory', async () => {
    const stack = stackOf(
      File.of('/www/conf', { contents: 'ours' }),
      Directory.of('/www/d', { mode: '0700' }),
      mirror({ b: '' }, {}, '/www/d/inner'),
      mirror({ conf: 'shipped', 'd/f': '' }, { exclude: ['conf'], directoryMode: '0755' }),
      archive({ 'd/packed': '' }),
      Directory.of('/www', { mode: '0750' }),
    );
    await converge(stack);
    expect([host.read('/www/conf'), host.mode('/www/d'), host.mode('/www')]).to.deep.equal([
      'ours',
      '700',
      '750',
    ]);
    await destroy(stack);
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('keeps, in the plan, a directory above a file that has been edited', async () => {
    const stack = stackOf(Directory.of('/www'), mirror({ a: '', b: '' }));
    await converge(stack);
    host.put('/www/a', 'edited');
    const preview = await plan(stack, { destroy: true });
    expect(actions(preview)).to.deep.equal(['delete host.Tree//www']);
    await apply(preview);
    expect(left()).to.deep.equal(['www', 'www/a']);
  });

  it('is refused in the first plan with a task that it would undo', async () => {
    const others = [
      (s) => s.add(File, '/www/d/f', { contents: 'other' }),
      (s) => s.add(Directory, '/www/d/f'),
      (s) => s.add(File, '/www/d/f', {}, { absent: true }),
      (s) => s.add(Line, 'l', { path: '/www/d/f', line: 'x' }),
      (s) => s.add(mirror({ f: 'other' }, {}, '/www/d')),
    ];
    const beside = (other) => host.stack((s) => [other(s), s.add(mirror({ 'd/f': '' }))]);
    for (const other of others) await failure(plan(beside(other)), 'INVALID_VALUE', 'exclude');
    await failure(plan(beside((s) => s.add(mirror({ g: '' }, {}, '/www/')))), 'DUPLICATE_OBJECT');
  });

  it('lets a task read one of its files', () =>
    converge(
      host.stack((s) => {
        s.add(mirror({ f: 'x' }));
        s.add(File, '/www/f', { contents: 'x' }, { lifecycle: 'ExistsAndValidates' });
      }),
    ));

  it('is left as it is by a recursive directory above it', async () => {
    const above = Directory.of('/www', { mode: 'a+rX,g+w', recursive: true });
    host.put('/www/theirs');
    await converge(stackOf(above, mirror({ f: '' }, { fileMode: '0640' })));
    const modes = ['theirs', 'f', '.trueup-tree.json'].map((name) => host.mode(`/www/${name}`));
    expect(modes).to.deep.equal(['664', '640', '600']);
  });

  it("does not overwrite an archive's file", async () => {
    const packed = archive({ f: 'packed' });
    await converge(stackOf(packed));
    const both = stackOf(packed, mirror({ f: 'other' }, { overwrite: true }));
    await failure(plan(both), 'OCCUPIED', 'belongs to the archive');
  });

  it('hands a file over to a task, and takes one over, without losing it', async () => {
    await converge(stackOf(File.of('/www/a', { contents: 'a' })));
    await apply(await plan(stackOf(mirror({ a: 'a', b: 'b' })), { prune: true }));
    await converge(stackOf(mirror({ a: 'a' }), File.of('/www/b', { mode: '0600' })));
    expect([host.read('/www/a'), host.read('/www/b')]).to.deep.equal(['a', 'b']);
  });

  it('takes the place of a file that is pruned, at its folder or above it', async () => {
    await converge(stackOf(File.of('/www'), File.of('/srv')));
    const trees = [mirror({ f: '' }), mirror({ f: '' }, {}, '/srv/site')];
    const stack = stackOf(...trees, Directory.of('/srv'));
    await failure(plan(stack), 'OCCUPIED');
    await apply(await plan(stack, { prune: true }));
    expect(left()).to.deep.equal(['srv', 'srv/site', 'srv/site/f', 'www', 'www/f']);
  });

  it('moves to another folder, also one inside the old', async () => {
    for (const name of ['/www', '/www/d', '/srv']) {
      await apply(await plan(stackOf(mirror({ 'd/f': name }, {}, name)), { prune: true }));
      expect(left().filter((path) => path.endsWith('/f'))).to.deep.equal([`${name.slice(1)}/d/f`]);
    }
  });

  it("leaves another stack's tree alone until it is adopted", async () => {
    const first = stackOf(mirror({ a: '' }));
    await converge(first);
    const second = (options) => {
      const stack = new Stack('other', { ...host.options, inventory: new MemoryInventory() });
      return (stack.add(mirror({ b: '' }), options), stack);
    };
    await failure(plan(second({})), 'NOT_OWNED', 'the stack test');
    await converge(second({ adopt: true }));
    await destroy(first);
    expect(left()).to.deep.equal(['www', 'www/b']);
  });

  it('applies from a plan that could not know its source or settings', async () => {
    const build = (s, name) =>
      s.add(Command, name, { shell: `mkdir ${name}; touch ${name}/f`, creates: `/${name}` });
    const stack = host.stack((s) => {
      const later = (value) => output(directory, 'mode').map(() => value);
      const directory = s.add(Directory, '/d');
      s.add(Tree, '/a', { source: host.at('/built') }, { after: build(s, 'built') });
      s.add(Tree, '/b', { source: later(sourceOf({ f: '' })) });
      s.add(mirror({ f: '', g: '' }, { exclude: later(['g']) }, '/c'));
    });
    await converge(stack);
    expect(left()).to.include.members(['a/f', 'b/f', 'c/f']).and.not.include('c/g');
  });

  it('comes after the user that owns it', async function () {
    needs(this, ['useradd'], { root: true });
    for (const name of ['passwd', 'group']) host.put(`/etc/${name}`);
    await failure(plan(stackOf(mirror({ f: '' }, { owner: 'web' }))), 'NOT_FOUND', 'web');
    await converge(stackOf(mirror({ f: '' }, { owner: 'web' }), User.of('web', { uid: 777 })));
    expect(host.stat('/www/f').uid).to.equal(777);
  });

  it('comes from a stack file, with a source that starts at the working directory', async () => {
    const [file, source] = [join(scratch(), 's.yaml'), relative('.', sourceOf({ f: '', g: '' }))];
    writeFileSync(
      file,
      `name: s
connections: [{ type: host, options: { root: ${host.root} } }]
inventory: { type: local, options: { dir: . } }
tasks:
  - { type: host.Tree, name: /www, fields: { source: ${source}, exclude: [g], fileMode: 0640 } }`,
    );
    await converge(await readStackFile(file));
    expect([left(), host.mode('/www/f')]).to.deep.equal([['www', 'www/f'], '640']);
  });
});
