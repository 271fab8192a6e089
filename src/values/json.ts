import { kindOf } from '../core/brands.js';
import { byText, isPlainObject } from '../core/objects.js';
import { syntaxErrorOffset } from '../core/stored-json.js';
import { refusal } from './refusal.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/**
 * The data that a JSON field holds, whether given as text or as data. Integers too large for a
 * number become bigints, so that two long IDs never pass for one.
 */
export function jsonData(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const text = value.replace(/^\ufeff/, '');
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may be a secret.
    const offset = syntaxErrorOffset(error);
    throw refusal(`must be valid JSON${offset === undefined ? '' : ` (see position ${offset})`}`);
  }
  if (!/\d{16}/.test(text)) return data;
  const tag = `bigint-${Math.random()}:`;
  const tagged = text.replace(TOKEN, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${tag}${token}"` : token,
  );
  return JSON.parse(tagged, (_, item: unknown) =>
    typeof item === 'string' && item.startsWith(tag) ? BigInt(item.slice(tag.length)) : item,
  );
}

/** JSON with sorted keys and no white space. Throws on what JSON cannot hold. */
export function canonicalJson(data: unknown): string {
  if (data === null || typeof data === 'string' || typeof data === 'boolean') {
    return JSON.stringify(data);
  }
  if (typeof data === 'bigint' || Number.isInteger(data)) return String(BigInt(data as number));
  if (Number.isFinite(data)) return JSON.stringify(data);
  if (Array.isArray(data)) return `[${data.map(canonicalJson).join(',')}]`;
  if (isPlainObject(data)) {
    const keys = Object.keys(data).filter((key) => data[key] !== undefined);
    const members = keys
      .sort(byText)
      .map((key) => `${JSON.stringify(key)}:${canonicalJson(data[key])}`);
    return `{${members.join(',')}}`;
  }
  const kind = kindOf(data);
  if (kind === 'unknown' || kind === 'secret') return kind;
  throw refusal('must hold only JSON: text, finite numbers, booleans, null, arrays and objects');
}
