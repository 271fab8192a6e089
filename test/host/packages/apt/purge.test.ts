import { existsSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, formatPlan, loadPlan, plan } from '../../../../src/index.js';
import { File, Package } from '../../../../tasks/host/index.js';
import { actions, failure } from '../../../support/expect.js';
import { buildDeb, converge, needs } from '../../../support/host.js';
import { aptHost, repositoryFolder } from './fixture.js';

describe('purging a Debian package', () => {
  const CONF = '/etc/app/conf';
  let source: string, host: ReturnType<typeof aptHost>;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb'], { root: true });
    const files = { 'DEBIAN/conffiles': `${CONF}\n`, 'etc/app/conf': 'shipped' };
    source = buildDeb(repositoryFolder(), 'app', '1', '', files);
  });
  beforeEach(() => apply((host = aptHost('/nowhere')).packages('app', { source, purge: true })));

  it('is part of a destroy, whose plan says so', async () => {
    const stack = host.packages('app', { source, purge: true });
    expect(formatPlan(await plan(stack, { destroy: true }))).to.match(/purge.*its configuration/);
    await destroy(stack);
    expect(existsSync(host.at(CONF))).to.equal(false);
  });

  it('is no part of a prune, and can follow one', async () => {
    await apply(
      host.stack((s) => s.add(File, '/other', { contents: '' })),
      { prune: true },
    );
    expect(host.installed()).to.equal('app:config-files');
    expect(actions(await plan(host.packages('-app')))).to.eql([]);
    expect(actions(await plan(host.packages('app', { source, purge: true })))).to.eql([
      'create host.Package/app',
    ]);
    expect(actions(await converge(host.packages('-app', { purge: true })))).to.eql([
      'delete host.Package/app',
    ]);
    expect([host.installed(), existsSync(host.at(CONF))]).to.eql(['', false]);
  });

  it('is not done under a plan that was reviewed without it', async () => {
    const saved = (await plan(host.packages('-app'))).serialize();
    await failure(apply(loadPlan(host.packages('-app', { purge: true }), saved)), 'PLAN_STALE');
  });

  it('is refused if a declared file would go, by dpkg or by a script', async () => {
    const keeping = (path: string) =>
      plan(
        host.stack((s) => {
          s.add(Package, 'app', { purge: true }, { absent: true });
          s.add(File, path, { contents: 'mine' });
        }),
      );
    await failure(keeping(CONF), 'DELETE_REFUSED', `host.File/${CONF}`);
    const paths = ['/etc/app/site', '/var/lib/app/data', '/etc/generated'];
    for (const path of paths) host.put(path, 'mine');
    expect(actions(await keeping(paths[0]!))).to.eql(['delete host.Package/app']);
    host.put('/var/lib/dpkg/info/app.postrm', '#!/bin/sh\nrm -rf "/var/lib/app/" /etc/$x\n');
    host.put('/var/lib/ucf/registry', 'app \t /etc/generated\n');
    for (const path of paths) await failure(keeping(path), 'DELETE_REFUSED', `host.File/${path}`);
    expect(actions(await keeping('/etc/unrelated'))).to.include('delete host.Package/app');
  });
});
