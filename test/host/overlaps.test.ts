import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chownSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { ABSENT, apply, destroy, formatPlan, plan, secret } from '../../src/index.js';
import {
  Archive,
  Command,
  Directory,
  File,
  Group,
  Keypair,
  Line,
  Package,
  Service,
  Symlink,
  User,
} from '../../tasks/host/index.js';
import { actions, failure } from '../support/expect.js';
import { buildDeb, converge, needs, scratchHost } from '../support/host.js';
import { scratch, tree } from '../support/scratch.js';

function archiveOf(files: Record<string, string>) {
  const source = join(scratch(), 'a.tar.gz');
  const folder = scratchHost();
  for (const [path, text] of Object.entries(files)) folder.put(path, text);
  execFileSync('tar', ['czf', source, '--mtime=@0', '--sort=name', '-C', folder.root, '.']);
  return { source, sha256: createHash('sha256').update(readFileSync(source)).digest('hex') };
}

const UNIT = '/etc/systemd/system/a.service';
const unit = '[Service]\nExecStart=/bin/true\n';
const file =
  (path, props = {}, options = {}) =>
  (s) =>
    s.add(File, path, props, options);
const line =
  (props, options = {}) =>
  (s) =>
    s.add(Line, 'l', { path: '/c', ...props }, options);
const both =
  (...declarations) =>
  (s) =>
    declarations.map((declare) => declare(s));

