// A PEM file: a certificate, perhaps the chain that follows it, and any other text around them.
import { isSameName } from './subject.js';
import { isIssuedBy, readCertificate, type ParsedCertificate } from './x509.js';

const BLOCK = /(-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----[^-]*-----END [A-Z0-9 ]+-----\n?)/;

/** The listing that `openssl ca` puts before a certificate. It would be false of the next one. */
const LISTING = /^Certificate:\n(?:[ \t].*\n|\n)*$(?![^])/m;

interface Block {
  readonly before: string;
  readonly text: string;
  /** The trust settings that a `TRUSTED CERTIFICATE` has after the certificate. */
  readonly trust: Buffer;
  readonly certificate: ParsedCertificate;
}

export interface PemFile {
  readonly certificate: ParsedCertificate;
  readonly blocks: readonly Block[];
  readonly end: string;
  readonly newline: string;
}

function readBlock(before: string, text: string): Block | undefined {
  const bytes = Buffer.from(text.replace(/-----[^-]+-----/g, ''), 'base64');
  try {
    const certificate = readCertificate(bytes);
    return { before, text, certificate, trust: bytes.subarray(certificate.native.raw.length) };
  } catch {
    return undefined;
  }
}

/** Undefined unless the first certificate can be read. A later one that cannot is kept as text. */
export function readPemFile(text: string): PemFile | undefined {
  const blocks: Block[] = [];
  let pending = '';
  for (const [index, part] of text.replaceAll('\r\n', '\n').split(BLOCK).entries()) {
    const block = index % 2 === 1 ? readBlock(pending, part) : undefined;
    if (index === 1 && !block) return undefined;
    if (block) blocks.push(block);
    pending = block ? '' : pending + part;
  }
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  return blocks[0] && { certificate: blocks[0].certificate, blocks, end: pending, newline };
}

export const certificatesIn = (file: PemFile | undefined): ParsedCertificate[] =>
  file?.blocks.map(({ certificate }) => certificate) ?? [];

/** The CAs above a certificate, the nearest first, as far as `among` has them. */
export function pathAbove(
  certificate: ParsedCertificate,
  among: readonly ParsedCertificate[],
): ParsedCertificate[] {
  const parent = certificate.selfSigned
    ? undefined
    : among.find((one) => isIssuedBy(certificate, one));
  return parent
    ? [
        parent,
        ...pathAbove(
          parent,
          among.filter((one) => one !== parent),
        ),
      ]
    : [];
}

/** Whether two certificates are issues of one CA. One that another CA has cross-signed is not. */
export const isSameCa = (a: ParsedCertificate, b: ParsedCertificate): boolean =>
  a.native.publicKey.equals(b.native.publicKey) &&
  isSameName(a.subject, b.subject) &&
  isSameName(a.issuer, b.issuer);

function toPem({ native }: ParsedCertificate, trust: Buffer = Buffer.alloc(0)): string {
  const label = trust.length > 0 ? 'TRUSTED CERTIFICATE' : 'CERTIFICATE';
  const lines = Buffer.concat([native.raw, trust])
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
}

/**
 * The file with a new certificate, whose CAs are `cas`, the nearest first. The chain stays, with any
 * CA that has been renewed brought up to date. Under another issuer, that one's chain replaces it.
 */
export function withCertificate(
  file: PemFile | undefined,
  certificate: ParsedCertificate,
  cas: readonly ParsedCertificate[],
): string {
  const [first, ...rest] = file?.blocks ?? [];
  if (!file || !first) return toPem(certificate);
  const formerChain = pathAbove(first.certificate, certificatesIn(file).slice(1));
  const outdated = formerChain[0] && !isIssuedBy(certificate, formerChain[0]) ? formerChain : [];
  const hadRoot = outdated.some(({ selfSigned }) => selfSigned);
  const newChain = outdated.length > 0 ? cas.filter((ca) => hadRoot || !ca.selfSigned) : [];
  const others = rest.map(({ before, text, trust, certificate: copy }) => {
    const renewed = cas.find((ca) => isSameCa(ca, copy) && ca.notAfter > copy.notAfter);
    if (outdated.includes(copy)) return before.replace(LISTING, '');
    return renewed ? before.replace(LISTING, '') + toPem(renewed, trust) : before + text;
  });
  return [
    first.before.replace(LISTING, ''),
    toPem(certificate, first.trust),
    ...newChain.map((ca) => toPem(ca)),
    ...others,
    file.end,
  ]
    .join('')
    .replaceAll('\n', file.newline);
}
