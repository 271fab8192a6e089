import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, plan, resource, secret, type Stack } from '../../../../src/index.js';
import { checkTask } from '../../../../src/testing/index.js';
import { File, Package, Repository } from '../../../../tasks/host/index.js';
import { actions, failure, messages } from '../../../support/expect.js';
import { converge, needs, onPath, scratchHost } from '../../../support/host.js';
import { scratch, tree } from '../../../support/scratch.js';
import { buildRpms, dnfHost, indexRpms, RPM_TOOLS, runRpmTool } from '../rpm/fixtures.js';
import { buildAptRepository, LOGIN, makeKeys, serve } from './fixtures.js';

describe('signed repositories', () => {
  let keys: ReturnType<typeof makeKeys>, server: Awaited<ReturnType<typeof serve>>;
  let host: ReturnType<typeof scratchHost>, local: string;

  before(async function () {
    needs(this, ['apt-get', 'dpkg-scanpackages', 'gpg', 'rpmsign', ...RPM_TOOLS], { root: true });
    keys = makeKeys();
    const dir = scratch();
    buildAptRepository(join(dir, 'one'), 'one', ['stable', 'next'], keys);
    buildAptRepository(join(dir, 'two'), 'two', ['stable'], keys);
    buildAptRepository(join(dir, 'rival'), 'rival', ['stable'], keys, 'Conflicts: one, two\n');
    const rpms = join(dir, 'rpms');
    mkdirSync(rpms);
    buildRpms(rpms, '1.0', { app: 'Conflicts: old', bare: '', loose: '', above: 'Requires: bare' });
    buildRpms((local = scratch()), '1.0', { old: '' });
    const signer = ['--define=_gpg_name right', '--define=__gpg /usr/bin/gpg'];
    const signed = ['app', 'above'].map((name) => join(rpms, `${name}-1.0.noarch.rpm`));
    runRpmTool('rpmsign', [...signer, '--addsign', ...signed], {
      GNUPGHOME: keys.env.GNUPGHOME,
    });
    indexRpms(rpms);
    cpSync(rpms, join(dir, 'unsigned'), { recursive: true });
    keys.gpg('--local-user=right', '--armor', '--detach-sign', join(rpms, 'repodata/repomd.xml'));
    writeFileSync(join(dir, 'key'), keys.binary);
    server = await serve(dir);
  });
  after(() => {
    keys?.stop();
    server?.close();
  });

  const pinnedKey = () =>
    resource.url(`${server.url}/key`, {
      sha256: createHash('sha256').update(keys.binary).digest('hex'),
    });
  const publicFilesWith = (text: string) =>
    tree(host.root).filter(
      (path) =>
        host.stat(path).isFile() && host.stat(path).mode & 0o044 && host.read(path).includes(text),
    );

  describe('for apt', () => {
    beforeEach(() => (host = scratchHost()));

    const props = (name: string, more = {}) => ({
      url: `${server.url}/${name}`,
      suites: ['stable'],
      components: ['main'],
      key: keys.armored,
      ...more,
    });
    const files = () => tree(host.at('/etc/apt')).filter((path) => path.includes('/'));

    it('pass checkTask', () =>
      checkTask(
        Repository,
        {
          name: 'acme',
          props: props('one', { architectures: ['all'], enabled: true }),
          changes: [
            { suites: ['next'], key: keys.binary },
            {
              url: `${server.url}/two`,
              components: ['extra'],
              architectures: ['arm64'],
              enabled: false,
            },
          ],
          drift: () => host.put('/etc/apt/keyrings/trueup-acme.asc', keys.wrong),
        },
        host.options,
      ));

    it('have their lists updated once, before any package', async () => {
      const stack = host.stack((s) => {
        s.add(Package, 'one', { update: true });
        s.add(Package, 'two');
        s.add(Repository, 'one', props('one', { key: pinnedKey() }));
        s.add(Repository, 'two', props('two', { url: secret(`${server.privateUrl}/two`) }));
      });
      const path = onPath({ 'apt-get': 'exec apt-get "$@"' });
      await converge(stack).finally(path.restore);
      expect(path.calls(/ update$/)).to.have.length(1);
      expect(existsSync(host.at('/usr/share/two'))).to.equal(true);
      expect(publicFilesWith(encodeURIComponent(LOGIN.password))).to.deep.equal([]);
    });

    it('fail alone, and are not written, if apt cannot use them', async () => {
      const stack = host.stack((s) => {
        s.add(Repository, 'good', props('one'));
        s.add(Repository, 'key', props('two', { key: keys.wrong }));
        s.add(Repository, 'component', props('one', { suites: ['next'], components: ['typo'] }));
        s.add(Repository, 'down', props('one', { url: 'http://127.0.0.1:1/' }));
      });
      host.put('/etc/apt/apt.conf', 'Acquire::Retries "0";');
      const error = await apply(stack).catch((thrown) => thrown);
      for (const words of ['NO_PUBKEY', "component 'typo'", 'Connection refused'])
        expect(error.message).to.include(words);
      expect(files()).to.deep.equal(['keyrings/trueup-good.asc', 'sources.list.d/good.sources']);
      expect(actions(await plan(stack))).to.have.length(3);
      const rotated = host.stack((s) =>
        s.add(Repository, 'good', props('one', { key: keys.wrong })),
      );
      await failure(apply(rotated), 'TASK_FAILED', 'NO_PUBKEY');
      expect(host.read('/etc/apt/keyrings/trueup-good.asc')).to.equal(String(keys.armored));
    });

    it('bring a package that takes the place of an absent and a dropped one, in the same run', async () => {
      const base = (s: Stack) => ['one', 'two'].map((name) => s.add(Repository, name, props(name)));
      await apply(host.stack((s) => [base(s), s.add(Package, 'one'), s.add(Package, 'two')]));
      const swap = (key: unknown) =>
        host.stack((s) => {
          base(s);
          s.add(
            Repository,
            'rival',
            props('rival', { url: secret(`${server.privateUrl}/rival`), key }),
          );
          s.add(Package, 'rival');
          s.add(Package, 'one', {}, { absent: true });
        });
      const before = tree(host.root);
      await failure(plan(swap(keys.binary)), 'OCCUPIED', 'host.Package/two', '--prune');
      expect(tree(host.root)).to.deep.equal(before);
      await failure(apply(swap(keys.wrong), { prune: true }), 'TASK_FAILED', 'NO_PUBKEY');
      expect(readdirSync(host.at('/usr/share'))).to.deep.equal(['one', 'two']);
      await apply(await plan(swap(keys.binary), { prune: true }));
      expect(readdirSync(host.at('/usr/share'))).to.deep.equal(['rival']);
    });

    it('name the credentials if the server refuses them, and another’s failure in one line', async () => {
      const url = `${server.url}/private/one`;
      const refused = host.stack((s) => s.add(Repository, 'one', props('one', { url })));
      const { hint } = await failure(apply(refused), 'TASK_FAILED', '401');
      expect(hint).to.include('credentials').and.not.include('key');
      host.put('/etc/apt/sources.list', `deb ${server.url}/gone stable main\n`);
      const result = await apply(host.stack((s) => s.add(Repository, 'one', props('one'))));
      expect(messages(result)).to.match(/^The lists of another .*gone.*$/);
    });

    it('are not written by a run that ends during the update', async () => {
      const stack = host.stack((s) => s.add(Repository, 'one', props('one')));
      const path = onPath({ 'apt-get': 'kill -KILL $$' });
      await failure(apply(stack).finally(path.restore), 'TASK_FAILED');
      expect(files()).to.deep.equal([]);
      await converge(stack);
      await converge(host.stack((s) => s.add(Package, 'one')));
    });

    it('take the place of an absent file, and of a dropped repository', async () => {
      host.put(
        '/etc/apt/sources.list.d/old.list',
        `deb [signed-by=/k] ${server.url}/one stable main\n`,
      );
      const named = (name: string) => host.stack((s) => s.add(Repository, name, props('one')));
      const first = named('first');
      first.add(File, '/etc/apt/sources.list.d/old.list', {}, { absent: true });
      await converge(first);
      await failure(plan(named('second')), 'OCCUPIED', 'first');
      const wrong = host.stack((s) =>
        s.add(Repository, 'second', props('one', { key: keys.wrong })),
      );
      await failure(apply(wrong, { prune: true }), 'TASK_FAILED', 'NO_PUBKEY');
      expect(files()).to.deep.equal(['keyrings/trueup-first.asc', 'sources.list.d/first.sources']);
      await apply(await plan(named('second'), { prune: true }));
      expect(files()).to.deep.equal([
        'keyrings/trueup-second.asc',
        'sources.list.d/second.sources',
      ]);
      await converge(host.stack((s) => s.add(Package, 'one', { update: true })));
    });
  });

  describe('for dnf', () => {
    beforeEach(() => (host = dnfHost()));

    const stack = (url: unknown, key: unknown, ...packages: string[]) =>
      host.stack((s) => {
        s.add(Repository, 'acme', { url, key } as object);
        for (const name of packages) s.add(Package, name);
      });

    it('pass checkTask', () =>
      checkTask(
        Repository,
        {
          name: 'acme',
          props: { url: `${server.url}/rpms`, key: keys.armored, enabled: false },
          changes: { url: `${server.url}/unsigned`, key: keys.binary, enabled: true },
          drift: () => host.put('/etc/pki/rpm-gpg/trueup-acme.asc', keys.wrong),
        },
        { ...host.options, uncovered: ['suites', 'components', 'architectures'] },
      ));

    it('supply a signed package, refuse a wrong key, and are not fetched by a plan', async () => {
      const url = secret(`${server.privateUrl}/rpms`);
      await converge(stack(url, pinnedKey(), 'app'));
      expect(existsSync(host.at('/etc/app.conf'))).to.equal(true);
      expect(
        [LOGIN.password, encodeURIComponent(LOGIN.password)].flatMap(publicFilesWith),
      ).to.deep.equal([]);
      server.requests.length = 0;
      await failure(plan(stack(url, pinnedKey(), 'unknown')), 'NOT_FOUND');
      expect(server.requests).to.deep.equal([]);
      await failure(apply(stack(url, keys.wrong)), 'TASK_FAILED', 'signature verification error');
      expect((await plan(stack(url, pinnedKey()))).hasChanges).to.equal(false);
    });

    it('bring a package that takes the place of a dropped one, in the same run', async () => {
      const source = join(local, 'old-1.0.noarch.rpm');
      await apply(host.stack((s) => s.add(Package, 'old', { source })));
      await apply(stack(`${server.url}/rpms`, keys.armored, 'app'), { prune: true });
      expect(readdirSync(host.at('/usr/share'))).to.eql(['app']);
    });

    it('fail only the package that is unsigned, or needs one that is', async () => {
      const all = stack(`${server.url}/rpms`, keys.armored, 'app', 'above', 'loose');
      const { errors } = await failure(apply(all), 'TASK_FAILED', 'is not signed');
      expect(errors.map(({ task }) => task)).to.eql(['host.Package/above', 'host.Package/loose']);
      expect(readdirSync(host.at('/usr/share'))).to.eql(['app']);
    });

    it('have the key tried on the packages if the lists are unsigned', async () => {
      const url = `${server.url}/unsigned`;
      expect(messages(await apply(stack(url, keys.wrong)))).to.include('not signed');
      await failure(apply(stack(url, keys.wrong, 'app')), 'TASK_FAILED', 'GPG check FAILED');
    });
  });
});