describe('host tasks that overlap', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['useradd', 'apt-get', 'systemctl'], { root: true });
  });
  beforeEach(() => (host = scratchHost()));
  const run = (declare, options = {}) => apply(host.stack(declare), options);
  const archive =
    (files, props = {}) =>
    (s) =>
      s.add(Archive, '/opt/a', { ...archiveOf(files), ...props });
  const deb = (name, control, files) => (s) =>
    s.add(Package, name, { source: buildDeb(scratch(), name, '1', control, files) });
  const service = (props) => (s) => s.add(Service, 'a', props);

  /** Each edit is applied with prune. What is declared afterwards must be true, and the path must be there. */
  const edits: [string, any, any, string][] = [
    [
      'a line gains a match',
      line({ line: 'Port 22' }),
      line({ line: 'Port 22', match: '^Port ' }),
      '/c',
    ],
    [
      'a match changes',
      line({ line: 'Port 22', match: '^Port' }),
      line({ line: 'Port 23', match: '^#?Port ' }),
      '/c',
    ],
    ['a line becomes a block', line({ line: 'a' }), line({ block: 'a' }), '/c'],
    ['a block becomes a line', line({ block: 'a' }), line({ line: 'a' }), '/c'],
    ['a line becomes a file', line({ line: 'a' }), file('/c', { contents: 'a\nb\n' }), '/c'],
    ['a file becomes a line', file('/c', { contents: 'a\n' }), line({ line: 'a' }), '/c'],
    ['a unit file becomes a service', file(UNIT, { contents: unit }), service({ unit }), UNIT],
    ['a service becomes a unit file', service({ unit }), file(UNIT, { contents: unit }), UNIT],
    [
      'an archive becomes a file',
      archive({ conf: 'x' }),
      file('/opt/a/conf', { contents: 'x' }),
      '/opt/a/conf',
    ],
    [
      'a file becomes an archive',
      file('/opt/a/conf', { contents: 'x', mode: '0644' }),
      archive({ conf: 'x' }),
      '/opt/a/conf',
    ],
    [
      'a file becomes a package',
      file('/usr/bin/tool'),
      deb('tool', '', { 'usr/bin/tool': 'x' }),
      '/usr/bin/tool',
    ],
    [
      'a file loses the task of its owner',
      both((s) => s.add(User, 'u'), file('/f', { owner: 'u' })),
      file('/f', { owner: 'u' }),
      '/f',
    ],
    [
      'a file loses the task of its group',
      both((s) => s.add(Group, 'g'), file('/f', { group: 'g' })),
      file('/f', { group: 'g' }),
      '/f',
    ],
    [
      'an archive loses the task of its owner',
      both((s) => s.add(User, 'u'), archive({ conf: 'x' }, { owner: 'u' })),
      archive({ conf: 'x' }, { owner: 'u' }),
      '/opt/a/conf',
    ],
    [
      'a user loses the task of a group',
      both(
        (s) => s.add(Group, 'g'),
        (s) => s.add(User, 'u', { groups: ['g'] }),
      ),
      (s) => s.add(User, 'u', { groups: ['g'] }),
      '/home/u',
    ],
    [
      'a user loses the task of its home',
      (s) => s.add(User, 'u', { home: s.add(Directory, '/h').name, system: true }),
      (s) => s.add(User, 'u', { home: '/h' }),
      '/h',
    ],
    [
      'a file loses the link above it',
      both((s) => s.add(Symlink, '/cur', { target: 'v1' }), file('/cur/f')),
      file('/cur/f'),
      '/cur',
    ],
    [
      'a line loses the link above its file',
      both((s) => s.add(Symlink, '/cur', { target: 'v1' }), line({ path: '/cur/c', line: 'a' })),
      line({ path: '/cur/c', line: 'a' }),
      '/cur',
    ],
    [
      'a service loses the task of its vendor unit file',
      file('/lib/systemd/system/a.service', { contents: unit }),
      service({}),
      '/lib/systemd/system/a.service',
    ],
    [
      'a service loses its package',
      deb('srv', '', { 'lib/systemd/system/a.service': unit }),
      service({}),
      '/lib/systemd/system/a.service',
    ],
    [
      'a virtual package loses its provider',
      deb('real', 'Provides: virtual\n', {}),
      (s) => s.add(Package, 'virtual'),
      '/usr/share/real',
    ],
    [
      'a command loses the task of its directory',
      (s) => s.add(Directory, '/d'),
      (s) => s.add(Command, 'c', { argv: ['true'], cwd: '/d', refreshOnly: true }),
      '/d',
    ],
    [
      'a command loses the file that it creates',
      file('/done'),
      (s) => s.add(Command, 'c', { argv: ['false'], creates: '/done' }),
      '/done',
    ],
  ];
  for (const [name, before, after, path] of edits) {
    it(`lose nothing to a prune when ${name}`, async () => {
      await run(before);
      await run(after, { prune: true });
      expect(actions(await plan(host.stack(after), { prune: true }))).to.deep.equal([]);
      expect(tree(host.root)).to.include(path.slice(1));
    });
  }

  it('leave what someone else has rewritten', async () => {
    const declare = both(
      line({ line: 'Port 22', match: '^Port' }),
      archive({ conf: 'x', other: 'y' }),
    );
    await run(declare);
    host.put('/c', 'Port 9999\n');
    host.put('/opt/a/conf', 'edited');
    await destroy(host.stack(declare));
    expect([host.read('/c'), tree(host.at('/opt/a'))]).to.deep.equal(['Port 9999\n', ['conf']]);
  });

  it('keep a declared file that an archive no longer holds', async () => {
    await run(both(archive({ conf: 'x', a: '' }), file('/opt/a/conf')));
    await run(both(archive({ a: '' }), file('/opt/a/conf')));
    expect(host.read('/opt/a/conf')).to.equal('x');
  });

  const key = (s) => s.add(Keypair, '/c', {}, { protect: true });
  const detours: [string, any[]][] = [
    ['by another type', [key]],
    ['after another type has adopted it', [key, file('/c', {}, { adopt: true })]],
    [
      'after it was only read',
      [file('/c'), file('/c', {}, { lifecycle: 'ExistsAndValidates', protect: true })],
    ],
    [
      'after it was released',
      [(s) => (host.put('/c'), file('/c', {}, { protect: true })(s)), file('/other')],
    ],
    ['through the file that holds it', [line({ line: 'a' }, { protect: true })]],
  ];
  for (const [name, steps] of detours) {
    it(`cannot delete what is protected ${name}`, async () => {
      for (const step of steps) await run(step, { prune: true });
      await failure(run(file('/c', {}, { absent: true })), 'PROTECTED');
    });
  }

  const PASSWORD = 'PW=hunter2\n';
  const successions: [string, any[], any][] = [
    [
      'a task that only read it',
      [
        file('/c', { contents: secret(PASSWORD) }),
        file('/c', {}, { lifecycle: 'ExistsAndValidates' }),
      ],
      file('/c', { contents: 'x' }),
    ],
    ['a block', [line({ block: secret(PASSWORD) })], file('/c', { contents: 'x' })],
    [
      'a block, to a line that matches it',
      [line({ block: secret(PASSWORD) })],
      line({ line: 'PW=x', match: '^PW=' }),
    ],
    ['a unit file', [file(UNIT, { contents: secret(`${unit}# ${PASSWORD}`) })], service({ unit })],
  ];
  for (const [name, steps, next] of successions) {
    it(`never show the secret that was left by ${name}`, async () => {
      for (const step of steps) await run(step);
      const preview = await plan(host.stack(next));
      expect([preview.summary.update, formatPlan(preview).includes('hunter2')]).to.deep.equal([
        1,
        false,
      ]);
    });
  }

  it('keep a secret block private, and a validator from quoting secret contents', async () => {
    await run(line({ block: secret(PASSWORD) }));
    expect(host.mode('/c')).to.equal('600');
    const validate = ['sh', '-c', 'cut -c4- "$0"; exit 1', '{}'];
    const error = await failure(
      run(file('/f', { contents: secret(PASSWORD), validate })),
      'VALIDATION_FAILED',
      'withheld',
    );
    expect(error.message).not.to.include('hunter2');
  });

  it('are planned as they will be once a link has moved', async () => {
    const release = (target) =>
      host.stack(
        both((s) => s.add(Symlink, '/cur', { target }), file('/cur/f', { contents: 'x' })),
      );
    await converge(release('v1'));
    expect(actions(await converge(release('v2')))).to.deep.equal([
      'create host.File//cur/f',
      'update host.Symlink//cur',
    ]);
  });

  it('see an unpacked file whose owner has changed', async () => {
    const stack = host.stack(archive({ conf: 'x' }, { owner: 1 }));
    await converge(stack);
    chownSync(host.at('/opt/a/conf'), 2, 2);
    expect([(await converge(stack)).summary.update, host.stat('/opt/a/conf').uid]).to.deep.equal([
      1, 1,
    ]);
  });

  const mistakes: [any, string][] = [
    [
      both(line({ line: 'P 1', match: '^P' }), (s) =>
        s.add(Line, 'm', { path: '/c', line: 'P 2', match: '^P ' }),
      ),
      'undo each other',
    ],
    [both(service({ unit }), file(UNIT, { contents: unit })), 'Keep either'],
    [both(file('/b'), file('/b/c')), 'nothing can lie below it'],
    [line({ block: ABSENT }), 'either line or block'],
    [line({ block: 'a', comment: null }), 'comment'],
    [line({ line: ABSENT }), 'cannot be ABSENT'],
    [archive({ conf: '' }, { exclude: ['/conf'] }), 'below the folder'],
    [(s) => s.add(Command, 'c', { argv: [], creates: '/x' }), 'either argv or shell'],
    [(s) => s.add(User, 'u', { comment: 'a:b' }), 'colon'],
    [(s) => s.add(Symlink, '/l', { target: secret('x') }), 'empty or a secret'],
  ];
  for (const [declare, words] of mistakes) {
    it(`are refused in the plan: ${words}`, () =>
      failure(() => plan(host.stack(declare)), 'INVALID_VALUE', words));
  }

  it('never fight an archive over one of its files', async () => {
    await failure(
      run(both(archive({ conf: 'x' }), file('/opt/a/conf', { contents: 'y' }))),
      'INVALID_VALUE',
      'exclude',
    );
    await failure(
      run(archive({ conf: 'x' }, { strip: 3 })),
      'INVALID_VALUE',
      'Nothing in the archive is left',
    );
    expect(host.read('/opt/a/conf')).to.equal('x');
  });
});
