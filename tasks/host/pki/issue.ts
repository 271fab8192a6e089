// Makes a certificate by editing the one before it, if there is one. A library that builds
// certificates from decoded values would lose whatever it has no value for.
import { randomBytes, type KeyObject } from 'node:crypto';
import { encode, isSame, parse, sequence, TAG, time, type Der } from './der.js';
import {
  Extensions,
  lostExtensions,
  type DeclaredExtensions,
  type Succession,
  namesSerialOfSigner,
} from './extensions.js';
import { algorithmFor, signWith } from './signing.js';
import { withParts } from './subject.js';
import { PART, readCertificate, type ExtensionName, type ParsedCertificate } from './x509.js';

/** Clocks differ, so a new certificate is valid from a little while ago. */
export const BACKDATE_MS = 5 * 60_000;

const VERSION_3 = encode(PART.version, encode(TAG.integer, Buffer.of(2)));

export interface DeclaredFields extends DeclaredExtensions {
  readonly commonName?: string | undefined;
  readonly organization?: string | undefined;
}

export interface DraftRequest {
  readonly previous: ParsedCertificate | undefined;
  readonly fields: DeclaredFields;
  /** The public keys of the subject and of the signer. In a plan, they may be yet to be made. */
  readonly key: KeyObject | undefined;
  readonly signerKey: KeyObject | undefined;
  readonly selfSigned: boolean;
}

/** As much of a new certificate as a plan can know. */
export interface Draft {
  readonly subject: Der;
  readonly extensions: Extensions;
  readonly succession: Succession;
  readonly lost: readonly ExtensionName[];
}

export function draftCertificate({
  previous,
  fields,
  key,
  signerKey,
  selfSigned,
}: DraftRequest): Draft {
  const keepsSigner = selfSigned
    ? previous?.selfSigned
    : signerKey && previous?.native.verify(signerKey);
  const succession = {
    hasNewKey: !(key && previous?.native.publicKey.equals(key)),
    hasNewIssuer: previous !== undefined && !keepsSigner,
    stopsBeingCa: fields.ca === false && previous?.native.ca === true,
  };
  const lost = previous ? lostExtensions(previous, succession) : [];
  const extensions = new Extensions(previous, lost);
  extensions.declare(fields, key?.asymmetricKeyType);
  return {
    subject: withParts(previous?.subject ?? sequence(), fields),
    extensions,
    succession,
    lost,
  };
}

export interface IssueRequest extends DraftRequest {
  readonly key: KeyObject;
  readonly signerKey: KeyObject;
  readonly signerPrivateKey: KeyObject;
  /** Undefined if it signs itself. */
  readonly issuer: ParsedCertificate | undefined;
  readonly validityMs: number;
}

/** Positive, and with no leading zero. */
function newSerial(): Der {
  const bytes = randomBytes(16);
  bytes.writeUInt8((bytes.readUInt8(0) & 0x3f) | 0x40);
  return encode(TAG.integer, bytes);
}

/**
 * Whether a CA keeps its serial number when it is renewed. Leaves that OpenSSL issues may name their
 * CA by it. One in the form of trueup's own, 16 random bytes that nothing names, gets another.
 */
export const keepsSerial = (ca: ParsedCertificate): boolean =>
  ca.serial.body.length < 15 || ca.serial.body.length > 17 || namesSerialOfSigner(ca);

export function issueCertificate(request: IssueRequest): ParsedCertificate {
  const { previous, key, signerKey, issuer, selfSigned, validityMs } = request;
  const { subject, extensions, succession } = draftCertificate(request);
  const maySign = previous?.native.ca || (previous?.selfSigned && !previous.extensions.length);
  const isSameCa =
    maySign && isSame(subject, previous.subject) && !Object.values(succession).includes(true);
  const serial = isSameCa && keepsSerial(previous) ? previous.serial : newSerial();
  extensions.identifyKey(key, succession);
  const signer = issuer ?? { serial, issuer: subject, subject, extensions: extensions.list };
  extensions.identifySigner(signer, selfSigned, succession);

  const former = previous?.native.verify(signerKey) ? previous.signatureAlgorithm : undefined;
  const algorithm = algorithmFor(signerKey, former);
  const now = Date.now();
  // One without extensions stays of version 1, which is all that makes such a root a CA.
  const isVersion3 = extensions.list.length > 0;
  const signed = sequence(
    isVersion3 ? VERSION_3 : undefined,
    serial,
    algorithm.id,
    signer.subject,
    sequence(time(now - BACKDATE_MS), time(now + validityMs)),
    subject,
    parse(key.export({ type: 'spki', format: 'der' })),
    isVersion3 ? encode(PART.extensions, sequence(...extensions.list)) : undefined,
  );
  const signature = signWith(algorithm, request.signerPrivateKey, signed.bytes);
  const signatureBits = encode(TAG.bitString, Buffer.of(0), signature);
  return readCertificate(sequence(signed, algorithm.id, signatureBits).bytes);
}
