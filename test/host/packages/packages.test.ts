import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Group, Package } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import {
  alone,
  buildDeb,
  converge,
  failsOnce,
  needs,
  onPath,
  scratchHost,
} from '../../support/host.js';
import { MemoryStore } from '../../support/memory-store.js';
import { scratch, tree } from '../../support/scratch.js';

describe('packages', () => {
  const MANY = Array.from({ length: 20 }, (_, i) => `many${i}`);
  const STATUS = '/var/lib/dpkg/status';
  let host: ReturnType<typeof scratchHost>, repo: string, path: ReturnType<typeof onPath>;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages'], { root: true });
    chmodSync((repo = scratch()), 0o755);
    for (const name of [...MANY, 'app']) buildDeb(repo, name, '1.0');
    buildDeb(repo, 'app', '2.0');
    buildDeb(repo, 'postfix', '1.0', 'Provides: mail-transport-agent\n');
    buildDeb(repo, 'plugin', '1.0', 'Depends: app\n');
    buildDeb(repo, 'rival', '1.0', 'Conflicts: app\n');
    buildDeb(repo, 'exim', '1.0', 'Provides: mail-transport-agent\n');
    // apt would rather install exim than remove a package that is marked so.
    buildDeb(repo, 'mailer', '1.0', 'Important: yes\nDepends: postfix | exim\n');
    writeFileSync(
      join(repo, 'Packages'),
      execFileSync('dpkg-scanpackages', ['--multiversion', '.'], { cwd: repo, stdio: 'pipe' }),
    );
  });
  beforeEach(() => {
    host = scratchHost();
    host.put('/etc/apt/sources.list', `deb [trusted=yes] file:${repo} ./\n`);
    path = onPath({ 'apt-get': 'exec apt-get "$@"', 'dpkg-query': 'exec dpkg-query "$@"' });
  });
  afterEach(() => path.restore());

  const stack = (...names: string[]) =>
    host.stack((s) => names.map((name) => s.add(Package, name, { update: true })));
  const installed = () =>
    existsSync(host.at('/usr/share'))
      ? tree(host.at('/usr/share')).filter((name) => !name.includes('/'))
      : [];
  /** Edits dpkg's database. */
  const rewrite = (from: string, to: string) =>
    host.put(STATUS, host.read(STATUS).replace(from, to));
  const app = (props: object, name = 'app') => host.stack((s) => s.add(Package, name, props));
  const whyKept = async (of = host.stack()) =>
    (await plan(of, { destroy: true })).undeclared.map(({ reason }) => reason).join();

  it('pass checkTask', () =>
    checkTask(
      Package,
      {
        name: 'app',
        props: { version: '1.0', update: true, purge: true },
        changes: { version: '2.0' },
      },
      { ...host.options, uncovered: ['source'] },
    ));

  it('take one transaction and one query, however many there are', async () => {
    await apply(stack(...MANY), { concurrency: 4 });
    expect([installed().length, path.calls(/ install /).length]).to.deep.equal([20, 1]);
    expect([(await plan(stack(...MANY))).hasChanges, path.calls(/./).length]).to.deep.equal([
      false,
      1,
    ]);
  });

  it('follow the version of a local .deb', async () => {
    const from = (version, name = 'app') =>
      host.stack((s) => s.add(Package, name, { source: join(repo, `app_${version}_all.deb`) }));
    await converge(from('1.0'));
    expect((await converge(from('2.0'))).steps[0].changes[0]).to.include({
      actual: '1.0',
      expected: '2.0',
    });
    expect(host.read('/usr/share/app/version')).to.equal('2.0');
    await failure(plan(from('2.0', 'other')), 'INVALID_VALUE', 'holds app 2.0');
  });

  it('take a virtual name for met by its provider', async () => {
    await apply(stack('postfix'));
    expect(actions(await plan(stack('postfix', 'mail-transport-agent')))).to.deep.equal([]);
  });

  it('that fresh lists lack are not told to set update', async () => {
    const error = await failure(apply(stack('ngnix')), 'NOT_FOUND', 'no package ngnix');
    expect(error.hint).to.include('Repository').and.not.include('update: true');
  });

  it('are looked up in the plan, which writes nothing', async () => {
    await apply(stack('app'));
    const before = execFileSync('find', [host.root, '-printf', '%p %C@\n']);
    await failure(
      plan(host.stack((s) => s.add(Package, 'ngnix'))),
      'NOT_FOUND',
      'no package ngnix',
    );
    await failure(plan(app({ version: '3.0' })), 'NOT_FOUND', 'app of version 3.0');
    for (const version of ['1.*', 'latest', '0:1.0', '1.0-'])
      await failure(plan(app({ version })), 'INVALID_VALUE', 'not a version');
    await failure(plan(stack('app-')), 'INVALID_VALUE', 'not the name of a package');
    expect(
      (
        await plan(
          host.stack((s) => s.add(Package, 'plugin')),
          { destroy: true },
        )
      ).summary.delete,
    ).to.equal(1);
    expect(String(execFileSync('find', [host.root, '-printf', '%p %C@\n']))).to.equal(
      String(before),
    );
  });

  it('never take another package along', async () => {
    await apply(stack('app', 'plugin'));
    await failure(apply(stack('app', 'plugin', 'rival')), 'OCCUPIED', 'app, plugin would have');
    expect((await apply(stack('plugin'), { prune: true })).undeclared[0].reason).to.equal(
      'it is needed by the package plugin',
    );
    expect(installed()).to.deep.equal(['app', 'plugin']);
    await destroy(stack('plugin'));
    expect(installed()).to.deep.equal([]);
  });

  describe('with a dependant that the same run removes later', () => {
    beforeEach(async () => {
      await apply(stack('app', 'plugin'));
      path.restore();
    });

    /** One is purged, so that the two are in different batches. */
    const both = () =>
      host.stack((s) => [s.add(Package, 'app'), s.add(Package, 'plugin', { purge: true })]);

    it('wait for it', async () => {
      // The plugin finds the database locked until the other has been tried.
      const locked = '[ -e "$STATE/tried" ] || { echo locked by another process >&2; exit 2; }';
      path = onPath({
        dpkg: `case "$*" in *--purge*) ${locked};; *--remove*) touch "$STATE/tried";; esac; exec dpkg "$@"`,
      });
      await destroy(both());
      expect([installed(), path.calls(/--remove/).length > 1]).to.deep.equal([[], true]);
    });

    it('stop waiting if it stays', async () => {
      path = onPath({ dpkg: 'case "$*" in *--purge*) exit 1;; esac; exec dpkg "$@"' });
      const { message } = await failure(destroy(both()), 'TASK_FAILED');
      expect(message).to.include('plugin depends on app');
      expect(installed()).to.deep.equal(['app', 'plugin']);
    });
  });

  it('run none of the root’s hooks, and follow no link out of it', async () => {
    const outside = scratch();
    host.put(
      '/etc/apt/apt.conf.d/hook',
      ['DPkg::Post-Invoke', 'APT::Update::Pre-Invoke']
        .map((hook) => `${hook} { "touch ${outside}/ran"; };\n`)
        .join(''),
    );
    await apply(stack('app'));
    symlinkSync(outside, host.at('/opt'));
    await failure(apply(stack('postfix')), 'OCCUPIED', '/opt lead out of the root');
    expect(tree(outside)).to.deep.equal([]);
  });

  it('are one package with and without the native architecture in their name', async () => {
    const native = `app:${execFileSync('dpkg', ['--print-architecture'], { encoding: 'utf8' }).trim()}`;
    await converge(stack(native));
    expect(actions(await plan(stack('app'), { prune: true }))).to.deep.equal([]);
    await failure(plan(stack('app', native)), 'DUPLICATE_OBJECT');
  });

  it('take a foreign program for installed, but not a foreign library', async () => {
    const entry = (name: string, multi: string) =>
      `Package: ${name}\nStatus: install ok installed\nArchitecture: m68k\nMulti-Arch: ${multi}\n` +
      `Version: 1\nMaintainer: none\nDescription: test\n\n`;
    host.put(STATUS, entry('libx', 'same') + entry('tool', 'foreign'));
    expect(actions(await plan(stack('libx', 'libx:m68k', 'tool')))).to.deep.equal([
      'create host.Package/libx',
    ]);
  });

  it('are neither changed nor removed while on hold, nor removed if essential', async () => {
    await apply(app({ version: '1.0', update: true }));
    rewrite('Status: install', 'Status: hold');
    await failure(plan(app({ version: '2.0' })), 'OCCUPIED', 'on hold');
    expect(await whyKept()).to.equal('it is on hold');
    rewrite('Status: hold', 'Essential: yes\nStatus: install');
    expect(await whyKept()).to.equal('it is essential to the system');
  });

  it('that are half installed are finished, and do not become the stack’s own', async () => {
    await apply(stack('app'));
    rewrite('ok installed', 'ok half-configured');
    const other = new Stack('other', { ...host.options, inventory: new MemoryStore() });
    other.add(Package, 'app');
    expect(actions(await converge(other))).to.deep.equal(['update host.Package/app']);
    expect(host.read(STATUS)).to.include('ok installed');
  });

  it('are kept where apt would have to install an alternative', async () => {
    await apply(stack('postfix', 'mailer'));
    const { undeclared } = await plan(stack('mailer'), { prune: true });
    expect(undeclared[0].reason).to.include('no other installed to stand in');
    expect((await destroy(stack('mailer'))).summary.delete).to.equal(2);
  });

  it('are not removed by a virtual name', async () => {
    await apply(stack('postfix'));
    const absent = host.stack((s) => s.add(Package, 'mail-transport-agent', {}, { absent: true }));
    expect(actions(await apply(absent))).to.deep.equal([]);
    expect(installed()).to.deep.equal(['postfix']);
  });

  it('are not installed while an account tool runs', async () => {
    const { dir } = onPath({ 'apt-get': alone('apt-get'), groupadd: alone('groupadd') });
    await apply(host.stack((s) => [s.add(Package, 'app', { update: true }), s.add(Group, 'g')]));
    expect(existsSync(join(dir, 'overlapped'))).to.equal(false);
  });

  it('are tried again while another program has locked the database', async () => {
    onPath({ 'apt-get': failsOnce('apt-get', 'E: Could not get lock /var/lib/dpkg/lock') });
    await apply(stack('app'));
    expect(installed()).to.deep.equal(['app']);
  });
});
