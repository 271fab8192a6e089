import { isUtf8 } from 'node:buffer';
import { kindOf } from '../../core/brands.js';
import { byText, isNil, isObject, setKey } from '../../core/objects.js';
import { INLINE_LIMIT, isContent, Measure } from '../../values/resource.js';
import { encode, isAtom, isReference } from '../../values/untyped.js';

/** JSON data. A value that JSON cannot hold is an object with a `$` key: see docs/plans.md. */
export type Plain = null | boolean | number | string | Plain[] | { [key: string]: Plain };

/** Which special value this is, such as `unknown`, `secret`, `absent` or `bytes`. */
export const specialOf = (value: unknown): string | undefined =>
  isObject(value) && typeof value.$ === 'string' ? value.$ : undefined;

/** A presented value as JSON, with sorted keys so that equal values give equal bytes. */
export function toPlain(value: unknown): Plain {
  if (isNil(value)) return null;
  if (typeof value === 'boolean') return value;
  if (typeof value === 'string') {
    return value.length > INLINE_LIMIT ? ofBytes(Measure.of(Buffer.from(value))) : value;
  }
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'number' || typeof value === 'bigint') {
    return { $: typeof value, value: String(value) };
  }
  if (!isObject(value)) return { $: 'other', value: typeof value };
  if (isContent(value)) return ofContent(value.measure());
  if (isReference(value)) return toPlain(value.compareWithId());
  const kind = kindOf(value);
  if (kind) return { $: kind };
  if (value instanceof Uint8Array) return ofBytes(Measure.of(Buffer.from(value)));
  if (value instanceof Date) return { $: 'date', value: value.toJSON() };
  if (isAtom(value)) return { $: 'other', value: encode(value) };
  if (Array.isArray(value) || value instanceof Set)
    return Array.from(value as Iterable<unknown>, toPlain);
  return ofEntries(
    value instanceof Map ? [...(value as Map<unknown, unknown>)] : Object.entries(value),
  );
}

function ofEntries(entries: readonly (readonly [unknown, unknown])[]): Plain {
  const named = entries
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => [typeof key === 'string' ? key : `(${encode(key)})`, item] as const);
  const result: Record<string, Plain> = {};
  for (const [key, item] of named.sort(([a], [b]) => byText(a, b)))
    setKey(result, key, toPlain(item));
  return '$' in result ? { $: 'literal', value: result } : result;
}

function ofContent(measure: Measure | undefined): Plain {
  if (!measure) return { $: 'unknown' };
  const { bytes } = measure;
  const text = bytes && bytes.length <= INLINE_LIMIT && isUtf8(bytes) && !bytes.includes(0);
  return text ? bytes.toString() : ofBytes(measure);
}

const ofBytes = ({ size, sha256 }: Measure): Plain => ({ $: 'bytes', size: size ?? null, sha256 });
