import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, plan } from '../../../../src/index.js';
import { Command, Package } from '../../../../tasks/host/index.js';
import { actions, failure, messages } from '../../../support/expect.js';
import { buildDeb, converge, needs, onPath } from '../../../support/host.js';
import { addScript, aptHost, repositoryFolder, writeIndex } from './fixture.js';

describe('installing Debian packages', () => {
  const update = { update: true };
  /** Ends the dpkg that runs it, the first time. */
  const KILL = '[ -e /killed ] || { : > /killed; kill -9 $PPID; }';
  let repo: string, files: string, host: ReturnType<typeof aptHost>;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages', 'busybox'], { root: true });
    [repo, files] = [repositoryFolder(), repositoryFolder()];
    for (const name of ['fine', 'zed']) buildDeb(repo, name, '1');
    buildDeb(repo, 'user', '1', 'Depends: fine\n');
    buildDeb(repo, 'thief', '1', '', { 'usr/share/fine/version': 'mine' });
    addScript(buildDeb(repo, 'faulty', '1'), 'postinst', 'echo no licence key; exit 3');
    addScript(buildDeb(repo, 'configuring', '1'), 'postinst', KILL);
    addScript(buildDeb(repo, 'unpacking', '1'), 'preinst', KILL);
    addScript(
      buildDeb(repo, 'daemon', '1'),
      'postinst',
      '/usr/sbin/policy-rc.d d start; echo $? > /policy',
    );
    buildDeb(files, 'needy', '1', 'Depends: lib\n');
    buildDeb(files, 'lib', '1');
    writeIndex(repo);
  });
  beforeEach(() => (host = aptHost(repo)).addProgram('busybox', '/bin/sh'));

  for (const [what, name, reason, left] of [
    ['ships the file of another', 'thief', "overwrite '/usr/share/fine/version'", 'fine zed'],
    ['has a failing script', 'faulty', 'no licence key', 'faulty:half-configured fine zed'],
    ['the new lists lack', 'nowhere', 'no package nowhere', 'fine zed'],
  ] as const) {
    it(`fails only the one that ${what}, with the reason`, async () => {
      const code = name === 'nowhere' ? 'NOT_FOUND' : 'TASK_FAILED';
      const error = await failure(apply(host.packages(`fine ${name} zed`, update)), code, reason);
      expect([error.task, host.installed()]).to.eql([`host.Package/${name}`, left]);
    });
  }

  for (const [name, next] of [
    ['configuring', 'fine'],
    ['unpacking', 'fine'],
    ['unpacking', 'unpacking'],
  ] as const) {
    it(`finishes what a killed dpkg was ${name}, and says so, with ${next} declared`, async () => {
      // This run ends with the kill, so that it cannot tidy up.
      const { restore } = onPath({
        'apt-get': `[ -e ${host.at('/killed')} ] && exit 1; exec apt-get "$@"`,
      });
      await failure(apply(host.packages(name, update)), 'TASK_FAILED').finally(restore);
      expect(actions(await plan(host.packages(name)))).to.eql([`update host.Package/${name}`]);
      expect(messages(await plan(host.packages(next)))).to.include(
        `installation of ${name} is finished`,
      );
      await converge(host.packages(next));
      expect(host.installed()).to.equal([...new Set([name, next])].sort().join(' '));
    });
  }

  it('fetches what an interrupted installation had yet to unpack', async () => {
    await apply(host.packages('zed', update));
    const root = [`--root=${host.root}`, '--log=/dev/null'];
    execFileSync('dpkg', [...root, '--unpack', join(repo, 'user_1_all.deb')]);
    await converge(host.packages('daemon'));
    expect(host.installed()).to.equal('daemon fine user zed');
  });

  it('uses the dpkg of a root that has accounts which this machine lacks', async () => {
    host.put('/etc/apt/sources.list', `deb [trusted=yes] copy:${repo} ./\n`);
    host.put('/etc/group', 'only-there:x:777:\n');
    host.put('/var/lib/dpkg/statoverride', '#0 only-there 640 /usr/share/fine/version\n');
    host.put('/dev/null');
    for (const name of ['dpkg', 'dpkg-deb', 'dpkg-split'])
      host.addProgram(name, `/usr/bin/${name}`);
    for (const name of ['tar', 'rm']) host.addProgram(name, `/bin/${name}`);
    host.addProgram('busybox', '/bin/diff', '/bin/ldconfig', '/bin/start-stop-daemon');
    await apply(host.packages('fine', update));
    expect(host.stat('/usr/share/fine/version').gid).to.equal(777);
    await apply(host.packages('-fine'));
    expect(host.installed()).to.equal('');
  });

  it('updates the lists once a run', async () => {
    const { calls, restore } = onPath({ 'apt-get': 'exec apt-get "$@"' });
    await apply(
      host.stack((s) => s.add(Package, 'zed', update, { after: s.add(Package, 'fine', update) })),
    ).finally(restore);
    expect(calls(/ update$/)).to.have.length(1);
  });

  for (const [what, shell] of [
    ['adds a source', 'echo "deb [trusted=yes] file:$MORE ./" >> etc/apt/sources.list'],
    ['fills a repository', 'cp "$MORE"/* "$EMPTY"'],
  ] as const) {
    it(`updates them again after a task that ${what}`, async () => {
      const env = { MORE: repositoryFolder(), EMPTY: repositoryFolder() };
      // Old lists have an earlier zed, so only the sources show that there is more to fetch.
      const name = what === 'adds a source' ? 'zed' : 'late';
      buildDeb(env.MORE, name, '2');
      for (const folder of Object.values(env)) writeIndex(folder);
      host.put('/etc/apt/sources.list.d/e.list', `deb [trusted=yes] copy:${env.EMPTY} ./\n`);
      await apply(
        host.stack((s) => {
          const props = { shell: `${shell}; : > c`, env, creates: '/c' };
          const after = s.add(Command, 'c', props, { after: s.add(Package, 'fine', update) });
          s.add(Package, name, update, { after });
        }),
      );
      expect(host.read(`/usr/share/${name}/version`)).to.equal('2');
    });
  }

  it('takes one transaction for a change and a new package, however slow the query', async () => {
    await apply(host.packages('zed', update));
    host.put(
      '/var/lib/dpkg/status',
      host.read('/var/lib/dpkg/status').replace('ok installed', 'ok unpacked'),
    );
    const { calls, restore } = onPath({
      'apt-get': 'exec apt-get "$@"',
      'dpkg-query': 'sleep 0.2; exec dpkg-query "$@"',
    });
    await apply(host.packages('zed fine')).finally(restore);
    expect(calls(/--no-remove/)).to.have.length(1);
  });

  it('waits for a declared file that has a dependency', async () => {
    const from = (name: string) => ({ source: join(files, `${name}_1_all.deb`) });
    await apply(
      host.stack((s) => {
        const first = s.add(Command, 'c', { shell: 'sleep 0.5; : > c', creates: '/c' });
        s.add(Package, 'lib', from('lib'), { after: first });
        s.add(Package, 'needy', from('needy'));
      }),
    );
    expect(host.installed()).to.equal('lib needy');
  });

  it('under a root forbids scripts to start services, and leaves no policy behind', async () => {
    mkdirSync(host.at('/usr/sbin'), { recursive: true });
    await apply(host.packages('daemon', update));
    expect([host.read('/policy'), existsSync(host.at('/usr/sbin/policy-rc.d'))]).to.eql([
      '101\n',
      false,
    ]);
    host.put('/usr/sbin/policy-rc.d', 'its own');
    await apply(host.packages('fine'));
    expect(host.read('/usr/sbin/policy-rc.d')).to.equal('its own');
  });
});
