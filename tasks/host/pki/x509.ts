import { createPrivateKey, createPublicKey, webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { t, TrueupError } from '../../../src/index.js';
import { algorithmOf } from './keypair.js';

const loadX509 = (): Promise<typeof import('@peculiar/x509')> => import('@peculiar/x509');

export type Usage = 'server' | 'client';
const USAGES: Record<Usage, string> = { server: '1.3.6.1.5.5.7.3.1', client: '1.3.6.1.5.5.7.3.2' };

/** Clocks differ, so a new certificate is valid from a little while ago. */
const BACKDATE_MS = 5 * 60_000;

export const ipAddress = t.custom({
  name: 'ipAddress',
  neverSecret: true,
  canonical(value: unknown): string {
    if (typeof value !== 'string' || isIP(value) === 0) throw new Error('must be an IP address');
    return t.cidr.canonical(`${value}/0`).slice(0, -2);
  },
});

/** What a certificate says of its subject. */
export interface SubjectFields {
  commonName?: string | undefined;
  organization?: string | undefined;
  dnsNames?: string[] | undefined;
  ipAddresses?: string[] | undefined;
  usages?: Usage[] | undefined;
  ca?: boolean | undefined;
}

export interface ParsedCertificate {
  readonly fields: SubjectFields;
  readonly notAfter: Date;
  readonly issuer: Pick<SubjectFields, 'commonName' | 'organization'>;
  readonly selfSigned: boolean;
  hasKey(publicKey: string): boolean;
  isSignedBy(publicKey: string): boolean;
}

export async function readCertificate(pem: string): Promise<ParsedCertificate> {
  const x509 = await loadX509();
  const native = new X509Certificate(pem);
  const parsed = new x509.X509Certificate(new Uint8Array(native.raw));
  const names = parsed.getExtension(x509.SubjectAlternativeNameExtension)?.names.items ?? [];
  const namesOf = (type: string): string[] =>
    names.filter((name) => name.type === type).map((name) => name.value);
  const usages = parsed.getExtension(x509.ExtendedKeyUsageExtension)?.usages ?? [];
  const distinguishedName = (name: typeof parsed.subjectName): ParsedCertificate['issuer'] => ({
    commonName: name.getField('CN')[0],
    organization: name.getField('O')[0],
  });
  return {
    fields: {
      ...distinguishedName(parsed.subjectName),
      dnsNames: namesOf('dns'),
      ipAddresses: namesOf('ip'),
      usages: (['server', 'client'] as const).filter((usage) => usages.includes(USAGES[usage])),
      ca: native.ca,
    },
    notAfter: parsed.notAfter,
    issuer: distinguishedName(parsed.issuerName),
    selfSigned: native.verify(native.publicKey),
    hasKey: (publicKey) => native.publicKey.equals(createPublicKey(publicKey)),
    isSignedBy: (publicKey) => native.verify(createPublicKey(publicKey)),
  };
}

export interface CertificateRequest {
  readonly fields: SubjectFields;
  readonly publicKey: string;
  readonly validityMs: number;
  /** The signing key, and its certificate. That is undefined for a self-signed certificate. */
  readonly signer: { readonly privateKey: string; readonly certificate: string | undefined };
}

/** Resolves to a new certificate in PEM. */
export async function issueCertificate({
  fields,
  publicKey,
  validityMs,
  signer,
}: CertificateRequest): Promise<string> {
  const x509 = await loadX509();
  const { commonName = '', organization, dnsNames = [], ipAddresses = [], ca = false } = fields;
  const usages = [...(fields.usages ?? (ca ? [] : (['server', 'client'] as const)))];
  const key = new x509.PublicKey(publicKey);
  const subject = new x509.Name([
    ...(organization ? [{ O: [{ utf8String: organization }] }] : []),
    { CN: [{ utf8String: commonName }] },
  ]);
  const parent =
    signer.certificate === undefined ? undefined : new x509.X509Certificate(signer.certificate);
  const parentKeyId = parent?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const names = [
    ...[...dnsNames].map((name) => ({ type: 'dns' as const, value: t.dnsName.canonical(name) })),
    ...[...ipAddresses].map((address) => ({
      type: 'ip' as const,
      value: ipAddress.canonical(address),
    })),
  ];
  const { digitalSignature, keyEncipherment, keyCertSign, cRLSign } = x509.KeyUsageFlags;
  const forLeaf = algorithmOf(createPublicKey(publicKey)).startsWith('rsa') ? keyEncipherment : 0;
  const { signingKey, signingAlgorithm } = await importSigner(signer.privateKey);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: parent?.subjectName ?? subject,
    notBefore: new Date(Date.now() - BACKDATE_MS),
    notAfter: new Date(Date.now() + validityMs),
    publicKey: key,
    signingKey,
    signingAlgorithm,
    extensions: [
      new x509.BasicConstraintsExtension(ca, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | (ca ? keyCertSign | cRLSign : forLeaf), true),
      await x509.SubjectKeyIdentifierExtension.create(key),
      ...(parentKeyId ? [new x509.AuthorityKeyIdentifierExtension(parentKeyId)] : []),
      ...(usages.length > 0
        ? [new x509.ExtendedKeyUsageExtension(usages.map((usage) => USAGES[usage]))]
        : []),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ],
  });
  return `${certificate.toString('pem').trim()}\n`;
}

async function importSigner(
  pem: string,
): Promise<{ signingKey: webcrypto.CryptoKey; signingAlgorithm: { name: string; hash: string } }> {
  const key = createPrivateKey(pem);
  const kind = algorithmOf(key);
  if (!/^(rsa-\d|ec-p)/.test(kind))
    throw new TrueupError('INVALID_VALUE', `A key of the kind ${kind} cannot sign here.`, {
      hint: 'Use an RSA, P-256 or P-384 key.',
    });
  const signingAlgorithm = kind.startsWith('rsa')
    ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
    : { name: 'ECDSA', namedCurve: `P-${kind.slice(-3)}`, hash: `SHA-${kind.slice(-3)}` };
  const der = key.export({ type: 'pkcs8', format: 'der' });
  return {
    signingKey: await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']),
    signingAlgorithm,
  };
}
