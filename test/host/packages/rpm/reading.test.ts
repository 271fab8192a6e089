import { expect } from 'chai';
import { apply, plan } from '../../../../src/index.js';
import { File, Package } from '../../../../tasks/host/index.js';
import { checkName, meetsVersion, specOf } from '../../../../tasks/host/packages/rpm/names.js';
import { parseTable } from '../../../../tasks/host/packages/rpm/table.js';
import { actions, failure } from '../../../support/expect.js';
import { converge, needs, onPath } from '../../../support/host.js';
import { scratch, tree } from '../../../support/scratch.js';
import { buildRpms, dnfHost, RPM_TOOLS } from './fixtures.js';

describe('rpm names', () => {
  it('meet a version with or without its epoch and release', () => {
    const meets = (declared: string) => meetsVersion('2:1.0-3.el9', declared);
    expect(['1.0', '2:1.0', '1.0-3.el9', '2:1.0-3.el9'].filter(meets)).to.have.length(4);
    expect(['1', '0:1.0', '1.0-3', '1.0.1', '1.*'].filter(meets)).to.deep.equal([]);
    expect(meetsVersion('1.0-1', '0:1.0-1')).to.equal(true);
  });

  it('are refused where dnf would read something else', async () => {
    for (const name of ['-y', '@core', 'a*', '/bin/sh', 'a b', 'a.rpm', 'a>1', 'a\n', ''])
      await failure(() => checkName(name), 'INVALID_VALUE');
    for (const name of ['NetworkManager', 'mod_ssl', 'gcc-c++', 'perl(JSON::PP)', 'glibc:i686'])
      checkName(name);
  });

  it('put the version before the architecture', () => {
    expect(specOf({ name: 'glibc:i686', version: '2.3' })).to.equal('glibc-2.3-*.i686');
    expect(specOf({ name: 'python3.11', version: '1:3-2' })).to.equal('python3.11-1:3-2');
  });

  it('tell an upgrade from a removal in the table of dnf 5', () => {
    const table = [
      'Removing:',
      ' rival             noarch 0:1.0-1 base 4.0 B',
      'Upgrading:',
      ' app               noarch 0:2.0-1 base 4.0 B',
      '   replacing app   noarch 0:1.0-1 base 4.0 B',
      '   replacing py3.9 x86_64 0:1.0-1 base 4.0 B',
      '',
    ];
    expect(parseTable(table.join('\n')).removed).to.deep.equal(['rival.noarch', 'py3.9.x86_64']);
  });
});

describe('installed rpm packages', () => {
  const KERNEL = 'Provides: installonlypkg(kernel)';
  let repo: string, host: ReturnType<typeof dnfHost>;

  before(function () {
    needs(this, RPM_TOOLS, { root: true });
    buildRpms((repo = scratch()), '1.0', {
      app: 'Epoch: 2\nProvides: webserver = 7',
      Net_Tool: '',
      plugin: 'Requires: app',
      'kernel-core': KERNEL,
    });
    buildRpms(repo, '2.0', { 'kernel-core': `${KERNEL}\nProvides: kernel-uname-r = 6.1-1.x86_64` });
  });
  beforeEach(() => (host = dnfHost(repo, '/usr/lib/sysimage/rpm')));

  const absent = (name: string, props = {}) =>
    host.stack((s) => s.add(Package, name, props, { absent: true }));

  it('are found by one query, which writes nothing', async () => {
    host.preinstall('app', 'Net_Tool', 'kernel-core-1', 'kernel-core-2');
    const snapshot = () => tree(host.root).map((path) => [path, host.stat(path).mtimeMs]);
    const before = snapshot();
    const stack = host.stack((s) => {
      s.add(Package, 'app.noarch', { version: '1.0' });
      s.add(Package, 'Net_Tool', { version: '0:1.0-1' });
      s.add(Package, 'webserver', { version: '7' });
      s.add(Package, 'kernel-core', { version: '1.0' });
    });
    const path = onPath({ rpm: 'exec rpm "$@"', dnf: 'exit 1' });
    const planned = await plan(stack).finally(path.restore);
    expect([planned.hasChanges, path.calls(/./).length]).to.deep.equal([false, 1]);
    expect(snapshot()).to.deep.equal(before);
  });

  it('stay if they are needed, protected or locked', async () => {
    host.preinstall('app', 'plugin', 'Net_Tool');
    await failure(plan(absent('app')), 'DELETE_REFUSED', 'needed by the package plugin');
    host.put('/etc/dnf/protected.d/own.conf', '# ours\r\nplugin\r\n');
    await failure(plan(absent('plugin')), 'DELETE_REFUSED', 'protected');
    host.put('/etc/dnf/plugins/versionlock.list', 'Net_Tool-0:1.0-1.*\n');
    await failure(plan(absent('Net_Tool')), 'DELETE_REFUSED', 'dnf versionlock delete Net_Tool');
  });

  it('lose only the declared version, and never the running kernel', async () => {
    host.preinstall('kernel-core-1', 'kernel-core-2');
    const path = onPath({ uname: `echo 6.1-1.x86_64 x86_64` });
    try {
      await failure(plan(absent('kernel-core')), 'DELETE_REFUSED', 'running kernel');
      await converge(absent('kernel-core', { version: '1.0' }));
    } finally {
      path.restore();
    }
    expect(host.installed()).to.equal('kernel-core-2.0');
  });

  it('leave an edited configuration file as .rpmsave, unless they are purged', async () => {
    host.preinstall('app', 'plugin', 'Net_Tool');
    for (const name of ['plugin', 'Net_Tool']) host.put(`/etc/${name}.conf`, 'edited');
    await apply(absent('plugin'));
    await apply(absent('Net_Tool', { purge: true }));
    expect(tree(host.at('/etc')).filter((name) => /^\w+\.conf/.test(name))).to.deep.equal([
      'app.conf',
      'plugin.conf.rpmsave',
    ]);
    expect(host.installed()).to.equal('app-1.0');
  });

  it('stay if a declared file would go with them', async () => {
    host.preinstall('app');
    const stack = absent('app');
    stack.add(File, '/etc/app.conf', { contents: '1.0\n' });
    await failure(plan(stack), 'DELETE_REFUSED', 'host.File//etc/app.conf');
    expect(actions(await plan(absent('app')))).to.deep.equal(['delete host.Package/app']);
  });
});
