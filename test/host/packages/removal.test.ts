import { chmodSync, existsSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan, type Stack } from '../../../src/index.js';
import { Directory, File, Line, Package } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { buildDeb, needs, scratchHost } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';

describe('removing a package whose files are declared', () => {
  const SHIPPED = '/usr/share/app/version';
  let host: ReturnType<typeof scratchHost>, source: string;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb'], { root: true });
    const repo = scratch();
    chmodSync(repo, 0o755);
    source = buildDeb(repo, 'app', '1.0', '', {
      'DEBIAN/conffiles': '/etc/app/conf\n',
      'etc/app/conf': 'shipped',
      'var/lib/app/seed': 'shipped',
    });
  });
  beforeEach(async () => {
    host = scratchHost();
    await apply(host.stack((s) => s.add(Package, 'app', { source })));
  });

  it('is refused if dpkg would remove one', async () => {
    const file = (s: Stack) => s.add(File, SHIPPED, { contents: 'mine' }, { protect: true });
    const whyKept = async (declare: (s: Stack) => unknown) =>
      (await plan(host.stack(declare), { prune: true })).undeclared[0]?.reason;
    expect(await whyKept((s) => s.add(Directory, '/usr/share/app'))).to.equal(
      'it is needed by host.Directory//usr/share/app',
    );
    expect(await whyKept((s) => s.add(Line, 'l', { path: SHIPPED, line: 'x' }))).to.equal(
      'it is needed by host.Line/l',
    );
    await apply(host.stack(file), { prune: true });
    expect(host.read(SHIPPED)).to.equal('mine');
    const absent = host.stack((s) => [file(s), s.add(Package, 'app', {}, { absent: true })]);
    await failure(plan(absent), 'DELETE_REFUSED', `host.File/${SHIPPED}`);
    await destroy(host.stack((s) => s.add(File, SHIPPED, {}, { lifecycle: 'ExistsAndValidates' })));
    expect(host.read(SHIPPED)).to.equal('mine');
  });

  it('goes ahead for configuration files, and directories that stay', async () => {
    host.put('/var/lib/app/data', 'foreign');
    host.put('/var/lib/dpkg/info/other.list', '/usr\n/usr/share\n');
    const stack = host.stack((s) => {
      s.add(File, '/etc/app/conf', { contents: 'shipped' });
      for (const path of ['/etc/app', '/var/lib/app', '/usr/share']) s.add(Directory, path);
    });
    expect(actions(await plan(stack, { prune: true }))).to.eql(['delete host.Package/app']);
    await apply(stack, { prune: true });
    expect([existsSync(host.at(SHIPPED)), host.read('/etc/app/conf')]).to.eql([false, 'shipped']);
  });
});
