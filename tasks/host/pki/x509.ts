// Reads a certificate into the parts that a renewal carries over.
import { X509Certificate } from 'node:crypto';
import { isSame, memberAt, membersOf, memberTagged, oid, parse, TAG, type Der } from './der.js';
import { isSameName } from './subject.js';

/** The extensions that are read, edited or dropped. Any other is copied. */
const EXTENSIONS = {
  subjectKeyIdentifier: oid('2.5.29.14'),
  keyUsage: oid('2.5.29.15'),
  privateKeyUsagePeriod: oid('2.5.29.16'),
  subjectAltName: oid('2.5.29.17'),
  issuerAltName: oid('2.5.29.18'),
  basicConstraints: oid('2.5.29.19'),
  nameConstraints: oid('2.5.29.30'),
  crlDistributionPoints: oid('2.5.29.31'),
  policyMappings: oid('2.5.29.33'),
  authorityKeyIdentifier: oid('2.5.29.35'),
  policyConstraints: oid('2.5.29.36'),
  extendedKeyUsage: oid('2.5.29.37'),
  freshestCRL: oid('2.5.29.46'),
  inhibitAnyPolicy: oid('2.5.29.54'),
  subjectAltPublicKeyInfo: oid('2.5.29.72'),
  altSignatureAlgorithm: oid('2.5.29.73'),
  altSignatureValue: oid('2.5.29.74'),
  authorityInfoAccess: oid('1.3.6.1.5.5.7.1.1'),
  signedTimestamps: oid('1.3.6.1.4.1.11129.2.4.2'),
  precertificatePoison: oid('1.3.6.1.4.1.11129.2.4.3'),
  transparencyInfo: oid('1.3.101.75'),
};

export type ExtensionName = keyof typeof EXTENSIONS;

export const idOfExtension = (name: ExtensionName): Der => EXTENSIONS[name];

export const isExtension = (extension: Der, name: ExtensionName): boolean =>
  isSame(memberAt(extension, 0), EXTENSIONS[name]);

export function extensionValue(extensions: readonly Der[], name: ExtensionName): Der | undefined {
  const extension = extensions.find((one) => isExtension(one, name));
  return extension && parse(memberAt(extension, -1).body);
}

/** The tags of the optional parts of a certificate. */
export const PART = { version: 0xa0, extensions: 0xa3 } as const;

/** What a certificate says, apart from its times. */
export interface Contents {
  readonly serial: Der;
  readonly issuer: Der;
  readonly subject: Der;
  readonly extensions: readonly Der[];
}

export interface ParsedCertificate extends Contents {
  readonly native: X509Certificate;
  readonly signatureAlgorithm: Der;
  /** In milliseconds since 1970. */
  readonly notBefore: number;
  readonly notAfter: number;
  readonly selfSigned: boolean;
}

/** Throws unless `bytes` starts with a certificate. */
export function readCertificate(bytes: Buffer): ParsedCertificate {
  const whole = parse(bytes);
  const native = new X509Certificate(whole.bytes);
  const signed = memberAt(whole, 0);
  const first = memberTagged(signed, PART.version) ? 1 : 0;
  const extensions = memberTagged(memberTagged(signed, PART.extensions), TAG.sequence);
  return {
    native,
    serial: memberAt(signed, first),
    signatureAlgorithm: memberAt(signed, first + 1),
    issuer: memberAt(signed, first + 2),
    subject: memberAt(signed, first + 4),
    extensions: membersOf(extensions),
    notBefore: Date.parse(native.validFrom),
    notAfter: Date.parse(native.validTo),
    selfSigned: native.verify(native.publicKey),
  };
}

/** Whether `certificate` has the name of `issuer`, and the signature of its key. */
export const isIssuedBy = (certificate: ParsedCertificate, issuer: ParsedCertificate): boolean =>
  isSameName(certificate.issuer, issuer.subject) &&
  certificate.native.verify(issuer.native.publicKey);
