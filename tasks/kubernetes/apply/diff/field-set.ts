import { isDeepStrictEqual } from 'node:util';
import {
  isRecord,
  listAt,
  mapRecord,
  merge,
  valueAt,
  type Json,
  type Path,
} from '../../client/plain-data.js';

/**
 * The server's record of who set what. In a set of fields, `f:name` is a key of an object, `k:{…}`
 * the item of a list that has these keys, `v:…` the item with this value, and `.` the parent itself.
 */
export type FieldSet = Json;

export const union = (sets: readonly unknown[]): FieldSet => sets.reduce(merge, {}) as FieldSet;

/** The set that holds the one value which these keys lead to. */
export const fieldAt = (keys: readonly string[]): FieldSet =>
  keys.reduceRight<FieldSet>((inner, key) => ({ [key]: inner }), {});

/** Whether a field set covers a value as a whole, and not member by member. */
export const isAtomic = (fields: unknown): boolean =>
  isRecord(fields) && Object.keys(fields).length === 0;

/** A set with no members would claim the whole value, so one that has lost them all is dropped. */
const unlessEmptied = (kept: FieldSet, before: unknown): FieldSet | undefined =>
  isAtomic(kept) && !isAtomic(before) ? undefined : kept;

/** The fields that this value has. */
export function restrict(fields: FieldSet, value: unknown): FieldSet {
  return mapRecord(fields, (inner, key) => {
    if (key === '.') return inner;
    const part = key.startsWith('f:')
      ? valueAt(value, key.slice(2))
      : listAt(value).find((item) => isItem(key, item));
    return part === undefined ? undefined : unlessEmptied(restrict(inner as FieldSet, part), inner);
  });
}

/** The fields that are neither in `removed` nor below one that is. */
export function subtract(fields: FieldSet, removed: unknown): FieldSet {
  return mapRecord(fields, (inner, key) => {
    const part = valueAt(removed, key);
    if (part === undefined) return inner;
    return isAtomic(part) ? undefined : unlessEmptied(subtract(inner as FieldSet, part), inner);
  });
}

/** Whether `key` names this item. A declared item may leave out keys that have a default. */
function isItem(key: string, item: unknown): boolean {
  if (!/^[kv]:/.test(key)) return false;
  const wanted: unknown = JSON.parse(key.slice(2));
  if (key.startsWith('v:')) return isDeepStrictEqual(wanted, item);
  const given = Object.entries(wanted as Json).flatMap(([name, value]) => {
    const own = valueAt(item, name) ?? (name === 'protocol' ? 'TCP' : undefined);
    return own === undefined ? [] : [own === value];
  });
  return given.length > 0 && given.every(Boolean);
}

/** The key under which a set holds this item of a list. */
export const itemKey = (fields: unknown, item: unknown): string | undefined =>
  isRecord(fields) ? Object.keys(fields).find((key) => isItem(key, item)) : undefined;

export const sameItem = (key: string | undefined, item: unknown): boolean =>
  key !== undefined && isItem(key, item);

/** Whether the set holds the value at this path, a part of it, or an atomic value around it. */
export function containsPath(fields: unknown, value: unknown, path: Path): boolean {
  const [step, ...rest] = path;
  if (fields === undefined || step === undefined) return fields !== undefined;
  const inner = fieldsAt(fields, value, [step]);
  return isAtomic(inner) || containsPath(inner, valueAt(value, step), rest);
}

/** What a set holds of the value at this path. Undefined inside an atomic value. */
export function fieldsAt(fields: unknown, value: unknown, path: Path): unknown {
  for (const step of path) {
    const part = valueAt(value, step);
    const key = Array.isArray(value) ? itemKey(fields, part) : `f:${step}`;
    [fields, value] = [key && valueAt(fields, key), part];
  }
  return fields;
}
