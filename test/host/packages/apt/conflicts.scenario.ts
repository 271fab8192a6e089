import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, formatPlan, loadPlan, plan } from '../../../../src/index.js';
import { Package } from '../../../../tasks/host/index.js';
import { actions, failure } from '../../../support/expect.js';
import { buildDeb, needs, onPath } from '../../../support/host.js';
import { aptHost, repositoryFolder, writeIndex } from './fixture.js';

describe('a package that conflicts with an installed one', () => {
  const prune = { prune: true };
  let repo: string, host: ReturnType<typeof aptHost>;

  before(function () {
    needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages'], { root: true });
    repo = repositoryFolder();
    buildDeb(repo, 'old', '1', 'Provides: mta\nConflicts: hated\n');
    for (const name of ['hated', 'other', 'app']) buildDeb(repo, name, '1');
    buildDeb(repo, 'app', '2', 'Breaks: old\n');
    buildDeb(repo, 'new', '1', 'Provides: mta\nConflicts: mta\n');
    buildDeb(repo, 'big', '1', 'Provides: mta\nConflicts: mta\nDepends: other\n');
    buildDeb(repo, 'above', '1', 'Depends: new\n');
    buildDeb(repo, 'greedy', '1', 'Conflicts: old, other\n');
    buildDeb(repo, 'mailer', '1', 'Depends: mta\n');
    buildDeb(repo, 'plugin', '1', 'Depends: old\n');
    writeIndex(repo);
  });
  beforeEach(async () => {
    host = aptHost(repo);
    await apply(host.packages('old', { update: true }));
  });

  for (const [how, name, after] of [
    ['through a virtual name', 'new', 'new other'],
    ['through a dependency', 'above', 'above new other'],
    ['as the old one says', 'hated', 'hated other'],
  ] as const) {
    it(`${how} takes its place in one prune, and is refused without`, async () => {
      const stack = host.packages(`${name} other`);
      await failure(
        plan(stack),
        'OCCUPIED',
        `host.Package/${name} `,
        'host.Package/old',
        '--prune',
      );
      const reviewed = await plan(stack, prune);
      expect(formatPlan(reviewed)).to.include(`goes before host.Package/${name}, since it holds`);
      await apply(loadPlan(stack, reviewed.serialize()));
      expect(host.installed()).to.equal(after);
    });
  }

  it('in a later version takes its place, unless that one is declared', async () => {
    const app = (version: string, ...more: string[]) =>
      host.stack((s) => [
        s.add(Package, 'app', { version }),
        more.map((one) => s.add(Package, one)),
      ]);
    await apply(app('1', 'old'));
    await failure(plan(app('2', 'old'), prune), 'OCCUPIED', 'old would have to be removed');
    await apply(app('2'), prune);
    expect([host.installed(), host.read('/usr/share/app/version')]).to.eql(['app', '2']);
  });

  it('waits for one that is absent, and for its absent dependant', async () => {
    await host.installForeign('plugin');
    await failure(plan(host.packages('new -old')), 'DELETE_REFUSED', 'plugin');
    await apply(host.packages('new -old -plugin'));
    expect(host.installed()).to.equal('new');
  });

  it('takes over its dependants, also after a failure in between', async () => {
    await host.installForeign('mailer');
    const { restore } = onPath({
      'apt-get': 'case "$*" in *--no-remove*) exit 1;; esac; exec apt-get "$@"',
    });
    await failure(apply(host.packages('big'), prune), 'TASK_FAILED').finally(restore);
    expect(host.installed()).to.equal('mailer');
    await apply(host.packages('big'), prune);
    expect(host.installed()).to.equal('big mailer other');
  });

  it('removes nothing if a foreign one is in its way too', async () => {
    await host.installForeign('other');
    await failure(
      apply(host.packages('greedy'), prune),
      'OCCUPIED',
      'other would have to be removed',
    );
    const late = host.stack((s) =>
      s.add(Package, 'greedy', {}, { after: s.add(Package, 'app', { version: '1' }) }),
    );
    await failure(apply(late, prune), 'DELETE_REFUSED', 'other would have to be removed');
    expect(host.installed()).to.equal('app old other');
  });

  it('removes nothing if it cannot be downloaded', async () => {
    const deb = join(repo, 'new_1_all.deb');
    renameSync(deb, `${deb}.away`);
    await failure(apply(host.packages('new'), prune), 'TASK_FAILED', 'Failed to fetch').finally(
      () => renameSync(`${deb}.away`, deb),
    );
    expect(host.installed()).to.equal('old');
  });

  it('takes its place also if only new lists have it', async () => {
    rmSync(host.at('/var/lib/apt/lists'), { recursive: true });
    const result = await apply(host.packages('new', { update: true }), prune);
    expect(actions(result)).to.have.members(['create host.Package/new', 'delete host.Package/old']);
    expect(host.installed()).to.equal('new');
  });
});
