import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { apply, plan, type Stack } from '../../../../src/index.js';
import { Command, Directory, File, Package, Service } from '../../../../tasks/host/index.js';
import { actions, failure, messages, statuses } from '../../../support/expect.js';
import { buildDeb, converge, needs } from '../../../support/host.js';
import { addScript, aptHost, repositoryFolder, writeIndex } from './fixture.js';

describe('removing Debian packages', () => {
  const [prune, absent, update] = [{ prune: true }, { absent: true }, { update: true }];
  const UNIT = { 'lib/systemd/system/engine.service': '[Service]\nExecStart=/bin/true\n' };
  let repo: string, host: ReturnType<typeof aptHost>;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages', 'busybox', 'systemctl'], {
      root: true,
    });
    repo = repositoryFolder();
    for (const name of ['app', 'zed']) buildDeb(repo, name, '1');
    buildDeb(repo, 'plugin', '1', 'Depends: app\n');
    buildDeb(repo, 'either', '1', 'Depends: app | zed\n');
    buildDeb(repo, 'old', '1', '', { ...UNIT, 'etc/engine/old': '', 'opt/tool': '' });
    buildDeb(repo, 'new', '1', 'Conflicts: old\nDepends: new-data\n', { 'opt/tool': '' });
    buildDeb(repo, 'new-data', '1', 'Replaces: old\n', { ...UNIT, 'etc/engine/new': '' });
    buildDeb(repo, 'bare', '1', 'Conflicts: old\nProvides: old\n');
    addScript(
      buildDeb(repo, 'stuck', '1'),
      'prerm',
      `echo It is in use,; ${'echo and so on,; '.repeat(12)}exit 1`,
    );
    writeIndex(repo);
  });
  beforeEach(() => (host = aptHost(repo)));

  it('takes an absent name for met if a package only provides it', async () => {
    await apply(host.packages('old', update));
    await converge(host.packages('bare -old'));
    expect(host.installed()).to.equal('bare');
  });

  it('has an absent one wait for a dependant that is pruned', async () => {
    await apply(host.packages('plugin', update));
    await failure(plan(host.packages('-app')), 'DELETE_REFUSED', 'needed by the package plugin');
    await apply(await plan(host.packages('-app'), prune));
    expect(host.installed()).to.equal('');
  });

  it('keeps one in the plan that a new package will need', async () => {
    await apply(host.packages('app', update));
    for (const name of ['plugin', 'either']) {
      const planned = await plan(host.packages(name), prune);
      expect(actions(planned)).to.eql([`create host.Package/${name}`]);
      expect(planned.undeclared[0]!.reason).to.include('to be installed');
    }
    await failure(plan(host.packages('plugin -app')), 'DELETE_REFUSED', 'needed by plugin');
    await apply(host.packages('either zed'), prune);
    expect(host.installed()).to.equal('either zed');
  });

  it('lets one go for a successor that ships what is declared', async () => {
    const beside = (name: string, more: (s: Stack) => unknown = () => {}) =>
      host.stack((s) => {
        s.add(Package, name, update);
        if (name !== 'old') s.add(Package, 'old', {}, absent);
        s.add(Service, 'engine', { enabled: false });
        s.add(Directory, '/etc/engine', { mode: '0750' });
        more(s);
      });
    await apply(host.packages('old', update));
    await apply(beside('old'));
    await failure(plan(beside('bare')), 'DELETE_REFUSED', 'host.Service/engine');
    const withFile = beside('new', (s) => s.add(File, '/opt/tool', { contents: 'mine' }));
    await failure(plan(withFile), 'DELETE_REFUSED', 'host.File//opt/tool');
    await converge(beside('new'));
    expect([host.installed(), host.mode('/etc/engine')]).to.eql(['new new-data', '750']);
  });

  it('has a new one wait for an absent one whose conflict the plan could not see', async () => {
    await apply(host.packages('old', update));
    const source = `${repositoryFolder()}/bare.deb`;
    await converge(
      host.stack((s) => {
        const argv = ['sh', '-c', 'cp "$0" "$1"; : > c', `${repo}/bare_1_all.deb`, source];
        const copy = s.add(Command, 'copy', { argv, creates: '/c' });
        s.add(Package, 'bare', { source }, { after: copy });
        const slow = s.add(Command, 'slow', { shell: 'sleep 1; : > s', creates: '/s' });
        s.add(Package, 'old', {}, { absent: true, after: slow });
      }),
    );
    expect(host.installed()).to.equal('bare');
  });

  it('fails only the one whose script fails, and leaves it selected', async () => {
    host.addProgram('busybox', '/bin/sh');
    await apply(host.packages('app stuck zed', update));
    const error = await failure(apply(host.packages('-app -stuck -zed')), 'TASK_FAILED');
    expect(statuses(error.result)).to.have.members([
      'done host.Package/app',
      'failed host.Package/stuck',
      'done host.Package/zed',
    ]);
    expect(error.detail).to.match(
      /^dpkg exited with 1.\nIt is in use,\n[^]*dpkg: error processing/,
    );
    expect(host.read('/var/lib/dpkg/status')).to.include('Status: install ok installed');
  });

  it('marks a declared dependency as manual with the next write, and plans no change for it', async () => {
    const automatic = () =>
      String(execFileSync('sh', ['-c', 'grep -B2 "Auto-Installed: 1" "$0"; true', states])).match(
        /(?<=Package: ).*/g,
      );
    const states = host.at('/var/lib/apt/extended_states');
    await apply(host.packages('plugin', update));
    const planned = await plan(host.packages('plugin app'));
    expect([planned.hasChanges, automatic()]).to.eql([false, ['app']]);
    expect(messages(planned)).to.include('autoremove');
    await apply(host.packages('app'), prune);
    expect([automatic(), messages(await plan(host.packages('app')))]).to.eql([null, '']);
    await apply(
      host.stack((s) => s.add(Package, 'new-data', {}, { after: s.add(Package, 'new') })),
    );
    expect(automatic()).to.equal(null);
  });
});
