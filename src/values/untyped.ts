import { KIND, kindOf } from '../core/brands.js';
import { tableOf } from '../core/field-table.js';
import type { ConcreteType, Constructor, FieldType, ScalarType } from '../core/field-types.js';
import { byText, isObject, isPlainObject } from '../core/objects.js';
import { ANY_TYPE } from './field.js';
import { canonicalJson } from './json.js';
import { refusal } from './refusal.js';
import { t } from './types.js';

/** Something that compares by ID: a task, or any object with `compareWithId()`. */
export interface Reference {
  compareWithId(): unknown;
}

export const isReference = (value: unknown): value is Reference =>
  isObject(value) && typeof value.compareWithId === 'function';

const ANY_SCALAR: ScalarType = { [KIND]: 'type', kind: 'scalar', name: 'any', canonical: (v) => v };
const JSON_SCALAR: ScalarType = { ...ANY_SCALAR, name: 'partialJson', canonical: canonicalJson };
export const ANY_REF: ConcreteType = { [KIND]: 'type', kind: 'ref', name: 'ref' };
const ANY_LIST = t.list(ANY_TYPE) as ConcreteType;
const ANY_SET = t.set(ANY_TYPE) as ConcreteType;
const ANY_MAP = t.map(ANY_TYPE) as ConcreteType;

/** Inside a `t.partialJson` document a string is a string, not more JSON text. */
const JSON_PART: FieldType = { ...t.partialJson };
const JSON_LIST = t.list(JSON_PART) as ConcreteType;
const JSON_OBJECT = { ...t.map(JSON_PART, { merge: true }), open: true } as ConcreteType;

export const takesJsonText = (type: FieldType): boolean =>
  type.kind === 'partialJson' && type !== JSON_PART;

/** How to walk `value` in a field of this type: an untyped field goes by what the value is. */
export function concrete(type: FieldType, value: unknown): ConcreteType {
  if (type.kind === 'partialJson') {
    return Array.isArray(value) ? JSON_LIST : isPlainObject(value) ? JSON_OBJECT : JSON_SCALAR;
  }
  if (type.kind !== 'any') return type;
  if (!isObject(value)) return ANY_SCALAR;
  if (Array.isArray(value)) return ANY_LIST;
  if (isReference(value)) return ANY_REF;
  if (isPlainObject(value) || value instanceof Map) return ANY_MAP;
  if (value instanceof Set) return ANY_SET;
  if (kindOf(value) === 'resource') return t.resource as ConcreteType;
  return isAtom(value) || kindOf(value) ? ANY_SCALAR : byFields(value);
}

/** How to compare an instance of a class by its contents. */
export function byFields(value: object): ConcreteType {
  const Class = value.constructor as Constructor;
  if (tableOf(Class).fields.length > 0) return t.object(() => Class) as ConcreteType;
  // An instance with no enumerable state cannot be compared. As a scalar, `encode` refuses it.
  return Object.keys(value).length > 0 ? ANY_MAP : ANY_SCALAR;
}

/**
 * Whether this is a built-in object that compares as one value, though it has no enumerable state.
 */
export const isAtom = (value: object): boolean =>
  value instanceof Date ||
  value instanceof RegExp ||
  value instanceof URL ||
  value instanceof ArrayBuffer ||
  ArrayBuffer.isView(value);

/**
 * Text that two untyped values share exactly if they are the same. Fingerprints of version 1 are
 * built on it, so its output must never change. Throws on a value that it cannot tell from others.
 */
export function encode(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value === undefined || value === null) return 'null';
  if (!isObject(value)) throw refusal(`cannot be compared, because it is a ${typeof value}`);
  const kind = kindOf(value);
  if (kind === 'absent' || kind === 'secret') return kind;
  if (Array.isArray(value)) return `[${value.map(encode).join(',')}]`;
  if (value instanceof Set) return `set[${[...value].map(encode).sort(byText).join(',')}]`;
  if (value instanceof Date) return `date(${value.getTime()})`;
  if (value instanceof RegExp) return `regexp(${JSON.stringify(String(value))})`;
  if (value instanceof URL) return `url(${JSON.stringify(value.href)})`;
  if (value instanceof ArrayBuffer) return encode(new Uint8Array(value));
  if (ArrayBuffer.isView(value)) {
    const name = value instanceof Uint8Array ? 'bytes' : value.constructor.name;
    return `${name}(${Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64')})`;
  }
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  if (entries.length === 0 && !isPlainObject(value) && !(value instanceof Map)) {
    throw refusal(`cannot be compared, because a ${value.constructor.name} has no visible state`);
  }
  const members = entries.filter(([, item]) => item !== undefined);
  return `{${members
    .map(([key, item]) => `${encode(key)}:${encode(item)}`)
    .sort(byText)
    .join(',')}}`;
}
