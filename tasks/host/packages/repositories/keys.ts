// Just enough of OpenPGP (RFC 9580) to tell a public key from anything else and name it, without gpg.
import { createHash } from 'node:crypto';
import { decodeText } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';

const [SECRET_KEY, PUBLIC_KEY, SECRET_SUBKEY] = [5, 6, 7];
const BLOCK = /^-----BEGIN PGP PUBLIC KEY BLOCK-----\n(?:.+: .*\n)*\n([^=-]*=*)/gm;
const WAS_BINARY = 'Comment: armored by trueup';

/** The first byte of a packet has its high bit set, and that of a byte order mark is no key's. */
export const isBinary = ([first = 0]: Uint8Array): boolean => first >= 0x80 && first < 0xef;

interface Packet {
  readonly type: number;
  readonly body: Buffer;
}

/** Undefined if these are not whole packets. */
function packetsOf(bytes: Buffer): Packet[] | undefined {
  const packets: Packet[] = [];
  let at = 0;
  const take = (size: number): number =>
    bytes.subarray(at, (at += size)).reduce((sum, byte) => sum * 256 + byte, 0);
  while (at < bytes.length) {
    const head = take(1);
    if (head < 0x80) return undefined;
    const isLegacy = head < 0xc0;
    const type = isLegacy ? (head >> 2) & 0xf : head & 0x3f;
    let length = take(isLegacy ? 1 << (head & 3) : 1);
    if (!isLegacy && length >= 192)
      length = length === 255 ? take(4) : (length - 192) * 256 + take(1) + 192;
    packets.push({ type, body: bytes.subarray(at, (at += length)) });
  }
  return at === bytes.length ? packets : undefined;
}

const blocksOf = (text: string): Buffer[] =>
  [...text.matchAll(BLOCK)].map(([, base64 = '']) =>
    Buffer.from(base64.replace(/\n=$/, ''), 'base64'),
  );

/** Refuses all but public keys. Armored text comes back as clean UTF-8, which every tool reads. */
export function cleanKey(bytes: Uint8Array): Buffer {
  const text = isBinary(bytes)
    ? undefined
    : decodeText(bytes)
        .replace(/[ \t\r]+$|^[ \t]+/gm, '')
        .replace(/\n?$/, '\n');
  const blocks = (text === undefined ? [Buffer.from(bytes)] : blocksOf(text)).map(packetsOf);
  const isSecret = ({ type }: Packet): boolean => type === SECRET_KEY || type === SECRET_SUBKEY;
  if (
    /(PRIVATE|SECRET) KEY/.test(text ?? '') ||
    blocks.some((packets) => packets?.some(isSecret))
  ) {
    throw invalid(
      'key holds a private key, which every user of the host could read.',
      'Give the public key, as gpg --export prints it.',
    );
  }
  if (blocks.length === 0 || blocks.some((packets) => packets?.[0]?.type !== PUBLIC_KEY)) {
    throw invalid(
      'key is not an OpenPGP public key.',
      'Give the key itself, armored or binary, or resource.url() or resource.file() of it.',
    );
  }
  return Buffer.from(text ?? bytes);
}

/** Those of the primary keys, as gpg prints them. Only keys of version 4 and 6 are in use. */
function fingerprintsOf(key: Buffer): string {
  const blocks = isBinary(key) ? [key] : blocksOf(key.toString().replaceAll('\r', ''));
  const primary = blocks
    .flatMap((block) => packetsOf(block) ?? [])
    .filter(({ type }) => type === PUBLIC_KEY);
  const all = primary.flatMap(({ body }) => {
    if (body[0] !== 4 && body[0] !== 6) return [];
    const [hash, tag, size] = body[0] === 4 ? ['sha1', 0x99, 2] : ['sha256', 0x9b, 4];
    const length = Buffer.alloc(4);
    length.writeUInt32BE(body.length);
    const hashed = Buffer.concat([Buffer.of(tag), length.subarray(-size), body]);
    return createHash(hash).update(hashed).digest('hex').toUpperCase();
  });
  return all.join(', ') || 'an unknown one';
}

/** The reason that a plan gives for writing a key. */
export function describeKey(key: Buffer, stored: Buffer | undefined): string {
  const [next, now] = [fingerprintsOf(key), stored && fingerprintsOf(stored)];
  if (now === undefined) return `fingerprint ${next}`;
  return `fingerprint ${next}, ${now === next ? 'as before' : `in place of ${now}`}`;
}

function crc24(bytes: Uint8Array): Buffer {
  let crc = 0xb704ce;
  for (const byte of bytes) {
    crc ^= byte << 16;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x800000 ? 0x1864cfb : 0);
  }
  return Buffer.from([crc >> 16, crc >> 8, crc]);
}

/** rpm reads only armored keys. */
export function armor(key: Buffer): Buffer {
  if (!isBinary(key)) return key;
  const lines = [
    '-----BEGIN PGP PUBLIC KEY BLOCK-----',
    `${WAS_BINARY}\n`,
    ...(key.toString('base64').match(/.{1,64}/g) ?? []),
    `=${crc24(key).toString('base64')}`,
    '-----END PGP PUBLIC KEY BLOCK-----\n',
  ];
  return Buffer.from(lines.join('\n'));
}

/** Undoes `armor`, so that a key with a pinned digest is compared without a download. */
export function unarmor(stored: Buffer): Buffer {
  const [key] = blocksOf(stored.toString());
  return key && isBinary(key) && armor(key).equals(stored) ? key : stored;
}
