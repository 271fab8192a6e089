// The extensions of a new certificate: those of the one before it, but for what is declared otherwise
// or would no longer be true.
import { createHash, type KeyObject } from 'node:crypto';
import { KIND, withNames } from './alternative-names.js';
import {
  encode,
  isSame,
  memberAt,
  membersOf,
  memberTagged,
  oid,
  parse,
  sequence,
  TAG,
  TRUE,
  type Der,
} from './der.js';
import {
  extensionValue,
  idOfExtension,
  isExtension,
  type Contents,
  type ExtensionName,
  type ParsedCertificate,
} from './x509.js';

export type Usage = 'server' | 'client';
const USAGES = { server: oid('1.3.6.1.5.5.7.3.1'), client: oid('1.3.6.1.5.5.7.3.2') };
const ALL_USAGES: readonly Usage[] = ['server', 'client'];

const purposesIn = (extensions: readonly Der[]): Der[] =>
  membersOf(extensionValue(extensions, 'extendedKeyUsage'));

export const usagesIn = (extensions: readonly Der[]): Usage[] =>
  ALL_USAGES.filter((usage) => purposesIn(extensions).some((one) => isSame(one, USAGES[usage])));

/** What is undefined stays as it was. */
export interface DeclaredExtensions {
  readonly dnsNames?: Iterable<string> | undefined;
  readonly ipAddresses?: Iterable<string> | undefined;
  readonly usages?: Iterable<Usage> | undefined;
  readonly ca?: boolean | undefined;
}

/** How a new certificate differs from the one before it. */
export interface Succession {
  readonly hasNewKey: boolean;
  readonly hasNewIssuer: boolean;
  readonly stopsBeingCa: boolean;
}

/** Extensions that vouch for the exact bytes of one certificate. */
const OF_ONE_CERTIFICATE: readonly ExtensionName[] = [
  'signedTimestamps',
  'precertificatePoison',
  'transparencyInfo',
  'altSignatureAlgorithm',
  'altSignatureValue',
];

const LOST_IF: Record<keyof Succession, readonly ExtensionName[]> = {
  hasNewKey: ['privateKeyUsagePeriod', 'subjectAltPublicKeyInfo'],
  hasNewIssuer: ['issuerAltName', 'authorityInfoAccess', 'crlDistributionPoints', 'freshestCRL'],
  stopsBeingCa: ['nameConstraints', 'policyConstraints', 'policyMappings', 'inhibitAnyPolicy'],
};

/** The extensions of a certificate that would be false in its successor. */
export function lostExtensions({ extensions }: Contents, succession: Succession): ExtensionName[] {
  const causes = (Object.keys(LOST_IF) as (keyof Succession)[]).filter((one) => succession[one]);
  return [...OF_ONE_CERTIFICATE, ...causes.flatMap((cause) => LOST_IF[cause])].filter((name) =>
    extensions.some((one) => isExtension(one, name)),
  );
}

/** The bits of keyUsage, as they lie in its first two bytes. */
const BIT = {
  digitalSignature: 0x8000,
  keyEncipherment: 0x2000,
  dataEncipherment: 0x1000,
  keyAgreement: 0x0800,
  certificateAndCrlSigning: 0x0600,
  encipherAndDecipherOnly: 0x0180,
} as const;

function encodeKeyUsage(bits: number): Der {
  const bytes = bits & 0xff ? [bits >> 8, bits & 0xff] : [bits >> 8];
  const unused = Math.log2(bits & -bits) % 8;
  return encode(TAG.bitString, Buffer.of(unused, ...bytes));
}

/** The members of authorityKeyIdentifier. */
const AUTHORITY = { keyId: 0x80, issuer: 0xa1, serial: 0x82 } as const;

export const namesSerialOfSigner = ({ extensions }: Contents): boolean =>
  memberTagged(extensionValue(extensions, 'authorityKeyIdentifier'), AUTHORITY.serial) !==
  undefined;

/** Edits a list of extensions. One that is changed keeps its place and its criticality. */
export class Extensions {
  #list: Der[];

  constructor(
    private readonly previous: ParsedCertificate | undefined,
    lost: readonly ExtensionName[],
  ) {
    this.#list = [...(previous?.extensions ?? [])];
    for (const name of lost) this.#set(name, undefined);
  }

  get list(): readonly Der[] {
    return this.#list;
  }

  #get(name: ExtensionName): Der | undefined {
    return extensionValue(this.#list, name);
  }

  #set(name: ExtensionName, value: Der | undefined, { critical = false } = {}): void {
    const at = this.#list.findIndex((one) => isExtension(one, name));
    const flag = critical ? TRUE : memberTagged(this.#list[at], TAG.boolean);
    const edited = value
      ? [sequence(idOfExtension(name), flag, encode(TAG.octetString, value))]
      : [];
    this.#list.splice(at < 0 ? this.#list.length : at, 1, ...edited);
  }

