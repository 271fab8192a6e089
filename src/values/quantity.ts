import { refusal } from './refusal.js';

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const POWERS_OF_TEN: Record<string, number> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

/** A Kubernetes quantity as an exact decimal: `500m` is `0.5`, and `1Ki` is `1024`. */
export function canonicalQuantity(value: unknown): string {
  const text = ['string', 'number', 'bigint'].includes(typeof value) ? String(value) : '';
  const [, sign, whole = '', fraction = '', binary, decimal, exponent] = QUANTITY.exec(text) ?? [];
  if (whole + fraction === '') throw refusal('must be a quantity, such as 500m, 2G or 1Gi');
  const factor = binary ? 1024n ** BigInt('KMGTPE'.indexOf(binary) + 1) : 1n;
  const digits = String(BigInt(whole + fraction) * factor);
  if (digits === '0') return digits;
  const shift = (POWERS_OF_TEN[decimal ?? ''] ?? Number(exponent ?? 0)) - fraction.length;
  return (sign === '-' ? '-' : '') + movePoint(digits, shift);
}

function movePoint(digits: string, shift: number): string {
  if (shift >= 0) return digits + '0'.repeat(shift);
  const padded = digits.padStart(1 - shift, '0');
  return `${padded.slice(0, shift)}.${padded.slice(shift)}`.replace(/\.?0*$/, '');
}
