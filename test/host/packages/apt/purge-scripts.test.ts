import { chownSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, formatPlan, plan, Stack } from '../../../../src/index.js';
import { MemoryInventory } from '../../../../src/testing/index.js';
import { Directory, File, Package } from '../../../../tasks/host/index.js';
import { actions, failure } from '../../../support/expect.js';
import { buildDeb, needs } from '../../../support/host.js';
import { aptHost, repositoryFolder } from './fixture.js';

// The tests only plan the purge, so they share one root.
describe('purging a package whose script hides what it deletes', () => {
  const protect = { protect: true };
  const AT_RISK = {
    'of a package that it depends on': '/var/lib/cluster/15/main',
    'of one that is depended on in turn': '/etc/deep/conf.d',
    'of a package of the same source': '/var/spool/sibling/queue',
    'with the name of its source': '/var/log/database/old',
    'that the script puts in a variable': '/opt/vendor/dumps/daily',
    'that a link in its place leads to': '/mnt/moved/data',
    'that is its alone, at the top': '/store/base',
    'of its account': '/srv/volume/data/base',
  };
  const SAFE = ['/etc/cron.d/mine', '/etc/ssl/private', '/var/lib/other', '/srv/volume/other'];
  let host: ReturnType<typeof aptHost>;

  before(async function () {
    needs(this, ['apt-get', 'dpkg-deb'], { root: true });
    const repo = repositoryFolder();
    const debs = {
      db: buildDeb(repo, 'db', '1', 'Source: database\nDepends: none | common (>= 1)\n', {
        'DEBIAN/conffiles': '/etc/db.conf\n',
        'etc/db.conf': '',
        'store/seed': '',
      }),
      common: buildDeb(repo, 'common', '1', 'Depends: virtual\n', {
        'var/lib/cluster/seed': '',
        'etc/cron.d/common': '',
      }),
      deep: buildDeb(repo, 'deep', '1', 'Provides: virtual\n', {
        'etc/deep/seed': '',
        'etc/ssl/private/seed': '',
      }),
      tools: buildDeb(repo, 'tools', '1', 'Source: database\n', { 'var/spool/sibling/seed': '' }),
      other: buildDeb(repo, 'other', '1', '', { 'var/lib/other/seed': '' }),
    };
    host = aptHost('/nowhere');
    await apply(
      host.stack((s) =>
        Object.entries(debs).map(([name, source]) => s.add(Package, name, { source })),
      ),
    );
    host.put('/var/lib/dpkg/info/db.postrm', '#!/bin/sh\nD=/opt/vendor/dumps/$1\ndrop_all "$D"\n');
    for (const path of [...Object.values(AT_RISK), ...SAFE])
      mkdirSync(host.at(path), { recursive: true });
    symlinkSync('/mnt/moved', host.at('/var/lib/db'));
    for (const path of ['/var/lib/cluster', '/srv/volume/data']) chownSync(host.at(path), 123, 123);
  });

  function stackOf(name: string, inventory: MemoryInventory, declare: (s: Stack) => unknown) {
    const stack = new Stack(name, { ...host.options, inventory });
    declare(stack);
    return stack;
  }
  const purging = (declare: (s: Stack) => unknown, inventory = new MemoryInventory()) =>
    plan(
      stackOf('purge', inventory, (s) => {
        s.add(Package, 'db', { purge: true }, { absent: true });
        declare(s);
        s.add(Package, 'common');
      }),
    );

  for (const [which, path] of Object.entries(AT_RISK)) {
    it(`is refused for a declared path below a directory ${which}`, () =>
      failure(
        purging((s) => s.add(Directory, path, {}, protect)),
        'DELETE_REFUSED',
        'script may delete',
        `host.Directory/${path}`,
      ));
  }

  it('is refused for a protected path that is no longer declared, and for one that is left out', async () => {
    const data = (options) => (s) => s.add(Directory, '/var/lib/cluster/15/main', {}, options);
    const [undeclared, partial] = [new MemoryInventory(), new MemoryInventory()];
    await apply(stackOf('purge', undeclared, data(protect)));
    await failure(
      purging(() => {}, undeclared),
      'DELETE_REFUSED',
      'it is protected as host.Dir',
    );
    await apply(stackOf('purge', partial, data({})));
    const stack = stackOf('purge', partial, (s) => {
      s.add(Package, 'db', { purge: true }, { absent: true });
      data({})(s);
    });
    await failure(plan(stack, { target: ['host.Package/*'] }), 'DELETE_REFUSED', 'leaves out');
  });

  it("takes the stack's former file only in a prune", async () => {
    const inventory = new MemoryInventory();
    const former = '/var/lib/cluster/former';
    await apply(stackOf('purge', inventory, (s) => s.add(File, former, { contents: 'a' })));
    const stack = stackOf('purge', inventory, (s) =>
      s.add(Package, 'db', { purge: true }, { absent: true }),
    );
    await failure(plan(stack), 'DELETE_REFUSED', former, 'prune');
    expect(actions(await plan(stack, { prune: true }))).to.have.lengthOf(2);
  });

  it('is kept by a destroy for a protected one', async () => {
    const stack = stackOf('all', new MemoryInventory(), (s) => {
      s.add(Package, 'db', { purge: true }, { adopt: true });
      s.add(Directory, '/var/lib/cluster/15/main', {}, protect);
    });
    await apply(stack);
    const { undeclared } = await plan(stack, { destroy: true });
    expect(undeclared.map(({ reason }) => reason).join()).to.include('script may delete');
  });

  it('goes ahead beside other paths, and says what the plan cannot know', async () => {
    const planned = await purging((s) => SAFE.map((path) => s.add(Directory, path, {}, protect)));
    expect(actions(planned)).to.eql(['delete host.Package/db']);
    expect(formatPlan(planned)).to.include('may also delete data that this plan cannot list');
  });

  for (const [path, words] of [
    ['/etc/db.conf', 'would delete /etc/db.conf'],
    ['/var/lib/cluster/15/main/notes', 'may delete /var/lib/cluster/15/main/notes'],
  ] as const) {
    it(`is refused if it ${words}, which another stack protects`, async () => {
      const inventory = new MemoryInventory();
      await apply(stackOf('data', inventory, (s) => s.add(File, path, {}, protect)));
      await failure(
        purging(() => {}, inventory),
        'DELETE_REFUSED',
        words,
        'the stack data',
      );
    });
  }

  it('is kept by another stack also from a plain removal, but only for what that deletes', async () => {
    const inventory = new MemoryInventory();
    const protecting = (path: string) =>
      apply(stackOf('data', inventory, (s) => s.add(File, path, {}, protect)));
    const removal = () =>
      plan(stackOf('clean', inventory, (s) => s.add(Package, 'db', {}, { absent: true })));
    await protecting('/etc/db.conf');
    expect(actions(await removal())).to.eql(['delete host.Package/db']);
    await protecting('/usr/share/db/version');
    await failure(removal(), 'DELETE_REFUSED', 'would delete /usr/share/db/version');
  });
});
