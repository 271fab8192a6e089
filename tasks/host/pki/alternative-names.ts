// The members of subjectAltName, which name constraints are made of too.
import { isIP } from 'node:net';
import { t } from '../../../src/index.js';
import { encode, membersOf, type Der } from './der.js';
import { ipAddress } from './ip-address.js';
import { extensionValue } from './x509.js';

/** The tag of each kind of name. */
export const KIND = { email: 0x81, dns: 0x82, directory: 0xa4, uri: 0x86, ip: 0x87 } as const;

export function addressFrom(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join('.');
  return ipAddress.canonical(bytes.toString('hex').replace(/(.{4})(?!$)/g, '$1:'));
}

function bytesOfAddress(address: string): Buffer {
  if (isIP(address) === 4) return Buffer.from(address.split('.').map(Number));
  // A URL writes an embedded IPv4 address in hex.
  const halves = new URL(`http://[${address}]`).hostname.slice(1, -1).split('::');
  const [head = '', tail = ''] = halves.map((half) =>
    half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0')),
  );
  return Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex');
}

export const textOfName = ({ tag, body }: Der): string =>
  tag === KIND.ip ? addressFrom(body) : body.toString('latin1');

export const namesIn = (extensions: readonly Der[], kind: 'dns' | 'ip'): string[] =>
  membersOf(extensionValue(extensions, 'subjectAltName'))
    .filter(({ tag }) => tag === KIND[kind])
    .map(textOfName);

/** Makes `wanted` all the names of one kind. Those that stay keep their spelling and their place. */
export function withNames(
  names: readonly Der[],
  kind: 'dns' | 'ip',
  wanted: Iterable<string> | undefined,
): readonly Der[] {
  if (!wanted) return names;
  const texts = [...wanted].map((one) => (kind === 'dns' ? t.dnsName : ipAddress).canonical(one));
  const missing = new Set(texts);
  const kept = names.filter((name) => {
    if (name.tag !== KIND[kind]) return true;
    const text = textOfName(name).toLowerCase().replace(/\.$/, '');
    missing.delete(text);
    return texts.includes(text);
  });
  const added = [...missing].map((text) =>
    encode(KIND[kind], kind === 'dns' ? Buffer.from(text) : bytesOfAddress(text)),
  );
  return [...kept, ...added];
}
