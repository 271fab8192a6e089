import { isObject } from '../../core/objects.js';
import { plural, printable, shorten } from '../../core/text.js';
import { specialOf, type Plain } from './plain.js';

const SPECIALS: Record<string, string> = {
  unknown: '(known after apply)',
  secret: '(secret)',
  absent: '(absent)',
  withheld: '(withheld)',
};

/** Text needs no quotes if it cannot be mistaken for another kind of value, or for nothing. */
const BARE = /^[\p{L}\p{N}_/.*@~][\p{L}\p{N}_/.*@:=+,%#~-]*$/u;
const AMBIGUOUS = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?)$/;

/** A plan's value on one line, safe for a terminal. */
export function describeValue(value: Plain, limit = 200): string {
  if (value === null) return '(none)';
  const bare = typeof value === 'string' && BARE.test(value) && !AMBIGUOUS.test(value);
  return shorten(printable(bare ? value : inline(value)), limit);
}

function inline(value: Plain): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const special = specialOf(value);
  if (special === undefined) return members(value);
  if (special === 'literal') return members(value.value as Record<string, Plain>);
  if (special === 'unavailable') return `(unavailable: ${value.reason as string})`;
  if (special === 'bytes') {
    const size = typeof value.size === 'number' ? `${plural(value.size, 'byte')}, ` : '';
    return `(${size}sha256 ${(value.sha256 as string).slice(0, 12)})`;
  }
  return SPECIALS[special] ?? `${value.value as string}${special === 'bigint' ? 'n' : ''}`;
}

function members(value: Record<string, Plain>): string {
  const entries = Object.entries(value).map(
    ([key, item]) => `${/^[\w$-]+$/.test(key) ? key : JSON.stringify(key)}: ${inline(item)}`,
  );
  return entries.length === 0 ? '{}' : `{ ${entries.join(', ')} }`;
}
