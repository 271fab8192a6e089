import { domainToASCII } from 'node:url';
import { lazyPackage } from '../core/lazy.js';
import { refusal } from './refusal.js';

const ipaddr = lazyPackage<typeof import('ipaddr.js')>('ipaddr.js');

/** An address and prefix length. Host bits count: `10.0.0.5/16` is not `10.0.0.0/16`. */
export function canonicalCidr(value: unknown): string {
  const { IPv4, IPv6 } = ipaddr();
  const text = typeof value === 'string' ? value : '';
  const [, address = '', prefix] = /^([^/%]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  // Shorter and zero-led IPv4 forms are refused, because systems disagree on what they mean.
  if (IPv4.isValidFourPartDecimal(address) && Number(prefix) <= 32) return text;
  if (IPv6.isValid(address) && Number(prefix) <= 128) {
    // The URL parser's form is fixed by its standard, so fingerprints outlive library upgrades.
    const url = `http://[${address}]`;
    if (URL.canParse(url)) return `${new URL(url).hostname.slice(1, -1)}/${prefix}`;
  }
  throw refusal('must be a CIDR block, such as 10.0.0.0/16 or 2001:db8::/32');
}

/** Lower case and ASCII, without the final dot, and with Route 53's octal escapes undone. */
export function canonicalDnsName(value: unknown): string {
  if (value === '.') return value;
  const labels = (typeof value === 'string' ? value : '')
    .replace(/\.$/, '')
    .split('.')
    .map(plainLabel);
  const name = labels.join('.');
  if (name.length <= 253 && labels.every((label) => /^[\w*/@+=-]{1,63}$/.test(label))) return name;
  throw refusal('must be a DNS name, such as lb.example.com or *.example.com');
}

/** Empty for a label that has no faithful ASCII form. */
function plainLabel(label: string): string {
  // An escape above 127 is one byte of the name, and not the letter that has that number.
  if (/\\[23][0-7]{2}/.test(label)) return '';
  const plain = label.replace(/\\([0-3][0-7]{2})/g, (_, octal: string) =>
    String.fromCharCode(parseInt(octal, 8)),
  );
  if (!/[^ -~]/.test(plain)) return plain.toLowerCase();
  // This reads a URL's host: it would stop at a slash, drop a tab, and decode a percent sign.
  return /^[\w*+=\P{ASCII}-]+$/u.test(plain) ? domainToASCII(plain) : '';
}
