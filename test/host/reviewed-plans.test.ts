import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, formatPlan, loadPlan, plan, secret, type Stack } from '../../src/index.js';
import { assertPlan } from '../../src/testing/index.js';
import { Command, File, Line, Package, Service } from '../../tasks/host/index.js';
import { failure } from '../support/expect.js';
import { buildDeb, needs, onPath, scratchHost, SYSTEMCTL } from '../support/host.js';
import { scratch } from '../support/scratch.js';

const UNIT = '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n';

/** A scratch root has no shell for a maintainer script, so the package ships the link itself. */
function enableOnInstall(deb: string, unit: string) {
  const dir = join(scratch(), 'package');
  execFileSync('dpkg-deb', ['--raw-extract', deb, dir]);
  const wants = join(dir, 'etc/systemd/system/multi-user.target.wants');
  mkdirSync(wants, { recursive: true });
  symlinkSync(`/lib/systemd/system/${unit}`, join(wants, unit));
  execFileSync('dpkg-deb', ['--root-owner-group', '-Znone', '--build', dir, deb]);
}

describe('a saved plan for a host', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const save = async (stack: Stack) => (await plan(stack)).serialize();
  const applySaved = async (stack: Stack, text: string) => apply(loadPlan(stack, text));

  /** Applies a saved plan, and returns the tasks that it said may follow. */
  async function converge(stack: Stack) {
    const reviewed = await plan(stack);
    await applySaved(stack, reviewed.serialize());
    assertPlan(await plan(stack), {});
    return reviewed.followUps.map(({ action, task }) => `${action} ${task}`);
  }

  it("applies where a command's check fails only once a file before it is written", async () => {
    const at = (contents: string) =>
      host.stack((s) => {
        const after = s.add(File, '/a', { contents });
        s.add(Command, 'copy', { shell: 'cp a b', unless: ['cmp', 'a', 'b'] }, { after });
      });
    await apply(at('one'));
    expect(await converge(at('two'))).to.eql(['update host.Command/copy']);
    expect(host.read('/b')).to.equal('two');
  });

  it('shows which line it deletes, and deletes no other', async () => {
    const without = (path: string, line: string) =>
      host.stack((s) => s.add(Line, 'old', { path, line }, { absent: true }));
    host.put('/a', 'one\n');
    host.put('/b', 'two\n');
    const reviewed = await plan(without('/a', 'one'));
    expect(reviewed.steps[0]!.identity).to.include({ path: '/a', line: 'one' });
    await failure(applySaved(without('/b', 'two'), reviewed.serialize()), 'PLAN_STALE');
    expect(host.read('/b')).to.equal('two\n');
  });

  it('binds the words of a command beside its secret', async () => {
    const command = (script: string) =>
      host.stack((s) =>
        s.add(Command, 'c', { argv: ['sh', '-c', script, secret('hunter2')], creates: '/done' }),
      );
    const saved = await save(command('touch done'));
    await failure(applySaved(command('touch done other'), saved), 'PLAN_STALE');
    expect(existsSync(host.at('/done'))).to.equal(false);
  });

  it('shows and binds what a refresh will run, without its secrets', async () => {
    const command = (program: string) =>
      host.stack((s) => {
        const props = { argv: [program, 'reloaded'], env: { PW: secret('hunter2') } };
        s.add(Command, 'c', { ...props, refreshOnly: true }, { refreshOn: s.add(File, '/conf') });
      });
    const reviewed = await plan(command('touch'));
    expect(formatPlan(reviewed)).to.match(/touch.*reloaded/s);
    expect(formatPlan(reviewed) + reviewed.serialize()).not.to.include('hunter2');
    await failure(applySaved(command('mkdir'), reviewed.serialize()), 'PLAN_STALE');
  });

  it('applies where a command makes a file that is declared after it', async () => {
    const stack = host.stack((s) => {
      const after = s.add(Command, 'c', { shell: 'echo theirs > conf', creates: '/conf' });
      s.add(File, '/conf', { contents: 'ours' }, { after });
    });
    await converge(stack);
    expect(host.read('/conf')).to.equal('ours');
  });

  it('applies where a new file meets the condition of a command', () =>
    converge(
      host.stack((s) => {
        const after = s.add(File, '/conf', { contents: 'a\n' });
        s.add(Command, 'c', { shell: 'exit 1', unless: ['test', '-e', 'conf'] }, { after });
      }),
    ));

  describe('with services', () => {
    let systemd: ReturnType<typeof onPath>;
    before(function () {
      needs(this, ['systemctl', 'apt-get', 'dpkg-deb'], { root: true });
    });
    beforeEach(() => (systemd = onPath({ systemctl: SYSTEMCTL })));
    afterEach(() => systemd.restore());

    it('applies where a file brings the unit of a service', () =>
      converge(
        host.stack((s) => {
          s.add(File, '/etc/systemd/system/app.service', { contents: UNIT });
          s.add(Service, 'app', { enabled: true, running: true });
        }),
      ));

    it('applies where a package enables its service, and ships files that are declared', async () => {
      const source = buildDeb(scratch(), 'app', '1.0', '', {
        'lib/systemd/system/app.service': UNIT,
        'etc/app/app.conf': 'shipped',
        'etc/app/default-site': 'shipped',
      });
      enableOnInstall(source, 'app.service');
      const stack = host.stack((s) => {
        const after = s.add(Package, 'app', { source });
        const config = s.add(File, '/etc/app/app.conf', { contents: 'ours' }, { after });
        s.add(File, '/etc/app/default-site', {}, { after, absent: true });
        s.add(Service, 'app', { enabled: true, running: true }, { refreshOn: config });
      });
      expect(await converge(stack)).to.include('delete host.File//etc/app/default-site');
      expect(host.read('/etc/app/app.conf')).to.equal('ours');
      expect(existsSync(host.at('/etc/app/default-site'))).to.equal(false);
    });
  });
});
