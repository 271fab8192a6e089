import { t } from '../../../src/index.js';

/** Bytes as base64. Line breaks do not count, as for the API server. */
export const BASE64 = t.custom({
  name: 'base64',
  fromText: (text) => Buffer.from(text).toString('base64'),
  canonical(value: unknown) {
    const text = typeof value === 'string' ? value.replace(/[\r\n]/g, '') : '?';
    if (text.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(text))
      throw new Error('must be base64');
    return Buffer.from(text, 'base64').toString('base64');
  },
});
