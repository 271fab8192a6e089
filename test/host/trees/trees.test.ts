import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { ABSENT, apply, destroy, formatPlan, loadPlan, plan, secret } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Tree } from '../../../tasks/host/index.js';
import { localMachine } from '../../../tasks/host/system/local/local-machine.js';
import { tempPathOf } from '../../../tasks/host/system/paths.js';
import { excluding } from '../../../tasks/host/trees/globs.js';
import { failure } from '../../support/expect.js';
import { asRoot, converge, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { linesOf, sourceOf } from './sources.js';

const RECORD = '/www/.trueup-tree.json';

describe('a tree', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const from = (source, props = {}) => host.stack((s) => s.add(Tree, '/www', { source, ...props }));
  const site = (files, props = {}) => from(sourceOf(files), props);
  const mirrored = () => tree(host.at('/www')).filter((name) => name !== '.trueup-tree.json');
  const modes = (...paths) => paths.map((path) => host.mode(`/www/${path}`));

  asRoot('passes checkTask', () =>
    checkTask(
      Tree,
      {
        name: '/www',
        props: { source: sourceOf({ a: '1', 'd/b*': '', 'l@': 'a' }), overwrite: false, owner: 1 },
        changes: [
          { source: sourceOf({ 'a/x': '', d: '', l: '' }), overwrite: true },
          { owner: 2 },
          { group: 2 },
          { fileMode: '0640' },
          { directoryMode: '0750' },
          { exclude: ['b'] },
        ],
        drift: () => host.put('/www/a', 'edited'),
      },
      host.options,
    ),
  );

  it('plans each path, shows text as a diff, and writes only what differs', async () => {
    const [old, fresh] = [Buffer.from([0, 1]), Buffer.alloc(1_100_000)];
    await converge(site({ same: 's', text: 'a\nb\n', bin: old, 'old/f': '', run: '', 'l@': 'a' }));
    const { ino } = host.stat('/www/same');
    const next = site({ same: 's', text: 'a\nc\n', bin: fresh, 'e/': '', 'run*': '', 'l@': '/x' });
    const preview = await plan(next);
    expect(linesOf(preview)).to.have.members([
      'text: changed in the source',
      'bin: changed in the source',
      'l: changed in the source',
      'e: new, mode 0755',
      'run.mode: differs',
      'old: no longer in the source',
      'old/f: no longer in the source',
    ]);
    expect(formatPlan(preview)).to.match(/-b\n\s+\+c/);
    await converge(next);
    expect(mirrored()).to.deep.equal(['bin', 'e', 'l', 'run', 'same', 'text']);
    expect([host.stat('/www/same').ino, fs.readlinkSync(host.at('/www/l'))]).to.eql([ino, '/x']);
    await destroy(next);
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('takes the executable bit from an open source, whatever the umask on either side', async () => {
    const source = sourceOf({ 'd/f': '', 'run*': '' });
    execFileSync('sh', ['-ec', 'chmod 775 d; chmod 666 d/f; chmod 6775 run'], { cwd: source });
    const umask = process.umask(0o077);
    await converge(from(source)).finally(() => process.umask(umask));
    expect(modes('.', 'd', 'd/f', 'run')).to.deep.equal(['755', '755', '644', '755']);
    await converge(from(source, { fileMode: '0640', directoryMode: '2750' }));
    expect(modes('.', 'd', 'd/f', 'run')).to.deep.equal(['2750', '2750', '640', '750']);
  });

  it('takes set-ID bits and the right of others to write from what is its own', async () => {
    host.put('/www/theirs');
    const stack = site({ 'd/f': '', 'tmp/f': '', 'run*': '', theirs: '' });
    await converge(stack);
    const script = 'chmod 4777 run; chmod 777 d; chmod 1777 tmp; chmod 666 d/f theirs';
    execFileSync('sh', ['-ec', script], { cwd: host.at('/www') });
    await converge(stack);
    expect(modes('run', 'd', 'd/f', 'tmp', 'theirs')).to.eql(['775', '775', '664', '1777', '666']);
  });

  it('keeps a mode that is not declared, but no set-ID bit on new contents', async () => {
    await converge(site({ f: '1', 'run*': '1' }));
    fs.chmodSync(host.at('/www/f'), 0o600);
    fs.chmodSync(host.at('/www/run'), 0o4750);
    await converge(site({ f: '2', 'run*': '2' }, { fileMode: null, exclude: null, owner: null }));
    expect(modes('f', 'run')).to.deep.equal(['600', '750']);
  });

  asRoot('gives the owner all that it makes, but not its record or a second name', async () => {
    const files = { 'd/f': '', 'l@': 'd', shared: '' };
    await converge(site(files));
    fs.linkSync(host.at('/www/shared'), host.at('/elsewhere'));
    await converge(site(files, { owner: 7 }));
    const paths = ['/www', '/www/d', '/www/d/f', '/www/l', '/www/shared', RECORD, '/elsewhere'];
    expect(paths.map((path) => host.stat(path).uid)).to.deep.equal([7, 7, 7, 7, 7, 0, 0]);
    expect(host.mode(RECORD)).to.equal('600');
    execFileSync('chmod', ['-R', 'a+r', host.at('/www')]);
    await converge(site(files, { owner: 7 }));
    expect(host.mode(RECORD)).to.equal('600');
  });

  it('removes nothing that was there before, was added, is edited or is excluded', async () => {
    host.put('/www/before', 'same');
    await converge(site({ before: 'same', 'd/f': '', edited: '', 'x.map': '', stays: '', z: '' }));
    host.put('/www/d/added');
    host.put('/www/edited', 'by hand');
    const next = site({ stays: '', z: '' }, { exclude: ['*.map'] });
    expect(linesOf(await plan(next))).to.have.members([
      'd: no longer in the source, but it holds other files',
      'd/f: no longer in the source',
      'edited: no longer in the source, but edited on the host',
      'x.map: excluded, or kept by another task or stack',
    ]);
    await converge(next);
    host.put('/www/stays', 'by hand');
    const removal = await plan(next, { destroy: true });
    expect(removal.steps[0].changes.map(({ path }) => path)).to.deep.equal(['files["z"]']);
    await apply(removal);
    expect(mirrored()).to.deep.equal(['before', 'd', 'd/added', 'edited', 'stays', 'x.map']);
  });

  it('overwrites a foreign file only with overwrite, and a foreign directory never', async () => {
    for (const path of ['a', 'b', 'd/theirs']) host.put(`/www/${path}`, 'theirs');
    await failure(plan(site({ a: '', 'b/f': '' })), 'OCCUPIED', 'a, b', 'overwrite: true');
    await failure(plan(site({ d: '' }, { overwrite: true })), 'OCCUPIED');
    await converge(site({ a: 'ours', 'b/f': '' }, { overwrite: true }));
    host.put('/www/a', 'edited');
    await failure(plan(site({ 'a/f': '' })), 'OCCUPIED');
  });

  it('neither writes nor removes through a link that has replaced its directory', async () => {
    const [stack, outside] = [site({ 'd/f': 'x', g: '' }), sourceOf({ f: 'x' })];
    await converge(stack);
    fs.rmSync(host.at('/www/d'), { recursive: true });
    fs.symlinkSync(outside, host.at('/www/d'));
    await failure(plan(stack), 'OCCUPIED');
    await converge(site({ 'd/f': 'y' }, { overwrite: true }));
    fs.rmSync(host.at('/www/d'), { recursive: true });
    fs.symlinkSync(sourceOf({ f: 'y' }), host.at('/www/d'));
    await destroy(stack);
    expect([fs.readFileSync(join(outside, 'f'), 'utf8'), host.read('/www/d/f')]).to.eql(['x', 'y']);
  });

  it('refuses in the plan a source or setting that cannot be meant', async () => {
    await converge(site({ f: '' }));
    const file = join(sourceOf({ f: '' }), 'f');
    for (const source of ['', `${scratch()}/no`, scratch(), sourceOf({ 'd/': '' }), file])
      await failure(plan(from(source)), 'RESOURCE_UNREADABLE', 'not a folder with any file');
    await failure(plan(site({ f: '' }, { exclude: ['*'] })), 'RESOURCE_UNREADABLE');
    await failure(plan(from(host.root)), 'INVALID_VALUE', 'its own source');
    const piped = sourceOf({ f: '' });
    execFileSync('mkfifo', [join(piped, 'p')]);
    await failure(plan(from(piped)), 'INVALID_VALUE', 'pipe');
    const exclude = ['!f', '../f', '{f', ''].map((glob) => ({ exclude: [glob] }));
    for (const props of [
      ...exclude,
      { owner: ABSENT },
      { exclude: ABSENT },
      { fileMode: '4755' },
      { directoryMode: '0644' },
    ])
      await failure(plan(site({ f: '' }, props)), 'INVALID_VALUE', Object.keys(props)[0]);
    await destroy(from(`${scratch()}/no`));
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('shows no known secret, and still binds a saved plan to the source', async () => {
    const source = sourceOf({ env: 'PW=former-password\n' });
    await converge(from(source));
    const write = (name, text) => fs.writeFileSync(join(source, name), text);
    const stack = from(source);
    stack.output('password', secret('correct-horse'));
    for (const name of ['env', 'new']) write(name, 'PW=correct-horse\n');
    const saved = (await plan(stack)).serialize();
    expect(saved).not.to.match(/correct-horse|former-password/);
    write('env', 'PW=correct-horse\nMORE=1\n');
    await failure(apply(await loadPlan(stack, saved)), 'PLAN_STALE');
    write('env', 'PW=correct-horse\n');
    await apply(await loadPlan(stack, saved));
    expect(host.read('/www/env')).to.equal('PW=correct-horse\n');
  });

  describe('that is disturbed as it writes', () => {
    const { writeFile } = localMachine;
    afterEach(() => (localMachine.writeFile = writeFile));
    /** Runs `disturb` just before the file of this name is written. */
    const atWriteOf = (name: string, disturb: (path: string) => unknown) =>
      (localMachine.writeFile = async (ctx, path, ...rest) => {
        if (path.endsWith(`/${name}`)) {
          localMachine.writeFile = writeFile;
          disturb(path);
        }
        return writeFile(ctx, path, ...rest);
      });

    it('knows the old and the new version of each file as its own, and no other', async () => {
      await converge(site({ a: '1', b: '1', keep: '' }));
      atWriteOf('b', (path) => {
        fs.writeFileSync(tempPathOf(path), 'half');
        throw new Error('stopped');
      });
      await failure(apply(site({ a: '2', b: '2', c: '2', keep: '' })), 'TASK_FAILED');
      expect([host.read('/www/a'), host.read('/www/b')]).to.deep.equal(['2', '1']);
      host.put('/www/c', 'theirs');
      await failure(plan(site({ c: '2' })), 'OCCUPIED');
      await converge(site({ keep: '' }));
      expect(mirrored()).to.deep.equal(['c', 'keep']);
    });

    it('does not overwrite a file that appears, even with overwrite', async () => {
      atWriteOf('f', (path) => fs.writeFileSync(path, 'theirs'));
      await failure(apply(site({ f: 'ours' }, { overwrite: true })), 'OCCUPIED');
      expect(host.read('/www/f')).to.equal('theirs');
    });

    it('does not write a source file that has changed since the plan', async () => {
      const source = sourceOf({ f: 'planned' });
      atWriteOf('f', () => fs.writeFileSync(join(source, 'f'), 'other'));
      await failure(apply(from(source)), 'PLAN_STALE');
      expect(mirrored()).to.deep.equal([]);
    });
  });

  it('reads its patterns as .gitignore does', () => {
    const paths = ['a.md', 'd/', 'd/a.md', 'd/e/', 'd/e/b.js', 'e', 'x/d', '.h', 'a+b'];
    const table = {
      '*.md': 'a.md d/a.md',
      '/*.md': 'a.md',
      d: 'd/ d/a.md d/e/ d/e/b.js x/d',
      'e/': 'd/e/ d/e/b.js',
      './d/*.md': 'd/a.md',
      'd/**': 'd/a.md d/e/ d/e/b.js',
      'd/*/': 'd/e/ d/e/b.js',
      '**/e/*.{js,ts}': 'd/e/b.js',
      'd/**/?.[!j]*': 'd/a.md',
      '.*': '.h',
      'a+b': 'a+b',
    };
    for (const [glob, expected] of Object.entries(table)) {
      const matches = (path) => excluding([glob])(path.replace(/\/$/, ''), path.endsWith('/'));
      expect(paths.filter(matches).join(' '), glob).to.equal(expected);
    }
  });
});
