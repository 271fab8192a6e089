import { X509Certificate } from 'node:crypto';
import { rmSync } from 'node:fs';
import { expect } from 'chai';
import { plan } from '../../../src/index.js';
import { actions, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { CA, opensslHost } from './openssl.js';

const ODD_SUBJECT =
  '/C=DE/INN=123456/O=Müller/OU=日本+L=😀+ST=zz/CN=Users/CN=ca/emailAddress=a@b.de';

const LEAF = [
  'keyUsage=digitalSignature,keyAgreement,decipherOnly',
  'extendedKeyUsage=critical,codeSigning,serverAuth',
  'subjectAltName=email:a@b.de,DNS:Web.Acme.de,URI:spiffe://acme.de/web,otherName:1.2.3;UTF8:x,IP:10.0.0.1',
  'authorityKeyIdentifier=keyid,issuer:always',
  'certificatePolicies=1.2.3.4',
  'crlDistributionPoints=URI:http://acme.de/ca.crl',
  'authorityInfoAccess=OCSP;URI:http://acme.de/ocsp',
];

describe('a certificate that was there before', () => {
  let host: ReturnType<typeof opensslHost>;
  before(function () {
    needs(this, ['openssl']);
  });
  beforeEach(() => (host = opensslHost()));
  const native = (name) => new X509Certificate(host.read(`/${name}.crt`));
  const days = (name) =>
    (Date.parse(native(name).validTo) - Date.parse(native(name).validFrom)) / 86_400_000;
  const extension = (name, type) => host.show(name, '-ext', type).replace(/\s+/g, ' ').trim();
  const lasting = (name = 'ca') => host.make(name, { extensions: CA, days: 3650 });
  const ca = { ca: true };

  it('keeps all that it says when it is a CA that is renewed, and its leaves stay valid', async () => {
    const extensions = [
      'basicConstraints=critical,CA:true,pathlen:0',
      'keyUsage=keyCertSign',
      'nameConstraints=critical,permitted;DNS:acme.de,excluded;IP:192.168.0.0/255.255.0.0',
      'subjectKeyIdentifier=01:02:03',
      'authorityKeyIdentifier=keyid:always,issuer:always',
      '1.2.3.4=ASN1:UTF8String:ours',
    ];
    host.make('ca', { subject: ODD_SUBJECT, extensions, args: ['-sha512'] });
    host.make('web', { issuer: 'ca', extensions: LEAF });
    const before = host.describe('ca');
    expect(actions(await converge(host.declare({ ca })))).to.have.length(1);
    expect(host.describe('ca')).to.equal(before);
    expect([Math.round(days('ca')), host.verify('web', 'ca')]).to.deep.equal([3650, 'OK']);
  });

  it('keeps all that it says when it is a leaf, but for its serial number and signed timestamps', async () => {
    lasting();
    const extensions = [...LEAF, '1.2.3.4=critical,ASN1:NULL'];
    host.make('web', { issuer: 'ca', extensions });
    const before = host.describe('web');
    host.make('web', {
      issuer: 'ca',
      extensions: [...extensions, '1.3.6.1.4.1.11129.2.4.2=DER:04020000'],
    });
    const { serialNumber } = native('web');
    const result = await converge(
      host.declare({ ca, web: { issuer: 'ca', dnsNames: ['web.acme.de'] } }),
    );
    expect(host.describe('web')).to.equal(before);
    expect(native('web').serialNumber).not.to.equal(serialNumber);
    expect(messages(result)).to.include('would be false in it: signedTimestamps.');
    expect(host.verify('web', 'ca', ['-x509_strict', '-ignore_critical'])).to.equal('OK');
  });

  for (const [serial, isKept] of [
    ['1', true],
    [`0x${'7a'.repeat(20)}`, true],
    [`0x${'7a'.repeat(16)}`, false],
  ] as const) {
    it(`${isKept ? 'keeps' : 'replaces'} the serial number ${serial} of a CA`, async () => {
      host.make('ca', { extensions: CA, args: ['-set_serial', serial] });
      host.make('web', { issuer: 'ca', extensions: LEAF, days: 3000 });
      const { serialNumber } = native('ca');
      await converge(host.declare({ ca, web: { issuer: 'ca' } }));
      expect(native('ca').serialNumber === serialNumber).to.equal(isKept);
      expect(host.verify('web', 'ca')).to.equal('OK');
    });
  }

  const signers = {
    'RSA-PSS': {
      keyType: 'rsa',
      args: ['-sigopt', 'rsa_padding_mode:pss', '-sigopt', 'rsa_pss_saltlen:32'],
    },
    Ed25519: { keyType: 'ed25519' },
    'no extensions, as a root of version 1': { extensions: [] },
  };
  for (const [title, made] of Object.entries(signers)) {
    it(`is renewed as it was made, with ${title}`, async () => {
      host.make('ca', { extensions: CA, ...made });
      host.make('web', { issuer: 'ca', extensions: ['subjectAltName=DNS:web'] });
      const before = host.describe('ca');
      expect(actions(await converge(host.declare({ ca: {} })))).to.have.length(1);
      expect([host.describe('ca'), host.verify('web', 'ca', [])]).to.deep.equal([before, 'OK']);
    });
  }

  const subjects = [
    ['/C=DE/O=Acme/OU=Ops/CN=x', { commonName: 'y' }, '/C=DE/O=Acme/OU=Ops/CN=y'],
    ['/CN=x/O=Acme/C=DE', { commonName: 'x', organization: 'Beta' }, '/CN=x/O=Beta/C=DE'],
    ['/C=DE/OU=Ops/CN=x', { commonName: 'x', organization: '😀' }, '/C=DE/O=😀/OU=Ops/CN=x'],
    ['/CN=x+OU=Ops', { commonName: 'longer' }, '/CN=longer+OU=Ops'],
    ['/CN=Users/CN=日本', { commonName: '中国' }, '/CN=Users/CN=中国'],
    ['/O=Müller', { commonName: '😀', organization: 'Müller' }, '/O=Müller/CN=😀'],
  ] as const;
  for (const [subject, props, expected] of subjects) {
    it(`changes only the declared part of the subject ${subject}`, async () => {
      host.make('web', { subject: expected });
      const wanted = host.describe('web');
      host.make('web', { subject, days: 90 });
      await converge(host.declare({ web: props }));
      expect(host.describe('web')).to.equal(wanted);
    });
  }

  it('keeps other kinds of name and usage beside those that are declared', async () => {
    lasting();
    host.make('web', { issuer: 'ca', extensions: LEAF, days: 90 });
    const web = {
      dnsNames: ['b.de', 'web.acme.de'],
      ipAddresses: ['::ffff:1.2.3.4'],
      usages: ['client'],
    };
    await converge(host.declare({ ca, web: { issuer: 'ca', ...web } }));
    expect(extension('web', 'subjectAltName')).to.match(
      /: email:a@b.de, DNS:Web.Acme.de, URI:\S+ othername: ?1.2.3::?x, DNS:b.de, IP Address:(0:){5}FFFF:102:304$/,
    );
    expect(extension('web', 'extendedKeyUsage')).to.match(
      /: critical Code Signing, TLS Web Client Authentication$/,
    );
  });

  it('says nothing of its former issuer and key', async () => {
    ['old', 'ca'].forEach(lasting);
    const extensions = ['keyUsage=digitalSignature,keyEncipherment', ...LEAF.slice(1)];
    host.make('web', { issuer: 'old', keyType: 'rsa', extensions, days: 90 });
    const formerId = extension('web', 'subjectKeyIdentifier');
    rmSync(host.at('/web.key'));
    const result = await converge(host.declare({ ca, web: { issuer: 'ca' } }));
    expect(messages(result)).to.include('authorityInfoAccess, crlDistributionPoints.');
    expect(host.describe('web'))
      .to.include('Policy: 1.2.3.4')
      .and.not.match(/ocsp|crl|serial:/i);
    expect(extension('web', 'keyUsage')).to.equal('X509v3 Key Usage: Digital Signature');
    expect(extension('web', 'subjectKeyIdentifier'))
      .to.match(/Identifier/)
      .and.not.equal(formerId);
    expect(host.verify('web', 'ca')).to.equal('OK');
  });

  it('gains what a CA needs when it becomes one, and loses it when it stops', async () => {
    host.make('ca', { days: 3650 });
    await converge(host.declare({ ca, web: { issuer: 'ca' } }));
    expect(host.verify('web', 'ca')).to.equal('OK');
    host.make('ca', { extensions: [...CA, 'nameConstraints=permitted;DNS:a.de'], days: 3650 });
    await converge(host.declare({ ca: { ca: false } }));
    expect(host.describe('ca')).not.to.match(/Name Constraints|Certificate Sign|CA:TRUE/);
    expect(Math.round(days('ca'))).to.equal(90);
  });

  it('is issued anew when its CA has changed in a way that verifiers see', async () => {
    lasting();
    host.make('web', { issuer: 'ca', extensions: LEAF, days: 90 });
    const stack = host.declare({ ca, web: { issuer: 'ca' } });
    expect(actions(await plan(stack))).to.deep.equal([]);
    for (const change of [
      () => host.make('ca', { subject: '/OU=Ops/CN=ca', extensions: CA, days: 3650 }),
      () => rmSync(host.at('/ca.crt')),
    ]) {
      change();
      await converge(stack);
      expect(host.verify('web', 'ca')).to.equal('OK');
    }
  });

  it('keeps a length beyond the default, unless validity is declared', async () => {
    host.make('web', { days: 398 });
    await converge(host.declare({ web: { dnsNames: ['a'] } }));
    expect(days('web')).to.equal(398);
    await converge(host.declare({ web: { dnsNames: ['b'], validity: '30d' } }));
    expect(Math.round(days('web'))).to.equal(30);
    host.make('web', { days: 20_000 });
    await converge(host.declare({ web: { dnsNames: ['a'] } }));
    expect(days('web')).to.equal(20_000);
  });
});
