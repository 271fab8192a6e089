import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import fs, { chmodSync, rmSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { inspect } from 'node:util';
import { expect } from 'chai';
import { apply, destroy, interpolate, output, plan } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Certificate, File, Keypair } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { asRoot, converge, needs, scratchHost } from '../../support/host.js';

describe('keys and certificates', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['openssl']);
  });
  beforeEach(() => (host = scratchHost()));

  const authority = (name: string, algorithm?, props = {}) =>
    Certificate.of(`/${name}.crt`, {
      key: Keypair.of(`/${name}.key`, { algorithm }),
      commonName: `${name}, "é" #1`,
      ca: true,
      ...props,
    });
  const chain = (leaf = {}, caProps = {}, algorithm?) =>
    host.stack((s) => {
      const issuer = authority('ca', algorithm, caProps);
      const key = s.add(Keypair, '/web.key');
      s.addAll([issuer, issuer.key]);
      s.add(Certificate, '/web.crt', {
        key,
        issuer,
        commonName: 'web',
        dnsNames: ['Web.example.com.'],
        ipAddresses: ['10.0.0.1', '2001:DB8::1'],
        ...leaf,
      });
    });
  const verify = () =>
    String(
      execFileSync(
        'openssl',
        [
          'verify',
          '-x509_strict',
          '-purpose',
          'sslserver',
          '-verify_hostname',
          'web.example.com',
          '-verify_ip',
          '2001:db8::1',
          '-CAfile',
          'ca.crt',
          'web.crt',
        ],
        { cwd: host.root },
      ),
    );

  asRoot('pass checkTask', async () => {
    const [props, changes] = [
      { owner: 1, group: 1, mode: '0600' },
      { owner: 2, group: 2, mode: '0640' },
    ];
    const drift = () => chmodSync(host.at('/k'), 0o644);
    await checkTask(
      Keypair,
      {
        name: '/k',
        props: { ...props, algorithm: 'ec-p256' },
        changes: { ...changes, algorithm: 'ec-p384' },
        drift,
      },
      host.options,
    );
    await checkTask(
      Certificate,
      {
        name: '/c',
        props: {
          ...props,
          key: Keypair.of('/1'),
          issuer: authority('a'),
          commonName: 'a',
          validity: '30d',
          renewBefore: '1d',
        },
        changes: {
          ...changes,
          key: Keypair.of('/2'),
          issuer: authority('b'),
          commonName: 'b',
          organization: 'o',
          dnsNames: ['*.a.com'],
          ipAddresses: ['::1'],
          usages: ['client'],
          ca: true,
        },
      },
      host.options,
    );
  });

  for (const algorithm of ['ec-p256', 'ec-p384', 'rsa-2048']) {
    it(`make a chain that openssl accepts, under a ${algorithm} CA`, async () => {
      await converge(chain({}, {}, algorithm));
      expect(verify()).to.equal('web.crt: OK\n');
    });
  }

  it('keep a private key at 0600 from its first byte, and out of all output', async () => {
    const { writeFileSync } = fs;
    const modes: string[] = [];
    fs.writeFileSync = (fd: any, data) => (
      String(data).includes('PRIVATE') && modes.push((fs.fstatSync(fd).mode & 0o777).toString(8)),
      writeFileSync(fd, data)
    );
    syncBuiltinESMExports();
    const key = Keypair.of('/k');
    const stack = host.stack((s) => s.add(File, '/copy', { contents: s.add(key).privateKey }));
    const result = await apply(stack).finally(
      () => ((fs.writeFileSync = writeFileSync), syncBuiltinESMExports()),
    );
    expect([modes, host.mode('/k')]).to.deep.equal([['600', '600'], '600']);
    expect(inspect([result, result.get(key), stack.inventory], { depth: 9 })).not.to.include(
      host.read('/k').split('\n')[1],
    );
  });

  it('renew before expiry with the same key, and keep what is don’t care', async () => {
    await converge(chain({ validity: '10d' }));
    const key = host.read('/web.key');
    const { steps } = await converge(chain({ validity: '90d', dnsNames: null }));
    expect(steps.flatMap(({ changes }) => changes.map(({ reason }) => reason))).to.deep.equal([
      'due for renewal',
    ]);
    expect(Date.parse(new X509Certificate(host.read('/web.crt')).validTo) - Date.now()).to.be.above(
      89 * 86_400_000,
    );
    expect([host.read('/web.key'), verify()]).to.deep.equal([key, 'web.crt: OK\n']);
  });

  it('keep their leaves when a CA is renewed, and reissue them when its key is new', async () => {
    await converge(chain({}, { validity: '200d' }));
    expect(actions(await converge(chain()))).to.deep.equal(['update host.Certificate//ca.crt']);
    expect(verify()).to.include('OK');
    rmSync(host.at('/ca.key'));
    expect((await converge(chain())).summary).to.include({ create: 1, update: 2 });
    expect(verify()).to.include('OK');
  });

  it('refuse what would lose a key, loop, or break a chain', async () => {
    await converge(chain());
    await failure(plan(chain({}, {}, 'rsa-2048')), 'IMMUTABLE_FIELD', 'from ec-p256 to rsa-2048');
    await failure(plan(chain({ renewBefore: '90d' })), 'INVALID_VALUE', 'renewed every time');
    await failure(
      plan(chain({ issuer: null, commonName: 'new' })),
      'INVALID_VALUE',
      'none is declared',
    );
    await failure(plan(chain({}, { ca: false })), 'INVALID_VALUE', 'not a CA');
    host.put('/web.crt', host.read('/web.crt') + host.read('/web.key'));
    await failure(plan(chain()), 'OCCUPIED', 'also holds a private key');
    host.put('/web.key', 'not a key');
    await failure(plan(chain()), 'OCCUPIED', 'does not hold a private key');
  });

  it('lose neither block of a file that holds both', async () => {
    const pair = (s) => {
      const key = s.add(Keypair, '/key');
      const pem = output(s.add(Certificate, '/crt', { key, commonName: 'c' }), 'pem');
      s.add(File, '/both', { contents: interpolate`${pem}${output(key, 'privateKey')}` });
    };
    await converge(host.stack(pair));
    const both = host.read('/crt') + host.read('/key');
    expect([host.read('/both'), host.mode('/both')]).to.eql([both, '600']);
    for (const path of ['/crt', '/key']) host.put(path, both);
    await failure(plan(host.stack(pair)), 'OCCUPIED', 'also holds a private key', 'File');
    const key = (props, options) => host.stack((s) => s.add(Keypair, '/key', props, options));
    await converge(key({ mode: '0640' }, {}));
    for (const stack of [
      key({ algorithm: 'ec-p384' }, { replace: 'deleteFirst' }),
      key({}, { absent: true }),
    ])
      await failure(apply(stack), 'DELETE_REFUSED', 'also holds a certificate');
    await destroy(host.stack()).catch(() => {});
    expect(['/crt', '/key'].map(host.read)).to.eql([both, both]);
  });
});
