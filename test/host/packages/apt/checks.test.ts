import { join } from 'node:path';
import { expect } from 'chai';
import { plan } from '../../../../src/index.js';
import { Command, Package } from '../../../../tasks/host/index.js';
import { actions, failure } from '../../../support/expect.js';
import { buildDeb, needs, onPath } from '../../../support/host.js';
import { tree } from '../../../support/scratch.js';
import { aptHost, repositoryFolder, writeIndex } from './fixture.js';

describe('a plan that installs Debian packages', () => {
  const FINE = Array.from({ length: 20 }, (_, i) => `fine${i}`).join(' ');
  let repo: string,
    files: string,
    host: ReturnType<typeof aptHost>,
    path: ReturnType<typeof onPath>;

  // The tests only plan, so they share one root.
  before(async function () {
    needs(this, ['apt-get', 'dpkg-deb', 'dpkg-scanpackages'], { root: true });
    [repo, files] = [repositoryFolder(), repositoryFolder()];
    for (const name of [...FINE.split(' '), 'foreign']) buildDeb(repo, name, '1');
    buildDeb(repo, 'broken', '1', 'Depends: lib\n');
    buildDeb(repo, 'above', '1', 'Depends: broken\n');
    buildDeb(repo, 'rival', '1', 'Conflicts: foreign\n');
    buildDeb(repo, 'jealous', '1', 'Conflicts: fine0\n');
    buildDeb(files, 'local', '1', 'Depends: lib\n');
    buildDeb(files, 'lib', '1');
    writeIndex(repo);
    await (host = aptHost(repo)).installForeign('foreign');
  });
  const from = (name: string) => ({ source: join(files, `${name}_1_all.deb`) });
  beforeEach(() => (path = onPath({ 'apt-get': 'exec apt-get "$@"' })));
  afterEach(() => path.restore());

  it('simulates them all at once, also in a chain', async () => {
    const chain = host.stack((s) =>
      FINE.split(' ').reduce(
        (after, name) => [s.add(Package, name, {}, { after })],
        [] as Package[],
      ),
    );
    expect([(await plan(chain)).summary.create, path.calls(/./).length]).to.eql([20, 1]);
  });

  for (const [what, name, code, words] of [
    ['lacks a dependency', 'broken', 'VALIDATION_FAILED', 'broken : Depends: lib'],
    ['needs one that lacks a dependency', 'above', 'VALIDATION_FAILED', 'broken : Depends: lib'],
    ['conflicts with an installed one', 'rival', 'OCCUPIED', 'foreign would have to be removed'],
    ['is only ever depended on', 'lib', 'NOT_FOUND', 'no package lib'],
  ] as const) {
    it(`names the one among many that ${what}`, async () => {
      const error = await failure(plan(host.packages(`${FINE} ${name}`)), code, words);
      expect([error.task, path.calls(/./).length]).to.eql([`host.Package/${name}`, 2]);
    });
  }

  it('names both of two that conflict', async () => {
    const { errors } = await failure(
      plan(host.packages('fine0 fine1 jealous')),
      'VALIDATION_FAILED',
    );
    expect(errors.map(({ task }) => task)).to.eql(['host.Package/fine0', 'host.Package/jealous']);
  });

  it('refuses a file that lacks a dependency, unless another task may supply it', async () => {
    const local = (s, after?) => s.add(Package, 'local', from('local'), { after });
    await failure(plan(host.stack(local)), 'VALIDATION_FAILED', 'local : Depends: lib');
    const withFile = host.stack((s) => [local(s), s.add(Package, 'lib', from('lib'))]);
    const withCommand = host.stack((s) =>
      local(s, s.add(Command, 'c', { shell: ':', creates: '/c' })),
    );
    for (const stack of [withFile, withCommand])
      expect(actions(await plan(stack))).to.include('create host.Package/local');
  });

  it('leaves alone what a task only reads', async () => {
    const lifecycle = 'ExistsAndValidates';
    const stack = host.stack((s) => s.add(Package, 'rival', {}, { lifecycle }));
    await failure(plan(stack), 'NOT_FOUND', 'does not exist');
  });

  it('with update, judges by new lists, which it fetches to another place', async () => {
    const stack = host.packages('broken', { update: true });
    await failure(plan(stack), 'VALIDATION_FAILED', 'Depends: lib');
    const newer = repositoryFolder();
    buildDeb(newer, 'lib', '1');
    writeIndex(newer);
    host.put('/etc/apt/sources.list.d/newer.list', `deb [trusted=yes] file:${newer} ./\n`);
    const before = tree(host.root);
    expect(actions(await plan(stack))).to.eql(['create host.Package/broken']);
    expect(tree(host.root)).to.eql(before);
  });
});