  #setList(name: ExtensionName, members: readonly Der[]): void {
    this.#set(name, members.length > 0 ? sequence(...members) : undefined);
  }

  /** `keyType` is that of the key to certify, if it is known. */
  declare(declared: DeclaredExtensions, keyType: string | undefined): void {
    const { previous } = this;
    const ca = declared.ca ?? previous?.native.ca ?? false;
    if (ca !== previous?.native.ca) this.#setRole(ca, keyType);
    else if (keyType && keyType !== previous.native.publicKey.asymmetricKeyType)
      this.#fitKeyUsage(ca, keyType);
    const usages = declared.usages ?? (previous || ca ? undefined : ALL_USAGES);
    if (usages) this.#setUsages([...usages]);
    const names = membersOf(this.#get('subjectAltName'));
    const withDns = withNames(names, 'dns', declared.dnsNames);
    this.#setList('subjectAltName', withNames(withDns, 'ip', declared.ipAddresses));
  }

  get #keyUsage(): number | undefined {
    const body = this.#get('keyUsage')?.body;
    return body && ((body[1] ?? 0) << 8) | (body[2] ?? 0);
  }

  #setRole(ca: boolean, keyType: string | undefined): void {
    const pathLength = memberTagged(this.#get('basicConstraints'), TAG.integer);
    this.#set('basicConstraints', ca ? sequence(TRUE, pathLength) : sequence(), { critical: true });
    const former = this.#keyUsage;
    const forLeaf = BIT.digitalSignature | (keyType === 'rsa' ? BIT.keyEncipherment : 0);
    const bits = ca
      ? (former ?? BIT.digitalSignature) | BIT.certificateAndCrlSigning
      : ((former ?? 0) & ~BIT.certificateAndCrlSigning) | forLeaf;
    this.#set('keyUsage', encodeKeyUsage(bits), { critical: former === undefined });
  }

  /** Only an RSA key enciphers, and only another kind agrees on keys. */
  #fitKeyUsage(ca: boolean, keyType: string): void {
    const former = this.#keyUsage;
    if (former === undefined) return;
    const bits =
      keyType === 'rsa'
        ? (former & ~(BIT.keyAgreement | BIT.encipherAndDecipherOnly)) |
          (ca ? 0 : BIT.keyEncipherment)
        : former & ~(BIT.keyEncipherment | BIT.dataEncipherment);
    this.#set('keyUsage', encodeKeyUsage(bits || BIT.digitalSignature));
  }

  #setUsages(usages: readonly Usage[]): void {
    const present = usagesIn(this.#list);
    const dropped = present.filter((usage) => !usages.includes(usage));
    const added = ALL_USAGES.filter((one) => usages.includes(one) && !present.includes(one));
    this.#setList('extendedKeyUsage', [
      ...purposesIn(this.#list).filter((one) => !dropped.some((it) => isSame(one, USAGES[it]))),
      ...added.map((usage) => USAGES[usage]),
    ]);
  }

  /** Whether strict verifiers will ask for key identifiers that the previous one did not need. */
  get #needsIdentifiers(): boolean {
    const wasCa = this.previous?.native.ca === true;
    const isCa = memberTagged(this.#get('basicConstraints'), TAG.boolean) !== undefined;
    return (isCa && !wasCa) || (!this.previous?.extensions.length && this.#list.length > 0);
  }

  /** An identifier stays with its key, however it was made, since leaves name their CA by it. */
  identifyKey(key: KeyObject, { hasNewKey }: Succession): void {
    if (this.#get('subjectKeyIdentifier') ? !hasNewKey : !this.#needsIdentifiers) return;
    const bits = memberAt(parse(key.export({ type: 'spki', format: 'der' })), 1).body.subarray(1);
    const id = createHash('sha1').update(bits).digest();
    this.#set('subjectKeyIdentifier', encode(TAG.octetString, id));
  }

  /** Names the signer in the ways in which the previous certificate did. */
  identifySigner(signer: Contents, selfSigned: boolean, { hasNewIssuer }: Succession): void {
    const former = hasNewIssuer ? undefined : this.#get('authorityKeyIdentifier');
    if (!former && !hasNewIssuer && (selfSigned || !this.#needsIdentifiers)) return;
    const formerId = memberTagged(former, AUTHORITY.keyId);
    const id = extensionValue(signer.extensions, 'subjectKeyIdentifier') ?? formerId;
    const keyId = id && (formerId || !former) ? [encode(AUTHORITY.keyId, id.body)] : [];
    const bySerial = [
      encode(AUTHORITY.issuer, encode(KIND.directory, signer.issuer)),
      encode(AUTHORITY.serial, signer.serial.body),
    ];
    const hadSerial = memberTagged(former, AUTHORITY.serial) !== undefined;
    this.#setList('authorityKeyIdentifier', [...keyId, ...(hadSerial ? bySerial : [])]);
  }
}
