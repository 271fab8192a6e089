import { isIP } from 'node:net';
import { t } from '../../../src/index.js';

export const ipAddress = t.custom({
  name: 'ipAddress',
  neverSecret: true,
  canonical(value: unknown): string {
    if (typeof value !== 'string' || isIP(value) === 0) throw new Error('must be an IP address');
    return t.cidr.canonical(`${value}/0`).slice(0, -2);
  },
});
