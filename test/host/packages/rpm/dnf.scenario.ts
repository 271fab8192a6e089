import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, plan } from '../../../../src/index.js';
import { checkTask } from '../../../../src/testing/index.js';
import { Directory, File, Package } from '../../../../tasks/host/index.js';
import { actions, failure } from '../../../support/expect.js';
import { converge, needs, onPath } from '../../../support/host.js';
import { scratch, tree } from '../../../support/scratch.js';
import { buildRpms, dnfHost, indexRpms, RPM_TOOLS } from './fixtures.js';

describe('packages with dnf', () => {
  const KERNEL = { 'kernel-core': 'Provides: installonlypkg(kernel)' };
  let repo: string, cache: string, host: ReturnType<typeof dnfHost>;

  before(async function () {
    needs(this, RPM_TOOLS, { root: true });
    buildRpms((repo = scratch()), '1.0', {
      app: '',
      Net_Tool: 'Epoch: 3\nRecommends: app',
      postfix: 'Provides: mta(smtp)',
      rival: 'Conflicts: app',
      successor: 'Obsoletes: app < 9',
      plugin: 'Requires: app',
      heir: 'Conflicts: app\n%dir /usr/share/app',
      stuck: '%preun -n stuck -p <lua>\nerror("still in use")',
      broken: 'Requires: missing',
      refusing: '%pre -n refusing -p <lua>\nerror("no licence key")',
      ...KERNEL,
    });
    buildRpms(repo, '2.0', { app: '', ...KERNEL });
    buildRpms(repo, '3.0', KERNEL);
    buildRpms(repo, '1.0', { lib: '' }, 'i686');
    indexRpms(repo);
    host = dnfHost(repo);
    await apply(stack({ postfix: {} }));
    cache = host.at('/var/cache/dnf');
  });
  beforeEach(() => cpSync(cache, (host = dnfHost(repo)).at('/var/cache/dnf'), { recursive: true }));

  const stack = (packages: Record<string, object>) =>
    host.stack((s) => Object.entries(packages).map(([name, props]) => s.add(Package, name, props)));

  it('pass checkTask', () =>
    checkTask(
      Package,
      { name: 'app', props: { version: '1.0', purge: true }, changes: { version: '2.0-1' } },
      { ...host.options, uncovered: ['source', 'update'] },
    ));

  it('take one transaction, without weak dependencies, and write nothing outside', async () => {
    const outside = scratch();
    host.put('/etc/dnf/dnf.conf', `[main]\nlogdir=/../../..${outside}\n`);
    const path = onPath({ dnf: 'exec dnf "$@"' });
    const all = stack({
      Net_Tool: { version: '3:1.0', update: true },
      'mta(smtp)': {},
      'lib.i686': { version: '1.0' },
      'kernel-core': { source: join(repo, 'kernel-core-1.0.noarch.rpm') },
    });
    await converge(all).finally(path.restore);
    expect(host.installed()).to.equal('Net_Tool-1.0 kernel-core-1.0 lib-1.0 postfix-1.0');
    expect([path.calls(/--assumeyes install/).length, tree(outside)]).to.deep.equal([1, []]);
  });

  it('keep old kernels, and edited configuration through a downgrade, and outwait a lock', async () => {
    host.preinstall('app-2', 'kernel-core-1', 'kernel-core-2');
    host.put('/etc/app.conf', 'edited');
    host.put('/var/lib/dnf/rpmdb_lock.pid', String(process.pid));
    const unlock = `rm ${host.at('/var/lib/dnf/rpmdb_lock.pid')}`;
    const path = onPath({
      dnf: `dnf "$@"; status=$?; [ $status = 200 ] && ${unlock}; exit $status`,
    });
    const older = stack({ app: { version: '1.0' }, 'kernel-core': { version: '3.0' } });
    await apply(older).finally(path.restore);
    expect(existsSync(host.at('/var/lib/dnf/rpmdb_lock.pid'))).to.equal(false);
    expect(host.installed()).to.equal('app-1.0 kernel-core-1.0 kernel-core-2.0 kernel-core-3.0');
    expect([host.read('/etc/app.conf'), host.read('/etc/app.conf.rpmnew')]).to.deep.equal([
      'edited',
      '1.0\n',
    ]);
  });

  it('fail the plan, which writes nothing, if they cannot be installed', async () => {
    host.preinstall('app-1');
    const snapshot = () => tree(host.root).map((path) => [path, host.stat(path).mtimeMs]);
    const before = snapshot();
    const notRpm = join(scratch(), 'app.rpm');
    writeFileSync(notRpm, join(repo, 'app-2.0.noarch.rpm'));
    await Promise.all([
      failure(plan(stack({ broken: {} })), 'VALIDATION_FAILED', 'nothing provides missing'),
      failure(plan(stack({ app: { version: '9' } })), 'NOT_FOUND', 'app of version 9'),
      failure(plan(stack({ 'postfix-1.0': {} })), 'NOT_FOUND', 'a version of postfix'),
      failure(plan(stack({ successor: {} })), 'OCCUPIED', 'app would have to be removed'),
      failure(plan(stack({ app: { source: notRpm } })), 'INVALID_VALUE', 'not a binary .rpm'),
    ]);
    expect(snapshot()).to.deep.equal(before);
  });

  it('take the place of a dropped package that they conflict with', async () => {
    host.preinstall('app-1');
    await apply(host.stack((s) => s.add(Package, 'app', {}, { adopt: true })));
    const result = await apply(stack({ rival: {} }), { prune: true });
    expect(actions(result)).to.have.members([
      'delete host.Package/app',
      'create host.Package/rival',
    ]);
    expect(host.installed()).to.equal('rival-1.0');
  });

  it('are absent if only provided, and stay in the plan for a new dependant', async () => {
    host.preinstall('app-1', 'postfix');
    await apply(host.stack((s) => s.add(Package, 'app', {}, { adopt: true })));
    const next = stack({ plugin: {} });
    next.add(Package, 'mta(smtp)', {}, { absent: true });
    expect(actions(await plan(next, { prune: true }))).to.eql(['create host.Package/plugin']);
  });

  it('give way only to a successor that ships a declared directory too', async () => {
    host.preinstall('app-1');
    const swap = (name: string) =>
      host.stack((s) => {
        s.add(Package, name);
        s.add(Package, 'app', {}, { absent: true });
        s.add(Directory, '/usr/share/app');
      });
    const [planned] = await Promise.all([
      plan(swap('heir')),
      failure(plan(swap('rival')), 'DELETE_REFUSED', 'host.Directory//usr/share/app'),
    ]);
    expect(actions(planned)).to.include('delete host.Package/app');
  });

  it('are purged although another removal fails', async () => {
    host.preinstall('app-1', 'stuck');
    host.put('/etc/app.conf', 'edited');
    const both = host.stack((s) =>
      ['app', 'stuck'].map((name) => s.add(Package, name, { purge: true }, { absent: true })),
    );
    const { task } = await failure(apply(both), 'TASK_FAILED', 'still in use');
    expect([task, host.installed()]).to.eql(['host.Package/stuck', 'stuck-1.0']);
    expect(existsSync(host.at('/etc/app.conf.rpmsave'))).to.equal(false);
  });

  it('do not remove what they obsolete, even where the plan cannot be sure', async () => {
    host.preinstall('app-1');
    const later = host.stack((s) =>
      s.add(Package, 'successor', {}, { after: [s.add(File, '/first')] }),
    );
    await failure(apply(later), 'OCCUPIED', 'app would have to be removed');
    expect(existsSync(host.at('/etc/app.conf'))).to.equal(true);
  });

  it('are looked up in a local repository whose lists were never read', () =>
    failure(plan(dnfHost(repo).stack((s) => s.add(Package, 'unknown'))), 'NOT_FOUND'));

  it("fail with rpm's own reason", () =>
    failure(apply(stack({ refusing: {} })), 'TASK_FAILED', 'no licence key'));
});
