// The declared CAs above a certificate. In a plan, their outputs may be yet to come.
import { createPublicKey, type KeyObject } from 'node:crypto';
import type { Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { sequence } from './der.js';
import { namesSerialOfSigner } from './extensions.js';
import { keepsSerial } from './issue.js';
import type { Keypair } from './keypair.js';
import { certificatesIn, pathAbove, readPemFile } from './pem-file.js';
import { isSameName, withParts } from './subject.js';
import type { ParsedCertificate } from './x509.js';

/** The fields of a `Certificate` that matter to those below it. */
export interface DeclaredCertificate {
  readonly name: string;
  readonly key: Keypair;
  readonly commonName: string;
  readonly organization?: string | undefined;
  readonly issuer?: DeclaredCertificate | undefined;
  readonly pem?: string | undefined;
}

/** The public key. Undefined if it is yet to be generated, or the task is only being pruned. */
export function knownKeyOf(certificate: DeclaredCertificate | undefined): KeyObject | undefined {
  const publicKey: unknown = certificate?.key?.publicKey;
  return typeof publicKey === 'string' ? createPublicKey(publicKey) : undefined;
}

export const isYetToBeWritten = ({ pem }: DeclaredCertificate): boolean => typeof pem !== 'string';

/** Those in a CA's file. One that is yet to be renewed keeps its constraints, so its present file will do. */
async function certificatesOf(ctx: Context, ca: DeclaredCertificate): Promise<ParsedCertificate[]> {
  if (typeof ca.pem === 'string') return certificatesIn(readPemFile(ca.pem));
  const host = ctx.use(Host);
  const isFile = (await host.stat(ctx, ca.name))?.type === 'file';
  const found = certificatesIn(readPemFile(String(isFile && (await host.readFile(ctx, ca.name)))));
  // The CA may be on another connection, and this file another CA's.
  const key = knownKeyOf(ca);
  return !key || found[0]?.native.publicKey.equals(key) ? found : [];
}

/** The certificates of `issuer` and of the CAs above it, the nearest first, as far as they exist. */
export async function casFrom(
  ctx: Context,
  issuer: DeclaredCertificate | undefined,
): Promise<ParsedCertificate[]> {
  const declared: DeclaredCertificate[] = [];
  for (let ca = issuer; ca; ca = ca.issuer) declared.push(ca);
  // The CA's own file is newer than a copy in the chain of one below it.
  const files = await Promise.all(declared.map((ca) => certificatesOf(ctx, ca)));
  const nearest = files[0]?.[0];
  return nearest ? [nearest, ...pathAbove(nearest, files.reverse().flat())] : [];
}

/** Whether verifiers will find `issuer` for the certificate. A renewed CA stays the issuer of its leaves. */
export async function hasIssuer(
  ctx: Context,
  certificate: ParsedCertificate,
  issuer: DeclaredCertificate,
): Promise<boolean> {
  const key = knownKeyOf(issuer);
  if (!key || !certificate.native.verify(key)) return false;
  const [ca] = await certificatesOf(ctx, issuer);
  if (ca && !certificate.native.checkIssued(ca.native)) return false;
  if (!isYetToBeWritten(issuer)) return true;
  if (!isSameName(certificate.issuer, withParts(ca?.subject ?? sequence(), issuer))) return false;
  // A CA gets another serial number when it is new, when its own issuer is, or if it keeps none.
  if (!namesSerialOfSigner(certificate)) return true;
  return (
    ca !== undefined && keepsSerial(ca) && (!issuer.issuer || hasIssuer(ctx, ca, issuer.issuer))
  );
}
