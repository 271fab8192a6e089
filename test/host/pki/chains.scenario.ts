import { expect } from 'chai';
import { plan } from '../../../src/index.js';
import { actions, failure } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { CA, opensslHost } from './openssl.js';

const block = (label) => `-----BEGIN ${label}-----\nMAA=\n-----END ${label}-----\n`;
const OTHER = `# ours\n${block('DH PARAMETERS')}`;

describe('certificates under a CA', () => {
  let host: ReturnType<typeof opensslHost>;
  before(function () {
    needs(this, ['openssl']);
  });
  beforeEach(() => (host = opensslHost()));
  const pem = (...names: string[]) => names.map((name) => host.read(`/${name}.crt`)).join('');
  const afterLeaf = () => pem('web').replace(/^[^]*?END CERTIFICATE-----\r?\n/, '');
  const root = { ca: true };
  const mid = { ca: true, issuer: 'root' };

  describe('with a chain in their file', () => {
    const makeChain = (midDays: number, webDays: number) => {
      host.make('root', { extensions: CA, days: 3650 });
      host.make('mid', { issuer: 'root', extensions: CA, days: midDays });
      host.make('web', { issuer: 'mid', extensions: ['subjectAltName=DNS:web'], days: webDays });
    };

    it('keep it, the text around it and its line endings, but not a listing of the old one', async () => {
      makeChain(3650, 10);
      const crlf = (text) => text.replaceAll('\n', '\r\n');
      const rest = crlf(pem('mid', 'root') + OTHER.trim());
      host.put('/web.crt', `\ufeff${crlf(host.openssl('x509', '-in', 'web.crt', '-text'))}${rest}`);
      expect(
        actions(await converge(host.declare({ root, mid, web: { issuer: 'mid' } }))),
      ).to.have.length(1);
      expect([afterLeaf(), host.verify('web', 'root')]).to.deep.equal([rest, 'OK']);
      expect(pem('web')).to.match(/^-----BEGIN CERTIFICATE-----\r\n/);
    });

    it('get the renewed certificate of a CA in it, before the copy expires', async () => {
      makeChain(10, 90);
      host.put('/web.crt', pem('web', 'mid'));
      await converge(host.declare({ root, mid, web: { issuer: 'mid' } }));
      expect([afterLeaf(), host.verify('web', 'root')]).to.deep.equal([pem('mid'), 'OK']);
    });

    for (const above of [[], ['root']]) {
      it(`get the chain of a new issuer, ${above[0] ? 'with' : 'without'} the root as before`, async () => {
        makeChain(3650, 90);
        host.put('/web.crt', pem('web', 'mid', ...above) + OTHER);
        await converge(host.declare({ root, next: mid, web: { issuer: 'next' } }));
        expect(afterLeaf()).to.equal(pem('next', ...above) + OTHER);
        expect(host.verify('web', 'root')).to.equal('OK');
      });
    }

    it('keep their trust settings, and what cannot be read', async () => {
      host.make('root', { extensions: CA });
      host.put(
        '/root.crt',
        host.openssl('x509', '-in', 'root.crt', '-addreject', 'clientAuth', '-trustout'),
      );
      host.put('/root.crt', pem('root') + block('CERTIFICATE'));
      await converge(host.declare({ root }));
      expect(pem('root')).to.include(block('CERTIFICATE'));
      expect(host.describe('root')).to.match(/Rejected Uses:\s+TLS Web Client/);
    });
  });

  describe('with constraints', () => {
    const constraints = [
      'basicConstraints=critical,CA:true,pathlen:1',
      CA[1],
      'nameConstraints=permitted;DNS:acme.de,excluded;DNS:.secret.acme.de,permitted;IP:10.0.0.0/255.0.0.0,' +
        'permitted;email:acme.de,permitted;URI:.acme.de,excluded;dirName:banned',
      '[banned]\nO=Evil',
    ];
    const forbidden = [
      [{ dnsNames: ['notacme.de'] }, 'The CA root forbids notacme.de (it permits acme.de).'],
      [{ dnsNames: ['a.secret.acme.de'] }, 'it excludes .secret.acme.de'],
      [{ ipAddresses: ['11.0.0.1', '::1'] }, '11.0.0.1 (it permits 10.0.0.0/255.0.0.0) and ::1'],
      [{ commonName: 'web.other.de' }, 'forbids web.other.de'],
      [{ organization: 'evil' }, 'the subject evil, web'],
      [{ ca: true }, 'path length of 1'],
    ] as const;

    it('are refused in the plan if a CA above forbids them, also one that is about to be renewed', async () => {
      host.make('root', { extensions: constraints });
      host.make('mid', { issuer: 'root', extensions: CA, days: 3650 });
      const under = (web) => host.declare({ root, mid, web: { issuer: 'mid', ...web } });
      for (const [web, message] of forbidden)
        await failure(plan(under(web)), 'INVALID_VALUE', message);
      host.make('web', { extensions: ['subjectAltName=email:a@b.de,URI:https://acme.de/'] });
      await failure(
        plan(under({})),
        'INVALID_VALUE',
        'a@b.de (it permits acme.de) and https://acme.de/',
      );

      host.make('web', { extensions: ['subjectAltName=email:a@acme.de,URI:https://a.acme.de:1/'] });
      const dnsNames = ['acme.de', '*.ACME.de', 'secret.acme.de'];
      await converge(under({ commonName: 'web.other.de', dnsNames, ipAddresses: ['10.1.2.3'] }));
      host.put('/web.crt', pem('web', 'mid'));
      expect(host.verify('web', 'root')).to.equal('OK');
    });
  });
});
