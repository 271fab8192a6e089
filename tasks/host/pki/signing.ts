import { constants, sign, type KeyObject } from 'node:crypto';
import { TrueupError } from '../../../src/index.js';
import {
  encode,
  isSame,
  memberAt,
  membersOf,
  memberTagged,
  numberOf,
  oid,
  sequence,
  type Der,
} from './der.js';

interface Algorithm {
  readonly id: Der;
  readonly hash?: string;
  /** Set for RSA-PSS. */
  readonly saltLength?: number;
}

const NULL = encode(0x05);
const HASHES = ['sha256', 'sha384', 'sha512'];

/** By the type of a key. SHA-1 and MD5 are missing, so a renewal moves on from them. */
const ALGORITHMS: Record<string, readonly Algorithm[] | undefined> = {
  rsa: HASHES.map((hash, at) => ({
    hash,
    id: sequence(oid(`1.2.840.113549.1.1.${11 + at}`), NULL),
  })),
  ec: HASHES.map((hash, at) => ({ hash, id: sequence(oid(`1.2.840.10045.4.3.${2 + at}`)) })),
  ed25519: [{ id: sequence(oid('1.3.101.112')) }],
  ed448: [{ id: sequence(oid('1.3.101.113')) }],
};

const HASH_OF_CURVE: Record<string, string> = { secp384r1: 'sha384', secp521r1: 'sha512' };

/** `id` as an algorithm, if it is RSA-PSS with one SHA-2 digest for both the message and the mask. */
function asPss(id: Der): Algorithm | undefined {
  const [type, parameters] = membersOf(id);
  if (!isSame(type, oid('1.2.840.113549.1.1.10'))) return undefined;
  const [digest, mask, salt] = [0xa0, 0xa1, 0xa2].map((tag) => memberTagged(parameters, tag));
  const hash = HASHES.find((_, at) => {
    const { bytes } = oid(`2.16.840.1.101.3.4.2.${1 + at}`);
    return digest?.body.includes(bytes) && mask?.body.includes(bytes);
  });
  return hash ? { id, hash, saltLength: salt ? numberOf(memberAt(salt, 0)) : 20 } : undefined;
}

/** How a key signs: as `former` says if it made that signature, and else as suits its size. */
export function algorithmFor(key: KeyObject, former?: Der): Algorithm {
  const choices = ALGORITHMS[key.asymmetricKeyType ?? ''] ?? [];
  const usual = HASH_OF_CURVE[key.asymmetricKeyDetails?.namedCurve ?? ''];
  const algorithm =
    (former && asPss(former)) ??
    choices.find(({ id }) => isSame(id, former)) ??
    choices.find(({ hash }) => hash === usual) ??
    choices[0];
  if (algorithm) return algorithm;
  throw new TrueupError(
    'INVALID_VALUE',
    `A key of the kind ${key.asymmetricKeyType} cannot sign here.`,
    {
      hint: 'Use an RSA, ECDSA or EdDSA key.',
    },
  );
}

export function signWith({ hash, saltLength }: Algorithm, key: KeyObject, data: Buffer): Buffer {
  const pss = saltLength !== undefined && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength };
  return sign(hash, data, { key, ...pss });
}
