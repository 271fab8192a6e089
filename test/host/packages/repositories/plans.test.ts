import { expect } from 'chai';
import { apply, destroy, formatPlan, plan, secret } from '../../../../src/index.js';
import { Repository } from '../../../../tasks/host/index.js';
import { actions, failure, messages } from '../../../support/expect.js';
import { converge, needs, scratchHost } from '../../../support/host.js';
import { tree } from '../../../support/scratch.js';
import { dnfHost } from '../rpm/fixtures.js';
import { makeKeys } from './fixtures.js';

// None of these has a repository's lists fetched: it is only planned, or disabled.
describe('a repository', () => {
  const URL = 'http://127.0.0.1:1/debian';
  const BASE = { url: URL, suites: ['stable'], components: ['main'] };
  const FILE = '/etc/apt/sources.list.d/acme.sources';
  let keys: ReturnType<typeof makeKeys>, host: ReturnType<typeof scratchHost>;

  before(function () {
    needs(this, ['gpg', 'gpgconf'], { root: true });
    keys = makeKeys();
  });
  after(() => keys?.stop());
  beforeEach(() => (host = scratchHost()));

  const stack = (props: object, name = 'acme', options = {}) =>
    host.stack((s) => s.add(Repository, name, { ...BASE, ...props }, options));

  it('refuses values that would break its file, or give away a secret', async () => {
    const privateKey = keys.gpg('--export-secret-keys', 'right');
    const cases: [object, string][] = [
      [{ url: `${URL}\nTrusted: yes` }, 'not one URL'],
      [{ url: `${URL} ${URL}` }, 'not one URL'],
      [{ url: 'http://me:hunter22@127.0.0.1/' }, 'Wrap it in secret()'],
      [{ url: 'http://me:hunter22/x@127.0.0.1/' }, '%2F'],
      [{ url: secret('http://me:hunter22%0Agpgcheck=0@127.0.0.1/') }, 'control character'],
      [{ url: secret('http://me:hunter22%20x@127.0.0.1/') }, 'hold a space'],
      [{ url: undefined }, 'needs a url'],
      [{ suites: ['stable\nTrusted:yes'] }, 'one word'],
      [{ suites: undefined }, 'needs suites'],
      [{ suites: ['./'] }, 'is flat'],
      [{ components: [] }, 'needs components'],
      [{ key: '<html>Not found</html>' }, 'not an OpenPGP public key'],
      [{ key: keys.binary.subarray(0, -5) }, 'not an OpenPGP public key'],
      [{ key: keys.gpg('--armor', '--export-secret-keys', 'right') }, 'private key'],
      [{ key: Buffer.concat([keys.binary, privateKey]) }, 'private key'],
    ];
    for (const [props, words] of cases) {
      const error = await failure(plan(stack(props)), 'INVALID_VALUE');
      expect(`${error.message} ${error.hint}`).to.include(words).and.not.include('hunter22');
    }
    await failure(plan(stack({}, '../acme')), 'INVALID_VALUE', 'cannot name');
  });

  it('refuses a source that another file lists with another key', async () => {
    const signed = stack({ key: keys.armored });
    host.put(
      '/etc/apt/sources.list.d/old.list',
      `# deb ${URL} stable main\ndeb ${URL} testing main\n`,
    );
    expect(actions(await plan(signed))).to.deep.equal(['create host.Repository/acme']);
    host.put(
      '/etc/apt/sources.list.d/old.list',
      `deb [arch=amd64 signed-by=/k.gpg] ${URL}/ stable main`,
    );
    await failure(plan(signed), 'OCCUPIED', 'old.list lists the same URL and suite stable');
    host.put('/etc/apt/sources.list.d/old.list', '');
    signed.add(Repository, 'twin', { ...BASE, key: keys.armored });
    await failure(plan(signed), 'OCCUPIED', 'another Signed-By');
  });

  it('keeps the settings and comments that it does not declare, and mends unchecked signatures', async () => {
    const before = `\uFEFF# Ours\r\ntypes: deb deb-src\r\nuris: ${URL}/\r\nSuites: old\r\n older\r\n# Why\r\n`;
    host.put(FILE, `${before}Components: main\r\nTrusted: yes\r\nPDiffs: no`);
    await converge(
      stack({ key: `\uFEFF${keys.armored}`.replaceAll('\n', '\r\n'), enabled: false }),
    );
    expect(host.read(FILE)).to.equal(
      `# Ours\ntypes: deb deb-src\nURIs: ${URL}\nSuites: stable\n# Why\nComponents: main\nPDiffs: no\n` +
        'Signed-By: /etc/apt/keyrings/trueup-acme.asc\nEnabled: no\n',
    );
    expect(host.read('/etc/apt/keyrings/trueup-acme.asc')).to.equal(String(keys.armored));
    host.put(FILE, `${host.read(FILE)}Trusted: yes\n`);
    expect(formatPlan(await plan(stack({ key: keys.armored })))).to.include('signatures');
  });

  it('shows the fingerprints of a key that changes', async () => {
    const [right, wrong] = ['right', 'wrong'].map(
      (name) => /^fpr:+(\w+)/m.exec(String(keys.gpg('--with-colons', '--list-keys', name)))![1],
    );
    const first = stack({ key: keys.binary, enabled: false });
    expect(formatPlan(await plan(first))).to.include(right);
    await converge(first);
    expect(formatPlan(await plan(stack({ key: keys.wrong })))).to.match(
      new RegExp(`${wrong}.* in place of ${right}`),
    );
  });

  it('does not show the credentials that it finds, and takes them out of a public file', async () => {
    const url = URL.replace('//', '//me:hunter22@');
    host.put(FILE, `Types: deb\nURIs: ${url}\nSuites: stable\nComponents: main\nEnabled: no\n`);
    const planned = await plan(stack({}));
    expect(formatPlan(planned) + JSON.stringify(planned))
      .to.include('(credentials)')
      .and.not.include('hunter22');
    await converge(stack({ url: secret(url) }));
    expect(host.read(FILE)).not.to.include('hunter22');
    expect(host.mode('/etc/apt/auth.conf.d/trueup-acme.conf')).to.equal('600');
  });

  it('is deleted with its key, unless another source names that', async () => {
    for (const name of ['acme', 'shared'])
      await apply(stack({ key: keys.binary, enabled: false }, name));
    host.put(
      '/etc/apt/sources.list',
      `deb [signed-by=/etc/apt/keyrings/trueup-shared.gpg] ${URL} x y`,
    );
    await destroy(host.stack());
    expect(tree(host.at('/etc/apt')).filter((path) => path.includes('/'))).to.deep.equal([
      'keyrings/trueup-shared.gpg',
    ]);
  });

  it('for dnf, shares its file with other sections, and says which fields are unused', async () => {
    host = dnfHost();
    const other = '\n# Sources\n[acme-source]\nbaseurl=http://127.0.0.1:1/src\n';
    host.put(
      '/etc/yum.repos.d/acme.repo',
      `[acme]\nbaseurl=http://a\n  http://b\ngpgcheck=0\npriority = 5\n${other}`,
    );
    const result = await converge(
      stack({ key: keys.binary, enabled: false }, 'acme', { adopt: true }),
    );
    expect(messages(result)).to.include('dnf has no use for suites, components');
    expect(host.read('/etc/yum.repos.d/acme.repo')).to.equal(
      `[acme]\nbaseurl=${URL}\ngpgcheck=1\npriority = 5\nenabled=0\n` +
        `gpgkey=file:///etc/pki/rpm-gpg/trueup-acme.asc\n${other}`,
    );
    await destroy(host.stack());
    expect([
      host.read('/etc/yum.repos.d/acme.repo'),
      tree(host.at('/etc/pki/rpm-gpg')),
    ]).to.deep.equal([other, []]);
    await failure(
      plan(stack({}, 'acme-source')),
      'OCCUPIED',
      'acme.repo also has a repository named',
    );
  });
});
